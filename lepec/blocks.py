"""Dividing pairs, and the answers that they lack, into blocks of work."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lepec.pairs import Pair

_CHARACTERS = 200_000


@dataclass(frozen=True)
class Block:
    pairs: list[Pair]
    questions: list[str]
    unread: list[Pair] | None = None
    """For the fast verifier, the pairs whose encodings the cache lacks."""

    @property
    def size(self) -> int:
        return len(self.pairs) * len(self.questions)


def missing_blocks(
    pairs: list[Pair], questions: list[str], lacks: NDArray[np.bool_], most: int
) -> list[Block]:
    """Of at most `most` answers each. `lacks` is [pairs, questions]."""
    alike: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(lacks.any(1)).tolist():
        alike.setdefault(np.packbits(lacks[row]).tobytes(), []).append(row)
    todo = []
    for rows in alike.values():
        asked = [questions[column] for column in np.flatnonzero(lacks[rows[0]])]
        step = max(1, most // len(asked))
        for some in by_text([pairs[row] for row in rows]):
            todo += [
                Block(some[a : a + step], asked[b : b + most])
                for a in range(0, len(some), step)
                for b in range(0, len(asked), most)
            ]
    return todo


def by_text(pairs: Sequence[Pair]) -> Iterator[list[Pair]]:
    """Each with about as much distinct text. A case's pairs stay together, and share its work."""
    cases: dict[str, list[Pair]] = {}
    for pair in pairs:
        cases.setdefault(pair.facts, []).append(pair)
    block: list[Pair] = []
    seen: set[str] = set()
    size = 0
    for case in cases.values():
        block += case
        new = set(texts_of(case)) - seen
        seen |= new
        if (size := size + sum(map(len, new))) >= _CHARACTERS:
            yield block
            block, seen, size = [], set(), 0
    if block:
        yield block


def texts_of(pairs: Sequence[Pair]) -> list[str]:
    """The distinct facts and issues."""
    return list(dict.fromkeys(text for pair in pairs for text in (pair.facts, pair.issue)))
