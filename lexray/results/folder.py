"""An output folder over its life: claiming it, repairing it, adding to it, and summing up."""

import json
import secrets
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from lexray import __version__
from lexray.errors import StorageFault
from lexray.inputs import Input
from lexray.results.ledger import Ledger
from lexray.results.run_file import FORMAT_VERSION, LOCK, RUN, updated_run
from lexray.results.shards import Record, ShardStore
from lexray.results.tables import DOCUMENTS, widened
from lexray.storage import Location
from lexray.workspace import sole_writer

_SUMMARY = "summary.json"


@dataclass(frozen=True)
class Export:
    """A further file of a whole folder. `contents` is given the folder."""

    name: str
    contents: Callable[[Location], bytes]


class ResultFolder:
    """`identity` is the model and settings that all its rows share."""

    def __init__(self, store: ShardStore, ledger: Ledger, identity: dict[str, Any]) -> None:
        self.store, self.ledger, self._identity = store, ledger, identity
        self.schema = DOCUMENTS
        self.listings = set(store.listings())
        self._new_listings: set[str] = set()
        self._records: dict[str, Record] = {}
        self._stale: dict[str, set[str]] = defaultdict(set)
        self._numbers = count()
        self._has_changed = False
        for record in store.records():
            # A run that was killed while it replaced a shard leaves both.
            self.drop((record.name, i) for i in ledger.add_old(record.name, record.outcomes))
            self._remember(record)
        for record in {record.columns: record for record in self._records.values()}.values():
            self.schema = widened(self.schema, ((f.name, f.type) for f in record.schema))
        if store.sweep(keep=self._records):
            self.mark_unfinished()

    @classmethod
    @contextmanager
    def claim(
        cls, root: Location, identity: dict[str, Any], inputs: dict[str, Input]
    ) -> Iterator["ResultFolder"]:
        """Hold the folder for one run. Refuses one that holds anything else, or another run."""
        # Checked before the lock too, so that a refused run leaves no file behind.
        updated_run(root, identity, inputs)
        with ExitStack() as stack:
            stack.enter_context(sole_writer(root, root / LOCK))
            started = time.strftime("%Y%m%dT%H%M%S", time.gmtime())
            store = ShardStore(root, f"{started}-{secrets.token_hex(3)}")
            if run := updated_run(root, identity, inputs):
                store.publish(root / RUN, _json(run))
            store.begin()
            try:
                yield cls(store, stack.enter_context(closing(Ledger())), identity)
            finally:
                with suppress(StorageFault):
                    store.end()

    def drop(self, rows: Iterable[tuple[str, str]]) -> None:
        """Mark rows, each a shard and an id, to be removed before any new row is written."""
        for shard, doc_id in rows:
            self._stale[shard].add(doc_id)

    def add_listing(self, listing: str) -> None:
        if listing not in self.listings:
            self._new_listings.add(listing)

    def new_shard(self) -> str:
        """A name for the next shard, once the rows that it will replace are gone."""
        self._flush()
        return self._next_name()

    def add(self, record: Record) -> None:
        self.ledger.add(record.name, record.outcomes)
        self._remember(record)

    def finish(
        self, started: float, is_whole: bool, label: str, exports: Iterable[Export] = ()
    ) -> dict[str, Any]:
        """Give all the shards one schema, and sum up. Only a whole folder gets `summary.json`.

        `label` names the column that is counted. An export is written anew when the summary is.
        """
        self._flush()
        schemas = {record.columns: record.schema for record in self._records.values()}
        for name, record in list(self._records.items()):
            if schemas[record.columns] != self.schema:
                self._rewrite(name, set())
        if self._has_changed:
            self.store.sweep(keep=self._records)
        root = self.store.root
        is_new = is_whole and not (root / _SUMMARY).stat()
        for export in exports if is_whole else ():
            if is_new or not (root / export.name).stat():
                self.store.publish(root / export.name, export.contents(root))
        summary = self._summary(time.perf_counter() - started, label)
        if is_new:
            self.store.publish(root / _SUMMARY, _json(summary))
        return summary

    def mark_unfinished(self) -> None:
        if not self._has_changed:
            (self.store.root / _SUMMARY).remove()
            self._has_changed = True

    def _remember(self, record: Record) -> None:
        """Without its rows, and sharing one copy of the schema: there may be a million records."""
        self._records[record.name] = replace(
            record, outcomes=[], columns=sys.intern(record.columns)
        )

    def _next_name(self) -> str:
        self.mark_unfinished()
        return self.store.name(next(self._numbers))

    def _flush(self) -> None:
        while self._stale:
            self._rewrite(*self._stale.popitem())
        if self._new_listings:
            self.store.add_listings(next(self._numbers), self._new_listings)
            self._new_listings = set()

    def _rewrite(self, name: str, without: set[str]) -> None:
        del self._records[name]
        if kept := self.store.rewrite(name, self._next_name(), without, self.schema):
            self.add(kept)

    def _summary(self, wall_seconds: float, label: str) -> dict[str, Any]:
        statuses = self.ledger.statuses()
        roles: Counter[str] = Counter()
        seconds: Counter[str] = Counter()
        for record in self._records.values():
            roles.update(record.roles)
            seconds.update(record.seconds)
        return {
            "format_version": FORMAT_VERSION,
            "lexray_version": __version__,
            **self._identity,
            "documents": sum(statuses.values()),
            "sentences": roles.total(),
            "truncated_sentences": sum(record.truncated for record in self._records.values()),
            "statuses": statuses,
            f"{label}s": dict(roles.most_common()),
            "seconds": {k: round(v, 2) for k, v in {**seconds, "wall": wall_seconds}.items()},
        }


def _json(value: dict[str, Any]) -> bytes:
    return json.dumps(value, indent=2).encode() + b"\n"
