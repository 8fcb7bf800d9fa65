"""One reader a format. Each takes a file's content and gives a `Document`, or raises `Unreadable`.

A reader is imported when it is first needed, so that no run pays for parsers it does not use.
"""

import errno
import io
import os

from lexray.compression import unpacked, without_compression
from lexray.document import Document, Status, Unreadable
from lexray.readers import formats, limits
from lexray.readers.formats import Format
from lexray.readers.text import check_split, split_text
from lexray.sentences import Split
from lexray.storage import PathLike, locate

_MAX_BYTES = {
    None: limits.MAX_BYTES,
    Format.PDF: limits.MAX_BYTES,
    Format.DOCX: limits.MAX_DOCX_BYTES,
    Format.DOC: limits.MAX_DOCX_BYTES,
    Format.HTML: limits.MAX_MARKUP_BYTES,
    Format.XML: limits.MAX_MARKUP_BYTES,
    Format.JSON: limits.MAX_MARKUP_BYTES,
    Format.TEXT: limits.MAX_TEXT_BYTES,
}


def check_readable(name: str, size: int) -> None:
    """Refuse a file by its name and size, before it is read."""
    limits.check_size(size, _MAX_BYTES[formats.by_name(without_compression(name))])


def read_bytes(name: str, data: bytes, split: Split = "auto") -> Document:
    """Read a file as what it plainly is, and failing that as what its name says."""
    check_split(split)
    check_readable(name, len(data))
    if (plain := without_compression(name)) != name:
        data = unpacked(io.BytesIO(data), limits.MAX_BYTES).read()
    named = formats.by_name(plain)
    found, text = formats.by_signature(data, named), ""
    if found is None:
        limits.check_size(len(data), limits.MAX_MARKUP_BYTES)
        try:
            text = formats.to_text(data)
            found = formats.by_text(text, named)
        except ValueError as error:
            if named not in (Format.PDF, Format.DOCX, Format.DOC):
                raise Unreadable(Status.FAILED, str(error)) from None
            found = named
    limits.check_size(len(data), _MAX_BYTES[found])
    return _checked(_read_binary(found, data, split) or _read_decoded(found, text, split))


def read_string(text: str, split: Split = "auto") -> Document:
    """Read a table's cell or the like: plain text, unless it plainly opens as HTML or XML."""
    check_split(split)
    found = formats.by_markup(text) or Format.TEXT
    limits.check_count(len(text), _MAX_BYTES[found], "characters")
    return _checked(_read_decoded(found, text, split))


def read_document(path: PathLike, split: Split = "auto") -> Document:
    """Read one file, local or on S3. Raises `Unreadable`, with a status and a cause."""
    file = locate(path)
    if not (entry := file.stat()):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(file))
    check_readable(file.name, entry.size)
    return read_bytes(file.name, file.read(), split)


def _read_binary(found: Format, data: bytes, split: Split) -> Document | None:
    if found is Format.PDF:
        from lexray.readers.pdf import read_pdf

        return read_pdf(data, split)
    if found is Format.DOCX:
        from lexray.readers.docx import read_docx

        return read_docx(data, split)
    if found is Format.DOC:
        raise Unreadable(Status.UNSUPPORTED, formats.OLD_WORD)
    return None


def _read_decoded(found: Format, text: str, split: Split) -> Document:
    if found is Format.HTML:
        from lexray.readers.html import read_html

        return read_html(text, split)
    if found is Format.XML:
        from lexray.readers.xml import read_xml

        return read_xml(text, split)
    if found is Format.JSON:
        from lexray.readers.cap_json import read_cap_json

        return read_cap_json(text, split)
    return split_text(text, split)


def _checked(document: Document) -> Document:
    if not document.starts:
        raise Unreadable(Status.EMPTY, "the file holds no text")
    limits.check_count(len(document.text), limits.MAX_CHARACTERS, "characters")
    limits.check_count(len(document.starts), limits.MAX_SENTENCES, "sentences")
    return document
