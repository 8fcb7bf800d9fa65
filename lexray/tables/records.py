"""A user's table that is small enough to hold, where a bad row stops the command."""

import csv
import io
import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from lexray.characters import printable
from lexray.document import Unreadable
from lexray.errors import UsageError
from lexray.storage import Location
from lexray.tables import SUFFIXES, Row, column_key, open_table
from lexray.tables.workbook import WORKBOOKS, workbook_rows

_FORMULA = r"[=+\-@\t\r]"
_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_QUOTE = " Quote any cell that holds a separator or a quotation mark."

_Reading = tuple[list[str], list[tuple[int, Row]]]


@dataclass(frozen=True)
class Record:
    """`where` names the file and the line, for messages. `values` is keyed by `column_key`."""

    where: str
    values: dict[str, Any]
    number: int = 0
    """Of its line, or in Parquet its row."""

    def text(self, column: str) -> str:
        return cell_text(self.values.get(column), self.where)

    def name(self, column: str) -> str:
        return cell_name(self.values.get(column), self.where)


def read_records(
    path: Location, required: Sequence[str], optional: Collection[str] = ()
) -> list[Record]:
    """From CSV, TSV, JSONL, Parquet or a workbook. Rows with none of the columns filled are
    passed over.
    """
    if PurePosixPath(path.name).suffix.lower() not in (*SUFFIXES, *WORKBOOKS):
        raise UsageError(
            f"{path} is not a table. Give a .csv, .tsv, .xlsx, .jsonl or .parquet file."
        )
    wanted = [*required, *optional]
    present, records = table_records(path, path.read(), set(required).issubset, wanted)
    if missing := [name for name in required if name not in map(column_key, present)]:
        raise missing_column(path, missing[0], present, required)
    return [
        record
        for record in records
        if any(str(value).strip() for value in record.values.values() if value is not None)
        # Files joined end to end repeat their header.
        and not all(column_key(str(record.values.get(name))) == name for name in required)
    ]


def missing_column(
    path: Location, name: str, present: Sequence[str], required: Sequence[str]
) -> UsageError:
    shown = ", ".join(column[:30] for column in present[:15]) or "none"
    *others, last = (f"`{column}`" for column in required)
    remedy = f"its columns {', '.join(others)} and {last}" if others else f"that column {last}"
    return UsageError(f"{path} has no `{name}` column (it has: {shown}). Name {remedy}.")


def table_records(
    path: Location, data: bytes, is_header: Callable[[set[str]], bool], wanted: Collection[str]
) -> tuple[list[str], list[Record]]:
    """The columns that the table has, and its rows."""
    suffix = PurePosixPath(path.name).suffix.lower()

    def read(quoting: bool, change: Callable[[str], str] | None) -> _Reading:
        table = open_table(path.name, io.BytesIO(data), is_header, wanted, quoting)
        rows = list(table.numbered_rows())
        if change:
            for _, row in rows:
                row.values = {key: change(cell or "") for key, cell in row.values.items()}
        return table.columns, rows

    try:
        if suffix in WORKBOOKS:
            found = workbook_rows(data, is_header, wanted)
        elif suffix in (".txt", ".tsv"):
            # Scripts join cells with tabs and quote nothing, so a lone quote must not open a cell.
            # Only where a line is then not a whole row can a quoted cell be running over several.
            found = read(False, unquote)
            if _first_error(found) < math.inf:
                found = max(found, read(True, None), key=_first_error)
        else:
            found = read(True, _unguarded if suffix == ".csv" else None)
    except Unreadable as error:
        raise UsageError(f"{path}: {error.cause}.") from None
    columns, rows = found
    if not columns and suffix in (".jsonl", ".ndjson"):
        raise UsageError(f"{path} is not JSONL. Put one JSON object on each line.")
    unit = "row" if suffix in (".parquet", ".pq", *WORKBOOKS) else "line"
    for number, row in rows:
        if row.error:
            remedy = "" if "JSON" in row.error else _QUOTE
            raise UsageError(f"{path}, {unit} {number}: {row.error}.{remedy}")
    return columns, [Record(f"{path}, {unit} {n}", row.values, n) for n, row in rows]


def _first_error(reading: _Reading) -> float:
    return next((number for number, row in reading[1] if row.error), math.inf)


def _unguarded(cell: str) -> str:
    return re.sub(f"^'(?={_FORMULA})", "", cell)


def unquote(cell: str) -> str:
    """Undo a spreadsheet's quoting. The csv module would also join lines at a lone quote."""
    cell = cell.strip()
    return quoted[1].replace('""', '"') if (quoted := _QUOTED.fullmatch(cell)) else cell


def cell_text(value: Any, where: str) -> str:
    if isinstance(value, list | dict | bytes):
        raise UsageError(f"{where}: expected one text or number, not {str(value)[:40]}.")
    if isinstance(value, float) and (math.isnan(value) or value.is_integer()):
        value = int(value) if value.is_integer() else None
    return "" if value is None else " ".join(str(value).split())


def cell_name(value: Any, where: str) -> str:
    """pandas writes whole numbers as 1.0 once one of them is missing."""
    cell = cell_text(value, where)
    return whole[1] if (whole := _WHOLE_FLOAT.fullmatch(cell)) else cell


def spreadsheet_text(text: str) -> str:
    """A CSV cell that no spreadsheet will run as a formula. Reading the table undoes it."""
    return f"'{text}" if re.match(_FORMULA, text) else text


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> bytes:
    """With a byte-order mark, by which Excel knows it for UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [spreadsheet_text(c) if isinstance(c, str) else c for c in row] for row in (header, *rows)
    )
    return printable(text.getvalue()).encode("utf-8-sig")
