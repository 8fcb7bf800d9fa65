"""The files of LIC, the paper's data set, as its holders have them."""

import gzip
import json
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lexray.characters import decode
from lexray.errors import UsageError
from lexray.storage import Location
from lexray.tables import column_key
from lexray.tables.records import Record


def pair_records(file: Location) -> list[Record]:
    """`LIC.json` and `LICU.json`, in their flattened order. An item may also be a single pair."""
    records = []
    for case in _items(file, "case"):
        if "issues" not in case.values:
            records.append(case)
            continue
        if not isinstance(issues := case.values["issues"], list):
            raise UsageError(f"{case.where}: `issues` is not a list. Give a list of issues.")
        for number, issue in enumerate(issues, 1):
            own = _keyed(issue) if isinstance(issue, dict) else {"issue": issue}
            if own.get("label") is None:
                own["label"] = own.get("relevance_label")
            records.append(Record(f"{case.where}, issue {number}", case.values | own))
    return records


def question_records(file: Location) -> list[Record]:
    """`reasoning_questions.json`."""
    return _items(file, "question")


def read_scores(file: Location, pairs: int) -> tuple[list[Record], NDArray[np.float32]]:
    """`phi4_question_scores.json.gz`: its questions, and their answers as [pairs, questions]."""
    records = _items(file, "question")
    answers = np.empty((pairs, len(records)), np.float32)
    for column, record in enumerate(records):
        try:
            scores = np.array(record.values["attached_scores"], np.float32)
        except (KeyError, TypeError, ValueError):
            scores = np.array(np.nan, np.float32)
        if scores.ndim != 1 or not ((scores >= 0) & (scores <= 1)).all():
            raise UsageError(f"{record.where}: `attached_scores` must list numbers from 0 to 1.")
        if len(scores) != pairs:
            raise UsageError(
                f"{record.where} has {len(scores):,} scores for {pairs:,} pairs. "
                "Give the file of pairs that was scored, whole and in its order."
            )
        answers[:, column] = scores
    return records, answers


def _items(file: Location, unit: str) -> list[Record]:
    data = file.read()
    try:
        data = gzip.decompress(data) if file.name.lower().endswith(".gz") else data
        found = json.loads(decode(data), strict=False)
    except (ValueError, EOFError, OSError, RecursionError, zlib.error) as error:
        raise UsageError(
            f"{file} is not JSON ({error}). If it has an object a line, name it .jsonl."
        ) from None
    if isinstance(found, dict) and all(isinstance(item, dict) for item in found.values()):
        found = [{"id": name} | item for name, item in found.items()]
    if not isinstance(found, list) or not all(isinstance(item, dict) for item in found):
        raise UsageError(f"{file} must hold a list with an object for each {unit}.")
    return [Record(f"{file}, {unit} {n}", _keyed(item)) for n, item in enumerate(found, 1)]


def _keyed(item: dict[str, Any]) -> dict[str, Any]:
    return {column_key(name): value for name, value in item.items()}
