"""Precision, recall and F1 of predicted roles."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from sklearn.metrics import precision_recall_fscore_support

from marro.labels import LABEL_SETS, NONE, in_order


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

    macro_precision: float
    macro_recall: float
    macro_f1: float
    weighted_f1: float
    accuracy: float
    sentences: int
    roles: dict[str, RoleScore]
    absent: list[str]


def score(
    gold: Sequence[str], predicted: Sequence[str], label_set: str, known: Iterable[str] = ()
) -> Scores:
    """`known` has the labels of a user's own set, since `gold` may lack some of them."""
    seen = set(gold)
    labels = in_order(label_set, {*LABEL_SETS.get(label_set, known), *seen})
    present = [label for label in labels if label in seen]
    columns = precision_recall_fscore_support(gold, predicted, labels=present, zero_division=0)
    roles = {
        label: RoleScore(float(precision), float(recall), float(f1), int(support))
        for label, precision, recall, f1, support in zip(present, *columns, strict=True)
    }
    f1s = [role.f1 for role in roles.values()]
    return Scores(
        macro_precision=fmean(role.precision for role in roles.values()),
        macro_recall=fmean(role.recall for role in roles.values()),
        macro_f1=fmean(f1s),
        weighted_f1=fmean(f1s, [role.support for role in roles.values()]),
        accuracy=fmean(a == b for a, b in zip(gold, predicted, strict=True)),
        sentences=len(gold),
        roles=roles,
        absent=[label for label in labels if label not in seen | {NONE}],
    )


def mean_over_folds(folds: Sequence[Scores], order: Iterable[str] = ()) -> Scores:
    """Each figure's mean over the folds that have it, as the MARRO paper reports them."""
    roles = {}
    for label in dict.fromkeys([*order, *(label for fold in folds for label in fold.roles)]):
        rows = [fold.roles[label] for fold in folds if label in fold.roles]
        roles[label] = RoleScore(
            fmean(row.precision for row in rows),
            fmean(row.recall for row in rows),
            fmean(row.f1 for row in rows),
            sum(row.support for row in rows),
        )
    return Scores(
        macro_precision=fmean(fold.macro_precision for fold in folds),
        macro_recall=fmean(fold.macro_recall for fold in folds),
        macro_f1=fmean(fold.macro_f1 for fold in folds),
        weighted_f1=fmean(fold.weighted_f1 for fold in folds),
        accuracy=fmean(fold.accuracy for fold in folds),
        sentences=sum(fold.sentences for fold in folds),
        roles=roles,
        absent=[label for label in folds[0].absent if label not in roles],
    )
