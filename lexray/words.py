"""Sentences to words and word ids, a whole document at a time.

Letter case, full stops, apostrophes, quotation marks and hyphens are dropped, and every digit
becomes 0. Published corpora have each lost some of these, so a word must not depend on them.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

PAD, UNKNOWN = 0, 1
RESERVED = 2

_MARKS = b"(),:;?["
_END = b"\n"
_END_WORD = b"|"
# Unlike the form with `+`, this one lets `re` skip ahead to a match.
_NOT_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*")


def _fold_byte(byte: int) -> int:
    char = bytes([byte])
    if char.isdigit():
        return ord("0")
    if char.isalpha() or byte > 127 or char in _MARKS + _END:
        return ord(char.lower())
    return ord(" ")


_FOLD = bytes(map(_fold_byte, range(256)))


def _fold_wide(match: re.Match[str]) -> str:
    run = match[0]
    return _fold_character(run) if len(run) == 1 else _fold_run(run)


def _fold_run(run: str) -> str:
    text = run.replace("’", "").replace("‘", "").replace("§", " section ")
    kept = "".join(c if c.isalpha() or c.isdecimal() or _is_accent(c) else " " for c in text)
    return unicodedata.normalize("NFKC", kept).lower()


# Nearly every run is one quotation mark or dash.
_fold_character = lru_cache(maxsize=1024)(_fold_run)


def _is_accent(char: str) -> bool:
    return unicodedata.category(char)[0] == "M"


def spaced_words(sentences: Sequence[str]) -> bytes:
    """UTF-8 with one line a sentence and white space between its words."""
    lines = [s if s.isascii() else _NOT_ASCII.sub(_fold_wide, s) for s in sentences]
    text = "\n".join([*(line.replace("\n", " ") for line in lines), ""])
    data = text.encode().translate(_FOLD, delete=b"'")
    for mark in _MARKS:
        data = data.replace(b"%c" % mark, b" %c " % mark)
    return data


class Vocabulary:
    """Words from the commonest down. The first has id `RESERVED`."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._ids = {word.encode(): i for i, word in enumerate(self.words, RESERVED)}
        self._ids[_END_WORD] = PAD

    def rank(self, word: bytes) -> int | None:
        """0 for the commonest word; None for one that is unknown."""
        return None if (found := self._ids.get(word)) is None else found - RESERVED

    def encode(self, sentences: Sequence[str]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """All the sentences' word ids end to end, and each sentence's count of words."""
        words = spaced_words(sentences).replace(_END, b" %b " % _END_WORD).split()
        ids = np.fromiter(map(self._ids.get, words, repeat(UNKNOWN)), np.int32, len(words))
        is_end = ids == PAD
        return ids[~is_end], np.diff(np.flatnonzero(is_end), prepend=-1) - 1
