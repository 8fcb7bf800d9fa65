"""Grouped, stratified folds: no case is on both sides of a split."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lepec.pairs import Pair, labels_of
from lepec.pool import plain
from lepec.wording import Ids
from lexray.errors import UsageError

INNER_FOLDS = 5
MIN_CASES = 2


@dataclass(frozen=True)
class Split:
    name: str
    train: Ids
    test: Ids


class Folds:
    """With `by_topic`, each topic is left out in turn, and inner folds leave topics out too."""

    def __init__(self, pairs: Sequence[Pair], by_topic: bool = False, seed: int = 0) -> None:
        self.labels, self.cases = labels_of(pairs), case_numbers(pairs)
        self._seed = seed
        self._topics: NDArray[np.str_] | None = None
        if by_topic:
            if bare := next((pair for pair in pairs if not pair.topic), None):
                raise UsageError(f"{bare.where}: `topic` is missing. Fill it in on every row.")
            self._topics = np.array([pair.topic.casefold() for pair in pairs])
            if len(set(self._topics)) < 3:
                raise UsageError("The pairs have fewer than 3 topics. Add some, or split by case.")

    def outer(self, count: int, only: int | None = None) -> list[Split]:
        """`only` counts from 1."""
        rows = np.arange(len(self.labels))
        if self._topics is not None:
            topics = np.unique(self._topics)
            splits = [self._split(str(t), rows, rows[self._topics == t]) for t in topics]
        else:
            self._require(rows, max(count, 2 * MIN_CASES), f"{count} folds")
            splits = self._dealt(rows, self.cases, count)
        if only and not (splits := splits[only - 1 : only]):
            raise UsageError(f"There is no fold {only}. Give --only-fold a lower number.")
        for split in splits:
            self._require(split.train, MIN_CASES, f"training without fold {split.name}")
        return splits

    def inner(self, rows: Ids) -> list[Split]:
        self._require(rows, MIN_CASES, "choosing settings")
        # Cases that span topics may leave training with only one.
        topics = self._topics
        groups = self.cases if topics is None or len(set(topics[rows])) < 2 else topics
        count = min(INNER_FOLDS, max(2, self._fewest(rows, groups)))
        splits = [s for s in self._dealt(rows, groups, count) if self._fewest(s.train, self.cases)]
        if not splits or len(set(self.labels[np.concatenate([s.test for s in splits])])) < 2:
            self._require(rows, len(rows), "choosing settings")
        return splits

    def _dealt(self, rows: Ids, groups: NDArray[np.generic], count: int) -> list[Split]:
        from sklearn.model_selection import StratifiedGroupKFold

        dealer = StratifiedGroupKFold(count, shuffle=True, random_state=self._seed)
        with warnings.catch_warnings(action="ignore"):
            tests = [rows[test] for _, test in dealer.split(rows, self.labels[rows], groups[rows])]
        return [self._split(str(n), rows, test) for n, test in enumerate(tests, 1) if len(test)]

    def _split(self, name: str, rows: Ids, test: Ids) -> Split:
        return Split(name, rows[~np.isin(self.cases[rows], self.cases[test])], test)

    def _fewest(self, rows: Ids, groups: NDArray[np.generic]) -> int:
        """The number of groups that have the scarcer class."""
        return min(len(np.unique(groups[rows[self.labels[rows] == c]])) for c in (False, True))

    def _require(self, rows: Ids, least: int, purpose: str) -> None:
        if (fewest := self._fewest(rows, self.cases)) < least:
            raise UsageError(
                f"One class is found in only {fewest} separate cases or groups, too few for "
                f"{purpose}. Add cases with relevant and irrelevant issues."
            )


def case_numbers(pairs: Sequence[Pair]) -> Ids:
    """By `group`, else by `case_id`. Pairs with the same facts are one case whatever those say."""
    from scipy.cluster.hierarchy import DisjointSet

    cases = DisjointSet(range(len(pairs)))
    texts = {facts: plain(facts) for facts in {pair.facts for pair in pairs}}
    first: dict[tuple[str, str], int] = {}
    for row, pair in enumerate(pairs):
        name = ("group", pair.group) if pair.group else ("case", pair.case_id)
        for kind, value in name, ("facts", texts[pair.facts]):
            if value:
                cases.merge(row, first.setdefault((kind, value.casefold()), row))
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(cases[row], len(numbers)) for row in range(len(pairs))])
