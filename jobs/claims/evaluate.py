"""`lexray claims evaluate`."""

from argparse import Namespace
from dataclasses import asdict

from jobs.claims.setup import fitted, labelled_of, seeds_of, settings_of
from jobs.terminal import note, show, show_json
from lexray.errors import UsageError
from lexray.storage import locate
from normative.evaluation import Paired, unseen, with_classifier, with_folder
from normative.mined import mined_run
from normative.scores import Scores, Tally, calibration_error, score
from normative.seeds import shortened

_DOCUMENTS_SHOWN = 50
_OF_A_CLASSIFIER = ("seeds", "preset", "config", "encoder", "gate", "threshold")


def run(args: Namespace) -> int:
    paired = _paired(args)
    if left := paired.left_out:
        note(f"Left out {len(left):,} sentences that are also seeds, such as {left[0].where}.")
    if lost := paired.unmatched:
        note(
            f"{len(lost):,} labelled sentences are not in their document's text, such as "
            f'"{shortened(lost[0].text, 60)}" ({lost[0].where}). Such a claim counts as missed.'
        )
    scores = score(paired.gold, paired.predicted, paired.documents if any(paired.documents) else ())
    error = None
    if paired.confidence:
        is_right = [a == b for a, b in zip(paired.gold, paired.predicted, strict=True)]
        error = calibration_error(is_right, paired.confidence)
    if args.json:
        counts = {"sentences": len(paired.gold), "left_out": len(left), "unmatched": len(lost)}
        show_json(counts | asdict(scores) | {"calibration_error": error})
    else:
        show(_report(scores, error))
    return 0


def _paired(args: Namespace) -> Paired:
    rows = labelled_of(args)
    if args.mined is None:
        seeds, settings = seeds_of(args), settings_of(args)
        unseen(rows, seeds)
        return with_classifier(rows, fitted(seeds, settings))
    if extra := next((name for name in _OF_A_CLASSIFIER if getattr(args, name) is not None), None):
        raise UsageError(f"--mined scores labels that are given already. Leave out --{extra}.")
    folder = locate(args.mined, args.s3_anonymous)
    if not mined_run(folder):
        raise UsageError(f"{args.mined} is not a folder that `lexray claims mine` wrote.")
    return with_folder(rows, folder)


def _report(scores: Scores, error: float | None) -> str:
    documents = list(scores.documents.items())
    totals = [("all, right theory", scores.overall), ("all, any theory", scores.gate)]
    tables = {"document": [*documents[:_DOCUMENTS_SHOWN], *totals], "label": scores.labels.items()}
    width = max(len(name) for rows in tables.values() for name, _ in rows) + 2
    lines = []
    for heading, rows in tables.items():
        lines.append(f"{heading:{width}}precision  recall    F1  labelled   found  correct")
        lines += [f"{name or '(unnamed)':{width}}{_cells(tally)}" for name, tally in rows]
        lines.append("")
    if len(documents) > _DOCUMENTS_SHOWN:
        lines.append(f"--json lists all {len(documents):,} documents.")
    if error is not None:
        lines.append(
            f"Macro-F1 {scores.macro_f1:.3f}. Confidence is {error:.2f} off accuracy on average."
        )
    return "\n".join(lines).rstrip()


def _cells(tally: Tally) -> str:
    precision, recall = ("-" if x is None else f"{x:.2f}" for x in (tally.precision, tally.recall))
    counts = f"{tally.claims:10,}{tally.found:8,}{tally.correct:9,}"
    return f"{precision:>9}{recall:>8}{tally.f1:6.2f}{counts}"
