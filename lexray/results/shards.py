"""Shards: two Parquet files and a commit record, which is written last."""

import base64
import json
import time
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa

from lexray.errors import JobFailed
from lexray.results.tables import conformed, label_column, parquet_bytes
from lexray.storage import Location

TABLES = ("sentences", "documents")
MANIFEST, SCRATCH = "manifest", "scratch"
_SHARD, _LISTING = "part-", "listed-"
_REQUESTS_AT_ONCE = 16


class Outcome(NamedTuple):
    """One document in a commit record. `file` is the id of the file that holds it."""

    doc_id: str
    file: str
    stamp: str
    status: str
    error: str | None


@dataclass(frozen=True)
class Record:
    """`sizes` is of the two files, and `columns` is the `documents` schema, encoded.

    `roles` counts the rows by label, whatever the command calls that column.
    """

    name: str
    outcomes: list[Outcome]
    roles: dict[str, int]
    truncated: int
    sizes: list[int]
    columns: str
    seconds: dict[str, float]

    @property
    def schema(self) -> pa.Schema:
        return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(self.columns)))


@dataclass(frozen=True)
class ShardStore:
    """The shards of a folder, as one run sees them.

    The run's marker in `scratch` is removed by the next run, so that a worker that outlives its
    own run cannot write into that one.
    """

    root: Location
    run: str

    def begin(self) -> None:
        for entry in list((self.root / SCRATCH).children()):
            (self.root / SCRATCH / entry.name).remove()
        self.publish(self._marker, b"")

    def end(self) -> None:
        self._marker.remove()

    def check_held(self) -> None:
        if not self._marker.stat():
            raise JobFailed(f"Another run has taken over {self.root}, so this one has stopped.")

    def publish(self, location: Location, data: bytes) -> None:
        location.publish(data, self.root / SCRATCH)

    def name(self, number: int) -> str:
        return f"{_SHARD}{self.run}-{number:07d}"

    def commit(
        self,
        name: str,
        sentences: pa.Table,
        documents: pa.Table,
        outcomes: list[Outcome],
        seconds: dict[str, float],
    ) -> Record:
        started = time.perf_counter()
        files = [parquet_bytes(sentences), parquet_bytes(documents)]
        self.check_held()
        for location, data in zip(self._tables(name), files, strict=True):
            self.publish(location, data)
        counts = sentences[label_column(sentences.schema)].value_counts().to_pylist()
        record = Record(
            name,
            outcomes,
            {row["values"]: row["counts"] for row in counts},
            sum(documents["truncated"].to_pylist()),
            list(map(len, files)),
            base64.b64encode(documents.schema.serialize()).decode(),
            seconds | {"write": seconds.get("write", 0) + time.perf_counter() - started},
        )
        self.publish(self._record(name), json.dumps(vars(record)).encode())
        return record

    def rewrite(
        self, name: str, new_name: str, without: Collection[str], schema: pa.Schema
    ) -> Record | None:
        """Replace a shard by one that lacks these documents and has this schema."""
        import pyarrow.parquet as pq

        record, kept = _record(self._record(name).read()), None
        assert record is not None
        if outcomes := [o for o in record.outcomes if o.doc_id not in without]:
            wanted = [("doc_id", "in", [outcome.doc_id for outcome in outcomes])]
            sentences, documents = (
                pq.read_table(pa.BufferReader(location.read()), filters=wanted)
                for location in self._tables(name)
            )
            documents = conformed(documents, schema)
            kept = self.commit(new_name, sentences, documents, outcomes, record.seconds)
        self._remove(name)
        return kept

    def records(self) -> Iterator[Record]:
        """The shards that are whole, newest first."""
        sizes = [{e.name: e.size for e in (self.root / table).children()} for table in TABLES]
        for data in self._manifest(_SHARD):
            record = _record(data)
            if record and [found.get(f"{record.name}.parquet") for found in sizes] == record.sizes:
                yield record

    def sweep(self, keep: Collection[str]) -> bool:
        """Remove every other shard, whole or not. Says whether there were any."""
        found = {
            entry.name.rpartition(".")[0]
            for folder in (MANIFEST, *TABLES)
            for entry in (self.root / folder).children()
            if entry.name.startswith(_SHARD) and entry.name.endswith((".json", ".parquet"))
        }
        for name in (others := found.difference(keep)):
            self._remove(name)
        return bool(others)

    def listings(self) -> Iterator[str]:
        for data in self._manifest(_LISTING):
            yield from data.decode(errors="replace").split()

    def add_listings(self, number: int, listings: Collection[str]) -> None:
        location = self.root / MANIFEST / f"{_LISTING}{self.run}-{number:07d}.txt"
        self.publish(location, "\n".join(listings).encode())

    def _manifest(self, prefix: str) -> Iterator[bytes]:
        folder = self.root / MANIFEST
        names = sorted(
            (e.name for e in folder.children() if e.name.startswith(prefix)), reverse=True
        )
        files = (folder / name for name in names)
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE if folder.is_remote else 1) as pool:
            while batch := list(islice(files, 16 * _REQUESTS_AT_ONCE)):
                yield from pool.map(lambda file: file.read(), batch)

    def _remove(self, name: str) -> None:
        self.check_held()
        for location in (self._record(name), *self._tables(name)):
            location.remove()

    @property
    def _marker(self) -> Location:
        return self.root / SCRATCH / self.run

    def _record(self, name: str) -> Location:
        return self.root / MANIFEST / f"{name}.json"

    def _tables(self, name: str) -> list[Location]:
        return [self.root / table / f"{name}.parquet" for table in TABLES]


def _record(data: bytes) -> Record | None:
    try:
        fields: dict[str, Any] = json.loads(data)
        record = Record(**fields)
        return replace(record, outcomes=[Outcome(*outcome) for outcome in record.outcomes])
    except (ValueError, TypeError):
        return None
