"""Reading listed sources so that whatever goes wrong costs that one document."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from lexray import isolated
from lexray.characters import printable
from lexray.containers import Cell, Columns
from lexray.document import Document, Status, Unreadable
from lexray.errors import StorageFault
from lexray.fetching import Fetcher
from lexray.sandbox import Limits, Sandbox, Stopped
from lexray.sentences import Split
from lexray.source import UNREACHED, Source

TRIES = 2


@dataclass(frozen=True)
class Reading:
    """How documents are to be read."""

    split: Split
    columns: Columns
    limits: Limits


@dataclass
class Loaded:
    """A source and what came of it. With a `fault`, nothing is known of the document yet."""

    source: Source
    stamp: str
    document: Document = field(default_factory=Document)
    values: dict[str, Any] = field(default_factory=dict)
    sha256: str | None = None
    status: Status = Status.OK
    error: str | None = None
    fault: StorageFault | None = None

    def reject(self, status: Status, cause: str) -> "Loaded":
        self.document, self.status, self.error = Document(), status, printable(cause)
        return self


class Loader:
    def __init__(self, reading: Reading) -> None:
        self._split = reading.split
        self._fetcher = Fetcher(reading.columns)
        self._sandbox = Sandbox(reading.limits)

    def load(self, sources: Sequence[Source]) -> Iterator[Loaded]:
        for source, fetch in zip(sources, self._fetcher.fetches(sources), strict=True):
            loaded = Loaded(source, source.stamp)
            yield loaded.reject(*source.problem) if source.problem else self._load(loaded, fetch)

    def close(self) -> None:
        self._fetcher.close()
        self._sandbox.close()

    def _load(self, loaded: Loaded, fetch: Callable[[], Cell]) -> Loaded:
        try:
            cell = fetch()
            loaded.values, loaded.sha256 = cell.values, hashlib.sha256(cell.encoded()).hexdigest()
            loaded.document = self._read(cell.name, cell.data)
        except Unreadable as error:
            loaded.reject(error.status, error.cause)
        except StorageFault as error:
            loaded.reject(Status.FAILED, str(error)).fault = error
        except OSError as error:
            loaded.reject(Status.FAILED, error.strerror or str(error)).stamp = UNREACHED
        return loaded

    def _read(self, name: str, data: bytes | str) -> Document:
        # The first try may have been killed from outside, or suffered from an earlier document.
        for _ in range(TRIES):
            try:
                return self._sandbox.call(isolated.read, name, data, self._split)
            except Stopped as error:
                cause = f"reading it {error}, in each of {TRIES} tries"
        raise Unreadable(Status.FAILED, cause)
