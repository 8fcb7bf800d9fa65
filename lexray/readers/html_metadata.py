"""The court, date and citation that a page marks with known classes and meta tags."""

from dataclasses import replace

from lexray.document import Document
from lexray.readers.html_tree import Page
from lexray.readers.metadata import decision_date, printed_court, stated

_FIELDS = {
    **dict.fromkeys(("court", "citation_court", "judgment-header__court"), "court"),
    **dict.fromkeys(
        ("decisiondate", "decision_date", "decision-date", "judgment-header__date"), "date"
    ),
    **dict.fromkeys(
        ("citation", "case_cite", "neutral-citation", "judgment-header__neutral-citation"),
        "citation",
    ),
}
# Links and spans of class `citation` cite other cases.
_HOLDERS = frozenset("p div h1 h2 h3 h4 h5 h6 center td dd time".split())
_FIELD_LENGTH = 300


def with_metadata(document: Document, page: Page) -> Document:
    found: dict[str, list[str]] = {}
    for node in page.nodes:
        if node.tag == "meta":
            name = node.attributes.get("name", "").lower()
            if name in _FIELDS or name == "date":
                found.setdefault(name, []).append(node.attributes.get("content", ""))
        elif node.tag in _HOLDERS and 0 < node.length <= _FIELD_LENGTH:
            for name in node.names:
                if name in _FIELDS or name == "date":
                    found.setdefault(name, []).append(page.text_of(node))
    fields: dict[str, list[str]] = {}
    for name, values in found.items():
        fields.setdefault(_FIELDS.get(name, ""), values)
    dates = [" ".join(fields.get("date", []))]
    # On most pages a plain `date` is the page's own. In Public.Resource.Org's it is the decision's.
    if "case_cite" in found:
        dates += found.get("date", [])
    return replace(
        document,
        court=next(filter(None, map(printed_court, fields.get("court", []))), None),
        date=next(filter(None, map(decision_date, dates)), None),
        citation=stated(fields.get("citation", [None])[0]),
    )
