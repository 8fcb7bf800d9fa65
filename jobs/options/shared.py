"""Options that several commands take."""

import argparse
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any


def at_least(lowest: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not text.isdecimal() or int(text) < lowest:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {lowest} or more")
        return int(text)

    return number


def fraction(text: str) -> float:
    with suppress(ValueError):
        if float(text) == 0 or 0.01 <= float(text) <= 1:
            return math.floor(float(text) * 100 + 1e-9) / 100
    raise argparse.ArgumentTypeError(f"{text!r} is neither 0 nor a number from 0.01 to 1")


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def command(group: Any, name: str, run: str, summary: str, example: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = group.add_parser(
        name,
        help=summary,
        description=summary,
        epilog=f"example:\n  {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    shared = parser.add_argument_group("output")
    shared.add_argument("--json", action="store_true", help="print the result as JSON")
    shared.add_argument("--verbose", action="store_true", help="show Ray's logs and tracebacks")
    each = parser.add_argument_group("each worker (default: as the machine or cluster allows)")
    each.add_argument("--threads", type=at_least(1), metavar="N", help="its cores")
    each.add_argument("--gpu-share", type=fraction, metavar="F", help="its part of a GPU; 0: none")
    s3 = parser.add_argument_group("s3:// paths, with the standard AWS credentials")
    s3.add_argument("--s3-endpoint", metavar="URL", help="a server other than AWS")
    s3.add_argument("--s3-anonymous", action="store_true", help="read inputs without credentials")
    return parser


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="DIR", help="a trained model (default: the bundled one)")


def add_reading(parser: argparse.ArgumentParser) -> Any:
    """Gives the group of options for tables."""
    limits = parser.add_argument_group("limits on reading one document")
    limits.add_argument(
        "--timeout", type=at_least(1), default=120, metavar="SECONDS", help="default: %(default)s"
    )
    limits.add_argument(
        "--max-memory", type=at_least(64), default=4096, metavar="MIB", help="default: %(default)s"
    )
    tables = parser.add_argument_group("tables of documents: Parquet, JSONL, CSV")
    tables.add_argument("--text-column", metavar="NAME", default="text", help="default: text")
    return tables


def add_language_model(parser: argparse.ArgumentParser, required: bool = True) -> None:
    model = parser.add_argument_group("language model")
    model.add_argument(
        "--llm",
        metavar="NAME",
        required=required,
        help="a Hugging Face model or folder to run here, or a model's name on --server",
    )
    model.add_argument(
        "--server",
        metavar="URL",
        help="an OpenAI-compatible API, which is sent the text; any key is in LEXRAY_API_KEY",
    )
