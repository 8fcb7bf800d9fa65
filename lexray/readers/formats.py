"""What a file is: by its content where that is plain, and otherwise by its extension."""

import re
from enum import Enum, auto
from pathlib import PurePosixPath

from charset_normalizer.utils import any_specified_encoding

from lexray.characters import decode
from lexray.document import Status, Unreadable

OLD_WORD = "old Word (.doc) and RTF files are not read; save the file as .docx or PDF"


class Format(Enum):
    TEXT = auto()
    PDF = auto()
    DOCX = auto()
    DOC = auto()
    HTML = auto()
    XML = auto()
    JSON = auto()


_BY_SUFFIX = {
    ".txt": Format.TEXT,
    ".text": Format.TEXT,
    ".pdf": Format.PDF,
    ".docx": Format.DOCX,
    # Courts often give this name to HTML and DOCX.
    ".doc": Format.DOC,
    ".html": Format.HTML,
    ".htm": Format.HTML,
    ".xhtml": Format.HTML,
    ".xml": Format.XML,
    ".akn": Format.XML,
    ".json": Format.JSON,
}
_OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_FIRST_TAG = re.compile(
    r"(?:[\s\ufeff]|<\?.*?>|<!--.*?-->)*+<(?:!doctype\s+)?(?:[\w.-]+:)?([a-z][\w.-]*)(?=[\s/>\[])",
    re.I | re.S,
)
_XML_START = re.compile(r"[\s\ufeff]*(?:<\?xml\s|<[\w:.-]+\s[^<>]*\bxmlns\b)")
_JSON_START = re.compile(r'[\s\ufeff]*+(?:\[\s*+)?\{\s*+"[^"\n]*"\s*:')
_ANY_TAG = re.compile(r"<[A-Za-z!/]")
_XML_ROOTS = frozenset({"akomantoso", "mets", "casebody", "opinion"})
_HTML_ROOTS = frozenset(
    """
    html head body title meta link script style base div p pre section article main header nav span
    table center font form blockquote h1 h2 h3 h4 h5 h6 br hr ol ul a b i u em strong img
    """.split()
)


def by_name(name: str) -> Format | None:
    """None if the name has no extension. Raises `Unreadable` for one that is not read."""
    suffix = PurePosixPath(name).suffix.lower()
    # `Smith v. Jones` and `2020.12` have no extension, whatever follows their last dot.
    if suffix[1:].isalnum() and not suffix[1:].isdigit() and suffix not in _BY_SUFFIX:
        remedy = "give text, PDF, DOCX, HTML, Akoma Ntoso or Caselaw Access Project files"
        raise Unreadable(Status.UNSUPPORTED, f"{suffix} files are not read; {remedy}")
    return _BY_SUFFIX.get(suffix)


def by_signature(data: bytes, named: Format | None) -> Format | None:
    """The binary format, if it is one."""
    if data.startswith(b"PK\x03\x04"):
        return Format.DOCX
    if data[:1024].lstrip().startswith(b"%PDF-") or (
        named is Format.PDF and b"%PDF-" in data[:1024]
    ):
        return Format.PDF
    if data.startswith(_OLE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise Unreadable(Status.FAILED, "the Word file is protected by a password")
    if data.startswith((_OLE, b"{\\rtf")):
        raise Unreadable(Status.UNSUPPORTED, OLD_WORD)
    return None


def by_markup(text: str) -> Format | None:
    """HTML or XML, if the text plainly opens as one."""
    first = _FIRST_TAG.match(text)
    tag = first[1].lower() if first else ""
    if tag in _HTML_ROOTS:
        return Format.HTML
    return Format.XML if tag in _XML_ROOTS or _XML_START.match(text[:4096]) else None


def by_text(text: str, named: Format | None) -> Format:
    if found := by_markup(text):
        return found
    if _JSON_START.match(text):
        return Format.JSON
    if named is None or not text or text.isspace():
        return Format.TEXT
    return Format.TEXT if named is Format.HTML and not _ANY_TAG.search(text) else named


def to_text(data: bytes) -> str:
    """Raises ValueError if `data` is not text."""
    declared = any_specified_encoding(data) if data[:1024].lstrip().startswith(b"<") else None
    text = decode(data, declared)
    if text.count("\0") > len(text) / 20:
        raise ValueError("binary data, not text")
    return text.removeprefix("\ufeff")
