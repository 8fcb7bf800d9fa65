"""The MARRO network: sentence encoder, attention, BiLSTM and CRF, with the label-shift task."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from marro.config import Config
from marro.crf import MarginalCRF
from marro.encoders.encoder import Encoder, Inputs
from marro.layers import BiLSTM, WindowedAttention


@dataclass(frozen=True)
class States:
    """Each is [passages, sentences, ...], padded; `mask` is true at real sentences."""

    mask: Tensor
    alone: Tensor
    in_context: Tensor
    shift_emissions: Tensor | None


class ShiftBranch(nn.Module):
    """Scores whether the role changes at each sentence."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.compare = nn.Sequential(nn.Linear(2 * width, size), nn.ReLU(), nn.Linear(size, size))
        self.lstm = BiLSTM(width + size, size)
        self.emit = nn.Linear(2 * size, 2)
        self.crf = MarginalCRF(2)

    def forward(self, sentences: Tensor, mask: Tensor) -> Tensor:
        previous = functional.pad(sentences, (0, 0, 1, -1))
        change = self.compare(torch.cat([previous, sentences], dim=2))
        states: Tensor = self.lstm(torch.cat([change, sentences], dim=2), mask)
        return states


class Head(nn.Module):
    """One label set's output. `emit_alone` serves training only."""

    log_prior: Tensor

    def __init__(self, sentence_width: int, context_width: int, labels: int, crf: bool) -> None:
        super().__init__()
        self.emit = nn.Linear(context_width, labels)
        self.emit_alone = nn.Linear(sentence_width, labels)
        self.crf = MarginalCRF(labels, independent=not crf)
        self.register_buffer("log_prior", torch.zeros(labels))


class Network(nn.Module):
    def __init__(self, config: Config, encoder: Encoder, labels: Mapping[str, int]) -> None:
        """`labels` gives each label set's size."""
        super().__init__()
        self.encoder, width = encoder, encoder.width
        config.check_heads(width)
        self.attention = nn.ModuleList(
            WindowedAttention(
                width, config.attention_heads, config.attention_window, config.dropout
            )
            for _ in range(config.attention_blocks)
        )
        self.lstm = BiLSTM(width, config.lstm_size)
        self.shift = ShiftBranch(width, config.shift_size) if config.shift_size else None
        self.dropout = nn.Dropout(config.dropout)
        context_width = 2 * (config.lstm_size + config.shift_size)
        self.heads = nn.ModuleDict(
            {name: Head(width, context_width, count, config.crf) for name, count in labels.items()}
        )

    def head(self, label_set: str) -> Head:
        return cast(Head, self.heads[label_set])

    def forward(self, passages: list[Inputs]) -> States:
        return self.read(self.encoder(passages), [len(passage) for passage in passages])

    def read(self, vectors: Tensor, lengths: list[int]) -> States:
        """The document layers, over the encoder's [sentences of all the passages, width]."""
        vectors = self.dropout(vectors)
        alone = nn.utils.rnn.pad_sequence(list(vectors.split(lengths)), batch_first=True)
        mask = (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).to(alone.device)
        states = alone
        for block in self.attention:
            states = block(states, mask)
        states = self.lstm(states, mask)
        if self.shift is None:
            return States(mask, alone, self.dropout(states), None)
        shifts = self.shift(alone, mask)
        in_context = self.dropout(torch.cat([states, shifts], dim=2))
        return States(mask, alone, in_context, self.shift.emit(shifts))
