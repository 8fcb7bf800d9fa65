"""XML parsed with nothing fetched and no entity expanded, and written into a `Flow`."""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from html.entities import html5
from typing import Any, TypeAlias

from lxml import etree

from lexray.document import Status, Unreadable
from lexray.readers.flow import Flow

Element: TypeAlias = etree._Element


class Kind(Enum):
    INLINE = auto()
    BLOCK = auto()
    ITEM = auto()
    NUMBER = auto()
    RAISED = auto()
    NOTE = auto()
    ROW = auto()
    CELL = auto()
    BREAK = auto()
    SPACE = auto()
    SKIP = auto()


def parse(data: bytes, *, encoding: str | None = None, what: str = "XML") -> Element:
    # With no recovery, libxml2 raises at its limits where it would otherwise cut the text short.
    parser = etree.XMLParser(
        encoding=encoding,
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        huge_tree=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    try:
        return etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in error.msg:
            raise Unreadable(Status.TOO_LARGE, "elements nested over 2,048 deep") from None
        if "amplification" in error.msg:
            raise Unreadable(Status.TOO_LARGE, "entities that expand without bound") from None
        raise Unreadable(Status.FAILED, f"damaged or truncated {what}: {error.msg}") from None


def walk(root: Element, tags: list[str] | None = None) -> Any:
    """Start and end events, with `skip_subtree`, which lxml's type stubs lack."""
    return etree.iterwalk(root, events=("start", "end"), tag=tags)


def name_of(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def text_of(element: Element | None) -> str:
    return "" if element is None else "".join(_texts(element))


def write(root: Element, flow: Flow, kind_of: Callable[[Element], Kind]) -> None:
    kinds: list[Kind] = []
    events = walk(root)
    for event, element in events:
        if event == "end":
            _end(kinds.pop(), flow)
            if element.tail and element is not root:
                flow.add(element.tail)
        elif element.tag is etree.Entity:
            kinds.append(Kind.INLINE)
            flow.add(_entity(element))
        else:
            kinds.append(kind := kind_of(element))
            if not _start(kind, element, flow):
                events.skip_subtree()
            elif element.text:
                flow.add(element.text)


def _start(kind: Kind, element: Element, flow: Flow) -> bool:
    """Whether the element's content is still to be written."""
    match kind:
        case Kind.BLOCK | Kind.ITEM:
            flow.end_paragraph()
        case Kind.NUMBER:
            flow.end_paragraph()
            flow.number(text_of(element))
        case Kind.RAISED:
            flow.add_raised(text_of(element))
        case Kind.NOTE:
            flow.start_note(element.get("marker", ""))
        case Kind.ROW:
            flow.start_row()
        case Kind.CELL:
            flow.start_cell()
        case Kind.BREAK:
            flow.break_line()
        case Kind.SPACE:
            flow.add(" ")
    return kind not in (Kind.NUMBER, Kind.RAISED, Kind.SKIP)


def _end(kind: Kind, flow: Flow) -> None:
    match kind:
        case Kind.BLOCK | Kind.CELL:
            flow.end_paragraph()
        case Kind.ITEM:
            flow.end_item()
        case Kind.NOTE:
            flow.end_note()
        case Kind.ROW:
            flow.end_row()


def _texts(root: Element) -> Iterator[str]:
    for event, element in walk(root):
        if event == "start":
            yield _entity(element) if element.tag is etree.Entity else element.text or ""
        elif element is not root:
            yield element.tail or ""


def _entity(reference: Element) -> str:
    """A standard character such as `&nbsp;`, or else the reference as it is written."""
    written = reference.text or ""
    return html5.get(written[1:], written)
