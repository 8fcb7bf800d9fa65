"""Sharing the cores and GPUs of this machine, or of a cluster, among workers."""

import math
import os
from argparse import Namespace
from dataclasses import dataclass, replace

from jobs.cluster import on_cluster
from jobs.cluster.nodes import Capacity, Need
from jobs.local_ray import affordable_workers, usable_cores
from lexray.errors import UsageError

RESTARTS = 3
"""How often the work of a worker that died is started again."""
# Spot nodes are taken away through no fault of the work.
_CLUSTER_RESTARTS = 20
THREADS, GPU_SHARE = "LEXRAY_THREADS", "LEXRAY_GPU_SHARE"
_MOST_THREADS, _THREADS_A_GPU = 16, 4


def restarts() -> int:
    return _CLUSTER_RESTARTS if on_cluster() else RESTARTS


def keep_overrides(args: Namespace) -> None:
    """Through the environment, --threads and --gpu-share reach every worker, and PyTorch here."""
    if threads := getattr(args, "threads", None):
        os.environ[THREADS] = str(threads)
        if not on_cluster():
            if threads > (cores := usable_cores()):
                raise UsageError(f"This machine has {cores} cores. Use --threads {cores} or fewer.")
            os.environ["OMP_NUM_THREADS"] = str(threads)
    if (share := getattr(args, "gpu_share", None)) is not None:
        os.environ[GPU_SHARE] = str(share)
        if not share:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""


def overrides() -> tuple[int | None, float | None]:
    threads, share = os.environ.get(THREADS), os.environ.get(GPU_SHARE)
    return int(threads) if threads else None, float(share) if share else None


@dataclass(frozen=True)
class Share:
    workers: int
    """On a cluster, the most that may run. How many do follows its nodes."""
    threads: int
    gpus: int
    """In the machine or the cluster, not for each worker."""
    gpu_share: float | None = None

    @classmethod
    def of(cls, asked: int | None, tasks: int, is_heavy: bool, may_use_gpu: bool = True) -> "Share":
        """Only a transformer gains from more than one thread."""
        if on_cluster():
            return cls.of_cluster(Capacity.now(), asked, tasks, is_heavy, may_use_gpu)
        threads, share = overrides()
        gpus = local_gpus() if may_use_gpu else 0
        if gpus and is_heavy:
            most = gpus * int(1 / (share or 1))
        else:
            most = affordable_workers((4 if is_heavy else 1) * 2**30)
            most = min(most, usable_cores() // (threads or 1))
        workers = max(1, min(asked or most, tasks))
        if gpus and share:
            workers = min(workers, gpus * int(1 / share))
        threads = threads or (max(1, usable_cores() // workers) if is_heavy else 1)
        return cls(workers, threads, gpus, share)

    @classmethod
    def of_cluster(
        cls,
        capacity: Capacity,
        asked: int | None,
        tasks: int,
        is_heavy: bool,
        may_use_gpu: bool = True,
    ) -> "Share":
        """A worker has one size for the whole job, which fits every kind of node."""
        threads, share = overrides()
        gpus = capacity.greatest_room(Need(0, 1))
        if share is None or not may_use_gpu:
            share = float(may_use_gpu and is_heavy and gpus > 0)
        workers = max(1, min(asked or tasks, tasks))
        kinds = [node for node in capacity.kinds if node.cpus and (node.gpus or not share)]
        if threads is None and is_heavy and kinds:
            if share:
                wanted = min(_THREADS_A_GPU, *(node.cpus * share / node.gpus for node in kinds))
            else:
                # A worker takes the cores that go with its memory, so that no node is overfilled.
                needs = [4 * 2**30 * node.cpus / node.memory for node in kinds if node.memory]
                spare = capacity.greatest_room(Need(1)) // workers
                wanted = max(math.ceil(max(needs, default=1)), min(spare, _MOST_THREADS))
            threads = max(1, int(min(wanted, *(node.cpus for node in kinds))))
        found = cls(workers, threads or 1, max(1, gpus) if share else 0, share)
        capacity.check(found.need)
        return replace(found, workers=min(workers, capacity.ceiling(found.need) or workers))

    @property
    def cores(self) -> int:
        return self.workers * self.threads

    @property
    def gpu_each(self) -> float:
        """Rounded down, so that the shares of one GPU never add up to more than it."""
        if not self.gpus:
            return 0
        return self.gpu_share or math.floor(100 / math.ceil(self.workers / self.gpus)) / 100

    @property
    def need(self) -> Need:
        return Need(self.threads, self.gpu_each)


def local_gpus() -> int:
    import torch

    gpus = torch.cuda.device_count()
    if overrides()[1] and not gpus:
        raise UsageError("This machine has no GPU that PyTorch can use. Leave out --gpu-share.")
    return gpus
