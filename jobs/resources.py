"""Sharing this machine's cores and GPUs among workers."""

import math
from dataclasses import dataclass

from jobs.local_ray import affordable_workers, usable_cores

RESTARTS = 3
"""How often the work of a worker that died is started again."""


@dataclass(frozen=True)
class Share:
    workers: int
    threads: int
    gpus: int
    """In the machine, not for each worker."""

    @classmethod
    def of(cls, asked: int | None, tasks: int, is_heavy: bool) -> "Share":
        """Only a transformer gains from more than one thread."""
        import torch

        gpus = torch.cuda.device_count()
        most = gpus if gpus and is_heavy else affordable_workers((4 if is_heavy else 1) * 2**30)
        workers = max(1, min(asked or most, tasks))
        return cls(workers, max(1, usable_cores() // workers) if is_heavy else 1, gpus)

    @property
    def cores(self) -> int:
        return self.workers * self.threads

    @property
    def gpu_each(self) -> float:
        """Rounded down, so that the shares of one GPU never add up to more than it."""
        return math.floor(100 / math.ceil(self.workers / self.gpus)) / 100 if self.gpus else 0
