"""Word files, as they would print with every tracked change accepted."""

from collections import Counter
from dataclasses import replace
from itertools import islice

from lexray.document import Document, Status, Unreadable
from lexray.readers.docx_numbering import Numbering
from lexray.readers.docx_package import W, first, is_on, read_parts, setting
from lexray.readers.docx_styles import Styles
from lexray.readers.flow import Flow
from lexray.readers.xml_tree import Element, walk
from lexray.sentences import Split

_COMPATIBILITY = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
_MATH_TEXT = "{http://schemas.openxmlformats.org/officeDocument/2006/math}t"
_P, _RUN, _TEXT, _ROW, _CELL, _BOX, _CONTROL, _RUN_PROPERTIES = (
    W + name for name in "p r t tr tc txbxContent sdt rPr".split()
)
_DROPPED = (f"{W}del", f"{W}moveFrom", f"{W}rt")
_ALTERNATIVES = (f"{_COMPATIBILITY}Choice", f"{_COMPATIBILITY}Fallback")
_MAX_ALTERNATIVES = 4
_WALKED = [_P, _RUN, _ROW, _CELL, _BOX, _CONTROL, _MATH_TEXT, *_DROPPED, *_ALTERNATIVES]
_LOOKS = (f"{W}vanish", f"{W}vertAlign", f"{W}rStyle", *_DROPPED)
_CHARACTERS = {f"{W}tab": " ", f"{W}ptab": " ", f"{W}noBreakHyphen": "-"}
_NOTES = {f"{W}footnoteReference": "footnotes", f"{W}endnoteReference": "endnotes"}
# Judgments converted from WordPerfect keep their punctuation in a symbol font.
_WORDPERFECT = dict(zip("A@>='&BC", "“”‘’§¶–—", strict=True))


def read_docx(data: bytes, split: Split) -> Document:
    parts = read_parts(data)
    body = parts["document"]
    writer = _Writer(parts)
    writer.write(body)
    document = writer.flow.document(split)
    if next(body.iter(f"{W}altChunk"), None) is not None:
        cause = "embedded files were not read; open the file in Word and save it again"
        if not document.starts:
            raise Unreadable(Status.UNSUPPORTED, cause)
        return replace(document, warning=cause)
    if not document.starts and next(body.iter("{*}blip", "{*}imagedata"), None) is not None:
        raise Unreadable(Status.NEEDS_OCR, "the Word file has pictures but no text")
    return document


