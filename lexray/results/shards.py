"""Shards: two Parquet files and a commit record, which is written last."""

import json
import time
from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from lexray.results.tables import parquet_bytes
from lexray.storage import publish

TABLES = ("sentences", "documents")
MANIFEST, SCRATCH = "manifest", "scratch"


@dataclass(frozen=True)
class Record:
    """`stamps`, `statuses` and `errors` are keyed by document id. `sizes` is of the two files."""

    name: str
    stamps: dict[str, str]
    statuses: dict[str, str]
    errors: dict[str, str]
    roles: dict[str, int]
    truncated: int
    sizes: list[int]
    seconds: dict[str, float]
    replaces: str | None = None


class ShardStore:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.scratch = root / SCRATCH

    def commit(
        self,
        name: str,
        sentences: pa.Table,
        documents: pa.Table,
        stamps: dict[str, str],
        seconds: dict[str, float],
        replaces: str | None = None,
    ) -> Record:
        started = time.perf_counter()
        for path, table in zip(self._tables(name), (sentences, documents), strict=True):
            publish(path, parquet_bytes(table), self.scratch)
        ids, statuses, errors = (documents[c].to_pylist() for c in ("doc_id", "status", "error"))
        record = Record(
            name,
            stamps,
            dict(zip(ids, statuses, strict=True)),
            {doc_id: error for doc_id, error in zip(ids, errors, strict=True) if error},
            {row["values"]: row["counts"] for row in sentences["role"].value_counts().to_pylist()},
            sum(documents["truncated"].to_pylist()),
            self._sizes(name),
            seconds | {"write": seconds.get("write", 0) + time.perf_counter() - started},
            replaces,
        )
        publish(self._record(name), json.dumps(asdict(record)).encode(), self.scratch)
        return record

    def record(self, name: str) -> Record:
        return Record(**json.loads(self._record(name).read_bytes()))

    def recover(self) -> list[Record]:
        """The finished shards. Whatever an interrupted run left half done is removed."""
        records = []
        for path in sorted((self.root / MANIFEST).glob("part-*.json")):
            try:
                records.append(self.record(path.stem))
            except (ValueError, TypeError):
                path.unlink()
        replaced = {record.replaces for record in records}
        whole = []
        for record in records:
            if record.name not in replaced and self._sizes(record.name) == record.sizes:
                whole.append(record)
            else:
                self._remove(record.name)
        names = {record.name for record in whole}
        for table in TABLES:
            for path in (self.root / table).glob("part-*.parquet"):
                if path.stem not in names:
                    path.unlink()
        for path in self.scratch.iterdir():
            path.unlink()
        return whole

    def drop(self, record: Record, doc_ids: Collection[str], new_name: str) -> Record | None:
        """Remove these documents' rows by writing the shard's others under a new name."""
        stamps = {key: stamp for key, stamp in record.stamps.items() if key not in doc_ids}
        kept = None
        if stamps:
            sentences, documents = (
                pq.read_table(path, partitioning=None, filters=[("doc_id", "in", list(stamps))])
                for path in self._tables(record.name)
            )
            kept = self.commit(new_name, sentences, documents, stamps, record.seconds, record.name)
        self._remove(record.name)
        return kept

    def _remove(self, name: str) -> None:
        for path in (self._record(name), *self._tables(name)):
            path.unlink(missing_ok=True)

    def _sizes(self, name: str) -> list[int]:
        return [path.stat().st_size for path in self._tables(name) if path.exists()]

    def _record(self, name: str) -> Path:
        return self.root / MANIFEST / f"{name}.json"

    def _tables(self, name: str) -> list[Path]:
        return [self.root / table / f"{name}.parquet" for table in TABLES]
