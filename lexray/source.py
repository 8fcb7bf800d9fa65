"""One input document: its id and where its bytes are."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from lexray.characters import printable
from lexray.compression import without_compression
from lexray.containers import Member
from lexray.document import Status
from lexray.storage import Entry, Location

UNREACHED = "!"
"""Begins the stamp of a row whose file could not be opened. Each run looks at it again."""

# A PDF is mostly fonts and images: it takes about as long as a text file a fifth of its size.
_PDF_BYTES_PER_TEXT_BYTE = 5
_USUAL_COMPRESSION = 4
_COST_OF_ANY_FILE = 2_000
_PARTITION = re.compile(r"/([^\W\d][\w-]*)=([^/]*)(?=/)")


@dataclass(frozen=True, slots=True)
class File:
    """A file on a disk or in a bucket. Its id begins those of the documents in it."""

    doc_id: str
    location: Location
    entry: Entry


@dataclass(frozen=True, slots=True)
class Source:
    doc_id: str
    file: File
    stamp: str
    """Changes whenever the document may have."""
    route: tuple[Member, ...] = ()
    """The way to it from the file, through containers."""
    problem: tuple[Status, str] | None = None
    """Why it cannot be read, where the listing already shows that."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Every source passes through the driver, and a dataclass's own pickling is slow."""
        return Source, (self.doc_id, self.file, self.stamp, self.route, self.problem)

    @property
    def name(self) -> str:
        return self.route[-1].name if self.route else self.file.doc_id

    @property
    def size(self) -> int:
        return self.route[-1].size if self.route else self.file.entry.size

    @property
    def is_row(self) -> bool:
        return bool(self.route) and self.route[-1].is_row

    @property
    def uri(self) -> str:
        """The full path, as the `source` column shows it."""
        return "/".join([printable(str(self.file.location)), *(m.name for m in self.route)])

    @property
    def partitions(self) -> dict[str, str | None]:
        """The `key=value` folders on its path, as Hive and Spark write them."""
        path = self.uri.removesuffix(self.name) if self.is_row else self.uri
        return {
            key.lower(): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            for key, value in (_PARTITION.findall(path) if "=" in path else ())
        }

    @property
    def cost(self) -> int:
        """The work of labelling it, in bytes of plain text."""
        size, name = 0 if self.problem else self.size, self.name
        if name.endswith(".pdf") or (plain := without_compression(name)).lower().endswith(".pdf"):
            size //= _PDF_BYTES_PER_TEXT_BYTE
        elif plain != name:
            size *= _USUAL_COMPRESSION
        return _COST_OF_ANY_FILE + size
