"""The options of the `lexray claims` commands."""

import argparse
from typing import Any

from jobs.options.label import add_archive_options, add_inputs, add_split
from jobs.options.shared import add_reading, at_least, command
from normative.settings import PRESETS

_LABELLED = "a table with `text` and `label`"


def add_claims(commands: Any) -> None:
    summary = "Find normative claims, and sort them by theory."
    parser = commands.add_parser("claims", help=summary, description=summary)
    group = parser.add_subparsers(required=True, metavar="COMMAND")
    for add in (_add_mine, _add_review, _add_evaluate, _add_tune, _add_probe, _add_cluster):
        add(group)


def _command(group: Any, name: str, summary: str, example: str) -> argparse.ArgumentParser:
    return command(
        group, name, f"jobs.claims.{name}:run", summary, f"lexray claims {name} {example}"
    )


def _add_classifier(parser: argparse.ArgumentParser) -> None:
    model = parser.add_argument_group("classifier")
    model.add_argument(
        "--seeds", metavar="FILE", help=f"{_LABELLED} (default: four theories of justice)"
    )
    model.add_argument(
        "--preset", type=str.lower, choices=PRESETS, help="paper: centroid gate, 3 neighbours"
    )
    model.add_argument("--config", metavar="FILE", help="settings to change, in YAML or JSON")
    model.add_argument("--encoder", metavar="NAME", help="a sentence-transformers model or folder")
    model.add_argument(
        "--gate", choices=("learned", "centroid", "off"), help="off: every sentence is a claim"
    )
    model.add_argument(
        "--threshold", type=float, metavar="P", help="the gate's; higher finds fewer, surer claims"
    )


def _add_search(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", required=True, help="the folder to write")
    parser.add_argument("--cache", metavar="DIR", help="keep the vectors here, for other runs")
    parser.add_argument(
        "--workers",
        type=at_least(1),
        metavar="N",
        help="Ray workers (default: none if it is small)",
    )


def _add_mine(group: Any) -> None:
    summary = "Find the claims in documents, each with its nearest seeds."
    mine = _command(group, "mine", summary, "articles/ --seeds seeds.csv --out mined")
    add_inputs(mine)
    mine.add_argument(
        "--out", metavar="DIR", required=True, help="write Parquet and claims.csv here"
    )
    mine.add_argument("--all", action="store_true", help="keep the `none` rows too")
    _add_classifier(mine)
    add_archive_options(mine)


def _add_review(group: Any) -> None:
    summary = "Learn from an expert's verdicts, and write the next spreadsheet to fill in."
    example = "articles/ --seeds seeds.csv --out review\n  lexray claims review --out review"
    review = _command(group, "review", summary, example)
    review.add_argument(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help="documents or a mined folder; needed only at first",
    )
    review.add_argument("--out", metavar="DIR", required=True, help="the review's folder")
    review.add_argument(
        "--size", type=at_least(1), default=20, metavar="N", help="sentences a sheet (default: 20)"
    )
    review.add_argument("--format", choices=("xlsx", "csv"), help="of the sheets (default: xlsx)")
    review.add_argument(
        "--verdicts", action="append", default=[], metavar="FILE", help="a sheet saved elsewhere"
    )
    review.add_argument(
        "--new-label", action="append", default=[], metavar="NAME", help="allow it as a verdict"
    )
    review.add_argument(
        "--pool",
        type=at_least(1),
        default=5000,
        metavar="N",
        help="to choose among (default: 5000)",
    )
    add_split(review)
    _add_classifier(review)
    add_reading(review)


def _add_evaluate(group: Any) -> None:
    summary = "Precision and recall by document, against an expert's labels."
    evaluate = _command(group, "evaluate", summary, "expert.csv --seeds seeds.csv")
    evaluate.add_argument("sentences", metavar="LABELS", help=f"{_LABELLED}, and perhaps `doc_id`")
    evaluate.add_argument(
        "--mined", metavar="DIR", help="score this folder; LABELS need list only the claims"
    )
    _add_classifier(evaluate)


def _add_tune(group: Any) -> None:
    summary = "Search encoders, gates and classifiers by cross-validation on the seeds."
    tune = _command(group, "tune", summary, "--seeds seeds.csv --out search")
    tune.add_argument("--space", metavar="FILE", help="the settings to search, in YAML")
    tune.add_argument("--trials", type=at_least(1), metavar="N", help="default: every combination")
    _add_search(tune)
    _add_classifier(tune)


def _add_probe(group: Any) -> None:
    summary = "Mask and swap cue words, negate, and report how far the classifier drops."
    probe = _command(group, "probe", summary, "expert.csv --seeds seeds.csv --out changes.csv")
    probe.add_argument(
        "sentences", nargs="?", metavar="LABELS", help=f"{_LABELLED} (default: held-out seeds)"
    )
    probe.add_argument("--cues", metavar="FILE", help="each label's cue words (default: learned)")
    probe.add_argument("--out", metavar="FILE", help="write every changed sentence to this CSV")
    _add_classifier(probe)


def _add_cluster(group: Any) -> None:
    summary = "The clustering study: which embeddings part the theories without their labels?"
    cluster = _command(group, "cluster", summary, "seeds.csv --preset paper --out study")
    source = cluster.add_mutually_exclusive_group()
    source.add_argument(
        "sentences", nargs="?", metavar="LABELS", help=f"{_LABELLED} (default: the starter seeds)"
    )
    source.add_argument("--seeds", metavar="FILE", help="the same as LABELS")
    grid = cluster.add_mutually_exclusive_group()
    grid.add_argument(
        "--preset",
        type=str.lower,
        choices=("small", "paper"),
        default="small",
        help="small: 105 configurations of 2 models (default); paper: 875 of 22",
    )
    grid.add_argument("--grid", metavar="FILE", help="your own, in YAML")
    cluster.add_argument("--with-none", action="store_true", help="cluster the `none` rows too")
    _add_search(cluster)
