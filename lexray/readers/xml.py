"""XML: finding out which kind of judgment it holds, if any."""

from lexray.document import Document, Status, Unreadable
from lexray.readers.akoma_ntoso import read_akoma_ntoso
from lexray.readers.cap_xml import read_cap_xml
from lexray.readers.xml_tree import name_of, parse
from lexray.sentences import Split


def read_xml(text: str, split: Split) -> Document:
    root = parse(text.lstrip("\ufeff \t\r\n").encode(errors="replace"), encoding="utf-8")
    if name_of(root) == "opinion":
        return read_cap_xml(root, root, split)
    bodies = list(root.iter("{*}akomaNtoso", "{*}casebody"))
    if len(bodies) > 1:
        raise Unreadable(
            Status.UNSUPPORTED, f"{len(bodies):,} documents in one XML file; part them"
        )
    if not bodies:
        cause = f"XML (<{name_of(root)}>) with no Akoma Ntoso judgment or CAP casebody in it"
        raise Unreadable(Status.UNSUPPORTED, cause)
    if name_of(bodies[0]) == "casebody":
        return read_cap_xml(root, bodies[0], split)
    return read_akoma_ntoso(bodies[0], split)
