"""Fitting a classifier: its settings, calibration and threshold all come from inner folds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from lepec.classifiers import Settings, fitted, scores
from lepec.design import Columns, Design
from lepec.evidence import Evidence
from lepec.folds import Folds
from lepec.wording import Ids

Floats = NDArray[np.float64]
Labels = NDArray[np.bool_]
# A threshold other than 0.5 is harder to read, so it has to earn its place.
_THRESHOLD_GAIN = 0.01
# Likeness to any question speaks for relevance. Mixing their mean into each gives them a weight in
# common, so that a question that training never raised counts too. It would undo L1's zeros.
_MIXED_IN = 4
_DENSE = ("lr", "svc", "ridge")
# Scores that differ by less than this are one score and rounding noise.
_LEAST_SPREAD = 1e-6
# On few pairs, L1 may leave hardly a weight in the inner folds and many in the last fit. The slope
# that suited the first would make the second certain of everything.
_MOST_GROWTH = 3


def macro_f1(labels: Labels, said: Labels) -> float:
    wrong = np.count_nonzero(labels != said)
    right = np.count_nonzero(labels & said), np.count_nonzero(~labels & ~said)
    return float(np.mean([2 * hits / (2 * hits + wrong) for hits in right if hits + wrong]))


@dataclass(frozen=True)
class Calibration:
    """The log-odds are `slope * score + shift`. `threshold` is a probability."""

    slope: float
    shift: float
    threshold: float

    @classmethod
    def of(cls, found: Floats, labels: Labels) -> "Calibration":
        """Platt's method, with his soft targets, so that a few clean pairs give no certainty."""
        from sklearn.linear_model import LogisticRegression

        scale, positives = found.std() + 1e-12, labels.sum()
        soft = np.where(labels, (positives + 1) / (positives + 2), 1 / ((~labels).sum() + 2))
        if scale < _LEAST_SPREAD:
            return cls(0.0, float(logit(soft.mean())), 0.5)
        line = LogisticRegression(C=100).fit(
            np.tile((found - found.mean()) / scale, 2)[:, None],
            np.repeat([True, False], len(found)),
            np.concatenate([soft, 1 - soft]),
        )
        # Scores that are no better than chance must not be turned upside down.
        slope = max(float(line.coef_[0, 0]), 0.05) / float(scale)
        shift = float(line.intercept_[0] - slope * found.mean())
        chances = expit(slope * found + shift)
        others = np.quantile(chances, np.linspace(0.01, 0.99, 99)).round(3)
        best = max(others, key=lambda t: (macro_f1(labels, chances >= t), -abs(t - 0.5)))
        gain = macro_f1(labels, chances >= best) - macro_f1(labels, chances >= 0.5)
        return cls(slope, shift, float(best) if gain > _THRESHOLD_GAIN else 0.5)

    def probabilities(self, found: Floats) -> Floats:
        chances: Floats = expit(self.slope * found + self.shift)
        return chances


@dataclass(frozen=True)
class Tried:
    """A setting's results on inner folds."""

    settings: Settings
    log_loss: float
    macro_f1: float
    calibration: Calibration
    spread: float
    """Of the held-out scores."""


@dataclass(frozen=True)
class Fit:
    columns: Columns
    estimator: Any
    best: Tried
    probabilities: Floats
    """Of all the pairs, trained on or not."""
    mixed: int

    @property
    def weights(self) -> Floats:
        """A linear classifier's, for the columns as they are."""
        return np.ravel(_mixed(np.array(self.estimator.coef_, np.float64, ndmin=2), self.mixed))


def search(design: Design, evidence: Evidence, folds: Folds, train: Ids) -> list[Tried]:
    """Best first, by log loss, which is steadier than F1."""
    from sklearn.metrics import log_loss

    splits = folds.inner(train)
    found: list[list[Floats]] = [[] for _ in design.grid]
    for split in splits:
        labels = folds.labels[split.train]
        _, matrix, _ = _learn(design, evidence, split.train, labels)
        rows, held_out = matrix[split.train], matrix[split.test]
        for settings, parts in zip(design.grid, found, strict=True):
            parts.append(scores(fitted(design.classifier, settings, rows, labels), held_out))
    labels = folds.labels[np.concatenate([split.test for split in splits])]
    tried = []
    for settings, joined in zip(design.grid, map(np.concatenate, found), strict=True):
        calibration = Calibration.of(joined, labels)
        chances = calibration.probabilities(joined)
        score = macro_f1(labels, chances >= calibration.threshold)
        loss = float(log_loss(labels, chances))
        tried.append(Tried(settings, loss, score, calibration, float(joined.std())))
    return sorted(tried, key=lambda one: one.log_loss)


def fit(design: Design, evidence: Evidence, folds: Folds, train: Ids) -> Fit:
    """No label outside `train` is read."""
    best, labels = search(design, evidence, folds, train)[0], folds.labels[train]
    columns, matrix, mixed = _learn(design, evidence, train, labels)
    estimator = fitted(design.classifier, best.settings, matrix[train], labels)
    found = scores(estimator, matrix)
    spread = float(found[train].std())
    if design.classifier.startswith("l1-") and spread > _MOST_GROWTH * best.spread:
        slope = best.calibration.slope * best.spread / spread
        best = replace(best, calibration=replace(best.calibration, slope=slope))
    return Fit(columns, estimator, best, best.calibration.probabilities(found), mixed)


def _learn(
    design: Design, evidence: Evidence, train: Ids, labels: Labels
) -> tuple[Columns, NDArray[Any], int]:
    columns, matrix = Columns.learn(design, evidence, train, labels)
    mixed = len(columns.questions) if evidence.is_likeness and design.classifier in _DENSE else 0
    return columns, _mixed(matrix, mixed), mixed


def _mixed(rows: NDArray[Any], count: int) -> NDArray[Any]:
    """In place, for the first `count` columns. The map is symmetric, so it serves weights too."""
    if count:
        rows[:, :count] += _MIXED_IN * rows[:, :count].mean(1, keepdims=True)
    return rows