class _Writer:
    def __init__(self, parts: dict[str, Element]) -> None:
        self.flow = Flow()
        self._styles = Styles(parts.get("styles"))
        self._numbering = Numbering(parts.get("numbering"), self._styles)
        self._notes = {
            (part, note.get(f"{W}id")): note
            for part in _NOTES.values()
            for note in parts.get(part, ())
        }
        self._counts: Counter[str] = Counter()
        self._paragraph_styles: list[str | None] = [None]
        # For each open field, whether its code is still going on, or its result has begun.
        self._fields: list[bool] = []
        self._open_codes = 0
        self._in_note = False

    def write(self, root: Element) -> None:
        flow, skipped = self.flow, None
        events = walk(root, _WALKED)
        for event, element in events:
            tag = element.tag
            if event == "end":
                if tag != _RUN and element is not skipped:
                    self._end(element)
            elif tag == _RUN:
                if not self._run(element):
                    events.skip_subtree()
            elif tag == _P:
                style = setting(first(element, "pPr"), "pStyle")
                self._paragraph_styles.append(style or self._styles.default)
            elif _is_left_out(element):
                skipped = element
                events.skip_subtree()
            elif tag == _ROW:
                flow.start_row()
            elif tag == _CELL:
                flow.start_cell()
            elif tag == _BOX:
                flow.start_note()
            elif tag == _MATH_TEXT:
                flow.add(element.text or "")

    def _end(self, element: Element) -> None:
        if element.tag == _P:
            self._end_paragraph(first(element, "pPr"))
        elif element.tag == _ROW:
            self.flow.end_row()
        elif element.tag == _BOX:
            self.flow.end_note()

    def _end_paragraph(self, properties: Element | None) -> None:
        # A field whose code is never closed must not hide the rest of the document.
        self._fields.clear()
        self._open_codes = 0
        mark = None if properties is None else first(properties, "rPr")
        # Where the paragraph's mark is deleted or hidden, its text runs on into the next.
        runs_on = not self._look(mark)[0] and not is_on(setting(mark, "specVanish"))
        style = self._paragraph_styles.pop()
        if not runs_on:
            self.flow.number(self._numbering.next_label(properties, style))
            # A note's label waits for its text, but an empty paragraph's number does not.
            (self.flow.end_paragraph if self._in_note else self.flow.end_item)()

    def _look(self, properties: Element | None) -> tuple[bool, bool]:
        """Whether text with these properties is shown, and whether it is raised."""
        hidden = position = style = None
        for child in () if properties is None else properties.iterchildren(*_LOOKS):
            tag, value = child.tag, child.get(f"{W}val", "1")
            if tag in _DROPPED:
                return False, False
            if tag == f"{W}vanish":
                hidden = value
            elif tag == f"{W}vertAlign":
                position = value
            else:
                style = value
        get = self._styles.get
        if style:
            hidden = hidden or get(style, "rPr/vanish")
            position = position or get(style, "rPr/vertAlign")
        hidden = hidden or get(self._paragraph_styles[-1], "rPr/vanish")
        return not is_on(hidden), position == "superscript"

    def _run(self, run: Element) -> bool:
        """Write a run's own text. Returns whether it has more within it, such as a text box."""
        children = list(run)
        has_properties = bool(children) and children[0].tag == _RUN_PROPERTIES
        is_shown, is_raised = self._look(children[0] if has_properties else None)
        add = self.flow.add_raised if is_raised else self.flow.add
        has_more = False
        for child in children[has_properties:]:
            tag = child.tag
            if tag == _TEXT:
                if is_shown and not self._open_codes:
                    add(child.text or "")
            elif tag == f"{W}fldChar":
                self._field(child.get(f"{W}fldCharType"))
            elif is_shown and tag == f"{W}instrText":
                # The one kind of field whose result Word does not save.
                if (child.text or "").lstrip().startswith("AUTONUM"):
                    self.flow.add(f"{self._next('AUTONUM')}. ")
            elif is_shown and not self._open_codes:
                self._special(child)
                has_more |= len(child) > 0
        return has_more

    def _special(self, child: Element) -> None:
        tag = child.tag
        if tag in _CHARACTERS or child.get(f"{W}type") in ("page", "column"):
            self.flow.add(_CHARACTERS.get(tag, " "))
        elif tag in (f"{W}br", f"{W}cr"):
            self.flow.break_line()
        elif tag == f"{W}sym":
            self.flow.add(_symbol(child))
        elif tag in _NOTES and not self._in_note:
            note = self._notes.pop((_NOTES[tag], child.get(f"{W}id")), None)
            has_own_mark = is_on(child.get(f"{W}customMarkFollows"))
            self.flow.start_note("" if has_own_mark else str(self._next(tag)))
            if note is not None:
                self._in_note = True
                self.write(note)
                self._in_note = False
            self.flow.end_note()

    def _field(self, mark: str | None) -> None:
        if mark == "begin":
            self._fields.append(True)
            self._open_codes += 1
        elif self._fields:
            self._open_codes -= self._fields.pop()
            if mark == "separate":
                self._fields.append(False)

    def _next(self, counter: str) -> int:
        self._counts[counter] += 1
        return self._counts[counter]


def _is_left_out(element: Element) -> bool:
    tag = element.tag
    if tag == _ROW:
        return setting(first(element, "trPr"), "del") is not None
    if tag == _CONTROL:
        return is_on(setting(first(element, "sdtPr"), "showingPlcHdr"))
    if tag in _ALTERNATIVES:
        # A text box is saved once for each version of Word.
        earlier = islice(element.itersiblings(preceding=True), _MAX_ALTERNATIVES)
        return any(next(other.iter(_TEXT), None) is not None for other in earlier)
    return tag in _DROPPED


def _symbol(element: Element) -> str:
    try:
        character = chr(int(element.get(f"{W}char", ""), 16))
    except (ValueError, OverflowError):
        return ""
    if "\uf000" <= character <= "\uf0ff":
        character = chr(ord(character) - 0xF000)
    font = element.get(f"{W}font", "")
    if font.startswith("WP Typographic"):
        return _WORDPERFECT.get(character, character)
    return "•" if font.startswith("Wingdings") or character == "·" else character
