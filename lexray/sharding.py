"""Grouping a stream of sources into shards. Costs are in bytes of plain text."""

from collections import deque
from collections.abc import Iterable, Iterator

from lexray.source import Source

SHARD = 4 * 2**20


def in_shards(
    sources: Iterable[Source], workers: int = 1, largest: int = SHARD
) -> Iterator[list[Source]]:
    """Consecutive sources. The last shards shrink, so that the workers finish together."""
    waiting: deque[tuple[Source, int]] = deque()
    total = 0

    def take(size: int) -> list[Source]:
        nonlocal total
        shard: list[Source] = []
        left = total - size
        while waiting and (not shard or total - waiting[0][1] >= left):
            source, cost = waiting.popleft()
            shard.append(source)
            total -= cost
        return shard

    for source in sources:
        waiting.append((source, source.cost))
        total += waiting[-1][1]
        if total > 2 * workers * largest:
            yield take(largest)
    smallest = largest if workers == 1 else min(largest // 8, total // workers + 1)
    while waiting:
        yield take(min(largest, max(smallest, total // (2 * workers))))
