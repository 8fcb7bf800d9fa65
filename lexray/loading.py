"""Reading a listed source so that whatever goes wrong costs that one document."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from lexray.document import Document, Status, Unreadable
from lexray.readers import read_bytes
from lexray.sentences import Split
from lexray.source import Source, printable
from lexray.tars import MemberReader


@dataclass
class Loaded:
    """A source and what came of it. `retry` marks a fault of the storage, not of the document."""

    source: Source
    document: Document = field(default_factory=Document)
    sha256: str | None = None
    status: Status = Status.OK
    error: str | None = None
    retry: bool = False

    def reject(self, status: Status, cause: str) -> "Loaded":
        self.document, self.status, self.error = Document(), status, printable(cause)
        return self


class Loader:
    def __init__(self, split: Split = "auto") -> None:
        self._split = split
        self._members = MemberReader()

    def load(self, source: Source) -> Loaded:
        loaded = Loaded(source)
        if source.problem:
            return loaded.reject(*source.problem)
        try:
            in_tar = source.offset is not None
            data = self._members.read(source) if in_tar else Path(source.path).read_bytes()
            loaded.sha256 = hashlib.sha256(data).hexdigest()
            loaded.document = read_bytes(source.location, data, self._split)
        except Unreadable as error:
            loaded.reject(error.status, error.cause)
        except OSError as error:
            loaded.reject(Status.FAILED, error.strerror or str(error)).retry = True
        except Exception as error:
            loaded.reject(Status.FAILED, f"{type(error).__name__}: {error}")
        return loaded

    def close(self) -> None:
        self._members.close()
