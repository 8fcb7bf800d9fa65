"""How many workers label an archive, and what each reserves."""

import math
import sys
import time
from dataclasses import dataclass, replace
from functools import lru_cache

from jobs.cluster import on_cluster
from jobs.cluster.nodes import Capacity, Need
from jobs.local_ray import affordable_workers, usable_cores
from jobs.resources import Share, local_gpus, overrides

_READERS_A_GPU = 4
# Fewer would not repay starting a node.
SHARDS_A_NEW_WORKER = 2


@dataclass(frozen=True)
class Crew:
    """The workers that run the model. Where they have GPUs, `readers` on CPUs feed them."""

    need: Need
    workers: int
    most: int | None
    """What a cluster's pool may grow to."""
    gpus: int = 0

    @classmethod
    def of(cls, asked: int | None, is_heavy: bool, is_large: bool) -> "Crew":
        if on_cluster():
            share = Share.of(asked, sys.maxsize, is_heavy, may_use_gpu=is_heavy)
            # A GPU's worker reserves no core, or it could take the last from its readers.
            need = Need(0, share.gpu_each) if share.gpus else share.need
            capacity = Capacity.now()
            room = asked if asked and capacity.plan.is_open else capacity.greatest_room(need)
            return cls(need, max(1, min(room, share.workers)), asked, share.gpus)
        if not (asked or is_large):
            return cls(Need(1), 1, 1)
        if is_heavy and local_gpus():
            share = Share.of(asked, sys.maxsize, is_heavy)
            return cls(Need(0, share.gpu_each), share.workers, share.workers, share.gpus)
        threads = overrides()[0] or 1
        most = min(affordable_workers((2 if is_heavy else 1) * 2**30), usable_cores() // threads)
        return cls(Need(threads), asked or max(1, most), asked)

    def for_shards(self, count: int) -> "Crew":
        """No more than are worth starting, given the count of the first shards."""
        wanted = max(min(self.present(), count), count // SHARDS_A_NEW_WORKER)
        return replace(self, workers=min(self.workers, wanted))

    def present(self) -> int:
        """How many have room at the moment."""
        if not on_cluster():
            return self.workers
        room = _capacity(int(time.monotonic())).room(self.need)
        return max(1, min(room, self.most or room))

    @property
    def readers(self) -> int:
        wanted = math.ceil(_READERS_A_GPU * self.workers * self.need.gpus)
        return wanted if on_cluster() else min(wanted, affordable_workers())

    @property
    def cores(self) -> int:
        return self.readers + self.workers * self.need.cpus


@lru_cache(maxsize=1)
def _capacity(_second: int) -> Capacity:
    return Capacity.now()
