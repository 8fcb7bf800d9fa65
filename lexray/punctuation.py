"""Patterns for how legal sentences and paragraphs begin and end."""

import re

from lexray.characters import SUPERSCRIPTS

CLOSERS = "\"'”’»)]" + SUPERSCRIPTS
STOPS = ".?!…"
_STOPS = frozenset(STOPS)

_NUMBER = r"(?:(?!(?:18|19|20)\d\d)\d{1,4}(?:\.\d{1,2})*|[A-Za-z]|[ivxl]{1,6}|[IVXL]{1,6})"
_MARKER = (
    rf"[\"'“‘]?(?:\(? ?{_NUMBER} ?\)\.?|{_NUMBER} ?\."
    r"|\[\d{1,4}\]|\d{1,3}(?:\.\d{1,2})+|¶ ?\d+\.?|[•▪●*])"
)

# `14.`, `3.2`, `(iv)`, `[12]` or a bullet, at the start of a line.
ITEM_START = re.compile(rf"{_MARKER}(?:\s|$)|\d{{1,3}}\.[A-Z][a-z]")
ONLY_MARKERS = re.compile(rf"(?:{_MARKER}\s*){{1,3}}")

# A line that ends in one of these words has not finished.
DANGLING = frozenset(
    """
    a about an and as at be been between but by for from had has have in into is its of on or that
    the their to under upon was were which who whose with & v vs versus section rule article
    """.split()
)


def ends_with_stop(text: str) -> bool:
    return text.rstrip(CLOSERS)[-1:] in _STOPS


def last_word(text: str) -> str:
    return text[text.rfind(" ") + 1 :]
