"""What every kind of storage offers."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, BinaryIO, Literal

import tenacity

from lexray.errors import StorageFault


class PassingFault(StorageFault):
    """A fault that may be gone in a moment."""


class Changed(StorageFault):
    """A file is no longer the version that was asked for."""

    def __str__(self) -> str:
        return f"{self.args[0]} changed while it was being read"


class Locked(Exception):
    """Another process holds the lock."""


patiently = tenacity.retry(
    retry=tenacity.retry_if_exception_type(PassingFault),
    wait=tenacity.wait_exponential(0.25) + tenacity.wait_random(0, 0.25),
    stop=tenacity.stop_after_attempt(7),
    reraise=True,
)


@dataclass(frozen=True, slots=True)
class Entry:
    """`name` is the path below the folder that was listed. `version` changes with the content."""

    name: str
    kind: Literal["file", "folder", "special", "unreadable"]
    size: int = 0
    version: str = ""
    error: str | None = None


class Location(ABC):
    """A missing or forbidden file raises OSError. Any other fault is retried, then raised as a
    `StorageFault`. `str()` gives the full path or URI.
    """

    __slots__ = ()
    is_remote = False

    @abstractmethod
    def __truediv__(self, name: str) -> "Location": ...

    @property
    def name(self) -> str:
        return str(self).rpartition("/")[2]

    def resolved(self) -> str:
        """The same text for every name of one place."""
        return str(self)

    @abstractmethod
    def stat(self) -> Entry | None:
        """None if nothing is there."""

    @abstractmethod
    def children(self) -> Iterator[Entry]:
        """The files and folders directly inside, in a fixed order. None, if there is no folder."""

    @abstractmethod
    def walk(self, skip: "Location | None" = None) -> Iterator[Entry]:
        """All but the folders, at any depth, in a fixed order. It stays out of `skip`."""

    @abstractmethod
    def read(self, start: int = 0, size: int | None = None, version: str | None = None) -> bytes:
        """The file or a part of it. Raises `Changed` if it is not at `version`."""

    @abstractmethod
    def publish(self, data: bytes, scratch: "Location | None" = None) -> None:
        """Write the file whole or not at all. Any temporary file is in the folder `scratch`."""

    @abstractmethod
    def remove(self) -> None:
        """Remove the file, if it is there."""

    @abstractmethod
    def lock(self) -> AbstractContextManager[object]:
        """Use this file as a lock that does not outlive its holder. Raises `Locked`."""

    def open(self, entry: Entry, read_ahead: int) -> BinaryIO:
        """A seekable stream of this version. A remote file is fetched `read_ahead` at a time."""
        return ReadAhead(_Ranges(self, entry), read_ahead if self.is_remote else 2**20)


class ReadAhead(io.BufferedReader):
    """A text stream calls `read1`, which would bypass the buffer and ask for 8 KiB at a time."""

    def read1(self, size: int = -1, /) -> bytes:
        if self.tell() == self.raw.tell():
            self.peek()
        return super().read1(size)


class _Ranges(io.RawIOBase):
    """Each read is a request of its own, so it can be retried and no connection goes stale."""

    def __init__(self, location: Location, entry: Entry) -> None:
        self._location, self._entry, self._place = location, entry, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._place = max(0, offset + (0, self._place, self._entry.size)[whence])
        return self._place

    def readinto(self, buffer: Any) -> int:
        size = min(len(buffer), self._entry.size - self._place)
        data = self._location.read(self._place, size, self._entry.version) if size > 0 else b""
        buffer[: len(data)] = data
        self._place += len(data)
        return len(data)
