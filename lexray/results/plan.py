"""What is left to do: the listed documents that are missing, new or changed."""

import hashlib
import time
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field, replace

from lexray.containers import Columns, is_container
from lexray.document import Status
from lexray.errors import StorageFault
from lexray.listing_ahead import HERE, Lister, Parts, listed_ahead
from lexray.results.folder import ResultFolder
from lexray.results.ledger import Known
from lexray.results.tables import own_types, widened
from lexray.source import UNREACHED, File, Source

MAX_FAULTS = 5
# Listings are saved together: on S3 each saving is a request, for which every worker waits.
_SAVE_SECONDS = 10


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
    lister: Lister = HERE
    done: int = 0
    new: int = 0
    faults: list[str] = field(default_factory=list)
    _repeats: Counter[str] = field(default_factory=Counter)
    _unchanged: dict[File, int] = field(default_factory=dict)
    """The count of rows of each container in the look-ahead that need not be opened."""
    _unsaved: list[str] = field(default_factory=list)
    _saved_at: float = field(default_factory=time.monotonic)

    def todo(self, names: Iterable[str], files: Iterable[File]) -> Iterator[Source]:
        """`names` are those of the inputs. Old rows that these sources outdate are dropped.

        The rows of a deleted file stay unless pruned, since they may be its only copy.
        """
        ledger = self.folder.ledger
        for file, parts in listed_ahead(files, self.columns, self.lister, self._must_open):
            if is_container(file.doc_id):
                yield from self._in_container(file, parts)
            else:
                yield from self._outstanding(parts)
        self._save_listings()
        for name in names:
            self.folder.drop(ledger.forget_unseen_below(name, only_unreached=not self.prune))

    def postpone(self, fault: str) -> None:
        """One bad sector must not hold up an archive, but storage that is down must end the run."""
        self.faults.append(fault)
        self.folder.mark_unfinished()
        if len(self.faults) >= MAX_FAULTS:
            raise StorageFault(fault)

    def _must_open(self, file: File) -> bool:
        held, rows = _Listing(file), 0
        for doc_id, stamp, status in self.folder.ledger.of_file(file.doc_id):
            held.add(doc_id, None if self._is_retried(status) else stamp)
            rows += 1
        if str(held) not in self.folder.listings:
            return True
        self._unchanged[file] = rows
        return False

    def _in_container(self, file: File, parts: Parts) -> Iterator[Source]:
        ledger, rows = self.folder.ledger, self._unchanged.pop(file, None)
        # Since the look ahead, an earlier file may have taken one of its ids.
        if rows is not None and rows == ledger.count_of_file(file.doc_id):
            self.done += ledger.see_file(file.doc_id)
            return
        listed = _Listing(file)
        try:
            is_reached = yield from self._outstanding(parts, listed)
        except StorageFault as fault:
            ledger.see_file(file.doc_id)
            self.postpone(str(fault))
            return
        if is_reached:
            self.folder.drop(ledger.forget_unseen_in(file.doc_id))
            self._unsaved.append(str(listed))
            if time.monotonic() > self._saved_at + _SAVE_SECONDS:
                self._save_listings()

    def _save_listings(self) -> None:
        while self._unsaved:
            self.folder.add_listing(self._unsaved.pop())
        self._saved_at = time.monotonic()

    def _outstanding(
        self, parts: Parts, listed: _Listing | None = None
    ) -> Generator[Source, None, bool]:
        """Returns whether the file could be opened."""
        is_reached = True
        for part in parts:
            if self._is_all_new(part):
                self.folder.ledger.expect(part)
                new = part
            else:
                checked = list(map(self._checked, part))
                part, new = [s for s, _ in checked], [s for s, is_new in checked if is_new]
                is_reached &= not any(source.stamp.startswith(UNREACHED) for source in part)
            if listed:
                for source in part:
                    listed.add(source.doc_id, source.stamp)
            self._make_room_for(new)
            self.done += len(part) - len(new)
            self.new += len(new)
            yield from new
        return is_reached

    def _is_all_new(self, part: list[Source]) -> bool:
        """The usual case in a container, which needs no look at each row."""
        ids = {source.doc_id for source in part if source.route}
        return len(ids) == len(part) and not self.folder.ledger.has_any(list(ids))

    def _checked(self, found: Source) -> tuple[Source, bool]:
        """The source under an id of its own, and whether it needs work."""
        ledger = self.folder.ledger
        source, known = self._with_unique_id(found)
        is_same = known and known.stamp == source.stamp and not self._is_retried(known.status)
        if source.stamp.startswith(UNREACHED):
            # What was read from it before may well be there still.
            ledger.see_below(source.doc_id)
            is_same = is_same or (known and known.status == Status.OK)
        if is_same:
            ledger.see(source.doc_id)
            return source, False
        if known and known.shard:
            self.folder.drop([(known.shard, source.doc_id)])
        ledger.expect([source])
        return source, True

    def _make_room_for(self, sources: list[Source]) -> None:
        """Of one file. Its members with no `key=value` in their own names have the same columns."""
        has_plain = False
        for source in sources:
            route = source.route
            is_plain = len(route) == 1 and route[0].types is None and "=" not in route[0].name
            if not (is_plain and has_plain):
                self.folder.schema = widened(self.folder.schema, own_types(source))
                has_plain |= is_plain

    def _with_unique_id(self, source: Source) -> tuple[Source, Known | None]:
        doc_id = source.doc_id
        while (known := self.folder.ledger.get(doc_id)) and known.seen:
            self._repeats[source.doc_id] += 1
            doc_id = f"{source.doc_id}#{self._repeats[source.doc_id] + 1}"
        return source if doc_id == source.doc_id else replace(source, doc_id=doc_id), known

    def _is_retried(self, status: str | None) -> bool:
        return self.retry_failed and status == Status.FAILED
