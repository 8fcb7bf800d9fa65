"""Grouping a stream of sources into shards. Costs are in bytes of plain text."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from lexray.source import Source

SHARD = 4 * 2**20


def in_shards(
    sources: Iterable[Source], workers: int | Callable[[], int] = 1, largest: int = SHARD
) -> Iterator[list[Source]]:
    """Consecutive sources. The last shards shrink, so that the workers finish together.

    `workers` may be a function that gives their current count. It is called about once a shard.
    """
    count = workers if callable(workers) else lambda: workers
    waiting: deque[tuple[Source, int]] = deque()
    total, now = 0, max(1, count())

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
        while total > 2 * now * largest:
            yield take(largest)
            now = max(1, count())
    last = total
    while waiting:
        now = max(1, count())
        smallest = largest if now == 1 else min(largest // 8, last // now + 1)
        yield take(min(largest, max(smallest, total // (2 * now))))
