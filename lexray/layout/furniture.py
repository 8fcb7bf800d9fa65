"""Page furniture: page numbers, running heads and signature stamps. In doubt, a line stays."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from lexray.layout.line import Line, Page, reads_as_prose, top_down
from lexray.layout.margins import without_margin_marks
from lexray.punctuation import ends_with_stop, last_word

_EDGE_LINES = 4
_LONGEST = 160

_PAGE_LABEL = (
    r"[-–—:]{1,2} ?\d{1,4} ?[-–—:]{1,2}|\(?page (?:no\.? ?|\| )?\d{1,4}(?: ?(?:of|/) ?\d{1,4})?\)?"
)
_PAGE_MARK = re.compile(rf"{_PAGE_LABEL}|(\d{{1,4}})(?: ?(?:of|/) ?\d{{1,3}})?", re.IGNORECASE)
_PAGE_OF = re.compile(r"\bpage \d+ of \d+(?: page ?id.*)?$|^page \d+ of \d+\b", re.IGNORECASE)
# The look-behind comes second so that `re` can skip ahead to a digit.
_NUMBER = re.compile(r"\d(?<!\d\d)\d{0,5}(?!\d)")
_HEADING = re.compile(
    r"(?:count|charge|ground|issue|point|question|chapter|part|section|article|schedule|annex"
    r"|annexure|appendix|exhibit) (?:no\. ?)?\d+\W?",
    re.IGNORECASE,
)

_STAMP_OPENING = re.compile(r"Signature Not Verified|Digitally [Ss]igned(?:$| [Bb]y:?(?:$| [A-Z]))")
_STAMP_LINES = 8
_SIGNED_BY = re.compile(r"Digitally [Ss]igned(?: [Bb]y:?)?$")
_NAME = r"[A-Z][\w.]*(?: [A-Z][\w.]*){0,3}"
_TIME = r"\d\d:\d\d:\d\d(?: IST| ?[+-]\d\d'?\d\d'?)?"
_STAMP_PARTS = re.compile(
    rf"^Signature Not Verified|^Digitally [Ss]igned(?: [Bb]y:? ?(?:{_NAME}$)?)?|^{_TIME}$|Reason:$"
    rf"|(?:\b[A-Z]{{2,20}} ){{0,4}}(?:Signing )?Date: ?\d{{2,4}}\.\d\d\.\d{{2,4}}(?: {_TIME})?"
    r"|^(?:Reason|Location):.{0,50}$"
)


def without_furniture(pages: Sequence[Page]) -> list[Page]:
    pages = [without_margin_marks(_without_stamps(page)) for page in pages]
    if len(pages) == 1 and len(pages[0]) == 1:
        return pages
    repeated = _repeated_edge_lines(pages)
    cleaned = []
    for page in pages:
        dropped = {id(line) for line in _edge_furniture(page, repeated)}
        cleaned.append([line for line in page if id(line) not in dropped])
    return cleaned


def without_inline_furniture(lines: Page) -> Page:
    """For text with no page breaks: any page numbers left in it show where the pages were."""
    cuts = _page_number_places(lines)
    if not cuts:
        return without_margin_marks(_without_stamps(lines))
    edges = [-1, *cuts, len(lines)]
    pages = [lines[a + 1 : b] for a, b in pairwise(edges)]
    for number, page in enumerate(pages):
        for line in page:
            line.page = number
    return [line for page in without_furniture(pages) for line in page]


def _page_number_places(lines: Page) -> list[int]:
    """A bare number may be a paragraph's. Page numbers count up and cut into sentences."""
    labelled, bare = [], []
    for place, line in enumerate(lines):
        if len(line.text) < 20 and (match := _PAGE_MARK.fullmatch(line.text)):
            if match[1]:
                bare.append((place, int(match[1])))
            elif line.text[0] != "p":
                labelled.append(place)

    def interrupts(place: int) -> bool:
        if not 0 < place < len(lines) - 1:
            return False
        before = lines[place - 1].text
        return not ends_with_stop(before) and before[-1] not in ":;-" and reads_as_prose(before)

    def is_set_off(place: int) -> bool:
        before, own, after = lines[place - 1 : place + 2]
        return after.y - before.y > 2 or own.left > before.left + 8

    counting = {
        place for (a, m), (b, n) in pairwise(bare) if n == m + 1 and b - a > 3 for place in (a, b)
    }
    alone = {
        place
        for place, number in bare
        if number < 1500 and interrupts(place) and is_set_off(place)
        if lines[place + 1].text[0].islower()
    }
    return sorted({*labelled, *alone, *(counting if any(map(interrupts, counting)) else ())})


def _edges(page: Page) -> tuple[Page, Page]:
    """The page's lines from the top down, and from the bottom up."""
    ordered = top_down(page)
    return ordered, ordered[::-1]


