"""Whether a hyphen at a line's end belongs to the word.

The document's own spelling decides. Failing that, a list of the 20,000 commonest words in the
archive that the bundled word vectors were learned from.
"""

import re
from collections import Counter
from functools import cache, cached_property
from importlib.resources import files
from itertools import pairwise

from lexray.characters import SOFT_HYPHEN
from lexray.layout.line import Line

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_HEAD = re.compile(r"[^\W\d_]{1,40}")
_SOFT = re.compile(rf"{SOFT_HYPHEN}(?<=[a-z]{SOFT_HYPHEN})(?=[a-z])")
# These keep their hyphen, though scanned reports often have them without it.
_PREFIXES = frozenset({"non", "self", "cross", "quasi", "so", "well"})
_ENDINGS = frozenset(
    "ed er ers es ing ings ly ment ments ness tion tions able al ance ence".split()
)
# Most documents ask after a word or two. This many searches cost as much as counting every word.
_SEARCHES = 30


@cache
def _common_words() -> frozenset[str]:
    return frozenset(files(__package__).joinpath("common_words.txt").read_text("ascii").split())


def _last_letters(text: str) -> str:
    match = _HEAD.match(text[:-41:-1])
    return match[0][::-1] if match else ""


def _count_words(texts: list[str]) -> Counter[str]:
    words = Counter(_WORD.findall(" ".join(texts)))
    for compound in [word for word in words if word.count("-") > 1]:
        words.update(map("-".join, pairwise(compound.split("-"))))
    return words


class Hyphens:
    """Joins the lines of one document."""

    def __init__(self, lines: list[Line]) -> None:
        self._lines = lines
        self._searches = 0

    def joint(self, before: str, after: str) -> tuple[int, str]:
        """How many characters to cut from the end of `before`, and what to put between the two."""
        if before[-1].isalnum() or before[-2:-1] in (" ", ":", "") or before.endswith("/-"):
            return 0, " "
        if before[-1] not in ("-", SOFT_HYPHEN):
            return 0, "" if before[-1] in "—–/" else " "
        left, right = _last_letters(before[:-1]), _HEAD.match(after)
        if not (left and right and (right[0].islower() or (left + right[0]).isupper())):
            return 1, "-" if before[-2].isalnum() else "- "
        if not self._keeps_hyphen(left.lower(), right[0].lower()):
            return 1, ""
        return 1, "- " if after.startswith(("and ", "or ")) else "-"

    def resolve_soft(self, text: str) -> str:
        """Text copied from a PDF may have soft hyphens for real ones, even inside a word."""
        return self._without_soft(text) if SOFT_HYPHEN in text else text

    def _without_soft(self, text: str) -> str:
        def resolve(match: re.Match[str]) -> str:
            left = _last_letters(text[max(0, match.start() - 40) : match.start()])
            right = _HEAD.match(text, match.end())
            assert right is not None
            return "-" if self._keeps_hyphen(left.lower(), right[0].lower()) else ""

        return _SOFT.sub(resolve, text).replace(SOFT_HYPHEN, "-")

    def _keeps_hyphen(self, left: str, right: str) -> bool:
        solid, hyphenated = self._counts(left + right, f"{left}-{right}")
        if solid or hyphenated:
            return hyphenated > solid
        common = _common_words()
        if left in _PREFIXES and len(right) > 4 and right in common:
            return True
        return left + right not in common and {left, right} <= common and right not in _ENDINGS

    def _counts(self, solid: str, hyphenated: str) -> tuple[int, int]:
        self._searches += 1
        if self._searches > _SEARCHES:
            words = self._words
        else:
            words = _count_words([t for t in self._texts if solid in t or hyphenated in t])
        return words[solid], words[hyphenated]

    @cached_property
    def _texts(self) -> list[str]:
        return [line.text.lower() for line in self._lines]

    @cached_property
    def _words(self) -> Counter[str]:
        return _count_words(self._texts)
