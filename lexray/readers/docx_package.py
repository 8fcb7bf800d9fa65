"""The XML parts of a Word file."""

import io
import lzma
import posixpath
import zipfile
import zlib

from lexray.document import Status, Unreadable
from lexray.readers import limits
from lexray.readers.xml_tree import Element, parse

_NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_STRICT_NAMESPACE = b"http://purl.oclc.org/ooxml/wordprocessingml/main"
W = f"{{{_NAMESPACE}}}"
_PARTS = ("styles", "numbering", "footnotes", "endnotes")
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError)


def read_parts(data: bytes) -> dict[str, Element]:
    """`document`, and those of `styles`, `numbering`, `footnotes` and `endnotes` that it has."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _Package(archive).parts()
    except (*_ZIP_ERRORS, NotImplementedError) as error:
        raise Unreadable(Status.FAILED, f"damaged or truncated DOCX: {error}") from None


def setting(parent: Element | None, name: str) -> str | None:
    """The value of a child such as `<w:numId w:val="3"/>`. A bare `<w:vanish/>` is "1"."""
    child = None if parent is None else first(parent, name)
    return None if child is None else child.get(f"{W}val", "1")


def first(parent: Element, name: str) -> Element | None:
    # Several times quicker than `find`, which parses a path.
    return next(parent.iterchildren(W + name), None)


def is_on(value: str | None) -> bool:
    return value not in (None, "0", "false", "off")


class _Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {m.filename.replace("\\", "/").lower(): m for m in archive.infolist()}
        self._unpacked = 0

    def parts(self) -> dict[str, Element]:
        main = self._related("").get("officeDocument", "word/document.xml")
        if main not in self._members and not any(n.startswith("word/") for n in self._members):
            raise Unreadable(Status.UNSUPPORTED, "a zip file, but not a Word document")
        document = self._parse(main)
        if document.tag != f"{W}document":
            raise Unreadable(Status.UNSUPPORTED, "an Office file, but not a Word document")
        related = self._related(main)
        names = {part: related.get(part, f"word/{part}.xml") for part in _PARTS}
        parts = {part: self._parse(name) for part, name in names.items() if name in self._members}
        return parts | {"document": document}

    def _related(self, part: str) -> dict[str, str]:
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        if listing not in self._members:
            return {}
        return {
            posixpath.basename(link.get("Type", "")): posixpath.normpath(
                posixpath.join("/", folder, link.get("Target", "").lower())
            ).lstrip("/")
            for link in self._parse(listing).iterchildren("*")
        }

    def _parse(self, name: str) -> Element:
        member = self._members.get(name)
        if member is None:
            raise Unreadable(Status.FAILED, f"damaged DOCX: it has no {name}")
        if member.flag_bits & 1:
            raise Unreadable(Status.FAILED, "the Word file is protected by a password")
        self._unpacked += member.file_size
        limits.check_size(self._unpacked, limits.MAX_UNPACKED_BYTES, " of XML when unpacked")
        with self._archive.open(member) as stream:
            # Asking for the stated size keeps a member that lies about it from filling memory.
            data = stream.read(member.file_size)
        root = parse(data.replace(_STRICT_NAMESPACE, _NAMESPACE.encode(), 1), what="DOCX")
        if root.getroottree().docinfo.internalDTD is not None:
            raise Unreadable(Status.FAILED, f"damaged DOCX: {name} has a DTD, which Word forbids")
        return root
