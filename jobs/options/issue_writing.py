"""The options of `lexray issues generate` and `questions`."""

import argparse
from typing import Any

from jobs.options.shared import add_language_model, add_reading, at_least, command
from lepec.verifiers.choice import DEFAULT_ENCODER


def add_writing(issues: Any) -> None:
    generate = command(
        issues,
        "generate",
        "jobs.issues.generate:run",
        "Write candidate issues for each case's facts with a language model.",
        "lexray issues generate judgments/ --llm NAME --server URL --out candidates.jsonl",
    )
    generate.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="what `lexray label` reads, or its output folder"
    )
    generate.add_argument("--out", metavar="FILE.jsonl", required=True, help="a new file of pairs")
    add_facts_option(generate)
    generate.add_argument(
        "--single-pass", action="store_true", help="ask once a case, not for each growing prefix"
    )
    generate.add_argument(
        "--references",
        metavar="FILE",
        help="issues for FBD and EMBD, one a line or in an `issue` column "
        "(default with --facts llm: those that the courts decided)",
    )
    add_reading(generate).add_argument(
        "--id-column", metavar="NAME", help="default: doc_id or id, or else the row's number"
    )
    questions = command(
        issues,
        "questions",
        "jobs.issues.questions:run",
        "Write a pool of yes/no questions from training pairs with a language model.",
        "lexray issues questions pairs.csv --llm NAME --server URL --sample 500 --out pool.csv",
    )
    questions.add_argument("pairs", metavar="PAIRS", help="a file of `facts` and `issue`")
    questions.add_argument("--out", metavar="POOL.csv", required=True, help="a new file")
    questions.add_argument("--sample", type=at_least(1), metavar="N", help="use N random pairs")
    questions.add_argument("--seed", type=at_least(0), default=0, metavar="N", help="of the sample")
    questions.add_argument(
        "--similarity",
        type=_cosine,
        default=0.95,
        metavar="COSINE",
        help="drop a question this near to an earlier one; 1 keeps them all (default: %(default)s)",
    )
    for parser in (generate, questions):
        add_language_model(parser)
        parser.add_argument(
            "--concurrency", type=at_least(1), default=4, metavar="N", help="calls at once"
        )
        parser.add_argument(
            "--encoder", metavar="NAME", default=DEFAULT_ENCODER, help="default: all-MiniLM-L6-v2"
        )


def add_facts_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--facts",
        choices=("auto", "all", "roles", "llm"),
        default="auto",
        help="all: the whole text; roles: its FAC sentences; llm: what --llm extracts; "
        "auto (default): roles for what is clearly a judgment, and otherwise all",
    )


def _cosine(text: str) -> float:
    if not (text.replace(".", "", 1).isdecimal() and 0 < float(text) <= 1):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0 and at most 1")
    return float(text)
