"""Dividing a text that is too long for one prompt. No word is left out."""

import re

# Below this, it is the rest of the prompt that leaves no room.
SHORTEST = 200
_BREAKS = (
    re.compile(r"(?<=[a-z]{2}[.?!]) (?=[^a-z])"),
    re.compile("(?<=[.?!;]) "),
    re.compile(" "),
)


def halves(text: str) -> list[str]:
    """Parted near the middle, at a sentence's end if there is one. None for a short text."""
    if len(text) < SHORTEST:
        return []
    middle, third = len(text) // 2, len(text) // 3
    for pattern in _BREAKS:
        if places := [found.start() for found in pattern.finditer(text, third, 2 * third)]:
            place = min(places, key=lambda place: abs(place - middle))
            return [text[:place], text[place + 1 :]]
    return [text[:middle], text[middle:]]


def parts(text: str, most: int) -> list[str]:
    """Of at most `most` characters each."""
    divided = halves(text) if len(text) > most else []
    return [part for half in divided for part in parts(half, most)] or [text]
