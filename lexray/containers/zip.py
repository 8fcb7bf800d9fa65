"""Zip files."""

import stat
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from lexray.compression import damage
from lexray.containers.container import Archive, Member, member_name
from lexray.document import Status

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
_DAMAGE = (zipfile.BadZipFile, NotImplementedError, ValueError)


class ZipContainer(Archive):
    def __init__(self, stream: BinaryIO) -> None:
        with damage("zip", *_DAMAGE):
            self._zip = zipfile.ZipFile(stream)
        self._headers = sorted(self._zip.infolist(), key=lambda header: header.header_offset)

    def members(self) -> Iterator[Member]:
        for position, header in enumerate(self._headers):
            name, problem = header.filename.replace("\\", "/"), None
            if not header.flag_bits & _UTF8_NAME:
                # macOS and Linux write UTF-8 without saying so.
                with suppress(UnicodeError):
                    name = name.encode("cp437").decode()
            if header.flag_bits & _ENCRYPTED:
                problem = Status.FAILED, "the zip is protected by a password"
            elif stat.S_ISLNK(header.external_attr >> 16):
                problem = Status.UNSUPPORTED, "a link in a zip"
            if not name.endswith("/"):
                yield Member(member_name(name), header.file_size, position, problem)

    def digest(self, member: Member) -> str:
        return f"{self._headers[member.position].CRC:x}"

    def chunks(self, member: Member) -> Iterator[bytes]:
        with damage("zip", *_DAMAGE), self._zip.open(self._headers[member.position]) as file:
            while chunk := file.read(2**20):
                yield chunk
