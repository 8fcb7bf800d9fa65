"""Users' tables, read as streams: Parquet, JSONL and CSV."""

from collections.abc import Collection
from pathlib import PurePosixPath
from typing import BinaryIO

from lexray.tables.table import Row, Table, column_key

__all__ = ["SUFFIXES", "Row", "Table", "column_key", "open_table"]

_PARQUET, _JSONL, _CSV = (".parquet", ".pq"), (".jsonl", ".ndjson"), (".csv", ".tsv")
SUFFIXES = _PARQUET + _JSONL + _CSV


def open_table(name: str, stream: BinaryIO, landmark: str, wanted: Collection[str]) -> Table:
    """Rows hold the `wanted` columns. A CSV's header is the row that names `landmark`."""
    suffix = PurePosixPath(name).suffix.lower()
    keys = set(map(column_key, wanted))
    if suffix in _PARQUET:
        from lexray.tables.parquet import ParquetTable

        return ParquetTable(stream, keys)
    from lexray.tables.lines import CsvTable, JsonlTable

    if suffix in _JSONL:
        return JsonlTable(stream, keys)
    return CsvTable(stream, keys, column_key(landmark))
