"""Pairs of a case's facts and a legal issue, from a table or from LIC's JSON."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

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
            text = " ".join(getattr(self, name).encode(errors="replace").decode().split())
            if not any(map(str.isalnum, text)):
                raise UsageError(f"{self.where}: `{name}` has no text. Fill it in, or remove it.")
            if len(text) > most:
                raise UsageError(
                    f"{self.where}: `{name}` has {len(text):,} characters, and the limit is "
                    f"{most:,}. Shorten it."
                )
            # Pairs that were given one string go on sharing it.
            if text != getattr(self, name):
                object.__setattr__(self, name, text)

    @cached_property
    def key(self) -> str:
        return digest([self.facts, self.issue])

    @cached_property
    def facts_key(self) -> str:
        """Names the case in a question pool, without giving away its text."""
        return digest(self.facts.casefold())[:12]


def read_pairs(path: PathLike, labelled: bool = False, anonymous: bool = False) -> list[Pair]:
    """With `labelled`, every pair must have a label. Without, labels are not read."""
    file = locate(path, anonymous)
    if file.name.lower().endswith(".json"):
        records = lic.pair_records(file)
    else:
        required = ["facts", "issue", *["label"] * labelled]
        records = read_records(file, required, ["case_id", "group", "topic"])
    if not records:
        raise UsageError(f"{path} has no pairs. Give rows with `facts` and `issue`.")
    if len(records) > MAX_PAIRS:
        raise UsageError(f"{path} has over {MAX_PAIRS:,} pairs. Split it into several files.")
    pairs = [_pair(record, labelled) for record in records]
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


def _pair(record: Record, labelled: bool) -> Pair:
    label = None
    if labelled and (written := record.name("label")):
        label = _LABELS.get(column_key(written)) if written != "-1" else False
        if label is None:
            raise UsageError(
                f"{record.where}: the label {written[:40]!r} is unknown. "
                "Give 1 or 0, yes or no, true or false, or relevant or irrelevant."
            )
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
