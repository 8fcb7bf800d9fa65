"""The Caselaw Access Project's XML: a casebody, alone or inside a METS file."""

import re
from dataclasses import replace

from lexray.document import Document
from lexray.readers.flow import Flow, raised
from lexray.readers.metadata import decision_date, printed_court, stated
from lexray.readers.xml_tree import Element, Kind, name_of, text_of, write
from lexray.sentences import Split

_BLOCKS = """
    p blockquote opinion author parties docketnumber court decisiondate otherdate attorneys judges
    headnotes summary syllabus history disposition seealso citation correction corrections
    """
_KINDS = {
    **dict.fromkeys(_BLOCKS.split(), Kind.BLOCK),
    **dict.fromkeys(("footnotemark", "sup"), Kind.RAISED),
    **dict.fromkeys(("page-number", "pagenumber", "img"), Kind.SKIP),
    "footnote": Kind.ITEM,
    "num": Kind.NUMBER,
    "br": Kind.SPACE,
}


def read_cap_xml(root: Element, body: Element, split: Split) -> Document:
    flow = Flow()
    _number_footnotes(body)
    write(body, flow, lambda element: _kind(element, body))
    # METS gives the fields in a standard form; a casebody has them as the report printed them.
    case = root.find(".//{*}xmlData/{*}case")
    fields = body if case is None else case
    citations = sorted(fields.findall("{*}citation"), key=lambda c: c.get("category") != "official")
    return replace(
        flow.document(split),
        court=(printed_court if case is None else stated)(text_of(fields.find("{*}court"))),
        date=decision_date(" ".join(map(text_of, fields.findall("{*}decisiondate")))),
        citation=stated(text_of(citations[0])) if citations else None,
    )


def _kind(element: Element, body: Element) -> Kind:
    if element.get("class") in ("page-label", "star-pagination"):
        return Kind.SKIP
    is_field = name_of(body) == "casebody" and element.getparent() is body
    return _KINDS.get(name_of(element), Kind.BLOCK if is_field else Kind.INLINE)


def _number_footnotes(body: Element) -> None:
    notes = [(note, note.get("label", "")) for note in body.iter("{*}footnote") if len(note)]
    # Some volumes repeat every label in the note's text. One note may just begin `2 U.S.C.`.
    repeats = [
        re.match(rf"\s*{re.escape(label)}\.?\s", note[0].text or "") for note, label in notes
    ]
    is_repeated = all(repeats)
    for (note, label), repeat in zip(notes, repeats, strict=True):
        if repeat and is_repeated:
            note[0].text = repeat.string[repeat.end() :]
        number = note.makeelement("num")
        number.text = raised(label)
        number.tail, note.text = note.text, None
        note.insert(0, number)
