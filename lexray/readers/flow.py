"""Runs of text, breaks, numbers, table rows and notes, gathered into paragraphs.

Every format with markup is written into a `Flow`, so one judgment reads alike in all of them.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from lexray.characters import SOFT_HYPHEN, SUPERSCRIPTS, superscript, tidy
from lexray.document import Document, Paragraph
from lexray.layout.paragraphs import UNWRAPPED
from lexray.punctuation import ITEM_START, ONLY_MARKERS, ends_with_stop
from lexray.readers import limits
from lexray.readers.text import find_paragraphs
from lexray.sentences import Split, split_lines, split_paragraphs

_CALL = re.compile(r"(\s*)[\[(]?([0-9]{1,4})[\]).]?(\s*)")
# Word's bullets are private characters of the Symbol and Wingdings fonts.
_BULLET = re.compile("[·\ue000-\uf8ff]")
# A longer row is a page's layout, or prose set side by side.
_ROW_LENGTH = 2000
# Fewer lines than this are an address or a quotation, with no page numbers among them.
_PAGE_LINES = 12


@dataclass(slots=True)
class _Block:
    text: str
    """Tidy, with a line feed at each break. Spaces are single, unless it was preformatted."""
    notes: list["_Block"]


@dataclass(slots=True)
class _Story:
    """The body, or a note within it."""

    blocks: list[_Block] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)
    notes: list[_Block] = field(default_factory=list)
    rows: list[list[int]] = field(default_factory=list)
    """For each open row, the place in `blocks` where each of its cells begins."""
    number: str = ""
    is_preformatted: bool = False


class Flow:
    def __init__(self) -> None:
        self._story = _Story()
        self._outer: list[_Story] = []
        self._length = 0

    @property
    def is_between_paragraphs(self) -> bool:
        return not any(map(str.strip, self._story.runs[-4:]))

    def add(self, text: str) -> None:
        """Text in which a line feed is only a space."""
        self._story.runs.append(text.replace("\n", " "))

    def add_preformatted(self, text: str) -> None:
        self._story.runs.append(text)
        self._story.is_preformatted = True

    def add_raised(self, text: str) -> None:
        """A raised number is a note's call or label. The `th` of `4th` stays as it is."""
        runs = self._story.runs
        if not (call := _CALL.fullmatch(text)):
            self.add(text)
        elif self.is_between_paragraphs:
            runs.append(f"{superscript(call[2])} ")
        else:
            if ends_with_stop(runs[-1].rstrip()):
                runs[-1] = runs[-1].rstrip()
            runs.append(call[1] + superscript(call[2]) + call[3])

    def number(self, label: str) -> None:
        """Put this before the paragraph in hand, or before the next one that has any text."""
        label = " ".join(tidy(label).split())
        if label:
            self._count(len(label))
            if len(self._story.number) > UNWRAPPED:
                self._keep_number()
            self._story.number += "• " if _BULLET.fullmatch(label) else f"{label} "

    def break_line(self) -> None:
        self._story.runs.append("\n")

    def end_paragraph(self) -> None:
        story = self._story
        if story.runs:
            text = "".join(story.runs)
            story.runs.clear()
            self._count(len(text))
            text = tidy(text) if story.is_preformatted else _single_spaced(text)
            story.is_preformatted = False
            if text and not text.isspace():
                text = story.number + text.lstrip() if story.number else text
                story.blocks.append(_Block(text, story.notes))
                story.number, story.notes = "", []
                limits.check_count(len(story.blocks), limits.MAX_SENTENCES, "paragraphs")
        if story.notes:
            story.blocks += story.notes
            story.notes = []

    def end_item(self) -> None:
        """End a numbered part, so that its number cannot pass to the next if it had no text."""
        self.end_paragraph()
        self._keep_number()

    def start_row(self) -> None:
        self.end_paragraph()
        self._story.rows.append([])

    def start_cell(self) -> None:
        self.end_paragraph()
        if self._story.rows:
            self._story.rows[-1].append(len(self._story.blocks))

    def end_row(self) -> None:
        """A row of plain cells is one paragraph: a figure means nothing apart from its row."""
        self.end_paragraph()
        blocks, cells = self._story.blocks, self._story.rows.pop()
        if not cells or len(blocks) - cells[0] < 2:
            return
        start = cells[0]
        if all(b - a <= 1 for a, b in pairwise([*cells, len(blocks)])):
            row = blocks[start:]
            if sum(len(block.text) for block in row) <= _ROW_LENGTH:
                text = " ".join([word for block in row for word in block.text.split()])
                blocks[start:] = [_Block(text, [note for block in row for note in block.notes])]
                return
        if start + 1 in cells and blocks[start].text.isdigit():
            first, second = blocks[start : start + 2]
            text = f"{first.text} {second.text}"
            blocks[start : start + 2] = [_Block(text, first.notes + second.notes)]

    def start_note(self, mark: str = "") -> None:
        """What is written until `end_note` comes after the paragraph in hand."""
        if mark:
            self.add_raised(mark)
        self._outer.append(self._story)
        self._story = _Story()
        self.number(raised(mark))

    def end_note(self) -> None:
        self.end_paragraph()
        note, self._story = self._story, self._outer.pop()
        self._story.notes += _in_order(note.blocks)

    def document(self, split: Split) -> Document:
        self.end_item()
        texts = list(_with_numbers_joined(_in_order(self._story.blocks)))
        if split == "lines":
            limits.check_count(sum(text.count("\n") for text in texts), limits.MAX_LINES, "lines")
            return split_lines(["\n\n".join(texts).replace("\f", "\n")], paged=False)
        if _is_a_paragraph_a_line(texts):
            texts = ["\n".join(texts)]
        paragraphs = []
        for text in texts:
            if "\n" in text or "\f" in text:
                found = find_paragraphs(text, has_furniture=text.count("\n") >= _PAGE_LINES)
                paragraphs += [Paragraph(p.text, is_title=p.is_title) for p in found]
            elif text := _single_spaced(text) if _is_loose(text) else text:
                paragraphs.append(Paragraph(text))
        limits.check_paragraphs(paragraphs)
        return split_paragraphs(paragraphs)

    def _keep_number(self) -> None:
        if any(map(str.isalnum, self._story.number)):
            self._story.blocks.append(_Block(self._story.number.rstrip(), []))
        self._story.number = ""

    def _count(self, length: int) -> None:
        self._length += length
        limits.check_count(self._length, limits.MAX_CHARACTERS, "characters")


