"""`lexray label`: print one judgment, or label many into a folder."""

from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from jobs.terminal import note, show_json, show_judgment
from lexray.document import Unreadable
from lexray.errors import UsageError
from lexray.inputs import local_path, named_inputs
from lexray.tars import is_tar
from marro.saved import model_identity


def run(args: Namespace) -> int:
    inputs = named_inputs(args.inputs)
    model = local_path(args.model) if args.model is not None else None
    identity = {
        "model": model_identity(model, args.labels),
        "settings": {"labels": args.labels, "split": args.split},
    }
    if args.out is not None:
        from jobs.label_archive import label_archive

        return label_archive(args, inputs, model, identity)
    path, *others = inputs.values()
    if others or path.is_dir() or is_tar(path.name):
        raise UsageError("Only a single file can be printed. Add --out DIR to label more.")
    return _print_one(args, path, model)


def _print_one(args: Namespace, path: Path, model: Path | None) -> int:
    from marro import RoleModel

    try:
        judgment = RoleModel.load(model).label_file(path, args.labels, args.split)
    except Unreadable as error:
        note(f"lexray: {path.name} was not labelled ({error.status}): {error.cause}.")
        return 1
    if args.json:
        show_json({"doc_id": path.name, **asdict(judgment)})
    else:
        show_judgment(judgment)
    if judgment.warning:
        note(f"lexray: {judgment.warning}.")
    return 0
