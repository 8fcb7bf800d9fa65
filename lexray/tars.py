"""Tar files, compressed or not. Members are read in place and never unpacked to disk."""

import lzma
import posixpath
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from lexray.document import Status, Unreadable
from lexray.source import Source, printable

_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
_DAMAGE = (tarfile.TarError, EOFError, OSError, lzma.LZMAError, zlib.error)


def is_tar(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES)


class _WatchedHeader(tarfile.TarInfo):
    """tarfile passes over a bad header, or a missing end, in silence. This keeps a note of them."""

    @classmethod
    def fromtarfile(cls, tar: Any) -> Any:
        try:
            header = super().fromtarfile(tar)
        except tarfile.HeaderError as error:
            kind = type(error).__name__
            if kind == "EOFHeaderError":
                tar.has_end = True
            elif kind != "EmptyHeaderError":
                vars(tar).setdefault("damaged_at", tar.offset)
            raise
        tar.has_end = False
        return header


@contextmanager
def _unpacked(path: str) -> Iterator[Any]:
    """The tar's bytes, decompressed. One whose first header is damaged is taken as it is."""
    with ExitStack() as stack:
        try:
            stream: Any = stack.enter_context(tarfile.open(path)).fileobj
        except tarfile.ReadError:
            stream = stack.enter_context(Path(path).open("rb"))
        stream.seek(0)
        yield stream


def members(archive: Source) -> Iterator[Source]:
    """A source for each file in the tar, and one for the tar itself if it is damaged or empty."""
    found: dict[str, Source] = {}
    try:
        with _unpacked(archive.path) as stream:
            tar = tarfile.TarFile(fileobj=stream, tarinfo=_WatchedHeader, ignore_zeros=True)
            for header in tar:
                if not header.isdir():
                    name = _name(header.name)
                    found[name] = _member(archive, name, header, found)
                    yield found[name]
    except _DAMAGE as error:
        yield replace(archive, problem=(Status.FAILED, f"damaged or truncated tar: {error}"))
        return
    if (place := vars(tar).get("damaged_at")) is not None:
        cause = f"damaged tar: a member at byte {place:,} could not be read"
        yield replace(archive, problem=(Status.FAILED, cause))
    elif not vars(tar).get("has_end"):
        yield replace(archive, problem=(Status.FAILED, "truncated tar: members may be missing"))
    elif not found:
        yield replace(archive, problem=(Status.EMPTY, "the tar holds no files"))


def _name(path: str) -> str:
    return printable(posixpath.normpath(path).lstrip("/"))


def _member(
    archive: Source, name: str, header: tarfile.TarInfo, found: dict[str, Source]
) -> Source:
    # A member's own time may be pinned by whoever packed it, so the tar's time stands for it.
    member = replace(
        archive,
        doc_id=f"{archive.doc_id}/{name}",
        location=f"{archive.location}/{name}",
        size=header.size,
        offset=header.offset_data,
    )
    if header.islnk() and (target := found.get(_name(header.linkname))):
        return replace(member, size=target.size, offset=target.offset, problem=target.problem)
    if not header.isfile() or header.issparse():
        return replace(member, problem=(Status.UNSUPPORTED, "a link or special file in a tar"))
    return member


class MemberReader:
    """Keeps the last tar open, so that a compressed one read in order is unpacked only once."""

    def __init__(self) -> None:
        self._path: str | None = None
        self._stream: Any = None
        self._open = ExitStack()

    def read(self, member: Source) -> bytes:
        try:
            if self._path != member.path:
                self.close()
                self._stream = self._open.enter_context(_unpacked(member.path))
                self._path = member.path
            self._stream.seek(member.offset)
            data: bytes = self._stream.read(member.size)
        except _DAMAGE as error:
            self.close()
            if isinstance(error, OSError) and error.errno:
                raise
            raise Unreadable(Status.FAILED, f"damaged member of a tar: {error}") from None
        if len(data) < member.size:
            raise Unreadable(Status.FAILED, "the tar ends in the middle of this member")
        return data

    def close(self) -> None:
        self._open.close()
        self._path = None
