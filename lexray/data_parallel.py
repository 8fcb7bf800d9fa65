"""Training in a `torch.distributed` process group. Outside one, these change nothing."""

import torch
from torch import distributed


def place_in_group() -> tuple[int, int]:
    """This process's rank, and the group's size."""
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


def sum_gradients(weights: list[torch.nn.Parameter]) -> None:
    """One exchange for all. A weight that no member used keeps no gradient, as it would alone.

    DistributedDataParallel would need every member to have a batch, and the loss in `forward`.
    """
    if place_in_group()[1] == 1:
        return
    used = weights[0].new_tensor([weight.grad is not None for weight in weights])
    parts = [torch.zeros_like(w) if w.grad is None else w.grad for w in weights]
    flat = torch.cat([part.flatten() for part in (used, *parts)])
    distributed.all_reduce(flat)
    used, *parts = torch.split(flat, [len(weights), *(weight.numel() for weight in weights)])
    for weight, count, part in zip(weights, used.tolist(), parts, strict=True):
        weight.grad = part.view_as(weight) if count else None
