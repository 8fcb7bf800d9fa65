"""Which documents a folder holds. It is built from the commit records for each run, in a nameless
temporary SQLite file, so the driver's memory does not grow with the archive.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lexray.document import Status
from lexray.results.shards import Outcome
from lexray.source import UNREACHED

# Sorts just after the separator, so `a/` to `a0` is everything below `a`.
_BELOW = "doc_id > :id || '/' AND doc_id < :id || '0'"


class Known(NamedTuple):
    stamp: str | None
    status: str | None
    shard: str | None
    seen: bool
    """Whether this run has listed it."""


class Ledger:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(
            """
            PRAGMA journal_mode = OFF;
            PRAGMA cache_size = -65536;
            CREATE TABLE documents (
                doc_id TEXT PRIMARY KEY, file, stamp, status, error, shard, seen DEFAULT 0
            ) WITHOUT ROWID;
            CREATE INDEX by_file ON documents (file);
            """
        )

    def close(self) -> None:
        self._db.close()

    def add_old(self, shard: str, outcomes: Sequence[Outcome]) -> set[str]:
        """Gives the ids that another shard holds already."""
        added = self._db.executemany(
            "INSERT OR IGNORE INTO documents VALUES (?, ?, ?, ?, ?, ?, 0)",
            [(*outcome, shard) for outcome in outcomes],
        )
        if added.rowcount == len(outcomes):
            return set()
        return {o.doc_id for o in outcomes if (k := self.get(o.doc_id)) and k.shard != shard}

    def add(self, shard: str, outcomes: Iterable[Outcome]) -> None:
        self._db.executemany(
            "UPDATE documents SET stamp = ?, status = ?, error = ?, shard = ? WHERE doc_id = ?",
            [(o.stamp, o.status, o.error, shard, o.doc_id) for o in outcomes],
        )

    def get(self, doc_id: str) -> Known | None:
        query = "SELECT stamp, status, shard, seen FROM documents WHERE doc_id = ?"
        row = self._db.execute(query, (doc_id,)).fetchone()
        return Known(*row) if row else None

    def expect(self, doc_id: str, file: str) -> None:
        """It is listed, and has no row yet."""
        query = "REPLACE INTO documents (doc_id, file, seen) VALUES (?, ?, 1)"
        self._db.execute(query, (doc_id, file))

    def see(self, doc_id: str) -> None:
        self._db.execute("UPDATE documents SET seen = 1 WHERE doc_id = ?", (doc_id,))

    def see_file(self, file: str) -> int:
        return self._db.execute("UPDATE documents SET seen = 1 WHERE file = ?", (file,)).rowcount

    def see_below(self, folder: str) -> None:
        self._db.execute(f"UPDATE documents SET seen = 1 WHERE {_BELOW}", {"id": folder})

    def of_file(self, file: str) -> Iterator[tuple[str, str, str]]:
        """Id, stamp and status of each of its rows."""
        query = "SELECT doc_id, stamp, status FROM documents WHERE file = ?"
        return self._db.execute(query, (file,))

    def forget_unseen_in(self, file: str) -> list[tuple[str, str]]:
        return self._forget("file = :id", file)

    def forget_unseen_below(self, name: str, only_unreached: bool) -> list[tuple[str, str]]:
        unreached = f" AND substr(stamp, 1, 1) = '{UNREACHED}'" if only_unreached else ""
        return self._forget(f"(doc_id = :id OR {_BELOW}){unreached}", name)

    def statuses(self, only_seen: bool = False) -> dict[str, int]:
        query = "SELECT status, count(*) FROM documents WHERE seen >= ? GROUP BY status"
        counts = dict(self._db.execute(query, (only_seen,)))
        return {status.value: counts.get(status.value, 0) for status in Status}

    def failures(self, limit: int) -> list[tuple[str, str, str]]:
        """Id, status and cause of some of this run's documents that were not labelled."""
        query = (
            "SELECT doc_id, status, error FROM documents WHERE seen AND status != 'ok' "
            "ORDER BY status = 'unsupported', doc_id LIMIT ?"
        )
        return self._db.execute(query, (limit,)).fetchall()

    def _forget(self, condition: str, key: str) -> list[tuple[str, str]]:
        """Gives the shard and the id of each."""
        rows = f"FROM documents WHERE NOT seen AND {condition}"
        found = self._db.execute(f"SELECT shard, doc_id {rows}", {"id": key}).fetchall()
        if found:
            self._db.execute(f"DELETE {rows}", {"id": key})
        return found
