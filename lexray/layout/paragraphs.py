"""Lines to paragraphs: working out, for each line end, whether the writer or the margin made it."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from lexray.document import Paragraph
from lexray.layout.footnotes import Footnote
from lexray.layout.hyphens import Hyphens
from lexray.layout.line import Line, reads_as_prose
from lexray.punctuation import DANGLING, ITEM_START, ONLY_MARKERS, ends_with_stop, last_word
from lexray.sentences import is_false_stop, leads_on

# No page is wider than this many characters, so a longer line was never wrapped.
UNWRAPPED = 160
_NEARBY = 3
_SHORT_TITLE = 12
_PARTY = r"\W*[A-Z][A-Za-z]+ ?$"
_PARTY_LINE = re.compile(rf"…{_PARTY}|\.\.{_PARTY}|\([sS]\)$")
# The Indian Supreme Court's older text files put each field's name on a line above its value.
_FIELD_NAMES = frozenset(
    {"PETITIONER:", "RESPONDENT:", "DATE OF JUDGMENT:", "BENCH:", "CITATION:", "ACT:", "HEADNOTE:"}
)


def assemble(
    lines: list[Line], *, wrapped: bool, paged: bool, notes: Sequence[Footnote] = ()
) -> list[Paragraph]:
    """Join lines into paragraphs. A footnote follows the paragraph that ends its page."""
    hyphens = Hyphens(lines + [line for note in notes for line in note.lines])
    paragraphs = []
    waiting = list(reversed(notes))
    for group in _groups(lines, wrapped):
        while waiting and waiting[-1].page < group[0].page:
            paragraphs.append(_join(waiting.pop().lines, hyphens, paged))
        paragraphs.append(_join(group, hyphens, paged))
    paragraphs += [_join(note.lines, hyphens, paged) for note in reversed(waiting)]
    return [paragraph for paragraph in paragraphs if paragraph.text]


def _join(lines: list[Line], hyphens: Hyphens, paged: bool) -> Paragraph:
    parts, pages, length = [], [(lines[0].page, 0)], 0
    for line, following in pairwise(lines):
        cut, joint = hyphens.joint(line.text, following.text)
        part = hyphens.resolve_soft(line.text[:-cut] if cut else line.text) + joint
        parts.append(part)
        length += len(part)
        if following.page != line.page:
            pages.append((following.page, length))
    parts.append(hyphens.resolve_soft(lines[-1].text))
    return Paragraph("".join(parts), pages if paged else None)


def _groups(lines: list[Line], wrapped: bool) -> Iterator[list[Line]]:
    if not lines:
        return
    widths = sorted(line.width for line in lines if len(line.text) <= UNWRAPPED) if wrapped else []
    column = widths[len(widths) * 9 // 10] if widths else 0
    start = 0
    for place in range(1, len(lines)):
        if not _continues(lines, place, column):
            yield lines[start:place]
            start = place
    yield lines[start:]


def _continues(lines: list[Line], place: int, column: float) -> bool:
    """Whether line `place` carries on the one before. `column` is 0 if nothing is wrapped."""
    before, after = lines[place - 1].text, lines[place].text
    if len(before) < 16 and (ONLY_MARKERS.fullmatch(before) or before in _FIELD_NAMES):
        return after not in _FIELD_NAMES
    if not ends_with_stop(before):
        return _continues_unfinished(lines, place, column)
    if column:
        return _continues_after_stop(lines, place, column)
    return leads_on(last_word(before)) and is_false_stop(before, after)


def _continues_unfinished(lines: list[Line], place: int, column: float) -> bool:
    before, after = lines[place - 1].text, lines[place].text
    if column and _PARTY_LINE.search(before[-30:]) and not reads_as_prose(before):
        return False
    item = bool(ITEM_START.match(after))
    # Most wrapped lines are settled here, with no look at the margins.
    if column and after[0].islower() and not item and len(after) >= _SHORT_TITLE:
        return True
    word = last_word(before)
    is_lead_in = before.rstrip("-–—― ").endswith((":", ";")) or before.endswith(("; and", "; or"))
    full = _reaches_margin(lines, place, column)
    # A line too long to have been wrapped by a margin may still have been broken by a converter.
    is_running_text = full or len(before) > (UNWRAPPED if column else 60)

    if not is_lead_in:
        if word in DANGLING and before.count(" ") > 1:
            # A heading may end so too: "The decision appealed from".
            is_new = _opens_paragraph(after) or (after[0].isupper() and _after_gap(lines, place))
            return is_running_text or not is_new
        is_cut = len(word) > 1 and word[-1] in ",-"
        if is_cut and not item and (is_running_text or reads_as_prose(before)):
            return True
    if after[0].islower() and (not item or (after.startswith("v. ") and not is_lead_in)):
        is_title = len(after) < _SHORT_TITLE and not (
            reads_as_prose(before) or ends_with_stop(after)
        )
        return is_running_text or (bool(column) and not is_title)
    if not full or _after_gap(lines, place):
        return False
    if is_lead_in:
        return not item and not _is_indented_anew(lines, place)
    if before.isupper() and not after.isupper() and (item or reads_as_prose(after)):
        return False
    return reads_as_prose(before) or not _opens_paragraph(after)


def _continues_after_stop(lines: list[Line], place: int, column: float) -> bool:
    above, line = lines[place - 1], lines[place]
    before, after = above.text, line.text
    item = bool(ITEM_START.match(after))
    full = _reaches_margin(lines, place, column)
    is_running_text = full or len(before) > UNWRAPPED
    if after[0].islower() and not item:
        return is_running_text or reads_as_prose(before)
    if not _opens_paragraph(after) and is_false_stop(before, after):
        word = last_word(before)
        is_close = line.y - above.y == 1 and word != "J." and before.count(" ") > 4
        return leads_on(word) or is_close or (is_running_text and not _after_gap(lines, place))
    is_heading = line.width < 0.75 * column and after[-1].isalnum() and not reads_as_prose(after)
    return full and not (
        item or is_heading or _after_gap(lines, place) or _is_indented_anew(lines, place)
    )


def _is_indented_anew(lines: list[Line], place: int) -> bool:
    """Whether the left edge moves, other than back from a paragraph's indented first line."""
    above, line = lines[place - 1], lines[place]
    if above.page != line.page or abs(line.left - above.left) <= 0.6 * line.size:
        return False
    was_first = place < 2 or ends_with_stop(lines[place - 2].text) or ITEM_START.match(above.text)
    return line.left > above.left or not was_first


