"""Listing containers before their turn, so that other machines can do it side by side."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from lexray.containers import Columns, is_container
from lexray.errors import StorageFault
from lexray.listing import list_sources
from lexray.sharding import SHARD
from lexray.source import File, Source

Parts = Iterator[list[Source]]
"""The sources of one file, in order, a few hundred at a time."""

PART_SOURCES = 512
MAX_FILES_AHEAD = 2048


def list_in_parts(file: File, columns: Columns) -> Parts:
    """A part holds about a shard's work at most, so that large documents do not wait for more."""
    part: list[Source] = []
    cost = 0
    try:
        for source in list_sources(file, columns):
            part.append(source)
            if (cost := cost + source.cost) >= SHARD or len(part) == PART_SOURCES:
                yield part
                part, cost = [], 0
    except StorageFault:
        if part:
            yield part
        raise
    if part:
        yield part


class Lister:
    """Where containers are listed. This one lists each in this process, when its turn comes."""

    def ahead(self) -> int:
        """How many containers may be under way beyond the current one. It may change."""
        return 0

    def start(self, file: File, columns: Columns) -> Parts:
        """Begins `list_in_parts` without waiting for it, and holds a bounded number of parts."""
        return list_in_parts(file, columns)


HERE = Lister()


def listed_ahead(
    files: Iterable[File], columns: Columns, lister: Lister, is_wanted: Callable[[File], bool]
) -> Iterator[tuple[File, Parts]]:
    """Each file with its sources, in order. A container that is not wanted is not started."""
    waiting: deque[tuple[File, Parts, bool]] = deque()
    started = ahead = 0
    for file in files:
        if is_started := is_container(file.doc_id) and is_wanted(file):
            ahead = lister.ahead()
        parts = (lister.start if is_started else list_in_parts)(file, columns)
        waiting.append((file, parts, is_started))
        started += is_started
        while waiting and (not waiting[0][2] or started > ahead or len(waiting) > MAX_FILES_AHEAD):
            started -= waiting[0][2]
            yield waiting.popleft()[:2]
    while waiting:
        yield waiting.popleft()[:2]
