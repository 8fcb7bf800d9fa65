"""Whether two runs on the same documents differ in macro-F1."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from scipy.stats import ttest_rel

from lexray.errors import UsageError
from marro.results import DocumentResult, Results

CONFIDENCE = 0.95
_RESAMPLES_AT_ONCE = 500

_Pairs = Sequence[tuple[DocumentResult, DocumentResult]]


@dataclass(frozen=True)
class FoldPair:
    fold: int
    a: float
    b: float


@dataclass(frozen=True)
class Comparison:
    """Macro-F1 on one corpus, over the folds that both runs have. Differences are B minus A.

    `t` and `p` are None unless the difference varies between folds. `interval` is None if no
    fold has two documents to resample.
    """

    a: float
    b: float
    difference: float
    folds: list[FoldPair]
    folds_left_out: list[int]
    documents: int
    identical: bool
    t: float | None
    p: float | None
    interval: tuple[float, float] | None


def compare(
    a: Results, b: Results, resamples: int = 10_000, seed: int = 0
) -> dict[str, Comparison]:
    """A comparison for each corpus that both runs have."""
    shared = [corpus for corpus in a.corpora if corpus in b.corpora]
    if not shared:
        raise UsageError(
            f"The runs share no corpus: A has {', '.join(a.corpora)} and B has "
            f"{', '.join(b.corpora)}. Run both on the same one."
        )
    return {corpus: _compare(a, b, corpus, resamples, seed) for corpus in shared}


def _compare(a: Results, b: Results, corpus: str, resamples: int, seed: int) -> Comparison:
    paired = _paired(a.by_fold(corpus), b.by_fold(corpus), corpus)
    scores_a, scores_b = a.folds(corpus), b.folds(corpus)
    f1_a, f1_b = ([scores[n].macro_f1 for n in paired] for scores in (scores_a, scores_b))
    # With no spread beyond rounding, the t statistic would divide by zero.
    test = ttest_rel(f1_b, f1_a) if np.ptp(np.subtract(f1_b, f1_a)) > 1e-12 else None
    documents = [pair for pairs in paired.values() for pair in pairs]
    can_resample = len(documents) > len(paired)
    return Comparison(
        a=fmean(f1_a),
        b=fmean(f1_b),
        difference=fmean(f1_b) - fmean(f1_a),
        folds=[FoldPair(*row) for row in zip(paired, f1_a, f1_b, strict=True)],
        folds_left_out=sorted(scores_a.keys() ^ scores_b.keys()),
        documents=len(documents),
        identical=all(x.predicted == y.predicted for x, y in documents),
        t=float(test.statistic) if test else None,
        p=float(test.pvalue) if test else None,
        interval=_interval(list(paired.values()), resamples, seed) if can_resample else None,
    )


def _paired(
    a: dict[int, list[DocumentResult]], b: dict[int, list[DocumentResult]], corpus: str
) -> dict[int, _Pairs]:
    if not a.keys() & b.keys():
        raise UsageError(f"The runs share no fold of {corpus}. Run both on the same folds.")
    paired: dict[int, _Pairs] = {}
    for fold in sorted(a.keys() & b.keys()):
        for name, here, there in (("A", a, b), ("B", b, a)):
            extra = Counter(d.id for d in here[fold]) - Counter(d.id for d in there[fold])
            if not extra:
                continue
            odd = min(extra)
            if moved := [n for n in there if n != fold and any(d.id == odd for d in there[n])]:
                raise UsageError(
                    f"The folds of {corpus} differ: {odd} is in fold {fold + 1} of {name}, but in "
                    f"fold {moved[0] + 1} of the other. Run both with the same corpus and --folds."
                )
            raise UsageError(
                f"The documents of {corpus} differ: in fold {fold + 1}, only {name} has {odd}. "
                "Run both on the same corpus, or the same sample of it."
            )
        # Sorting by the gold labels too pairs up the documents that share an id.
        ordered = (sorted(run[fold], key=lambda d: (d.id, d.gold)) for run in (a, b))
        paired[fold] = list(zip(*ordered, strict=True))
        if changed := [x.id for x, y in paired[fold] if x.gold != y.gold]:
            raise UsageError(
                f"The gold labels of {corpus} differ: see {changed[0]}. "
                "Run both on the same corpus, or the same sample of it."
            )
    return paired


def _interval(folds: Sequence[_Pairs], resamples: int, seed: int) -> tuple[float, float]:
    """A percentile bootstrap. Each fold's documents are redrawn, the same ones for both runs."""
    rng = np.random.default_rng(seed)
    differences = np.zeros(resamples)
    for pairs in folds:
        a, b = (_counts(documents) for documents in zip(*pairs, strict=True))
        evenly = np.full(len(pairs), 1 / len(pairs))
        for start in range(0, resamples, _RESAMPLES_AT_ONCE):
            part = differences[start : start + _RESAMPLES_AT_ONCE]
            draws = rng.multinomial(len(pairs), evenly, len(part))
            part += (_macro_f1(draws @ b) - _macro_f1(draws @ a)) / len(folds)
    low, high = np.quantile(differences, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)


def _counts(documents: Sequence[DocumentResult]) -> NDArray[np.float64]:
    """Correct, gold and predicted sentences, as [3, documents, roles]."""
    labels = sorted({label for document in documents for label in document.gold})
    rows = []
    for d in documents:
        correct = [x for x, y in zip(d.gold, d.predicted, strict=True) if x == y]
        rows.append([[c[x] for x in labels] for c in map(Counter, (correct, d.gold, d.predicted))])
    return np.array(rows, np.float64).swapaxes(0, 1)


def _macro_f1(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """`score`'s macro-F1 for many resamples at once, from counts as [3, resamples, roles]."""
    correct, gold, predicted = counts
    f1 = 2 * correct / np.maximum(gold + predicted, 1)
    return np.asarray(f1.sum(axis=1) / np.maximum((gold > 0).sum(axis=1), 1))