def _opens_paragraph(text: str) -> bool:
    """A numbered or bracketed item that goes on with a capital. `R. Singh` is only a name."""
    match = ITEM_START.match(text)
    return bool(match and not text[0].isupper() and text[match.end() :].lstrip('"“‘')[:1].isupper())


def _reaches_margin(lines: list[Line], place: int, column: float) -> bool:
    """Whether the line before `place` had no room for the next word."""
    above, line = lines[place - 1], lines[place]
    if not column or above.width < 0.4 * column or not 20 <= len(above.text) <= UNWRAPPED:
        return False
    # In justified text, a quotation's own margin shows as neighbours that end at the same place.
    if above.size > 1 and (
        abs(line.right - above.right) < 1.5
        or (place > 1 and abs(lines[place - 2].right - above.right) < 1.5)
    ):
        return not above.text.isupper() or above.width > 0.75 * column
    margin = max(
        other.right
        for other in lines[max(0, place - 1 - _NEARBY) : place + _NEARBY]
        if other.page == above.page and len(other.text) <= UNWRAPPED
        if other.left > above.left - line.size or other is line
    )
    word = len(line.text.partition(" ")[0]) + 1
    slack = (word + 2) * above.width / len(above.text) + 0.08 * column
    is_wide = above.width > (0.5 if reads_as_prose(above.text) else 0.75) * column
    return is_wide and above.right + slack > margin


def _after_gap(lines: list[Line], place: int) -> bool:
    """Whether more space stands above this line than between the lines around it."""
    if lines[place].page != lines[place - 1].page:
        return False
    gap = lines[place].y - lines[place - 1].y
    if gap < 1.3 * lines[place].size:
        return False
    pitches = [
        b.y - a.y
        for a, b in pairwise(lines[max(0, place - 2) : place + 2])
        if a.page == b.page and b.y - a.y > 0.5 * b.size
    ]
    return gap > 1.2 * min(pitches, default=gap) or gap > 3.2 * lines[place].size
