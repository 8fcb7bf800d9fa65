"""One input document: its id and where its bytes are."""

from dataclasses import dataclass

from lexray.document import Status

# A PDF is mostly fonts and images: it takes about as long as a text file a fifth of its size.
_PDF_BYTES_PER_TEXT_BYTE = 5
_COST_OF_ANY_FILE = 2_000


@dataclass(frozen=True, slots=True)
class Source:
    doc_id: str
    location: str
    """The full path, as the `source` column shows it."""
    path: str
    size: int
    modified: int
    offset: int | None = None
    """For a member of the tar at `path`, where its bytes start in the unpacked stream."""
    problem: tuple[Status, str] | None = None
    """Why it cannot be read, where the listing already shows that."""

    @property
    def stamp(self) -> str:
        """Changes whenever the document may have."""
        return f"{self.size}:{self.modified}:{self.location}"

    @property
    def cost(self) -> int:
        """The work of labelling it, in bytes of plain text."""
        size = 0 if self.problem else self.size
        is_pdf = self.doc_id.lower().endswith(".pdf")
        return _COST_OF_ANY_FILE + (size // _PDF_BYTES_PER_TEXT_BYTE if is_pdf else size)


def printable(path: str) -> str:
    """A path as valid Unicode: bytes that are not UTF-8 become `\\xNN`."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")
