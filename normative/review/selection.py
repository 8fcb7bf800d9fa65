"""Which sentences are worth an expert's time, and whether another round is."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans

from normative.classifier import ClaimClassifier
from normative.features import Blocks, Rows, unit
from normative.seeds import NONE

_CANDIDATES_EACH = 3
_BELOW_GATE = 0.25


def most_useful(model: ClaimClassifier, rows: Rows, count: int) -> list[int]:
    """The places of rows that the model doubts and that differ, the likeliest claims first.

    A quarter at least come from below the gate, since only those can show what it misses.
    """
    found = model.decide(rows)
    ranked = np.sort(found.probabilities, axis=1)
    to_gate = 2 * np.abs(found.gate - model.threshold_)
    is_below = np.array(found.labels) == NONE
    margin = np.where(is_below, to_gate, np.minimum(to_gate, ranked[:, -1] - ranked[:, -2]))
    order = np.argsort(margin, kind="stable")
    below = max(int(is_below[order[:count]].sum()), int(np.ceil(_BELOW_GATE * count)))
    below = max(min(below, int(is_below.sum())), count - int((~is_below).sum()))
    meaning = Blocks.of(rows, model.settings_.features).meaning
    chosen = [
        place
        for side, wanted in ((is_below, below), (~is_below, count - below))
        for place in _varied(meaning, order[side[order]][: _CANDIDATES_EACH * wanted], wanted)
    ]
    return sorted(chosen, key=lambda place: -found.gate[place])


def _varied(rows: Rows, candidates: np.ndarray, count: int) -> list[int]:
    """The first candidate of each of `count` clusters."""
    places: list[int] = candidates.tolist()
    if len(np.unique(rows[places], axis=0)) <= count:
        return places[:count]
    directions = unit(rows[places] - rows[places].mean(0))
    clusters = KMeans(count, n_init=1, random_state=0).fit_predict(directions)
    return [places[first] for first in np.unique(clusters, return_index=True)[1]]


def share_changed(before: Sequence[str], after: Sequence[str]) -> float:
    """Of the sentences that either takes for a claim, the share on which two models differ."""
    pairs = [pair for pair in zip(before, after, strict=True) if pair != (NONE, NONE)]
    return sum(old != new for old, new in pairs) / max(1, len(pairs))
