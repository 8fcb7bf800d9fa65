"""Marks in a page's margin: line numbers, a law report's letters, and star pages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from lexray.layout.line import Line, Page
from lexray.punctuation import ends_with_stop

_STAR_PAGE = re.compile(r"\[\*\d+\] ")
_LETTERS = "ABCDEFGH"
_LEADING = re.compile(rf"(\d{{1,2}}|[{_LETTERS}])(?: |$)")


@dataclass(frozen=True)
class _Mark:
    line: Line
    span: tuple[int, int]
    value: int
    interrupts: bool
    """Whether it stands in the middle of a sentence, where no number of the text's own would."""


def without_margin_marks(page: Page) -> Page:
    """Marks count up, are evenly spaced down the page, and cut into sentences."""
    numbers: list[_Mark] = []
    letters: list[_Mark] = []
    last_letters: list[_Mark] = []
    previous = ""
    for line in page:
        if line.text[0] == "[" and (star := _STAR_PAGE.match(line.text)):
            _cut(line, *star.span())
        text = line.text
        if not text[0].islower() and (match := _LEADING.match(text)):
            # A PDF often draws the whole column of marks apart from the text.
            alone = match.end() == len(text) and line.size > 1
            value = int(match[1], 36 if match[1].isalpha() else 10)
            mark = _Mark(line, match.span(), value, alone or _is_unfinished(previous))
            (letters if match[1].isalpha() else numbers).append(mark)
        elif text[-1] in _LETTERS and line.size > 1 and text[-2:-1] == " ":
            span = len(text) - 2, len(text)
            last_letters.append(_Mark(line, span, int(text[-1], 36), _is_unfinished(text[:-2])))
        previous = text if len(text) > 2 else previous

    found: dict[int, _Mark] = {}
    for marks, step, shortest, pitch in (
        (numbers, 1, 6, 0),
        (numbers, 5, 3, 4),
        (letters, 1, 3, 2),
        (last_letters, 1, 3, 2),
    ):
        if len(marks) < shortest:
            continue
        for run in _runs([mark for mark in marks if mark.value % step == 0], step):
            is_spread = (
                len(run) >= shortest and run[1].line.y - run[0].line.y > pitch * run[0].line.size
            )
            if is_spread and 3 * sum(mark.interrupts for mark in run) >= len(run):
                found.update({id(mark.line): mark for mark in run})
    for mark in found.values():
        _cut(mark.line, *mark.span)
    return [line for line in page if line.text] if found else page


def _is_unfinished(text: str) -> bool:
    return text.count(" ") >= 4 and text[-1] not in ":;-" and not ends_with_stop(text)


def _runs(marks: list[_Mark], step: int) -> Iterator[list[_Mark]]:
    run: list[_Mark] = []
    for mark in sorted(marks, key=lambda mark: mark.line.y):
        follows = bool(run) and mark.value == run[-1].value + step
        if follows and len(run) > 1:
            usual = run[1].line.y - run[0].line.y
            follows = abs(mark.line.y - run[-1].line.y - usual) <= 0.35 * usual
        if follows:
            run.append(mark)
        elif len(run) < 3 or mark.value <= run[0].value or mark.value > run[-1].value:
            # Otherwise it is a line of the text that happens to begin with a number.
            yield run
            run = [mark]
    yield run


def _cut(line: Line, start: int, end: int) -> None:
    share = line.width * (end - start) / len(line.text)
    line.left, line.right = (
        (line.left, line.right - share) if start else (line.left + share, line.right)
    )
    line.text = line.text[:start] + line.text[end:]
