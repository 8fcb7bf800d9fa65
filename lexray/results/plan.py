"""What is left to do: the listed documents that are missing, new or changed."""

import hashlib
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field, replace

from lexray.containers import Columns, is_container
from lexray.document import Status
from lexray.errors import StorageFault
from lexray.listing import list_sources
from lexray.results.folder import ResultFolder
from lexray.results.ledger import Known
from lexray.results.tables import own_types, widened
from lexray.source import UNREACHED, File, Source

MAX_FAULTS = 5


class _Listing:
    """A hash of a container's version and of its members' ids and stamps, in any order.

    If a folder's rows give a hash that a listing once gave, the container need not be opened.
    """

    def __init__(self, file: File) -> None:
        self._sum = 0
        self.add(file.doc_id, f"version {file.entry.version}")

    def add(self, doc_id: str, stamp: str | None) -> None:
        self._sum += int.from_bytes(hashlib.sha256(f"{doc_id}\0{stamp}".encode()).digest()[:16])

    def __str__(self) -> str:
        return f"{self._sum:x}"


@dataclass
class Plan:
    """`done` counts the listed documents that need no work, and `new` those that do."""

    folder: ResultFolder
    columns: Columns
    retry_failed: bool = False
    prune: bool = False
    done: int = 0
    new: int = 0
    faults: list[str] = field(default_factory=list)
    _repeats: Counter[str] = field(default_factory=Counter)

    def todo(self, names: Iterable[str], files: Iterable[File]) -> Iterator[Source]:
        """`names` are those of the inputs. Old rows that these sources outdate are dropped.

        The rows of a deleted file stay unless pruned, since they may be its only copy.
        """
        ledger = self.folder.ledger
        for file in files:
            if is_container(file.doc_id):
                yield from self._in_container(file)
            else:
                yield from self._outstanding(file)
        for name in names:
            self.folder.drop(ledger.forget_unseen_below(name, only_unreached=not self.prune))

    def postpone(self, fault: str) -> None:
        """One bad sector must not hold up an archive, but storage that is down must end the run."""
        self.faults.append(fault)
        self.folder.mark_unfinished()
        if len(self.faults) >= MAX_FAULTS:
            raise StorageFault(fault)

    def _in_container(self, file: File) -> Iterator[Source]:
        ledger, held = self.folder.ledger, _Listing(file)
        for doc_id, stamp, status in ledger.of_file(file.doc_id):
            held.add(doc_id, None if self._is_retried(status) else stamp)
        if str(held) in self.folder.listings:
            self.done += ledger.see_file(file.doc_id)
            return
        listed = _Listing(file)
        try:
            is_reached = yield from self._outstanding(file, listed)
        except StorageFault as fault:
            ledger.see_file(file.doc_id)
            self.postpone(str(fault))
            return
        if is_reached:
            self.folder.drop(ledger.forget_unseen_in(file.doc_id))
            self.folder.add_listing(str(listed))

    def _outstanding(
        self, file: File, listed: _Listing | None = None
    ) -> Generator[Source, None, bool]:
        """Returns whether the file could be opened."""
        folder, ledger, is_reached = self.folder, self.folder.ledger, True
        for found in list_sources(file, self.columns):
            source, known = self._with_unique_id(found)
            if listed:
                listed.add(source.doc_id, source.stamp)
            is_same = known and known.stamp == source.stamp and not self._is_retried(known.status)
            if source.stamp.startswith(UNREACHED):
                # What was read from it before may well be there still.
                ledger.see_below(source.doc_id)
                is_same = is_same or (known and known.status == Status.OK)
                is_reached = False
            if is_same:
                ledger.see(source.doc_id)
                self.done += 1
                continue
            if known and known.shard:
                folder.drop([(known.shard, source.doc_id)])
            ledger.expect(source.doc_id, file.doc_id)
            folder.schema = widened(folder.schema, own_types(source))
            self.new += 1
            yield source
        return is_reached

    def _with_unique_id(self, source: Source) -> tuple[Source, Known | None]:
        doc_id = source.doc_id
        while (known := self.folder.ledger.get(doc_id)) and known.seen:
            self._repeats[source.doc_id] += 1
            doc_id = f"{source.doc_id}#{self._repeats[source.doc_id] + 1}"
        return source if doc_id == source.doc_id else replace(source, doc_id=doc_id), known

    def _is_retried(self, status: str | None) -> bool:
        return self.retry_failed and status == Status.FAILED
