"""`lexray roles train`, `evaluate` and `cv`."""

import json
from argparse import Namespace
from dataclasses import asdict, replace

from jobs.folds_on_ray import run_folds
from jobs.local_ray import affordable_workers
from jobs.terminal import progress, show, show_json
from lexray.errors import UsageError
from lexray.model_folder import check_destination
from lexray.storage import locate
from lexray.vectors import WordVectors
from marro.config import Config
from marro.corpus import Corpus, read_corpora
from marro.evaluation import evaluate
from marro.folds import DEFAULT_FOLDS, assign_folds
from marro.model import RoleModel
from marro.saved import BUNDLED
from marro.scores import Scores, mean_over_folds
from marro.training import train


def run_train(args: Namespace) -> int:
    out = locate(args.out)
    check_destination(out, args.replace)
    corpora, config, vectors = _recipe(args)
    documents = [document for corpus in corpora for document in corpus.documents]
    with progress(config.epochs, "epochs") as bar:

        def on_epoch(_: int, loss: float) -> None:
            bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
            bar.update()

        model = train(documents, config, vectors, on_epoch)
    model.save(out, args.replace)
    if args.json:
        show_json({"out": str(out), "documents": len(documents), "labels": model.labels})
    else:
        label_sets = " and ".join(model.labels)
        show(f"Trained on {len(documents):,} documents for {label_sets} labels: {args.out}")
    return 0


def run_evaluate(args: Namespace) -> int:
    model = RoleModel.load(locate(args.model) if args.model is not None else None)
    scores = {corpus.name: evaluate(model, corpus) for corpus in _corpora(args)}
    if args.json:
        show_json({name: asdict(value) for name, value in scores.items()})
    else:
        show("\n\n".join(_table(name, value) for name, value in scores.items()))
    return 0


def run_cv(args: Namespace) -> int:
    out = locate(args.out) / "scores.json" if args.out else None
    if out and out.stat():
        raise UsageError(f"{out} exists. Give --out a new folder.")
    corpora, config, vectors = _recipe(args)
    count = args.folds or next((len(c.folds) for c in corpora if c.folds), DEFAULT_FOLDS)
    for corpus in corpora:
        assign_folds(corpus, count)
    if out:
        # A folder that cannot be written must show before the training, not after it.
        out.publish(b"")
        out.remove()
    workers = min(args.workers or affordable_workers(), count)
    results = run_folds(corpora, count, config, vectors, workers, args.verbose)

    by_corpus = {corpus.name: [fold[corpus.name] for fold in results] for corpus in corpora}
    report = {
        "config": asdict(config),
        "corpora": {
            name: asdict(mean_over_folds(folds)) | {"folds": list(map(asdict, folds))}
            for name, folds in by_corpus.items()
        },
    }
    if out:
        out.publish(json.dumps(report, indent=2).encode() + b"\n")
    if args.json:
        show_json(report)
    else:
        show("\n\n".join(_fold_table(name, folds) for name, folds in by_corpus.items()))
    return 0


def _corpora(args: Namespace) -> list[Corpus]:
    return read_corpora([locate(path, args.s3_anonymous) for path in args.corpora])


def _recipe(args: Namespace) -> tuple[list[Corpus], Config, WordVectors]:
    config = Config.from_file(locate(args.config)) if args.config else Config()
    given = {name: getattr(args, name) for name in ("epochs", "seed")}
    config = replace(config, **{name: value for name, value in given.items() if value is not None})
    return _corpora(args), config, WordVectors.load(locate(args.vectors or BUNDLED))


def _table(name: str, scores: Scores) -> str:
    lines = [
        f"{name}: macro-F1 {scores.macro_f1:.3f}, weighted F1 {scores.weighted_f1:.3f}, "
        f"accuracy {scores.accuracy:.3f} on {scores.sentences:,} sentences",
        f"  {'role':16}precision  recall      F1  sentences",
    ]
    lines += [
        f"  {label:16}{role.precision:9.3f}{role.recall:8.3f}{role.f1:8.3f}{role.support:11,}"
        for label, role in scores.roles.items()
    ]
    if scores.absent:
        lines.append(f"  No examples, so not in the averages: {' '.join(scores.absent)}")
    return "\n".join(lines)


def _fold_table(name: str, folds: list[Scores]) -> str:
    mean = mean_over_folds(folds)
    lines = [_table(name, mean)]
    for number, fold in enumerate(folds, 1):
        missing = " ".join(label for label in fold.absent if label not in mean.absent)
        lines.append(
            f"  fold {number}: macro-F1 {fold.macro_f1:.3f}, weighted F1 {fold.weighted_f1:.3f}"
            + (f" (no examples of {missing})" if missing else "")
        )
    return "\n".join(lines)
