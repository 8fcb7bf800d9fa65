"""Pairs of a case's facts and a legal issue, from a table or from LIC's JSON."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lepec import lic
from lexray.errors import UsageError
from lexray.storage import PathLike, locate
from lexray.tables import column_key
from lexray.tables.records import Record, cell_text, read_records
from lexray.workspace import digest

MAX_PAIRS = 1_000_000
MAX_FACTS_CHARACTERS = 1_000_000
MAX_ISSUE_CHARACTERS = 10_000
_LABELS = dict.fromkeys("1 true t yes y relevant".split(), True) | dict.fromkeys(
    "0 false f no n irrelevant not_relevant".split(), False
)


@dataclass(frozen=True)
class Pair:
    """White space is made plain, so that one text has one key however it was saved."""

    facts: str
    issue: str
    label: bool | None = None
    case_id: str = ""
    group: str = ""
    topic: str = ""
    where: str = field(default="A pair", compare=False)
    """The file and line, for messages."""

    def __post_init__(self) -> None:
        for name, most in (("facts", MAX_FACTS_CHARACTERS), ("issue", MAX_ISSUE_CHARACTERS)):
            text = _plain_spaces(getattr(self, name))
            if not any(map(str.isalnum, text)):
                raise UsageError(f"{self.where}: `{name}` has no text. Fill it in, or remove it.")
            if len(text) > most:
                raise UsageError(
                    f"{self.where}: `{name}` has {len(text):,} characters, and the limit is "
                    f"{most:,}. Shorten it."
                )
            object.__setattr__(self, name, text)

    @cached_property
    def key(self) -> str:
        """`digest([facts, issue])`, without hashing a case's facts again for each issue."""
        state = _after_facts(self.facts).copy()
        state.update(f"{json.dumps(self.issue)}]".encode())
        return str(state.hexdigest()[:24])

    @cached_property
    def facts_key(self) -> str:
        """Names the case in a question pool, without giving away its text."""
        return digest(self.facts.casefold())[:12]


# A case's pairs come together, and so share one string and the work on it.
@lru_cache(maxsize=4)
def _plain_spaces(text: str) -> str:
    return " ".join(text.encode(errors="replace").decode().split())


@lru_cache(maxsize=1)
def _after_facts(facts: str) -> Any:
    return hashlib.sha256(f"[{json.dumps(facts)}, ".encode())


def read_pairs(path: PathLike, labelled: bool = False, anonymous: bool = False) -> list[Pair]:
    """With `labelled`, every pair must have a label. Without, labels are not read."""
    file = locate(path, anonymous)
    if lic.is_json(file):
        records = lic.records(file, "case")
    else:
        required = ["facts", "issue", *["label"] * labelled]
        records = read_records(file, required, ["case_id", "group", "topic"])
    if not records:
        raise UsageError(f"{path} has no pairs. Give rows with `facts` and `issue`.")
    if len(records) > MAX_PAIRS:
        raise UsageError(f"{path} has over {MAX_PAIRS:,} pairs. Split it into several files.")
    labels = read_labels(records) if labelled else [None] * len(records)
    pairs = list(map(_pair, records, labels))
    if labelled:
        labels_of(pairs)
    return pairs


def labels_of(pairs: Sequence[Pair]) -> NDArray[np.bool_]:
    """Refuses pairs that cannot be learned from."""
    if missing := next((pair for pair in pairs if pair.label is None), None):
        raise UsageError(f"{missing.where}: the label is missing. Give 1 (relevant) or 0.")
    labels = np.array([pair.label for pair in pairs], bool)
    if not pairs:
        raise UsageError("There are no pairs. Give relevant and irrelevant ones.")
    if labels.all() or not labels.any():
        raise UsageError(
            f"{pairs[0].where}: this pair and all {len(pairs) - 1:,} after it are "
            f"{'relevant' if labels[0] else 'irrelevant'}. Add pairs of the other class."
        )
    return labels


def read_labels(records: Sequence[Record]) -> Sequence[bool | None]:
    """-1 is irrelevant beside 1 alone. Beside a 0 or a no, it often stands for no label."""
    written = [record.name("label") for record in records]
    known = {text: _LABELS.get(column_key(text)) for text in set(written) - {"-1"}}
    known["-1"] = None if False in known.values() else False
    for record, text in zip(records, written, strict=True):
        if text and known[text] is None:
            raise UsageError(
                f"{record.where}: the label {text[:40]!r} is unknown. "
                "Give 1 or 0, yes or no, true or false, or relevant or irrelevant."
            )
    return [known[text] for text in written]


def _pair(record: Record, label: bool | None) -> Pair:
    facts = record.values.get("facts")
    parts = facts if isinstance(facts, list) else [facts]
    return Pair(
        " ".join(cell_text(part, record.where) for part in parts),
        record.text("issue"),
        label,
        record.name("case_id"),
        record.name("group"),
        record.name("topic"),
        record.where,
    )
