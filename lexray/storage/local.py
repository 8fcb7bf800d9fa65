"""A local or mounted disk."""

import errno
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from lexray.errors import StorageFault
from lexray.storage.location import Changed, Entry, Location, Locked, PassingFault, patiently

# These are facts about a path. Any other error is the disk's, the mount's or the system's.
_LASTING = frozenset(
    getattr(errno, name)
    for name in "ENOENT EACCES EPERM EISDIR ENOTDIR EEXIST ELOOP ENAMETOOLONG EROFS".split()
)


@dataclass(frozen=True, slots=True)
class LocalLocation(Location):
    path: str

    def __str__(self) -> str:
        return self.path

    def __truediv__(self, name: str) -> "LocalLocation":
        return LocalLocation(os.path.join(self.path, name))

    def resolved(self) -> str:
        return os.path.realpath(self.path)

    @patiently
    def stat(self) -> Entry | None:
        with self._faults(), suppress(FileNotFoundError):
            return _entry(self.name, os.stat(self.path))
        return None

    def children(self) -> Iterator[Entry]:
        for name in self._names():
            try:
                yield _entry(name, os.stat(os.path.join(self.path, name)))
            except OSError:
                yield (self / name)._second_look()

    def walk(self, skip: Location | None = None) -> Iterator[Entry]:
        return self._walk("", {skip.resolved()} if skip else set())

    @patiently
    def read(self, start: int = 0, size: int | None = None, version: str | None = None) -> bytes:
        with self._faults(), open(self.path, "rb") as file:
            file.seek(start)
            data = file.read(size)
            if version and version != _entry("", os.fstat(file.fileno())).version:
                raise Changed(self)
            return data

    @patiently
    def publish(self, data: bytes, scratch: Location | None = None) -> None:
        path = Path(self.path)
        temporary = Path(str(scratch or path.parent), f".{uuid.uuid4().hex}.tmp")
        with self._faults():
            for folder in (path.parent, temporary.parent):
                folder.mkdir(parents=True, exist_ok=True)
            try:
                with temporary.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                temporary.replace(path)
            finally:
                temporary.unlink(missing_ok=True)

    @patiently
    def remove(self) -> None:
        with self._faults():
            Path(self.path).unlink(missing_ok=True)

    @contextmanager
    def lock(self) -> Iterator[None]:
        import filelock

        try:
            held = filelock.FileLock(self.path, blocking=False).acquire()
        except filelock.Timeout:
            raise Locked from None
        with held:
            yield

    @patiently
    def _names(self) -> list[str]:
        with self._faults(), suppress(FileNotFoundError):
            return sorted(os.listdir(self.path))
        return []

    def _second_look(self) -> Entry:
        try:
            return self.stat() or Entry(self.name, "unreadable", error=os.strerror(errno.ENOENT))
        except OSError as error:
            return Entry(self.name, "unreadable", error=error.strerror)

    def _walk(self, prefix: str, avoid: set[str]) -> Iterator[Entry]:
        """Links are followed, but never back into a folder that is being walked."""
        if (place := self.resolved()) in avoid:
            return
        try:
            for entry in self.children():
                if entry.kind == "folder":
                    yield from (self / entry.name)._walk(f"{prefix}{entry.name}/", avoid | {place})
                else:
                    yield replace(entry, name=prefix + entry.name) if prefix else entry
        except OSError as error:
            yield Entry(prefix.rstrip("/"), "unreadable", error=error.strerror)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in _LASTING:
                raise
            is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            raise (StorageFault if is_full else PassingFault)(f"{self}: {error.strerror}") from None


def _entry(name: str, status: os.stat_result) -> Entry:
    if stat.S_ISREG(status.st_mode):
        return Entry(name, "file", status.st_size, f"{status.st_size}:{status.st_mtime_ns}")
    return Entry(name, "folder" if stat.S_ISDIR(status.st_mode) else "special")
