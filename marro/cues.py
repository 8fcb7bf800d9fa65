"""Cues to who is speaking: the judgment's own paragraph numbers, and quotation marks."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

CUES = 8
_OWN_NUMBER, _OTHER_NUMBER, _CLAUSE, _STARTS_QUOTED, _HAS_QUOTE, _OPENS, _CLOSES, _INSIDE = range(
    CUES
)

_NUMBER = re.compile(r"[\"“]?(?:(\d{1,3})(?:(\.\d{1,2})+\.?\s| ?[.)](?!\d))|\[(\d{1,3})\])\s*")
_CLAUSE_LABEL = re.compile(r"[\"“]?\(\w{1,4}\)")
_STRAIGHT_OPENING = re.compile(r'"(?<![^\s:(-]")\S')
_MAY_BE_MARKED = frozenset('"“([0123456789')


def read_cues(sentences: Sequence[str]) -> tuple[list[str], NDArray[np.float32]]:
    """The sentences without their paragraph numbers, and the cues as [sentences, CUES].

    A number that continues the judgment's own count ends any quotation left open. A number out of
    sequence is most often a paragraph quoted from another judgment.
    """
    bare = list(sentences)
    cues = np.zeros((len(sentences), CUES), np.float32)
    count, inside = 0, False
    for row, sentence in enumerate(sentences):
        if sentence[:1] in _MAY_BE_MARKED:
            quoted = cues[row, _STARTS_QUOTED] = sentence[0] in '"“'
            if match := _NUMBER.match(sentence):
                bare[row] = sentence[match.end() :]
                number = int(match[1] or match[3])
                is_own = not quoted and (0 < number - count <= 2 or (number == count and match[2]))
                cues[row, _OWN_NUMBER if is_own else _OTHER_NUMBER] = 1
                if is_own:
                    count, inside = number, False
            elif _CLAUSE_LABEL.match(sentence):
                cues[row, _CLAUSE] = 1
        if inside:
            cues[row, _INSIDE] = 1
        if '"' in sentence or "“" in sentence or "”" in sentence:
            straight = len(_STRAIGHT_OPENING.findall(sentence))
            opening = sentence.count("“") + straight
            closing = sentence.count("”") + sentence.count('"') - straight
            cues[row, _HAS_QUOTE:_INSIDE] = opening > 0, opening > closing, closing > opening
            if opening != closing or sentence.rstrip(". ").endswith(('"', "”")):
                inside = opening > closing
    return bare, 2 * cues
