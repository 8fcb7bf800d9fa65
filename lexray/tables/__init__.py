"""Users' tables, read as streams: Parquet, JSONL and CSV."""

from collections.abc import Callable, Collection
from pathlib import PurePosixPath
from typing import BinaryIO

from lexray.tables.table import Row, Table, column_key

__all__ = ["SUFFIXES", "Row", "Table", "column_key", "open_table"]

_PARQUET, _JSONL, _CSV = (".parquet", ".pq"), (".jsonl", ".ndjson"), (".csv", ".tsv")
SUFFIXES = _PARQUET + _JSONL + _CSV


def open_table(
    name: str,
    stream: BinaryIO,
    landmark: str | Callable[[set[str]], bool],
    wanted: Collection[str],
    quoting: bool = True,
) -> Table:
    """Rows hold the `wanted` columns.

    A CSV's header is the row that names `landmark`, or whose column keys it accepts. Without
    `quoting`, a quotation mark in a row is a character like any other.
    """
    suffix = PurePosixPath(name).suffix.lower()
    keys = set(map(column_key, wanted))
    if suffix in _PARQUET:
        from lexray.tables.parquet import ParquetTable

        return ParquetTable(stream, keys)
    from lexray.tables.lines import CsvTable, JsonlTable

    if suffix in _JSONL:
        return JsonlTable(stream, keys)
    is_header = {column_key(landmark)}.issubset if isinstance(landmark, str) else landmark
    return CsvTable(stream, keys, is_header, quoting)
