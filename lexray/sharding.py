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
    waiting: deque[tuple[Source, int]] = deque()
    total = 0

    def count() -> int:
        return max(1, workers() if callable(workers) else workers)

    def take(size: int) -> list[Source]:
        nonlocal total
        shard: list[Source] = []
        left = total - size
        while waiting and (not shard or total - waiting[0][1] >= left):
            source, cost = waiting.popleft()
            shard.append(source)
            total -= cost
        return shard

    now = count()
    reserve = _depth(now) * now * largest
    for source in sources:
        waiting.append((source, cost := source.cost))
        total += cost
        while total > reserve:
            yield take(largest)
            now = count()
            reserve = _depth(now) * now * largest
    last = total
    while waiting:
        now = count()
        shares = _depth(now) * now
        smallest = min(largest // (4 + 2 * _depth(now)), 2 * last // shares + 1)
        yield take(largest if now == 1 else min(largest, max(smallest, total // shares)))


def _depth(workers: int) -> int:
    """How many shards a worker the remaining work is cut into.

    A worker holds two at a time, and a PDF may take several times as long as its size suggests.
    The more workers there are, the surer it is that one of them holds two such shards.
    """
    return min(6, max(2, workers.bit_length() - 3))
