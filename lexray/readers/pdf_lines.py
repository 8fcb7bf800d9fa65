"""A PDF page's lines and their places, from PDFium."""

import ctypes
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import pypdfium2
import pypdfium2.raw as pdfium

from lexray.characters import SOFT_HYPHEN, superscript, tidy
from lexray.layout.line import Line, Page

_TextPage: TypeAlias = "pypdfium2.PdfTextPage | pdfium.FPDF_TEXTPAGE"

# PDFium joins the lines at a line-end hyphen and marks the place with this character.
_BREAK_HYPHEN = "\ufffe"
_PIECE = re.compile(
    rf"[^\s{_BREAK_HYPHEN}](?:[^\r\n{_BREAK_HYPHEN}]*[^\s{_BREAK_HYPHEN}])?{_BREAK_HYPHEN}?"
)
# Unlike `[0-9]+`, this form lets `re` skip ahead to a digit.
_DIGITS = re.compile("[0-9][0-9]*")


def _direct(function: Any, result: type[Any]) -> Callable[..., Any]:
    """A PDFium function that keeps the GIL and takes its ints and pointers unchecked.

    For a look-up this small, those two steps are three quarters of the call's time.
    """
    return ctypes.PYFUNCTYPE(result)(ctypes.cast(function, ctypes.c_void_p).value or 0)


_get_box = _direct(pdfium.FPDFText_GetLooseCharBox, ctypes.c_int)
_get_angle = _direct(pdfium.FPDFText_GetCharAngle, ctypes.c_float)


@dataclass(slots=True)
class _Run:
    """Characters `start` to `end` of the page's text, which stand on one line."""

    start: int
    end: int
    left: float
    right: float
    y: float
    size: float


