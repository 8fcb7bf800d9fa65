"""One reader a format. Each takes a file's bytes and gives a `Document`, or raises `Unreadable`."""

from pathlib import Path, PurePosixPath

from lexray.document import Document, Status, Unreadable
from lexray.readers.text import read_text, split_text
from lexray.sentences import Split

MAX_BYTES = 512 * 2**20
MAX_TEXT_BYTES = 32 * 2**20
MAX_SENTENCES = 100_000
_TEXT_SUFFIXES = (".txt", ".text")


def check_readable(name: str, size: int) -> None:
    """Refuse a file by its name and size, before it is read."""
    suffix = PurePosixPath(name).suffix.lower()
    # `Smith v. Jones` and `2020.12` have no extension, whatever follows their last dot.
    is_extension = suffix[1:].isalnum() and not suffix[1:].isdigit()
    if is_extension and suffix not in (*_TEXT_SUFFIXES, ".pdf"):
        raise Unreadable(Status.UNSUPPORTED, f"{suffix} files are not read; give text or PDF")
    _check_size(size, MAX_TEXT_BYTES if suffix in _TEXT_SUFFIXES else MAX_BYTES)


def read_bytes(name: str, data: bytes, split: Split = "auto") -> Document:
    check_readable(name, len(data))
    if data and (name.lower().endswith(".pdf") or data.startswith(b"%PDF-")):
        from lexray.readers.pdf import read_pdf

        document = read_pdf(data, split)
    else:
        _check_size(len(data), MAX_TEXT_BYTES)
        document = read_text(data, split)
    return _checked(document)


def read_string(text: str, split: Split = "auto") -> Document:
    """Read text that is already decoded, such as a table's cell."""
    _check_size(len(text), MAX_TEXT_BYTES)
    return _checked(split_text(text, split))


def _checked(document: Document) -> Document:
    if not document.starts:
        raise Unreadable(Status.EMPTY, "the file holds no text")
    if len(document.starts) > MAX_SENTENCES:
        cause = f"{len(document.starts):,} sentences; the limit is {MAX_SENTENCES:,}"
        raise Unreadable(Status.TOO_LARGE, cause)
    return document


def read_document(path: str | Path, split: Split = "auto") -> Document:
    """Read a text or PDF file. Raises `Unreadable`, with a status and a cause."""
    path = Path(path)
    check_readable(path.name, path.stat().st_size)
    return read_bytes(path.name, path.read_bytes(), split)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        cause = f"{size / 2**20:,.0f} MiB; the limit for this format is {limit // 2**20} MiB"
        raise Unreadable(Status.TOO_LARGE, cause)
