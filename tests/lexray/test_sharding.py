import random
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.shards import ORDERS, against_ideal, arranged, finish_time, sample
from lexray.sharding import SHARD, in_shards


@given(st.lists(st.integers(1, 2 * SHARD), max_size=100), st.integers(1, 8))
def test_shards_hold_every_source_once_and_in_order(costs, workers):
    sources = [SimpleNamespace(cost=cost, number=n) for n, cost in enumerate(costs)]
    shards = list(in_shards(sources, workers))
    assert [source for shard in shards for source in shard] == sources
    assert all(len(shard) == 1 or 0 < sum(s.cost for s in shard) <= SHARD for shard in shards)


def test_the_last_shards_follow_a_cluster_that_has_grown():
    sources, workers = [SimpleNamespace(cost=SHARD // 100)] * 2000, 0
    shards = in_shards(sources, lambda: workers)
    first = next(shards)
    workers = 50
    rest = list(shards)
    assert len(first) == 100
    assert rest == list(in_shards(sources[100:], 50))
    assert len(rest) > 100


def test_a_simulated_worker_takes_a_second_shard_before_it_is_free():
    assert finish_time([10, 1, 10, 1, 1], workers=2) == 20


@pytest.mark.parametrize("order", ORDERS)
def test_500_workers_finish_near_the_ideal(order):
    chance = random.Random(0)
    sizes = [int(chance.lognormvariate(12.5, 0.9)) for _ in range(200)]
    # Like real PDFs', their times follow their sizes only loosely.
    samples = [
        sample(f"{n}.pdf", size, (0.02 + size / 2e7) * chance.lognormvariate(0, 0.3))
        for n, size in enumerate(sizes)
    ]
    ratio, _ = against_ideal(arranged(samples, 80_000, order), 500, each_shard=0.02)
    assert 1 <= ratio < 1.2
