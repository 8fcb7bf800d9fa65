"""A table with a document in each row."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

from lexray.arrow_types import as_text, type_of
from lexray.characters import printable
from lexray.containers.container import Cell, Container, Member
from lexray.document import Status, Unreadable
from lexray.tables import Row, column_key, open_table

_USUAL_IDS = ("doc_id", "id")
# A row of the Caselaw Access Project's bulk JSONL is a whole case.
_CASE = ("casebody", "court", "decision_date", "citations")


@dataclass(frozen=True)
class Columns:
    """Which columns hold the text and the id, and which to carry through."""

    text: str = "text"
    id: str | None = None
    keep: tuple[str, ...] = ()


class MissingColumn(Unreadable):
    def __init__(self, name: str, option: str, present: list[str]) -> None:
        shown = ", ".join(column[:30] for column in present[:15]) or "none"
        cause = f"it has no column {name!r} (it has: {shown}); name another with {option}"
        super().__init__(Status.UNSUPPORTED, printable(cause))


class TableContainer(Container):
    def __init__(self, name: str, stream: BinaryIO, columns: Columns) -> None:
        ids = [column_key(columns.id)] if columns.id else _USUAL_IDS
        self._text, self._keep = column_key(columns.text), columns.keep
        case = _CASE if name.endswith((".jsonl", ".ndjson")) else ()
        self._table = open_table(name, stream, self._text, [self._text, *ids, *self._keep, *case])
        self.columns = self._table.columns
        present = set(map(column_key, self.columns))
        self._are_cases = self._text not in present and "casebody" in present.intersection(case)
        self._id = next((key for key in ids if key in present), None)
        self._last = Row(-1)
        if self._text not in present and not self._are_cases:
            raise MissingColumn(columns.text, "--text-column", self.columns)
        if columns.id and not self._id:
            raise MissingColumn(columns.id, "--id-column", self.columns)

    def members(self) -> Iterator[Member]:
        for number, row in enumerate(self._table.rows(), 1):
            self._last = row
            name = str(number)
            if self._id:
                name = _as_id(row.values.get(self._id)) or f"row-{number}"
            try:
                cell = self._cell(row)
            except Unreadable as error:
                yield Member(name, 0, row.position, (error.status, error.cause), {})
            else:
                types = {key: self._type(key, value) for key, value in cell.values.items()}
                yield Member(name, len(cell.data), row.position, None, types)

    def digest(self, member: Member) -> str:
        cell = self._cell(self._last)
        digest = hashlib.sha256(cell.encoded())
        digest.update(ascii(cell.values).encode())
        return digest.hexdigest()[:16]

    def read(self, member: Member) -> Cell:
        return self._cell(self._table.row(member.position))

    def _cell(self, row: Row) -> Cell:
        if row.error:
            raise Unreadable(Status.FAILED, row.error)
        values = {name: row.values.get(column_key(name)) for name in self._keep}
        if self._are_cases:
            return Cell("case.json", json.dumps(row.values).encode(), values)
        text = row.values.get(self._text) or ""
        if isinstance(text, list) and all(isinstance(part, str) for part in text):
            text = "\n".join(text)
        if not isinstance(text, str | bytes):
            raise Unreadable(Status.FAILED, f"its text cell holds a {type(text).__name__}")
        return Cell("", text, values)

    def _type(self, name: str, value: Any) -> Any:
        return type_of(value, self._table.types.get(column_key(name)))


def _as_id(value: Any) -> str:
    # pandas stores whole numbers as floats once one of them is missing.
    if isinstance(value, float) and (value != value or value.is_integer()):
        value = int(value) if value.is_integer() else None
    return (as_text(value) or "").strip()
