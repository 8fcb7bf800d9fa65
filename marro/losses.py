"""The losses of a batch, summed over its sentences."""

import torch
from torch import Tensor
from torch.nn import functional

from marro.examples import NO_LABEL, Example
from marro.network import Network, States


def padded_tags(batch: list[Example], states: States) -> Tensor:
    """[passages, sentences, label sets]"""
    tags = [torch.from_numpy(example.tags) for example in batch]
    return torch.nn.utils.rnn.pad_sequence(tags, True, NO_LABEL).to(states.mask.device)


def role_loss(network: Network, states: States, all_tags: Tensor, sentence_weight: float) -> Tensor:
    loss: Tensor = states.alone.new_zeros(())
    for column, name in enumerate(network.heads):
        head, tags = network.head(name), all_tags[..., column]
        known = tags != NO_LABEL
        whole = (known == states.mask).all(1)
        if whole.any():
            emissions = head.emit(states.in_context[whole])
            loss += head.crf.loss(emissions, tags[whole].clamp(min=0), states.mask[whole])
        alone = head.emit_alone(states.alone[known])
        loss += sentence_weight * functional.cross_entropy(alone, tags[known], reduction="sum")
    return loss


def shift_loss(network: Network, states: States, all_tags: Tensor) -> Tensor:
    assert network.shift is not None and states.shift_emissions is not None
    changed = functional.pad((all_tags[:, 1:] != all_tags[:, :-1]).any(2), (1, 0)).long()
    return network.shift.crf.loss(states.shift_emissions, changed, states.mask)
