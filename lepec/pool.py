"""The pool of yes/no questions, in a file that a lawyer can edit."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lepec import lic
from lepec.lists import listed
from lexray.errors import UsageError
from lexray.storage import Location, PathLike, locate
from lexray.tables.records import Record, csv_bytes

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
    """A table with a `question` column, a text or Word file with one a line, or LIC's JSON."""
    file = locate(path, anonymous)
    pool = distinct(map(_question, listed(file, "question", ["area", "sources"])))
    if not 0 < len(pool) <= MAX_QUESTIONS:
        raise UsageError(f"{file} has {len(pool):,} questions. Give from 1 to {MAX_QUESTIONS:,}.")
    return pool


def read_given_answers(
    file: Location, pairs: Sequence[object], questions: Location | None = None
) -> tuple[list[Question], NDArray[np.float32]]:
    """LIC's scores of these pairs. With `questions`, those of that pool alone, in which a question
    given by id is found.
    """
    records, answers = lic.read_scores(file, len(pairs))
    given = listed(questions, "question", ["id", "area", "sources"]) if questions else []
    by_id = {record.name("id"): record for record in given if record.name("id")}
    wanted = {plain(question.text): question for question in distinct(map(_question, given))}
    columns: dict[str, tuple[Question, int]] = {}
    for column, record in enumerate(records):
        name = record.name("id") or record.name("question_id")
        if not record.text("question") and name not in by_id:
            raise UsageError(
                f"{record.where} has no `question`. Give --questions the JSON file with its id."
            )
        question = _question(record if record.text("question") else by_id[name])
        if found := wanted.get(plain(question.text)) if questions else question:
            columns.setdefault(question.text, (replace(found, text=question.text), column))
    if not columns:
        which = f"none of the questions in {questions}" if questions else "no questions"
        raise UsageError(f"{file} has {which}. Give the scores of some.")
    return [q for q, _ in columns.values()], answers[:, [n for _, n in columns.values()]]


def write_pool(pool: Sequence[Question], path: PathLike) -> None:
    # The prefix keeps a spreadsheet from taking a key such as 12e345 for a number.
    rows = ((q.area, q.text, " ".join(f"case-{key}" for key in q.sources)) for q in pool)
    locate(path).publish(csv_bytes(["area", "question", "sources"], rows))


def plain(text: str) -> str:
    """The same for texts that differ only in letter case, spacing or punctuation."""
    return " ".join(re.findall(r"\w+", text.casefold()))


def distinct(questions: Iterable[Question]) -> list[Question]:
    """The first wording of each, with all its sources. One that needed no case has none."""
    alike: dict[str, list[Question]] = {}
    for question in questions:
        alike.setdefault(plain(question.text), []).append(question)
    merged = []
    for same in alike.values():
        sources = [key for q in same for key in q.sources] if all(q.sources for q in same) else []
        merged.append(replace(same[0], sources=tuple(dict.fromkeys(sources))))
    return merged


def _question(record: Record) -> Question:
    text = record.text("question").encode(errors="replace").decode()
    if not plain(text) or len(text) > MAX_QUESTION_CHARACTERS:
        raise UsageError(
            f"{record.where}: `question` must have words, and at most "
            f"{MAX_QUESTION_CHARACTERS:,} characters."
        )
    sources = re.findall(r"[0-9a-f]{12}", record.text("sources").lower())
    return Question(text, record.text("area"), tuple(sources))
