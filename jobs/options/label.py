"""The options of `lexray label`."""

import argparse
from typing import Any

from jobs.options.shared import add_model, add_reading, at_least, command


def add_label(commands: Any) -> None:
    label = command(
        commands,
        "label",
        "jobs.label:run",
        "Give each sentence of each judgment its rhetorical role.",
        "lexray label judgment.pdf\n  lexray label judgments/ cases.tar --out labelled",
    )
    add_inputs(label)
    label.add_argument("--out", metavar="DIR", help="write Parquet here (default: print one file)")
    add_model(label)
    label.add_argument(
        "--labels",
        choices=("marro", "build", "own"),
        help="7 roles (default), BUILD's 13, or yours",
    )
    add_archive_options(label)


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="files, folders, 'globs', tars, zips or tables"
    )


def add_split(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--split", choices=("auto", "lines"), default="auto", help="lines: a sentence a line"
    )


def add_archive_options(parser: argparse.ArgumentParser) -> None:
    """Those that `jobs.label_archive` reads."""
    add_split(parser)
    parser.add_argument(
        "--workers",
        type=at_least(1),
        metavar="N",
        help="Ray workers (default: one a core, and no Ray for a small input)",
    )
    parser.add_argument("--strict", action="store_true", help="exit 1 if any input is not labelled")
    rerun = parser.add_argument_group("running it again")
    rerun.add_argument("--retry-failed", action="store_true", help="try the `failed` rows again")
    rerun.add_argument("--prune", action="store_true", help="drop the rows of deleted files")
    tables = add_reading(parser)
    tables.add_argument(
        "--id-column", metavar="NAME", help="default: doc_id or id, or else the row's number"
    )
    tables.add_argument(
        "--keep-columns",
        metavar="A,B",
        action="append",
        default=[],
        help="carry these into the `documents` table",
    )
