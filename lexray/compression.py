"""gzip, bzip2 and xz, with a limit on what they unpack to."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from lexray.document import Status, Unreadable
from lexray.errors import UsageError
from lexray.storage.location import ReadAhead

_SUFFIX = re.compile(r"\.(?:gz|bz2|xz)$", re.IGNORECASE)
_DAMAGE: tuple[type[Exception], ...] = (EOFError, OSError, lzma.LZMAError, zlib.error)
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}
_OPENERS |= {b"BZh%d" % level: bz2.open for level in range(1, 9)}


def without_compression(name: str) -> str:
    return _SUFFIX.sub("", name)


def unpacked(stream: BinaryIO, limit: int) -> BinaryIO:
    """Goes by the first bytes, since downloads are often unpacked and keep their names."""
    head = stream.read(6)
    stream.seek(0)
    for magic, opener in _OPENERS.items():
        if head.startswith(magic):
            return ReadAhead(_Limited(opener(stream), limit), 2**20)
    return stream


def past_limit(limit: int) -> Unreadable:
    return Unreadable(Status.TOO_LARGE, f"it unpacks to over {limit / 2**20:,.0f} MiB, its limit")


@contextmanager
def damage(what: str, *others: type[Exception]) -> Iterator[None]:
    try:
        yield
    except _DAMAGE + others as error:
        # Storage's errors, such as expired credentials, say nothing of the file.
        if isinstance(error, UsageError) or getattr(error, "errno", None):
            raise
        raise Unreadable(Status.FAILED, f"damaged or truncated {what}: {error}") from None


class _Limited(io.RawIOBase):
    def __init__(self, stream: io.BufferedIOBase, limit: int) -> None:
        self._stream, self._limit = stream, limit
        self._place = 0
        self._error: Unreadable | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._place

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            offset += self.seek(self._limit)
        elif whence == io.SEEK_CUR:
            offset += self._place
        if offset > self._limit:
            raise past_limit(self._limit)
        with damage("compressed file"):
            self._place, self._error = self._stream.seek(offset), None
        return self._place

    def readinto(self, buffer: Any) -> int:
        """What comes before any damage is delivered first."""
        view, count = memoryview(buffer), 0
        try:
            with damage("compressed file"):
                while count < len(view) and not self._error:
                    if not (more := self._stream.readinto1(view[count:])):
                        break
                    count += more
        except Unreadable as error:
            self._error = error
        self._place += count
        if self._place > self._limit:
            raise past_limit(self._limit)
        if self._error and not count:
            raise self._error
        return count