class _Characters:
    """A page's text, and each character's box with the page turned so that the text is upright."""

    def __init__(self, page: _TextPage) -> None:
        self._page = page
        box = pdfium.FS_RECTF()
        self._box_pointer = ctypes.byref(box)
        self._box_sides = memoryview(box).cast("B").cast("f").tolist
        self.left_out = 0
        count = pdfium.FPDFText_CountChars(page)
        # `get_text_range` would make a new ctypes array type for each page's length.
        # Here is room for a surrogate pair at every character, and for the closing zero.
        buffer = bytearray(4 * count + 2)
        units = pdfium.FPDFText_GetText(page, 0, count, ctypes.c_ushort.from_buffer(buffer))
        self.text = buffer[: 2 * max(units - 1, 0)].decode("utf-16-le", "replace")
        if len(self.text) != count:
            # Places are looked up by index, and this string has gained or lost characters.
            codes = (pdfium.FPDFText_GetUnicode(page, i) for i in range(count))
            self.text = "".join(_BREAK_HYPHEN if c == 2 else chr(min(c, 0x10FFFF)) for c in codes)
        turns = [self.turn(count * tenth // 10) for tenth in range(1, 10, 2)]
        self.upright = max(turns, key=turns.count)

    def close_up(self, start: int, end: int) -> None:
        """Void a line break where the page shows no space. `tidy` drops what is left of it."""
        self.text = (
            self.text[:start] + self.text[start:end].replace("\r\n", "\0\0") + self.text[end:]
        )

    def turn(self, index: int) -> int:
        """The character's rotation, in eighths of a circle."""
        return round(float(_get_angle(self._page, index)) / (math.pi / 4)) % 8

    def box(self, index: int) -> tuple[float, float, float, float]:
        """Left, right, the foot's distance down the page, and height."""
        _get_box(self._page, index, self._box_pointer)
        left, top, right, bottom = self._box_sides()
        if self.upright:
            if self.upright == 2:
                return -top, -bottom, -left, right - left
            if self.upright == 4:
                return -right, -left, top, top - bottom
            if self.upright == 6:
                return bottom, top, right, right - left
        return left, right, -bottom, top - bottom


def page_lines(page: _TextPage, number: int) -> tuple[Page, int]:
    """The lines in the PDF's own order, with raised digits as superscript characters.

    Also the count of characters left out because they run in another direction.
    """
    characters = _Characters(page)
    lines = []
    for run in _runs(characters):
        text = _with_superscripts(characters, run)
        if "  " in text or not (text.isascii() and text.isprintable()):
            # On a page, a soft hyphen is one that shows.
            text = tidy(text.replace(_BREAK_HYPHEN, "-")).replace(SOFT_HYPHEN, "-")
            text = " ".join(text.split())
        if text:
            lines.append(Line(text, number, run.left, run.right, run.y, run.size))
    # PDFium may list the lines of a turned page backwards.
    if characters.upright:
        lines.sort(key=lambda line: line.y)
    return lines, characters.left_out


def _pieces(characters: _Characters) -> Iterator[_Run]:
    """Upright stretches of text, each on one line. Watermarks and stamps up the margin are not."""
    text = characters.text
    for piece in _PIECE.finditer(text):
        start, end = piece.span()
        run, rise = _measure(characters, start, end)
        may_be_turned = rise > 0.1 * run.size or end - start < 40
        is_upright = not may_be_turned or (
            characters.turn(start) == characters.turn(end - 1) == characters.upright
        )
        if is_upright and rise < 0.7 * run.size:
            yield run
        else:
            yield from _untangled(characters, start, end, run.size)


def _untangled(characters: _Characters, start: int, end: int, size: float) -> Iterator[_Run]:
    """PDFium leaves out the line break before a raised character, or before turned text."""
    first, last, y = None, start, 0.0
    for index in range(start, end):
        if characters.text[index].isspace():
            continue
        is_upright = characters.turn(index) == characters.upright
        foot = characters.box(index)[2]
        starts_word = index > last
        if first is not None and (not is_upright or (starts_word and abs(foot - y) > 0.6 * size)):
            yield _measure(characters, first, last)[0]
            first = None
        if is_upright and first is None:
            first, y = index, foot
        characters.left_out += not is_upright
        last = index + 1
    if first is not None:
        yield _measure(characters, first, last)[0]


def _measure(characters: _Characters, start: int, end: int) -> tuple[_Run, float]:
    """The run, with the size of its ordinary type, and how far its two ends differ in height."""
    middle = (start + end) // 2
    first, last = characters.box(start), characters.box(end - 1)
    inner = characters.box(middle - (characters.text[middle] == " "))
    tallest = first if first[3] >= last[3] else last
    _, _, y, size = inner if inner[3] > 0.8 * tallest[3] else tallest
    run = _Run(start, end, first[0], last[1], y, size if size > 0.1 else 0.1)
    return run, abs(first[2] - last[2])


def _runs(characters: _Characters) -> list[_Run]:
    runs: list[_Run] = []
    for run in _pieces(characters):
        # PDFium often ends a line at a raised character. The rest follows on the same baseline.
        above = runs[-1] if runs else None
        if (
            above
            and run.left > above.right - run.size
            and abs(run.y - above.y) < 0.6 * max(run.size, above.size)
            and not characters.text[above.end : run.start].strip()
        ):
            if run.size > above.size:
                above.y, above.size = run.y, run.size
            if run.left - above.right < 0.12 * above.size:
                characters.close_up(above.end, run.start)
            above.end, above.right = run.end, run.right
        else:
            runs.append(run)
    return runs


def _with_superscripts(characters: _Characters, run: _Run) -> str:
    """Left as a digit, a footnote call would turn `1961` into `19612`."""
    text, marked, done = characters.text, "", run.start
    end = run.start
    while digits := _DIGITS.search(text, end, run.end):
        start = end = digits.end()
        while start > digits.start():
            _, _, y, size = characters.box(start - 1)
            if not (0.35 * run.size < size < 0.9 * run.size and y < run.y - 0.2 * run.size):
                break
            start -= 1
        if start < end:
            marked += text[done:start] + superscript(text[start:end])
            done = end
    return marked + text[done : run.end]
