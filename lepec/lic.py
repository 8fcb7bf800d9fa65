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


def is_json(file: Location) -> bool:
    return file.name.lower().endswith((".json", ".json.gz"))


def records(file: Location, unit: str) -> list[Record]:
    """Each is a `case`, an `issue` or a `question`, as in `reasoning_questions.json`.

    A case with `issues`, as in `LIC.json` and `LICU.json`, gives a record for each, in order.
    """
    found = []
    for case in _items(file, unit):
        if "issues" not in case.values:
            found.append(case)
            continue
        if not isinstance(issues := case.values["issues"], list):
            raise UsageError(f"{case.where}: `issues` is not a list. Give a list of issues.")
        for number, issue in enumerate(issues, 1):
            own = _keyed(issue, "issue")
            if own.get("label") is None:
                own["label"] = own.get("relevance_label")
            found.append(Record(f"{case.where}, issue {number}", case.values | own))
    return found


def read_scores(file: Location, pairs: int) -> tuple[list[Record], NDArray[np.float32]]:
    """`phi4_question_scores.json.gz`: its questions, and their answers as [pairs, questions]."""
    questions = _items(file, "question")
    answers = np.empty((pairs, len(questions)), np.float32)
    for column, record in enumerate(questions):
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
    return questions, answers


def _items(file: Location, unit: str) -> list[Record]:
    data = file.read()
    try:
        # Not by its name: a browser may unpack a download and leave that as it was.
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
        found = json.loads(decode(data), strict=False)
    except (ValueError, EOFError, OSError, RecursionError, zlib.error) as error:
        raise UsageError(
            f"{file} is not JSON ({error}). If it has an object a line, name it .jsonl."
        ) from None
    found = _as_list(found, unit) if isinstance(found, dict) else found
    if not isinstance(found, list) or not all(isinstance(item, dict | str) for item in found):
        raise UsageError(f"{file} must hold a list with an object for each {unit}.")
    return [Record(f"{file}, {unit} {n}", _keyed(item, unit)) for n, item in enumerate(found, 1)]


def _as_list(whole: dict[str, Any], unit: str) -> list[Any]:
    """From one case, from a list under a name, or from items by their ids or their questions."""
    if "facts" in map(column_key, whole):
        return [whole]
    lists = [
        v for v in whole.values() if isinstance(v, list) and v and isinstance(v[0], dict | str)
    ]
    if len(lists) == 1:
        return lists[0]
    return [
        {"question" if " " in name else "id": name}
        | ({"attached_scores": item} if isinstance(item, list) else _keyed(item, unit))
        for name, item in whole.items()
    ]


def _keyed(item: Any, unit: str) -> dict[str, Any]:
    named = item if isinstance(item, dict) else {unit: item}
    return {column_key(name): value for name, value in named.items()}
