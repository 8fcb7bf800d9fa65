"""Word's automatic paragraph numbers, which a file holds as rules and not as text."""

import re
from dataclasses import dataclass, field

from lexray.readers.docx_package import W, first, is_on, setting
from lexray.readers.docx_styles import Styles
from lexray.readers.numerals import integer, numeral
from lexray.readers.xml_tree import Element

_DEPTHS = range(9)
_PLACE = re.compile(r"%([1-9])")


@dataclass(frozen=True)
class _Level:
    pattern: str = ""
    numerals: str = "decimal"
    start: int = 1
    restarts_after: int = 9
    """It starts again after a paragraph of this level or a higher one, counting from 1."""
    is_legal: bool = False
    style: str | None = None


@dataclass
class _List:
    levels: dict[int, _Level]
    counts: dict[int, int]
    """Shared by all the lists of one definition: each carries on where another stopped."""
    restarts: dict[int, int] = field(default_factory=dict)
    """Levels that start anew when this list first uses them."""


class Numbering:
    def __init__(self, root: Element | None, styles: Styles) -> None:
        self._styles = styles
        self._lists = {} if root is None else _lists(root)

    def next_label(self, properties: Element | None, style: str | None) -> str:
        """Count a paragraph, and give its number or nothing."""
        own = None if properties is None else first(properties, "numPr")
        found = self._lists.get(setting(own, "numId") or self._styles.get(style, "pPr/numPr/numId"))
        if found is None:
            return ""
        levels, counts = found.levels, found.counts
        depth = integer(setting(own, "ilvl"), -1)
        if depth < 0:
            linked = (d for d, level in levels.items() if style and level.style == style)
            depth = next(linked, integer(self._styles.get(style, "pPr/numPr/ilvl"), 0))
        if depth not in levels:
            return ""
        level = levels[depth]
        for above in range(depth):
            counts.setdefault(above, levels[above].start)
        counts[depth] = found.restarts.pop(depth, counts.get(depth, level.start - 1) + 1)
        for below in _DEPTHS[depth + 1 :]:
            if depth < levels[below].restarts_after:
                counts.pop(below, None)
        if level.numerals == "bullet":
            return "•" if level.pattern.strip() else ""

        def render(place: re.Match[str]) -> str:
            shown = int(place[1]) - 1
            numerals = "decimal" if level.is_legal else levels[shown].numerals
            return numeral(counts.get(shown, levels[shown].start), numerals)

        return _PLACE.sub(render, level.pattern)


def _lists(root: Element) -> dict[str | None, _List]:
    abstracts = root.findall(f"{W}abstractNum")
    shared = {
        abstract.get(f"{W}abstractNumId"): _List(
            dict.fromkeys(_DEPTHS, _Level()) | _levels(abstract), {}
        )
        for abstract in abstracts
    }
    named = {setting(a, "styleLink"): shared[a.get(f"{W}abstractNumId")] for a in abstracts}
    for abstract in abstracts:
        if (link := setting(abstract, "numStyleLink")) and link in named:
            shared[abstract.get(f"{W}abstractNumId")] = named[link]
    lists: dict[str | None, _List] = {}
    for instance in root.iterchildren(f"{W}num"):
        if base := shared.get(setting(instance, "abstractNumId")):
            own = lists[instance.get(f"{W}numId", "")] = _List(dict(base.levels), base.counts)
            for override in instance.iterchildren(f"{W}lvlOverride"):
                own.levels |= _levels(override)
                if start := setting(override, "startOverride"):
                    own.restarts[integer(override.get(f"{W}ilvl"), 0)] = integer(start, 1)
    return lists


def _levels(parent: Element) -> dict[int, _Level]:
    return {
        depth: _Level(
            pattern=(setting(level, "lvlText") or "")[:255],
            numerals=setting(level, "numFmt") or "decimal",
            start=integer(setting(level, "start"), 0),
            restarts_after=integer(setting(level, "lvlRestart"), 9),
            is_legal=is_on(setting(level, "isLgl")),
            style=setting(level, "pStyle"),
        )
        for level in parent.iterchildren(f"{W}lvl")
        if (depth := integer(level.get(f"{W}ilvl"), 0)) in _DEPTHS
    }
