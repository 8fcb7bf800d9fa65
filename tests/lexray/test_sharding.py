from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from lexray.sharding import SHARD, in_shards


@given(st.lists(st.integers(1, 2 * SHARD), max_size=100), st.integers(1, 8))
def test_shards_hold_every_source_once_and_in_order(costs, workers):
    sources = [SimpleNamespace(cost=cost, number=n) for n, cost in enumerate(costs)]
    shards = list(in_shards(sources, workers))
    assert [source for shard in shards for source in shard] == sources
    assert all(len(shard) == 1 or 0 < sum(s.cost for s in shard) <= SHARD for shard in shards)
