"""Tar files."""

import hashlib
import tarfile
from collections.abc import Iterator
from typing import Any, BinaryIO

from lexray.compression import damage
from lexray.containers.container import Archive, Member, member_name
from lexray.document import Status, Unreadable

_CHUNK = 4 * 2**20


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


class TarContainer(Archive):
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._digests: dict[int, str] = {}

    def members(self) -> Iterator[Member]:
        # A hard link names an earlier member.
        places: dict[str, tuple[int, int]] = {}
        with damage("tar", tarfile.TarError, ValueError):
            tar: Any = tarfile.TarFile(
                fileobj=self._stream, tarinfo=_WatchedHeader, ignore_zeros=True
            )
            while header := tar.next():
                tar.members.clear()
                name = member_name(header.name)
                if header.isfile() and not header.issparse():
                    places[name] = header.size, header.offset_data
                    yield Member(name, *places[name])
                elif header.islnk() and (target := places.get(member_name(header.linkname))):
                    yield Member(name, *target)
                elif not header.isdir():
                    yield Member(
                        name, 0, 0, (Status.UNSUPPORTED, "a link or special file in a tar")
                    )
        if (place := vars(tar).get("damaged_at")) is not None:
            cause = f"damaged tar: a member at byte {place:,} could not be read"
            raise Unreadable(Status.FAILED, cause)
        if not vars(tar).get("has_end"):
            raise Unreadable(Status.FAILED, "truncated tar: members may be missing")

    def digest(self, member: Member) -> str:
        """Of the bytes, since whoever packed the tar may have pinned its members' times."""
        if member.position not in self._digests:
            digest = hashlib.sha256()
            for chunk in self.chunks(member):
                digest.update(chunk)
            self._digests[member.position] = digest.hexdigest()[:16]
        return self._digests[member.position]

    def chunks(self, member: Member) -> Iterator[bytes]:
        self._stream.seek(member.position)
        for start in range(0, member.size, _CHUNK):
            size = min(_CHUNK, member.size - start)
            if len(chunk := self._stream.read(size)) < size:
                raise Unreadable(Status.FAILED, "the tar ends in the middle of this member")
            yield chunk