def raised(mark: str) -> str:
    call = _CALL.fullmatch(mark)
    return superscript(call[2]) if call else mark


def _is_loose(text: str) -> bool:
    return not text.isprintable() or "  " in text or text[0] == " " or text[-1] == " "


def _single_spaced(text: str) -> str:
    if text.isprintable():
        return " ".join(text.split()) if "  " in text else text.strip()
    # In markup a soft hyphen only offers a break, unless the line did break there.
    text = tidy(text.replace("\r", " ")).replace(f"{SOFT_HYPHEN}\n", "").replace(SOFT_HYPHEN, "")
    return "\n".join([" ".join(line.split()) for line in text.split("\n")]).strip()


def _in_order(blocks: list[_Block]) -> Iterator[_Block]:
    for block in blocks:
        yield _Block(block.text, []) if block.notes else block
        yield from block.notes


def _with_numbers_joined(blocks: Iterator[_Block]) -> Iterator[str]:
    """A number that stands alone belongs to the paragraph after it."""
    number = ""
    for block in blocks:
        text = f"{number} {block.text.lstrip()}" if number else block.text
        is_number = len(text) < 16 and (
            not text.strip(SUPERSCRIPTS)
            or (ONLY_MARKERS.fullmatch(text) and (text == "•" or any(map(str.isalnum, text))))
        )
        number = text if is_number else ""
        if not is_number:
            yield text
    if number:
        yield number


def _is_a_paragraph_a_line(texts: list[str]) -> bool:
    """Whether a converter made a paragraph of each printed line, as those from PDF do."""
    broken = sum(
        b[0].islower() and a[-1] not in ".:;" and not ITEM_START.match(b)
        for a, b in pairwise(texts)
        if 40 <= len(a) <= UNWRAPPED
    )
    long = sum(len(text) > UNWRAPPED for text in texts)
    return broken >= max(3, len(texts) / 5, 10 * long)
