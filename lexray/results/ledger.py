"""Which documents a folder holds. It is built from the commit records for each run, in a nameless
temporary SQLite file, so the driver's memory does not grow with the archive.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lexray.document import Status
from lexray.results.shards import Outcome
from lexray.source import UNREACHED, Source

# Sorts just after the separator, so `a/` to `a0` is everything below `a`.
_BELOW = "doc_id > :id || '/' AND doc_id < :id || '0'"
# A file's id begins those of its documents, so a row needs only its length, and no second index.
_OF_FILE = "doc_id >= :id AND doc_id < :id || '0' AND file_length = :length"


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
                doc_id TEXT PRIMARY KEY, file_length, stamp, status, error, shard, seen
            ) WITHOUT ROWID;
            """
        )
        # A row holds its shard's place in this list.
        self._shards: list[str] = []

    def close(self) -> None:
        self._db.close()

    def add_old(self, shard: str, outcomes: Sequence[Outcome]) -> set[str]:
        """Gives the ids that another shard holds already."""
        number = self._numbered(shard)
        added = self._db.executemany(
            "INSERT OR IGNORE INTO documents VALUES (?, ?, ?, ?, nullif(?, 0), ?, 0)",
            [(o.doc_id, len(o.file), o.stamp, o.status, _cause(o), number) for o in outcomes],
        )
        if added.rowcount == len(outcomes):
            return set()
        return {o.doc_id for o in outcomes if (k := self.get(o.doc_id)) and k.shard != shard}

    def add(self, shard: str, outcomes: Iterable[Outcome]) -> None:
        number = self._numbered(shard)
        self._db.executemany(
            "UPDATE documents SET stamp = ?, status = ?, error = nullif(?, 0), shard = ? "
            "WHERE doc_id = ?",
            [(o.stamp, o.status, _cause(o), number, o.doc_id) for o in outcomes],
        )

    def get(self, doc_id: str) -> Known | None:
        query = "SELECT stamp, status, shard, seen FROM documents WHERE doc_id = ?"
        if not (row := self._db.execute(query, (doc_id,)).fetchone()):
            return None
        stamp, status, shard, seen = row
        return Known(stamp, status, None if shard is None else self._shards[shard], seen)

    def has_any(self, doc_ids: Sequence[str]) -> bool:
        """For at most 999 ids."""
        query = f"SELECT 1 FROM documents WHERE doc_id IN ({','.join('?' * len(doc_ids))}) LIMIT 1"
        return bool(self._db.execute(query, doc_ids).fetchone())

    def expect(self, sources: Iterable[Source]) -> None:
        """They are listed, and have no rows yet."""
        # The stamp keeps room for the one that `add` brings: rows that grow would split pages.
        self._db.executemany(
            "REPLACE INTO documents (doc_id, file_length, stamp, seen) VALUES (?, ?, ?, 1)",
            [(s.doc_id, len(s.file.doc_id), s.stamp) for s in sources],
        )

    def see(self, doc_id: str) -> None:
        self._db.execute("UPDATE documents SET seen = 1 WHERE doc_id = ?", (doc_id,))

    def see_file(self, file: str) -> int:
        return self._execute(f"UPDATE documents SET seen = 1 WHERE {_OF_FILE}", file).rowcount

    def see_below(self, folder: str) -> None:
        self._execute(f"UPDATE documents SET seen = 1 WHERE {_BELOW}", folder)

    def of_file(self, file: str) -> Iterator[tuple[str, str, str]]:
        """Id, stamp and status of each of its rows."""
        return self._execute(f"SELECT doc_id, stamp, status FROM documents WHERE {_OF_FILE}", file)

    def count_of_file(self, file: str) -> int:
        (count,) = self._execute(f"SELECT count(*) FROM documents WHERE {_OF_FILE}", file)
        return int(count[0])

    def forget_unseen_in(self, file: str) -> list[tuple[str, str]]:
        return self._forget(_OF_FILE, file)

    def forget_unseen_below(self, name: str, only_unreached: bool) -> list[tuple[str, str]]:
        # As one range. Given two, SQLite would note every row that it has met in either.
        named = "doc_id >= :id AND doc_id < :id || '0' AND (doc_id = :id OR doc_id > :id || '/')"
        unreached = f" AND substr(stamp, 1, 1) = '{UNREACHED}'" if only_unreached else ""
        return self._forget(f"{named}{unreached}", name)

    def statuses(self, only_seen: bool = False) -> dict[str, int]:
        # GROUP BY would sort every row, in a second temporary file.
        names = [status.value for status in Status]
        counts = ", ".join(f"count(nullif(status = '{name}', 0))" for name in names)
        query = f"SELECT {counts} FROM documents WHERE seen >= ?"
        return dict(zip(names, self._db.execute(query, (only_seen,)).fetchone(), strict=True))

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
        unseen = self._execute(f"SELECT shard, doc_id {rows}", key)
        if found := [(self._shards[shard], doc_id) for shard, doc_id in unseen]:
            self._execute(f"DELETE {rows}", key)
        return found

    def _execute(self, query: str, key: str) -> sqlite3.Cursor:
        return self._db.execute(query, {"id": key, "length": len(key)})

    def _numbered(self, shard: str) -> int:
        self._shards.append(shard)
        return len(self._shards) - 1


def _cause(outcome: Outcome) -> str | int:
    """0 stands for no error: sqlite3 searches for an adapter each time that it binds None."""
    return 0 if outcome.error is None else outcome.error
