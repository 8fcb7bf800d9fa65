"""Parting a PDF page's footnotes from its body."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from lexray.characters import SUPERSCRIPTS, superscript
from lexray.layout.line import Line, Page, top_down
from lexray.punctuation import ends_with_stop

_CALL = re.compile(f"[{SUPERSCRIPTS}][{SUPERSCRIPTS}]*")
_PLAIN_LABEL = re.compile(r"(\d{1,3})(?!\d)\.? ?|(?:[*†‡]{1,3}|\[\d{1,3}\]) ?")
_RULE = re.compile(r"[—_–-]{5,}")
_CONTINUED = re.compile(r"\( ?(?:\. ?){3}continued\)|\(continued(?: ?\.){3} ?\)")


@dataclass(frozen=True)
class Footnote:
    lines: list[Line]

    @property
    def page(self) -> int:
        return self.lines[0].page


def part_footnotes(pages: Sequence[Page]) -> tuple[list[Line], list[Footnote]]:
    """The body's lines, and each footnote whole, though it run over a page."""
    small = 0.93 * _usual_size(pages)
    body: list[Line] = []
    notes: list[Footnote] = []
    runs_over = False
    called: set[str] = set()
    for page in pages:
        ordered = top_down(page)
        starts = _note_starts(ordered, small, called)
        top = _top_of_notes(ordered, min(starts, default=len(ordered)), small, runs_over)
        for place, line in enumerate(ordered[top:], top):
            if _CONTINUED.search(line.text):
                line.text = _CONTINUED.sub("", line.text).lstrip(SUPERSCRIPTS).strip()
            elif (place in starts or not notes) and not _RULE.fullmatch(line.text):
                notes.append(Footnote([]))
            if notes and line.text and not _RULE.fullmatch(line.text):
                notes[-1].lines.append(line)
        below = {id(line) for line in ordered[top:]}
        body += [line for line in page if id(line) not in below] if below else page
        last = ordered[-1].text if below else ""
        runs_over = len(last) > 50 and not ends_with_stop(last)
    return body, [note for note in notes if note.lines]


def _usual_size(pages: Sequence[Page]) -> float:
    """The size of type, to a tenth of a point, that most characters have."""
    exact: dict[float, int] = defaultdict(int)
    for page in pages:
        for line in page:
            exact[line.size] += len(line.text)
    # Rounding is slow, and few sizes differ.
    rounded: dict[float, int] = defaultdict(int)
    for size, count in exact.items():
        rounded[round(size, 1)] += count
    return max(rounded, key=rounded.__getitem__, default=0)


def _note_starts(ordered: Page, small: float, called: set[str]) -> set[int]:
    """Places of lines that begin with a raised number, or are set off with a number in `called`.

    `called` holds the calls whose notes are still to come, and is kept up to date.
    """
    starts: set[int] = set()
    for place, line in enumerate(ordered):
        may_be_note = place and not line.text[0].isalpha()
        if may_be_note and (call := _CALL.match(line.text)):
            if (
                starts
                or line.size < small
                or (call[0] in called and _after_gap(ordered, place))
                or _CONTINUED.search(line.text)
            ):
                starts.add(place)
                called.discard(call[0])
        elif may_be_note and (label := _PLAIN_LABEL.match(line.text)):
            is_called = (
                superscript(label[1]) in called
                if label[1]
                else line.size < small
                and any(label[0].strip() in o.text[1:] for o in ordered[max(0, place - 80) : place])
            )
            is_set_off = "." not in label[0] and _is_set_off(ordered, place)
            if is_called and (starts or is_set_off or all(o.size < small for o in ordered[place:])):
                starts.add(place)
                if label[1]:
                    called.remove(superscript(label[1]))
                    line.text = f"{superscript(label[1])} {line.text[label.end() :]}".strip()
        if not starts and not line.text.isascii():
            called.update(_CALL.findall(line.text))
    return starts


def _after_gap(ordered: Page, place: int) -> bool:
    return ordered[place].y - ordered[place - 1].y > 1.5 * ordered[place].size


def _is_set_off(ordered: Page, place: int) -> bool:
    """Whether the line cuts into a sentence, lower or further left than its next line would be."""
    if place < max(2, len(ordered) // 3):
        return False
    a, b, c = ordered[place - 2 : place + 1]
    if ends_with_stop(b.text) or len(b.text) < 30:
        return False
    return c.y - b.y > 1.2 * (b.y - a.y) or c.left < min(a.left, b.left) - c.size


def _top_of_notes(ordered: Page, first_start: int, small: float, runs_over: bool) -> int:
    """Small type above the first note continues the last page's, if that is unfinished or ruled."""
    top = first_start
    while top and ordered[top - 1].size < small:
        top -= 1
        if top and _RULE.fullmatch(ordered[top].text):
            return top
    return top if runs_over and top else first_start
