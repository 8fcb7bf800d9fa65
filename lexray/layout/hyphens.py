"""Whether a hyphen at a line's end belongs to the word. The document's own spelling decides."""

import re
from collections import Counter
from itertools import pairwise

from lexray.characters import SOFT_HYPHEN
from lexray.layout.line import Line

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_HEAD = re.compile(r"[^\W\d_]{1,40}")
_SOFT = re.compile(rf"{SOFT_HYPHEN}(?<=[a-z]{SOFT_HYPHEN})(?=[a-z])")
# These nearly always keep their hyphen.
_PREFIXES = frozenset(
    "non self ex cross quasi well anti half vice twenty thirty forty fifty sixty seventy eighty "
    "ninety".split()
)


def _last_letters(text: str) -> str:
    match = _HEAD.match(text[:-41:-1])
    return match[0][::-1] if match else ""


class Hyphens:
    """Joins the lines of one document."""

    def __init__(self, lines: list[Line]) -> None:
        self._lines = lines
        self._words: Counter[str] | None = None
        self._split_words = 0
        self._typeset = True

    def joint(self, before: str, after: str) -> tuple[int, str]:
        """How many characters to cut from the end of `before`, and what to put between the two."""
        if before[-1] not in ("-", SOFT_HYPHEN, "—", "–", "/") or before[-2:-1] in (" ", ":", ""):
            return 0, " "
        if before.endswith("/-"):
            return 0, " "
        if before[-1] not in ("-", SOFT_HYPHEN):
            return 0, ""
        halves = self._halves(before, after)
        if halves is None:
            return 1, "-" if before[-2].isalnum() else "- "
        if halves[1] in ("and", "or") and not self._count("".join(halves)):
            return 1, "- " if halves[0] in ("pre", "post", "long", "short") else ""
        return 1, "-" if self._keeps_hyphen(*halves) else ""

    def resolve_soft(self, text: str) -> str:
        """Text copied from a PDF may have soft hyphens for real ones, even inside a word."""

        def resolve(match: re.Match[str]) -> str:
            left = _last_letters(text[max(0, match.start() - 40) : match.start()])
            right = _HEAD.match(text, match.end())
            assert right is not None
            return "-" if self._is_compound(left.lower(), right[0].lower()) else ""

        return _SOFT.sub(resolve, text).replace(SOFT_HYPHEN, "-")

    @staticmethod
    def _halves(before: str, after: str) -> tuple[str, str] | None:
        left, right = _last_letters(before[:-1]), _HEAD.match(after)
        if left and right and (right[0].islower() or (left + right[0]).isupper()):
            return left.lower(), right[0].lower()
        return None

    def _keeps_hyphen(self, left: str, right: str) -> bool:
        solid, hyphenated = self._count(left + right), self._count(f"{left}-{right}")
        if solid or hyphenated:
            return hyphenated > solid
        # Each half has been counted once already, at this very break.
        return not self._typeset or self._is_compound(left, right, seen=1)

    def _is_compound(self, left: str, right: str, seen: int = 0) -> bool:
        if self._count(left + right):
            return False
        both_words = min(self._count(left), self._count(right)) > seen and len(right) > 2 < len(
            left
        )
        return left in _PREFIXES or (both_words and self._split_words < 3)

    def _count(self, word: str) -> int:
        if self._words is None:
            words = _WORD.findall("\n".join([line.text for line in self._lines]).lower())
            self._words = counts = Counter(words)
            for compound in [w for w in counts if w.count("-") > 1]:
                parts = compound.split("-")
                counts.update(map("-".join, pairwise(parts)))
            breaks = [
                halves
                for a, b in pairwise(self._lines)
                if a.text[-1] in ("-", SOFT_HYPHEN) and (halves := self._halves(a.text, b.text))
            ]
            # A word processor breaks lines only at real hyphens; a typesetter splits words.
            self._split_words = solid = sum(left + right in counts for left, right in breaks)
            self._typeset = solid > 0 or sum("-".join(pair) in counts for pair in breaks) < 2
        return self._words[word]
