"""What the network reads of a document: word ids, and a few numbers for each sentence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lexray.words import Vocabulary
from marro.cues import CUES, read_cues

# In characters. The network reads no further into a sentence.
LONGEST_SENTENCE = 20_000

_SHAPES, _POSITIONS = 4, 7
FEATURES = CUES + _SHAPES + _POSITIONS

_UPPER, _LOWER, _DIGIT = b"AZ", b"az", b"09"


@dataclass(frozen=True)
class Passage:
    """Consecutive sentences. `words` holds their ids end to end, `lengths[i]` for sentence i.

    `traits` is [sentences, cues and shapes]: the features that do not depend on position.
    """

    words: NDArray[np.int32]
    lengths: NDArray[np.int64]
    traits: NDArray[np.float32]
    first: int
    total: int
    """The first sentence's index in its document, and that document's count of sentences."""

    @classmethod
    def of(cls, sentences: Sequence[str], vocabulary: Vocabulary) -> "Passage":
        bare, cues = read_cues([sentence[:LONGEST_SENTENCE] for sentence in sentences])
        words, lengths = vocabulary.encode(bare)
        return cls(words, lengths, np.hstack([cues, _shapes(bare, lengths)]), 0, len(bare))

    @classmethod
    def joined(cls, parts: Sequence["Passage"]) -> "Passage":
        """The parts end to end, as a whole document."""
        lengths = np.concatenate([part.lengths for part in parts])
        words = np.concatenate([part.words for part in parts])
        return cls(words, lengths, np.concatenate([p.traits for p in parts]), 0, len(lengths))

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, part: slice) -> "Passage":
        start, stop, _ = part.indices(len(self))
        words = self.words[self.lengths[:start].sum() : self.lengths[:stop].sum()]
        return Passage(words, self.lengths[part], self.traits[part], self.first + start, self.total)

    def without_cues(self) -> "Passage":
        """As it would be had it lost its paragraph numbers and quotation marks."""
        traits = self.traits.copy()
        traits[:, :CUES] = 0
        return replace(self, traits=traits)

    def features(self) -> NDArray[np.float32]:
        """[sentences, FEATURES]"""
        before = np.arange(self.first, self.first + len(self), dtype=np.float32)
        distance = np.stack([before, self.total - 1 - before], axis=1)
        return np.concatenate(
            [
                self.traits,
                (before[:, None] + 0.5) / self.total * 4 - 2,
                # Capped, so that a thousand-page judgment stays within what training saw.
                np.log1p(np.minimum(distance, 400)) - 4,
                2 * np.exp(-distance / 4),
                2 * np.exp(-distance / 25),
            ],
            axis=1,
            dtype=np.float32,
        )


def _shapes(sentences: Sequence[str], lengths: NDArray[np.int64]) -> NDArray[np.float32]:
    """Length, shortness, and the shares of capitals and of digits."""
    chars = np.frombuffer("\n".join([*sentences, ""]).encode("ascii", "replace"), np.uint8)
    sizes = np.fromiter(map(len, sentences), np.int64, len(sentences)) + 1
    starts = np.cumsum(sizes) - sizes
    upper, lower, digits = (
        np.add.reduceat((chars >= low) & (chars <= high), starts, dtype=np.int32)
        for low, high in (_UPPER, _LOWER, _DIGIT)
    )
    total = upper + lower + digits + 1
    columns = [
        np.log1p(np.minimum(lengths, 300)) - 3,
        2 * np.exp(-lengths / 4),
        3 * np.sqrt(upper / total) - 0.5,
        3 * np.sqrt(digits / total) - 0.3,
    ]
    return np.stack(columns, axis=1).astype(np.float32)
