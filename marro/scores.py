"""Precision, recall and F1 of predicted roles."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from sklearn.metrics import precision_recall_fscore_support

from marro.labels import LABEL_SETS, NONE


@dataclass(frozen=True)
class RoleScore:
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True)
class Scores:
    """The averages are over the roles that the gold labels have. `absent` names the others.

    A sentence given a role that is absent counts against the recall of its true role.
    """

    macro_f1: float
    weighted_f1: float
    accuracy: float
    sentences: int
    roles: dict[str, RoleScore]
    absent: list[str]


def score(gold: Sequence[str], predicted: Sequence[str], label_set: str) -> Scores:
    seen = set(gold)
    present = [label for label in LABEL_SETS[label_set] if label in seen]
    columns = precision_recall_fscore_support(gold, predicted, labels=present, zero_division=0)
    roles = {
        label: RoleScore(float(precision), float(recall), float(f1), int(support))
        for label, precision, recall, f1, support in zip(present, *columns, strict=True)
    }
    f1s = [role.f1 for role in roles.values()]
    return Scores(
        macro_f1=fmean(f1s),
        weighted_f1=fmean(f1s, [role.support for role in roles.values()]),
        accuracy=fmean(a == b for a, b in zip(gold, predicted, strict=True)),
        sentences=len(gold),
        roles=roles,
        absent=[label for label in LABEL_SETS[label_set] if label not in seen | {NONE}],
    )


def mean_over_folds(folds: Sequence[Scores]) -> Scores:
    """Each figure's mean over the folds that have it, as the MARRO paper reports them."""
    roles = {}
    for label in dict.fromkeys(label for fold in folds for label in fold.roles):
        rows = [fold.roles[label] for fold in folds if label in fold.roles]
        roles[label] = RoleScore(
            fmean(row.precision for row in rows),
            fmean(row.recall for row in rows),
            fmean(row.f1 for row in rows),
            sum(row.support for row in rows),
        )
    return Scores(
        macro_f1=fmean(fold.macro_f1 for fold in folds),
        weighted_f1=fmean(fold.weighted_f1 for fold in folds),
        accuracy=fmean(fold.accuracy for fold in folds),
        sentences=sum(fold.sentences for fold in folds),
        roles=roles,
        absent=[label for label in folds[0].absent if label not in roles],
    )