def _keys(text: str, page: int) -> Iterator[str]:
    """The line as it stands, and with each of its numbers in turn taken for the page number."""
    text = text.lower().replace(" ", "")
    yield text
    for match in _NUMBER.finditer(text):
        yield f"{text[: match.start()]}<{int(match[0]) - page}>{text[match.end() :]}"


def _repeated_edge_lines(pages: Sequence[Page]) -> set[int]:
    """The ids of lines that recur at the same edge of nearby pages. Heads may alternate."""
    seen: dict[tuple[int, str], list[tuple[int, Line]]] = defaultdict(list)
    edge_lines = []
    for number, page in enumerate(pages):
        for side, ordered in enumerate(_edges(page)):
            for line in ordered[:_EDGE_LINES]:
                if len(line.text) <= _LONGEST:
                    edge_lines.append(line)
                    for key in _keys(line.text, number):
                        seen[side, key].append((number, line))
    recurring = [
        line
        for found in seen.values()
        if len(found) > 1
        for (m, a), (n, b) in pairwise(found)
        if 0 < n - m <= 2 and (a.size == 1 or abs(a.y - b.y) < a.size)
        if len(found) > 2 or not ends_with_stop(a.text) or len(pages) < 4
        for line in (a, b)
    ]
    # The same head with any numbers: a part with its own page count may show it only once.
    heads = {id(line): line for line in recurring}
    forms = {_form(line) for line in heads.values() if len(line.text) > 20}
    rows = {row for _, row in forms}
    others = [line for line in edge_lines if id(line) not in heads and round(line.y) in rows]
    return {*heads, *(id(line) for line in others if _form(line) in forms)}


def _form(line: Line) -> tuple[str, int]:
    return _NUMBER.sub("0", line.text), round(line.y)


def _edge_furniture(page: Page, repeated: set[int]) -> Iterator[Line]:
    """Peel lines off the top and the bottom, as far as a page number or a space in the layout."""
    for side, ordered in enumerate(_edges(page)):
        count = 0
        for depth, line in enumerate(ordered[:_EDGE_LINES]):
            recurs = id(line) in repeated and not _HEADING.fullmatch(line.text)
            if depth < 2 and _is_page_number(line, recurs):
                count = depth + 1
            elif _could_be_body(line.text):
                if not (recurs and _stands_apart(ordered, depth)):
                    break
                count = depth + 1
            elif recurs or (side == depth == 0 and _is_lone_head(ordered)):
                if _NUMBER.search(line.text) or _has_space_inside(ordered, depth):
                    count = depth + 1
            else:
                break
        yield from ordered[:count]


def _is_page_number(line: Line, recurs: bool) -> bool:
    if mark := _PAGE_MARK.fullmatch(line.text):
        return recurs or not mark[1] or abs(int(mark[1]) - line.page) <= 1
    return bool(_PAGE_OF.search(line.text)) and not reads_as_prose(line.text)


def _is_lone_head(ordered: Page) -> bool:
    """In a short PDF a head may show only once: in small type, well above a later page's text."""
    if len(ordered) < 3 or ordered[0].page < 2:
        return False
    head, first, second = ordered[:3]
    return head.size < 0.9 * first.size and first.y - head.y > 1.5 * (second.y - first.y)


def _has_space_inside(ordered: Page, depth: int) -> bool:
    if depth + 1 == len(ordered):
        return True
    line, inner = ordered[depth : depth + 2]
    return abs(inner.y - line.y) > 1.5 * inner.size or line.size < 0.9 * inner.size


def _could_be_body(text: str) -> bool:
    """Form orders repeat whole sentences from page to page, and those are not running heads."""
    return reads_as_prose(text) or (ends_with_stop(text) and last_word(text).islower())


def _stands_apart(ordered: Page, depth: int) -> bool:
    if len(ordered) < depth + 3:
        return False
    gaps = [abs(b.y - a.y) for a, b in pairwise(ordered)]
    smaller = ordered[depth].size < 0.9 * median(line.size for line in ordered)
    return smaller or gaps[depth] > 2.2 * median(gaps)


def _opens_stamp(text: str) -> bool:
    return text[0] in "SD" and bool(_STAMP_OPENING.match(text)) and not reads_as_prose(text)


def _without_stamps(page: Page) -> Page:
    """Drop the parts of a digital signature, which a PDF's text may scatter through a sentence."""
    starts = [i for i, line in enumerate(page) if _opens_stamp(line.text)]
    if not starts:
        return page
    name_is_next = False
    for i in sorted({i for start in starts for i in range(start, start + _STAMP_LINES)}):
        if i < len(page):
            text = page[i].text
            if name_is_next and re.fullmatch(_NAME, text):
                page[i].text = ""
            else:
                page[i].text = " ".join(_STAMP_PARTS.sub("", text).split())
            name_is_next = bool(_SIGNED_BY.search(text))
    return [line for line in page if line.text]
