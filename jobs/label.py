"""`lexray label`: print one judgment, or label many into a folder."""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

from jobs.cluster.node_copy import node_copy
from jobs.options.reading import reading_options
from jobs.terminal import note, show_json, show_judgment
from lexray.containers import is_container
from lexray.document import Unreadable
from lexray.errors import UsageError
from lexray.inputs import list_files, named_inputs
from lexray.listing import list_sources
from lexray.loading import Loader, Reading
from lexray.source import File
from lexray.storage import Location, locate
from marro.saved import SavedModel, chosen_label_set

if TYPE_CHECKING:
    from lexray.results.tables import Annotations


def run(args: Namespace) -> int:
    inputs = named_inputs(args.inputs, args.s3_anonymous)
    model = locate(args.model) if args.model is not None else None
    reading = reading_options(args)
    saved = SavedModel.at(model)
    args.labels = chosen_label_set(args.labels, saved.label_sets)
    if args.out is not None:
        from jobs.label_archive import Task, label_archive
        from lexray.results.tables import SENTENCES

        load = partial(_Roles, model, args.labels)
        identity = {"model": saved.digest, "settings": {"labels": args.labels}}
        task = Task(load, SENTENCES, identity, saved.is_transformer, _describe)
        return label_archive(args, inputs, reading, task)
    (name, given), *others = inputs.items()
    if others or given.entry.kind == "folder" or is_container(name):
        raise UsageError("Only a single file can be printed. Add --out DIR to label more.")
    return _print_one(args, next(list_files(inputs)), model, reading)


class _Roles:
    def __init__(self, model: Location | None, labels: str) -> None:
        from marro import RoleModel

        self._model, self._labels = RoleModel.load(node_copy(model)).on_best_device(), labels

    def check(self, sentences: Sequence[str]) -> None:
        from lexray.language import check_language

        check_language(sentences, self._model.vectors.vocabulary)

    def annotate(self, documents: Sequence[Sequence[str]]) -> list["Annotations"]:
        from lexray.results.tables import Annotations

        found = self._model.predict(documents, self._labels)
        return [Annotations([p.roles, p.confidence.tolist()], p.truncated) for p in found]


def _describe(summary: dict[str, Any], out: str) -> list[str]:
    shares = [f"{role} {n / summary['sentences']:.0%}" for role, n in summary["roles"].items()]
    held = f"{out} holds {summary['sentences']:,} sentences."
    return [held, "  " + ", ".join(shares)] if shares else [held]


def _print_one(args: Namespace, file: File, model: Location | None, reading: Reading) -> int:
    with closing(Loader(reading)) as loader:
        from marro import RoleModel

        (loaded,) = loader.load(list(list_sources(file, reading.columns)))
    if loaded.fault:
        raise loaded.fault
    try:
        if loaded.error:
            raise Unreadable(loaded.status, loaded.error)
        judgment = RoleModel.load(model).label_document(loaded.document, args.labels)
    except Unreadable as error:
        note(f"lexray: {file.doc_id} was not labelled ({error.status}): {error.cause}.")
        return 1
    if args.json:
        show_json({"doc_id": file.doc_id, **asdict(judgment)})
    else:
        show_judgment(judgment)
    if judgment.warning:
        note(f"lexray: {judgment.warning}.")
    return 0
