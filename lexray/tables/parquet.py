"""Parquet, a few rows at a time, however large its row groups are."""

from bisect import bisect_right
from collections.abc import Collection, Iterator
from functools import partial
from itertools import accumulate
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from lexray.compression import damage
from lexray.tables.table import Row, Table, column_key, places

_BATCH = 32
# Each column is read this much at a time. On S3, each turn to another is a request.
_BUFFER = 16 * 2**20
_damage = partial(damage, "Parquet", pa.ArrowException, ValueError)


class ParquetTable(Table):
    def __init__(self, stream: BinaryIO, keys: Collection[str]) -> None:
        with _damage():
            self._file = pq.ParquetFile(stream, buffer_size=_BUFFER, pre_buffer=False)
            schema, metadata = self._file.schema_arrow, self._file.metadata
        self.columns = schema.names
        wanted = places(self.columns, keys)
        self.types = {key: schema.types[place] for key, place in wanted.items()}
        self._names = [self.columns[place] for place in wanted.values()]
        sizes = (metadata.row_group(group).num_rows for group in range(metadata.num_row_groups))
        self._starts = list(accumulate(sizes, initial=0))
        self._ahead: Iterator[pa.RecordBatch] = iter(())
        self._batch: pa.RecordBatch = ()
        self._group, self._first = -1, 0

    def rows(self) -> Iterator[Row]:
        return map(self.row, range(self._starts[-1]))

    def row(self, position: int) -> Row:
        group = bisect_right(self._starts, position) - 1
        with _damage():
            if group != self._group or position < self._first:
                self._ahead = self._file.iter_batches(_BATCH, [group], self._names, False)
                self._group, self._first, self._batch = group, self._starts[group], ()
            while position >= self._first + len(self._batch):
                self._first += len(self._batch)
                self._batch = next(self._ahead)
        try:
            (values,) = self._batch.slice(position - self._first, 1).to_pylist()
        except (ValueError, OverflowError) as error:
            return Row(position, error=f"a cell cannot be read: {error}")
        return Row(position, {column_key(name): value for name, value in values.items()})
