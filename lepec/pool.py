"""The pool of yes/no questions, in a file that a lawyer can edit."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lepec import lic
from lexray.characters import decode
from lexray.errors import UsageError
from lexray.storage import Location, PathLike, locate
from lexray.tables.records import Record, csv_bytes, read_records

STARTER = Path(__file__).parent / "starter"
MAX_QUESTIONS = 100_000
MAX_QUESTION_CHARACTERS = 2000


@dataclass(frozen=True)
class Question:
    text: str
    area: str = ""
    sources: tuple[str, ...] = ()
    """The `Pair.facts_key` of each case that it was written from.

    A fold uses it only if one of them is outside that fold's test cases.
    """


def starter_pool(subjects_only: bool = False) -> list[Question]:
    """Model-written. Likeness of topic can make nothing of a question that names no subject."""
    pool = read_pool(STARTER / "questions.csv")
    return [question for question in pool if not (subjects_only and question.area == "relevance")]


def read_pool(path: PathLike, anonymous: bool = False) -> list[Question]:
    """A table with a `question` column, a text file with one a line, or LIC's JSON."""
    file = locate(path, anonymous)
    if file.name.lower().endswith(".json"):
        records = lic.question_records(file)
    else:
        records = listed(file, "question", ["area", "sources"])
    pool = distinct(_question(record) for record in records)
    if not 0 < len(pool) <= MAX_QUESTIONS:
        raise UsageError(f"{file} has {len(pool):,} questions. Give from 1 to {MAX_QUESTIONS:,}.")
    return pool


def read_given_answers(
    file: Location, pairs: Sequence[object], questions: Location | None = None
) -> tuple[list[Question], NDArray[np.float32]]:
    """LIC's scores of these pairs. A question given by id alone is found in `questions`."""
    records, answers = lic.read_scores(file, len(pairs))
    by_id = {r.name("id"): r for r in lic.question_records(questions)} if questions else {}
    columns: dict[str, tuple[Question, int]] = {}
    for column, record in enumerate(records):
        name = record.name("id") or record.name("question_id")
        if not record.text("question") and name not in by_id:
            raise UsageError(
                f"{record.where} has no `question`. Give --questions the JSON file with its id."
            )
        question = _question(record if record.text("question") else by_id[name])
        columns.setdefault(question.text, (question, column))
    if not columns:
        raise UsageError(f"{file} has no questions. Give the scores of some.")
    return [q for q, _ in columns.values()], answers[:, [n for _, n in columns.values()]]


def listed(file: Location, column: str, optional: Sequence[str] = ()) -> list[Record]:
    """The rows of a table that fill this column, or the lines of a `.txt` file."""
    if not file.name.lower().endswith(".txt"):
        return [r for r in read_records(file, [column], optional) if r.text(column)]
    try:
        lines = decode(file.read()).splitlines()
    except ValueError as error:
        raise UsageError(f"{file} is {error}. Save it as UTF-8.") from None
    return [
        Record(f"{file}, line {number}", {column: line})
        for number, line in enumerate(lines, 1)
        if line.strip()
    ]


def write_pool(pool: Sequence[Question], path: PathLike) -> None:
    # The prefix keeps a spreadsheet from taking a key such as 12e345 for a number.
    rows = ((q.area, q.text, " ".join(f"case-{key}" for key in q.sources)) for q in pool)
    locate(path).publish(csv_bytes(["area", "question", "sources"], rows))


def plain(text: str) -> str:
    """The same for texts that differ only in letter case, spacing or punctuation."""
    return " ".join(re.findall(r"\w+", text.casefold()))


def distinct(questions: Iterable[Question]) -> list[Question]:
    """The first wording of each, with all its sources. One that needed no case has none."""
    found: dict[str, Question] = {}
    for question in questions:
        first = found.setdefault(key := plain(question.text), question)
        both = first.sources + question.sources if first.sources and question.sources else ()
        found[key] = replace(first, sources=tuple(dict.fromkeys(both)))
    return list(found.values())


def _question(record: Record) -> Question:
    text = record.text("question").encode(errors="replace").decode()
    if not plain(text) or len(text) > MAX_QUESTION_CHARACTERS:
        raise UsageError(
            f"{record.where}: `question` must have words, and at most "
            f"{MAX_QUESTION_CHARACTERS:,} characters."
        )
    sources = re.findall(r"[0-9a-f]{12}", record.text("sources").lower())
    return Question(text, record.text("area"), tuple(sources))
