"""Logistic regression on a few examples, with probabilities that are calibrated on them.

Several views of the features each give scores. Their weights are fitted to the scores of examples
that were held out, which chooses among the views and sets the confidence in one step.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.class_weight import compute_sample_weight

from normative.features import Rows, unit

Codes = NDArray[np.intp]
Scores = NDArray[np.floating[Any]]
_FOLDS = 5
# How far the held-out examples may move a weight from the first view's 1 and the others' 0.
_DOUBT = 0.7


@dataclass(frozen=True)
class _Plane:
    view: int
    weights: Scores
    bias: Scores | float = 0.0

    def __call__(self, views: Sequence[Rows]) -> Scores:
        scores: Scores = views[self.view] @ self.weights.T + self.bias
        scores -= scores.mean(1, keepdims=True)
        return scores


class CalibratedLinear:
    """Every class weighs the same, since the counts of seeds say nothing of a text's mix."""

    def __init__(
        self, views: Sequence[Rows], codes: Codes, strength: float, names: Rows | None = None
    ) -> None:
        """`names` has a row for each class, like those of the first view."""
        planes = [_fitted(i, view, codes, strength) for i, view in enumerate(views)]
        held_out = np.zeros((len(views), len(codes), codes.max() + 1))
        folds = StratifiedKFold(min(_FOLDS, np.bincount(codes).min()), shuffle=True, random_state=0)
        for train, test in folds.split(codes, codes):
            for i, view in enumerate(views):
                held_out[i, test] = _fitted(i, view[train], codes[train], strength)(views)[test]
        if names is not None:
            # A name that says nothing, such as `B`, earns no weight.
            planes.append(_Plane(0, unit(names - names.mean(0))))
            held_out = np.concatenate([held_out, [planes[-1](views)]])
        spreads = np.maximum(held_out.std((1, 2)), 1e-6)
        self._planes = planes
        self._weights = _blend(held_out / spreads[:, None, None], codes) / spreads

    def probabilities(self, views: Sequence[Rows]) -> Scores:
        scores = sum(w * plane(views) for w, plane in zip(self._weights, self._planes, strict=True))
        found: Scores = softmax(scores, axis=1)
        return found


def _fitted(view: int, rows: Rows, codes: Codes, strength: float) -> _Plane:
    model = LogisticRegression(C=strength, class_weight="balanced", max_iter=500).fit(rows, codes)
    if len(model.coef_) > 1:
        return _Plane(view, model.coef_, model.intercept_)
    return _Plane(view, np.vstack([0 * model.coef_, model.coef_]), np.append(0, model.intercept_))


def _blend(scores: Scores, codes: Codes) -> Scores:
    """`scores` is [views, examples, classes]."""
    expected, balance = np.eye(len(scores))[0], compute_sample_weight("balanced", codes)

    def loss(weights: Scores) -> float:
        logs = log_softmax(np.tensordot(weights, scores, 1), axis=1)[np.arange(len(codes)), codes]
        return float(((weights - expected) ** 2).sum() / (2 * _DOUBT**2) - balance @ logs)

    # The first view keeps some weight, so that even useless seeds give an order.
    bounds = [(0.05 * weight, None) for weight in expected]
    best: Scores = minimize(loss, expected, bounds=bounds).x
    return best
