"""Akoma Ntoso judgments, as the UK National Archives and the African LIIs publish them."""

import re
from dataclasses import replace

from lexray.document import Document, Status, Unreadable
from lexray.readers.flow import Flow
from lexray.readers.metadata import decision_date, stated
from lexray.readers.xml_tree import Element, Kind, name_of, text_of, write
from lexray.sentences import Split

_BLOCKS = """
    p block heading subheading crossHeading listIntroduction listWrapUp tocItem caption content
    intro wrapUp embeddedStructure quotedStructure subFlow table header judgmentBody conclusions
    coverPage introduction background arguments remedies motivation decision attachment li
    """
_ITEMS = """
    paragraph subparagraph level section subsection article clause subclause point item part
    chapter division rule alinea hcontainer blockContainer tblock
    """
_KINDS = {
    **dict.fromkeys(_BLOCKS.split(), Kind.BLOCK),
    **dict.fromkeys(_ITEMS.split(), Kind.ITEM),
    **dict.fromkeys(("meta", "del", "style", "script", "annotation"), Kind.SKIP),
    **dict.fromkeys(("td", "th"), Kind.CELL),
    **dict.fromkeys(("marker", "eol", "eop"), Kind.SPACE),
    "tr": Kind.ROW,
    "br": Kind.BREAK,
    "num": Kind.NUMBER,
    "sup": Kind.RAISED,
    "authorialNote": Kind.NOTE,
}
_RAISED = re.compile(r"vertical-align: ?super")
# A date under one of these names is of the file or the hearing, or stands in for an unknown one.
_NOT_DECISION = re.compile("dummy|unknown|transform|hearing|publi|modifi|creat", re.I)


def read_akoma_ntoso(root: Element, split: Split) -> Document:
    judgment = next(root.iter("{*}judgment", "{*}judgement"), None)
    if judgment is None:
        kind = next((f"<{name_of(child)}>" for child in root.iterchildren("*")), "nothing")
        raise Unreadable(Status.UNSUPPORTED, f"Akoma Ntoso that holds {kind}, not a judgment")
    flow = Flow()
    _put_notes_at_calls(judgment)
    write(judgment, flow, _kind)
    citation = judgment.find("{*}meta/{*}proprietary/{*}cite")
    if citation is None:
        citation = judgment.find("{*}header//{*}neutralCitation")
    return replace(
        flow.document(split),
        court=_court(judgment),
        date=_date(judgment),
        citation=stated(text_of(citation)),
    )


def _kind(element: Element) -> Kind:
    name = name_of(element)
    kind = _KINDS.get(name, Kind.INLINE)
    if kind is Kind.INLINE and not len(element) and _RAISED.search(element.get("style", "")):
        return Kind.RAISED
    if kind in (Kind.NUMBER, Kind.RAISED) and element.find(".//{*}authorialNote") is not None:
        return Kind.BLOCK if kind is Kind.NUMBER else Kind.INLINE
    # The National Archives keep the Word file's running head as a cover page.
    if name == "p" and element.get("class") in ("Header", "Footer"):
        parent = element.getparent()
        return Kind.SKIP if parent is not None and name_of(parent) == "coverPage" else kind
    return kind


def _put_notes_at_calls(judgment: Element) -> None:
    """Notes may be kept in the metadata, and called by reference."""
    notes = {
        note.get("eId", note.get("id")): note for note in judgment.iterfind("{*}meta//{*}note")
    }
    for call in list(judgment.iter("{*}noteRef")):
        note = notes.pop(call.get("href", "").lstrip("#"), None)
        if note is None:
            call.tag, call.text = "sup", call.get("marker")
        else:
            call.tag = "authorialNote"
            call.set("marker", call.get("marker") or note.get("marker", ""))
            call.append(note)


def _court(judgment: Element) -> str | None:
    authors = {a.get("href") for a in judgment.iterfind("{*}meta//{*}FRBRWork/{*}FRBRauthor")}
    for body in judgment.iterfind("{*}meta//{*}TLCOrganization"):
        if f"#{body.get('eId', body.get('id'))}" in authors and body.get("showAs"):
            return stated(body.get("showAs"))
    named = " ".join(map(text_of, judgment.iterfind("{*}header//{*}courtType")))
    return stated(text_of(judgment.find("{*}meta/{*}proprietary/{*}court"))) or stated(named)


def _date(judgment: Element) -> str | None:
    for path in ("{*}meta//{*}FRBRWork/{*}FRBRdate", "{*}header//{*}docDate"):
        for element in judgment.iterfind(path):
            is_other = _NOT_DECISION.search(element.get("name", element.get("refersTo", "")))
            if not is_other and (date := decision_date(element.get("date"))):
                return date
    return None
