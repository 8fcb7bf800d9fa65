"""Predicted labels against an expert's."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from normative.seeds import NONE

_BINS = 10


@dataclass(frozen=True)
class Tally:
    """A ratio with nothing below the line is None."""

    claims: int
    found: int
    correct: int
    precision: float | None
    recall: float | None
    f1: float

    @classmethod
    def of(cls, claims: int, found: int, correct: int) -> "Tally":
        precision, recall = (correct / count if count else None for count in (found, claims))
        return cls(claims, found, correct, precision, recall, 2 * correct / max(1, claims + found))


@dataclass(frozen=True)
class Scores:
    """In `overall` and `documents`, as in the paper, a hit counts only with the right theory.

    `gate` asks only whether it is a claim. `macro_f1` is over the labels that the expert used.
    """

    overall: Tally
    gate: Tally
    macro_f1: float
    labels: dict[str, Tally]
    documents: dict[str, Tally]


def score(gold: Sequence[str], predicted: Sequence[str], documents: Sequence[str] = ()) -> Scores:
    pairs = list(zip(gold, predicted, strict=True))
    by_document = defaultdict(list)
    for document, pair in zip(documents, pairs, strict=bool(documents)):
        by_document[document].append(pair)
    labels = {
        label: _tally([(a == label, b == label, a == b) for a, b in pairs])
        for label in sorted({*gold, *predicted}, key=lambda label: (label == NONE, label))
    }
    return Scores(
        overall=_claims(pairs),
        gate=_tally([(a != NONE, b != NONE, True) for a, b in pairs]),
        macro_f1=fmean([tally.f1 for tally in labels.values() if tally.claims] or [0]),
        labels=labels,
        documents={name: _claims(found) for name, found in sorted(by_document.items())},
    )


def calibration_error(is_right: Sequence[bool], confidence: Sequence[float]) -> float:
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    bins = np.minimum(np.multiply(confidence, _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, np.subtract(confidence, is_right))).sum() / len(bins))


def _claims(pairs: Sequence[tuple[str, str]]) -> Tally:
    return _tally([(a != NONE, b != NONE, a == b) for a, b in pairs])


def _tally(rows: Sequence[tuple[bool, bool, bool]]) -> Tally:
    """Each row says: it is one, it was taken for one, and the two agree."""
    return Tally.of(sum(r[0] for r in rows), sum(r[1] for r in rows), sum(map(all, rows)))
