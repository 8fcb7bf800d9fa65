"""The Caselaw Access Project's JSON: a case from static.case.law, or the old API or bulk files."""

import json
from dataclasses import replace
from typing import Any

from lexray.document import Document, Status, Unreadable
from lexray.readers.flow import Flow
from lexray.readers.formats import Format, by_markup
from lexray.readers.metadata import decision_date, stated
from lexray.sentences import Split


def read_cap_json(text: str, split: Split) -> Document:
    case = _only_case(_parse(text))
    body = case["casebody"]
    if isinstance(body, dict) and "data" in body:
        if body["data"] is None:
            cause = f"a CAP case whose text was withheld ({body.get('status')})"
            raise Unreadable(Status.UNSUPPORTED, cause)
        body = body["data"]
    document = _read_body(body, split)
    court = case.get("court")
    return replace(
        document,
        court=stated(court.get("name") if isinstance(court, dict) else court) or document.court,
        date=decision_date(case.get("decision_date")) or document.date,
        citation=_citation(case.get("citations")) or document.citation,
    )


def _parse(text: str) -> object:
    try:
        return json.loads(text, strict=False)
    except RecursionError:
        raise Unreadable(Status.TOO_LARGE, "JSON nested too deep to read") from None
    except ValueError as error:
        if str(error).startswith("Extra data"):
            cause = "several JSON values in one file; if each line is a case, name it .jsonl"
            raise Unreadable(Status.UNSUPPORTED, cause) from None
        raise Unreadable(Status.FAILED, f"damaged or truncated JSON: {error}") from None


def _only_case(value: object) -> dict[str, Any]:
    if isinstance(value, dict) and "casebody" not in value:
        value = value.get("results")
    cases = [
        case
        for case in (value if isinstance(value, list) else [value])
        if isinstance(case, dict) and case.get("casebody") is not None
    ]
    if not cases:
        cause = "JSON with no CAP casebody, such as an index or metadata, is not a judgment"
        raise Unreadable(Status.UNSUPPORTED, cause)
    if len(cases) > 1:
        cause = f"{len(cases):,} cases in one JSON file; give a case a line, as .jsonl"
        raise Unreadable(Status.UNSUPPORTED, cause)
    return cases[0]


def _read_body(body: object, split: Split) -> Document:
    markup = by_markup(body) if isinstance(body, str) else None
    if isinstance(body, str) and markup is Format.HTML:
        from lexray.readers.html import read_html

        return read_html(body, split)
    if isinstance(body, str) and markup is Format.XML:
        from lexray.readers.xml import read_xml

        return read_xml(body, split)
    flow = Flow()
    for text in _texts(body):
        for line in text.splitlines():
            flow.add(line)
            flow.end_paragraph()
    return flow.document(split)


def _texts(body: object) -> list[str]:
    """The head matter already holds the parties, judges and attorneys that are listed beside it."""
    texts = [body]
    if isinstance(body, dict):
        opinions = body.get("opinions") or []
        if isinstance(opinions, list) and all(isinstance(each, dict) for each in opinions):
            texts = [body.get("head_matter"), *(opinion.get("text") for opinion in opinions)]
    if not all(isinstance(text, str | None) for text in texts):
        raise Unreadable(
            Status.FAILED, "damaged CAP case: its head matter or opinions are not text"
        )
    return [text for text in texts if isinstance(text, str)]


def _citation(citations: object) -> str | None:
    listed = [c for c in citations if isinstance(c, dict)] if isinstance(citations, list) else []
    listed.sort(key=lambda citation: citation.get("type") != "official")
    return stated(listed[0].get("cite")) if listed else None
