"""What the classifier sees of a sentence: one row of numbers, in blocks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

from normative.cues import CUE_KINDS

Rows = NDArray[np.float32]
Embed = Callable[[Sequence[str]], Rows]


@cache
def concerns() -> list[list[str]]:
    """The wordings of each thing that an argument may appeal to."""
    lines = (Path(__file__).parent / "data" / "concerns.txt").read_text("utf-8").splitlines()
    return [line.split(" | ") for line in lines if not line.startswith("#")]


def unit(rows: Rows) -> Rows:
    scaled: Rows = normalize(rows) if rows.size else rows
    return scaled


@dataclass(frozen=True)
class Blocks:
    """With `plain` features, `meaning` is the encoder's own vector and the rest have no width."""

    meaning: Rows
    """The mean of the tokens' states."""
    opening: Rows
    """The first word's state, which shows an imperative."""
    profile: Rows
    """For each concern, how near the nearest tokens come to it, whatever the topic."""
    cues: Rows

    @classmethod
    def of(cls, rows: Rows, features: str) -> "Blocks":
        if features == "plain":
            return cls(rows, *[rows[:, :0]] * 3)
        width = (rows.shape[1] - len(concerns()) - CUE_KINDS) // 2
        return cls(*np.split(rows, [width, 2 * width, -CUE_KINDS], axis=1))

    def around(self, centre: "Blocks") -> "Blocks":
        """As directions from `centre`, so that what all the seeds share counts for nothing."""
        return Blocks(
            unit(self.meaning - centre.meaning),
            unit(self.opening - centre.opening),
            unit(self.profile - centre.profile),
            self.cues,
        )


class Embedded:
    """Rows that were computed beforehand, for the many fits of a search or a review."""

    def __init__(self, texts: Sequence[str], embed: Embed) -> None:
        self._places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        self._rows = embed(list(self._places))

    def __call__(self, texts: Sequence[str]) -> Rows:
        return self._rows[[self._places[text] for text in texts]]
