"""Plain text: hard-wrapped or a paragraph a line, with or without form feeds between pages."""

import re
from itertools import groupby, pairwise
from typing import get_args

from lexray.characters import tidy
from lexray.document import Document, Paragraph
from lexray.errors import UsageError
from lexray.layout.furniture import without_furniture, without_inline_furniture
from lexray.layout.line import Line, Page, reads_as_prose
from lexray.layout.paragraphs import UNWRAPPED, assemble
from lexray.punctuation import ends_with_stop
from lexray.readers.limits import MAX_LINES, check_count, check_paragraphs
from lexray.sentences import Split, split_lines, split_paragraphs

_TITLE_LINES = 3
_VERSUS = re.compile(r"\W*(?:versus|vs|v/s|v)\b", re.IGNORECASE)
_TITLE_END = re.compile(r"(?:[a-z]{3}|\d)\.$")


def split_text(text: str, split: Split = "auto") -> Document:
    """Clean a text and find its sentences."""
    check_split(split)
    if split == "lines":
        _check_lines(text)
        return split_lines(text.removeprefix("\ufeff").split("\f"), "\f" in text)
    paragraphs = find_paragraphs(text)
    check_paragraphs(paragraphs)
    return split_paragraphs(paragraphs)


def check_split(split: str) -> None:
    if split not in get_args(Split):
        raise UsageError(f"split is {split!r}. Use 'auto' or 'lines'.")


def find_paragraphs(text: str, *, has_furniture: bool = True) -> list[Paragraph]:
    """Unwrap lines, leaving out page numbers and running heads if it may have any."""
    _check_lines(text)
    paged = "\f" in text
    pages = [_lines(page, number) for number, page in enumerate(tidy(text).split("\f"), 1)]
    if paged:
        lines = [line for page in without_furniture(pages) for line in page]
    else:
        lines = without_inline_furniture(pages[0]) if has_furniture else pages[0]
    wrapped = _is_centred(lines) or _is_wrapped(lines)
    paragraphs = assemble(lines, wrapped=wrapped, paged=paged)
    return _with_titles_joined(paragraphs) if wrapped else paragraphs


def _check_lines(text: str) -> None:
    check_count(max(map(text.count, "\n\r\f")), MAX_LINES, "lines")


def _lines(text: str, page: int) -> Page:
    lines = []
    for row, raw in enumerate(text.split("\n")):
        if words := raw.split():
            left = len(raw) - len(raw.lstrip())
            lines.append(Line(" ".join(words), page, left, len(raw.rstrip()), row))
    return lines


def _is_wrapped(lines: Page) -> bool:
    """Whether lines of a page's width break off in mid-sentence. Often only a part is wrapped."""
    broken = sum(
        b.text[0].islower() or reads_as_prose(a.text)
        for a, b in pairwise(lines)
        if 25 <= len(a.text) <= UNWRAPPED and a.text[-1] not in ":;" and not ends_with_stop(a.text)
        if len(b.text) <= UNWRAPPED and (b.y - a.y == 1 or b.text[0].islower())
    )
    unwrapped = sum(len(line.text) > UNWRAPPED for line in lines)
    return broken > unwrapped / 8 + min(unwrapped, 2)


def _is_centred(lines: Page) -> bool:
    return sum(line.left >= 8 and len(line.text) < 60 for line in lines[:60]) >= 3


def _with_titles_joined(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """A cause title is laid out over many short lines, which run on until a full stop."""
    joined = []
    for (is_title, _), group in groupby(paragraphs, lambda p: (_is_title(p.text), p.pages)):
        block = list(group)
        if not is_title or len(block) < _TITLE_LINES:
            joined += block
            continue
        ends = [
            place
            for place, (above, below) in enumerate(pairwise(block), 1)
            if _TITLE_END.search(above.text[-20:]) and not _VERSUS.match(below.text)
        ]
        for start, end in pairwise([0, *ends, len(block)]):
            text = " ".join([paragraph.text for paragraph in block[start:end]])
            joined.append(Paragraph(text, block[0].pages, is_title=True))
    return joined


def _is_title(text: str) -> bool:
    words = text.split(" ", 60)
    lower = sum(word[0].islower() for word in words)
    is_sentence = ends_with_stop(text) and (words[-1].islower() or reads_as_prose(text))
    is_sentence &= len(words) > 1
    return not is_sentence and (2 * lower < len(words) or len(words) < 8)
