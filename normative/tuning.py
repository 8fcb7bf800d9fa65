"""Cross-validation on the seeds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from sklearn.model_selection import StratifiedGroupKFold

from lexray.errors import UsageError
from normative.classifier import ClaimClassifier
from normative.features import Embed
from normative.scores import score
from normative.seeds import MIN_SEEDS, Seed
from normative.settings import PAPER_ENCODER, Settings

_FOLDS = 5
_ENCODERS = [
    PAPER_ENCODER,
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/all-MiniLM-L6-v2",
]
SPACE = {
    "encoder": _ENCODERS,
    "features": ["concerns", "plain"],
    "gate": ["learned", "centroid"],
    "classifier": ["logistic", "neighbours"],
}

Split = tuple[list[Seed], list[Seed]]


@dataclass(frozen=True)
class Outcome:
    """`error` is the standard error of one repeat's folds, averaged over the repeats."""

    macro_f1: float
    error: float
    gate_f1: float


def splits(seeds: Sequence[Seed], seed: int = 0) -> list[Split]:
    """Training and held-out seeds. Those of one document stay together."""
    counts = Counter(row.label for row in seeds)
    if few := [f"`{label}` has {n}" for label, n in counts.items() if n < _FOLDS]:
        raise UsageError(
            f"Too few seeds to hold some out: {', '.join(few)}. Give each label {_FOLDS} or more."
        )
    groups = [row.group or f"\0{place}" for place, row in enumerate(seeds)]
    found = []
    if len(set(groups)) >= _FOLDS:
        folds = StratifiedGroupKFold(_FOLDS, shuffle=True, random_state=seed)
        for parts in folds.split(seeds, [row.label for row in seeds], groups):
            train, test = ([seeds[place] for place in part] for part in parts)
            found.append((train, test))
    for train in [train for train, _ in found] or [[]]:
        left = Counter(row.label for row in train)
        if short := next((label for label in counts if left[label] < MIN_SEEDS), None):
            raise UsageError(
                f"The seeds of `{short}` come from too few documents to hold one out. "
                "Add some from others, or remove the column that names the document."
            )
    return [(train, test) for train, test in found if test]


def cross_validate(settings: Settings, repeats: Sequence[Sequence[Split]], embed: Embed) -> Outcome:
    pooled, errors = [], []
    for repeat in repeats:
        gold, predicted, each = [], [], []
        for train, test in repeat:
            model = ClaimClassifier(settings, embed).fit_seeds(train)
            labels, found = [row.label for row in test], model.predict([row.text for row in test])
            gold += labels
            predicted += found.tolist()
            each.append(score(labels, found.tolist()).macro_f1)
        pooled.append(score(gold, predicted))
        errors.append(stdev(each) / len(each) ** 0.5)
    return Outcome(
        fmean(s.macro_f1 for s in pooled), fmean(errors), fmean(s.gate.f1 for s in pooled)
    )
