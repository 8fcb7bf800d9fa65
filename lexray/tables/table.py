"""What every kind of table offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from lexray.document import Status, Unreadable


@dataclass(slots=True)
class Row:
    """`values` is keyed by `column_key`. `error` says why a row has none."""

    position: int
    values: dict[str, Any] = field(default_factory=dict)
    error: str | None = None


class Table(ABC):
    """Damage to more than a row raises `Unreadable`."""

    columns: list[str]
    types: dict[str, Any]
    """Arrow types by `column_key`, where the file declares them."""

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Every row but the blank ones."""

    def numbered_rows(self) -> Iterator[tuple[int, Row]]:
        """The rows, each with the line that it starts on. Without lines, its number from 1."""
        return enumerate(self.rows(), 1)

    @abstractmethod
    def row(self, position: int) -> Row:
        """A row that `rows` gave, in this process or another. Quick for positions in order."""


def column_key(name: str) -> str:
    """`Case ID`, `case_id` and ` CASE-ID` name one column."""
    return "_".join(name.replace("-", " ").casefold().split())


def places(columns: Sequence[str], keys: Collection[str]) -> dict[str, int]:
    """Where each of the wanted columns stands."""
    found: dict[str, int] = {}
    for place, key in enumerate(map(column_key, columns)):
        if key in found:
            raise Unreadable(Status.FAILED, f"two columns are named {key!r}; rename one")
        if key in keys:
            found[key] = place
    return found
