"""A text's words, and how much each says about which case it comes from."""

import re
import zlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import Stemmer
from numpy.typing import NDArray

WORD = re.compile(r"[^\W_]+(?:['’]s\b)?")
BUCKETS = 2**20
_STEMMER = Stemmer.Stemmer("english", 0)

Ids = NDArray[np.int64]


@lru_cache(maxsize=2**17)
def stem(word: str) -> str:
    """The same for all forms of a word."""
    return str(_STEMMER.stemWord(re.sub(r"['’]s$", "", word.casefold())[:60]))


@lru_cache(maxsize=2**17)
def word_id(word: str) -> int:
    """A hash of its stem, so that a model holds none of its cases' words."""
    return zlib.crc32(stem(word).encode()) % BUCKETS


def word_ids(text: str) -> Ids:
    return np.array(list(map(word_id, WORD.findall(text))), np.int64)


@dataclass(frozen=True)
class Rarity:
    """The words that are in several of `texts` texts, and in how many."""

    words: Ids
    counts: Ids
    texts: int

    @classmethod
    def of(cls, counts: Any) -> "Rarity":
        """From a sparse [texts, BUCKETS]. A rarer word may be a name, and is not kept."""
        words, holders = np.unique(counts.indices.astype(np.int64), return_counts=True)
        return cls(words[holders > 2], holders[holders > 2], counts.shape[0])

    def table(self) -> NDArray[np.float32]:
        """[BUCKETS]: inverse document frequency, from near 0 for a word in every text to 1."""
        seen = np.ones(BUCKETS, np.float32)
        seen[self.words] = self.counts
        return np.asarray(1 - np.log(seen) / np.log(self.texts + 2), np.float32)
