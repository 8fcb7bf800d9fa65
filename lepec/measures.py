"""Measures of how alike an issue and the facts are. They answer no question."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lepec.pairs import Pair
from lepec.wording import BUCKETS, WORD, Ids, Rarity, word_ids

if TYPE_CHECKING:
    from lepec.encoding import Encoded

GROUPS = {
    "cosine": "topic",
    **dict.fromkeys(
        (
            "facts length",
            "tfidf",
            "near words",
            "near meaningful words",
            "share of words",
            "share of phrases",
            "share in the opening",
            "share in the close",
            "share in the last lines",
            "rare words found",
            "meaningful words found",
            "words missing",
            "names found",
            "names missing",
        ),
        "wording",
    ),
}
"""Each measure, and the factor that it counts towards in an explanation."""
NAMES = list(GROUPS)
LEAST_SPREAD = {"facts length": 0.5}
"""Where all the training facts are of one length, their small differences must not be magnified."""
_OPENING, _CLOSE, _LAST_LINES = 50, 90, 45


class Measures:
    """Each word of each issue is held end to end, so a fold's word weights are quick to apply."""

    def __init__(self, pairs: Sequence[Pair], encoded: Sequence["Encoded"]) -> None:
        numbers: dict[str, int] = {}
        self._places = np.array(
            [[numbers.setdefault(t, len(numbers)) for t in (p.facts, p.issue)] for p in pairs]
        )
        texts = list(map(word_ids, numbers))
        self._counts = _counts(texts)
        sides = [(texts[facts], texts[issue]) for facts, issue in self._places]
        self._facts_words = np.array([len(facts) for facts, _ in sides])
        self._owner = np.repeat(np.arange(len(pairs)), [len(issue) for _, issue in sides])
        self._ids = np.concatenate([issue for _, issue in sides])
        self._found = _found(sides)
        self._is_name = np.concatenate([_names(pair.issue) for pair in pairs])
        self._nearest, size = np.concatenate([e.words for e in encoded]).T
        self._meaning = (size / self._mean(size, np.ones_like(size))[self._owner].clip(1e-6)) ** 2
        self.products = np.array([e.facts_vector * e.issue_vector for e in encoded])
        """[pairs, width]: the product of the two embeddings."""

    def rarity(self, rows: Ids) -> Rarity:
        """Learned from these pairs alone."""
        return Rarity.of(self._counts[np.unique(self._places[rows])])

    def values(self, rarity: Rarity) -> NDArray[np.float32]:
        """[pairs, NAMES]."""
        table = rarity.table()
        rare, meaning, name = table[self._ids], self._meaning, self._is_name
        found, phrase, opening, close, last_lines = self._found
        columns = [
            self.products.sum(1),
            np.log1p(self._facts_words),
            self._tfidf(table) ** 0.5,
            self._mean(self._nearest, rare**2),
            self._mean(self._nearest, meaning),
            self._mean(found, rare),
            self._mean(phrase, rare),
            self._mean(opening, rare),
            self._mean(close, rare),
            self._mean(last_lines, rare * meaning),
            self._sum(found * rare**2) ** 0.5,
            self._sum(found * meaning**2) ** 0.5,
            self._sum(~found * rare) ** 0.5,
            self._sum(found * rare * name) ** 0.5,
            self._sum(~found * rare * name) ** 0.5,
        ]
        return np.column_stack(columns).astype(np.float32)

    def _sum(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(self._owner, values, len(self._places))

    def _mean(self, values: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self._sum(values * weights) / self._sum(weights).clip(1e-9))

    def _tfidf(self, table: NDArray[np.float32]) -> NDArray[Any]:
        rows = self._counts.copy()
        rows.data = (1 + np.log(rows.data)) * table[rows.indices]
        lengths = np.sqrt(rows.multiply(rows).sum(axis=1)).clip(1e-9)
        facts, issues = self._places.T
        # In parts, since each pair holds a copy of its facts' row.
        parts = np.array_split(self._places, 1 + int(self._facts_words.sum()) // 2**22)
        dots = np.concatenate([rows[p[:, 0]].multiply(rows[p[:, 1]]).sum(axis=1) for p in parts])
        cosines: NDArray[Any] = dots / lengths[facts] / lengths[issues]
        return cosines


def _counts(texts: Sequence[Ids]) -> Any:
    """[texts, BUCKETS], sparse."""
    ids = np.concatenate(texts)
    owners = np.repeat(np.arange(len(texts)), list(map(len, texts)))
    return sparse.csr_array((np.ones(len(ids), np.float32), (owners, ids)), (len(texts), BUCKETS))


def _found(sides: Sequence[tuple[Ids, Ids]]) -> NDArray[np.bool_]:
    """For each word of each issue, whether the facts have it: anywhere, after the same word,
    and in each of three parts.
    """
    rows: list[tuple[bool, ...]] = []
    last = None
    for facts, issue in sides:
        if facts is not last:
            last, words = facts, facts.tolist()
            parts = words, _phrases(facts), words[:_OPENING], words[-_CLOSE:], words[-_LAST_LINES:]
            every, phrases, opening, close, ending = map(set, parts)
        rows += [
            (word in every, phrase in phrases, word in opening, word in close, word in ending)
            for word, phrase in zip(issue.tolist(), _phrases(issue), strict=True)
        ]
    return np.array(rows, bool).reshape(-1, 5).T


def _phrases(ids: Ids) -> list[int]:
    return list(map(int, ids + BUCKETS * np.append(-1, ids)[:-1]))


def _names(issue: str) -> NDArray[np.bool_]:
    """Names and numbers. In an issue typed in capitals or as a heading, only the numbers."""
    words = WORD.findall(issue)
    has_case = any(map(str.islower, words))
    marks = [w[0].isdigit() or (has_case and n > 0 and w[0].isupper()) for n, w in enumerate(words)]
    return np.array(marks, bool)
