"""What every kind of container offers."""

import posixpath
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, BinaryIO, cast

from lexray.characters import printable
from lexray.document import Status
from lexray.errors import StorageFault

_IN_MEMORY = 64 * 2**20


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    size: int
    position: int
    """Where its container finds it again."""
    problem: tuple[Status, str] | None = None
    types: Mapping[str, Any] | None = None
    """For a table's row, the Arrow type of each column that it carries."""

    def __reduce__(self) -> tuple[Any, ...]:
        """See `Source.__reduce__`."""
        return Member, (self.name, self.size, self.position, self.problem, self.types)

    @property
    def is_row(self) -> bool:
        return self.types is not None


@dataclass(frozen=True, slots=True)
class Cell:
    """A document's content, the name that tells its format, and the columns that go with it."""

    name: str
    data: bytes | str
    values: dict[str, Any] = field(default_factory=dict)

    def encoded(self) -> bytes:
        return self.data.encode(errors="replace") if isinstance(self.data, str) else self.data


class Container(ABC):
    """Damage raises `Unreadable`: from `members` after those that were found."""

    @abstractmethod
    def members(self) -> Iterator[Member]: ...

    @abstractmethod
    def digest(self, member: Member) -> str:
        """Changes whenever the content does. For the member that `members` gave last."""

    @abstractmethod
    def read(self, member: Member) -> Cell: ...


class Archive(Container):
    """A container of files, which may be containers themselves."""

    @abstractmethod
    def chunks(self, member: Member) -> Iterator[bytes]: ...

    def read(self, member: Member) -> Cell:
        return Cell(member.name, b"".join(self.chunks(member)))

    def copy(self, member: Member) -> BinaryIO:
        """A nameless temporary copy: seeking back in a compressed stream would start it again."""
        copy = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        for chunk in self.chunks(member):
            try:
                copy.write(chunk)
            except OSError as error:
                raise StorageFault(f"a temporary copy of {member.name}: {error}") from None
        copy.seek(0)
        return cast(BinaryIO, copy)


def member_name(path: str) -> str:
    return printable(posixpath.normpath(path).lstrip("/"))
