"""A training run's weights and optimiser state, as one safetensors file."""

from collections.abc import Mapping

import safetensors
import safetensors.torch
import torch

from lexray.storage import Location

Weights = Mapping[str, torch.nn.Parameter]


def save_checkpoint(
    file: Location, epoch: int, weights: Weights, optimiser: torch.optim.Optimizer
) -> None:
    tensors = {"epoch": torch.tensor(epoch)}
    for name, weight in weights.items():
        for part, value in {"weight": weight, **optimiser.state.get(weight, {})}.items():
            tensors[f"{part}/{name}"] = value.detach().cpu().contiguous()
    file.publish(safetensors.torch.save(tensors))


@torch.no_grad()
def load_checkpoint(file: Location, weights: Weights, optimiser: torch.optim.Optimizer) -> int:
    """Gives the epochs done: 0 if there is no sound checkpoint."""
    try:
        tensors = safetensors.torch.load(file.read())
    except (FileNotFoundError, safetensors.SafetensorError):
        return 0
    epoch = int(tensors.pop("epoch"))
    for key, value in tensors.items():
        part, name = key.split("/")
        if part == "weight":
            weights[name].copy_(value)
        else:
            optimiser.state[weights[name]][part] = value.to(weights[name].device, copy=True)
    return epoch
