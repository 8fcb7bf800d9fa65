"""The small in-domain sentence encoder: a convolution over frozen word vectors, pooled."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from lexray.words import PAD, UNKNOWN
from marro.config import Config
from marro.features import FEATURES, Passage

_KERNEL = 3
# Sentences are padded to whole blocks of words, so that most of the pooling is a plain reduction.
_BLOCK = 8
# Blocks whose activations fit in a core's cache together.
_BLOCKS_AT_ONCE = 96
# Bounds the memory that a long judgment takes.
_WORDS_AT_ONCE = 100_000


def _parts(passage: Passage) -> Iterator[Passage]:
    part_of = np.cumsum(passage.lengths + _BLOCK) // _WORDS_AT_ONCE
    cuts = (np.flatnonzero(np.diff(part_of)) + 1).tolist()
    for start, stop in pairwise([0, *cuts, len(passage)]):
        yield passage[start:stop]


class ConvEncoder(nn.Module):
    word_vectors: Tensor

    def __init__(self, config: Config, word_vectors: Tensor) -> None:
        super().__init__()
        self.register_buffer("word_vectors", word_vectors)
        self.word_dropout = config.word_dropout
        self.conv = nn.Conv1d(word_vectors.shape[1], config.filters, _KERNEL, padding=1)
        self.dropout = nn.Dropout(config.dropout)
        self.project = nn.Linear(3 * config.filters, config.width)
        self.project_features = nn.Linear(FEATURES, config.width, bias=False)
        self.norm = nn.LayerNorm(config.width)

    def forward(self, passages: list[Passage]) -> Tensor:
        """[sentences of all the passages, width]"""
        whole = Passage.joined(passages)
        features = self._tensor(np.concatenate([passage.features() for passage in passages]))
        pooled = torch.cat([self._project(part) for part in _parts(whole)])
        vectors: Tensor = self.norm(functional.gelu(pooled + self.project_features(features)))
        return vectors

    def _project(self, passage: Passage) -> Tensor:
        words = passage.words
        if self.training:
            words = np.where(torch.rand(len(words)).numpy() < self.word_dropout, UNKNOWN, words)
        projected: Tensor = self.project(self.dropout(self.pool(words, passage.lengths)))
        return projected

    def pool(self, words: NDArray[np.int32], lengths: NDArray[np.int64]) -> Tensor:
        """[sentences, 3 * filters]: each filter's maximum, mean, and maximum over the opening."""
        blocks = lengths // _BLOCK + 1
        first_block = np.cumsum(blocks) - blocks
        stream = np.full(blocks.sum() * _BLOCK + 2, PAD)
        shift = first_block * _BLOCK + 1 - (np.cumsum(lengths) - lengths)
        stream[np.arange(len(words)) + np.repeat(shift, lengths)] = words

        table, windows = self._responses(stream)
        step = len(windows) if self.training else _BLOCKS_AT_ONCE * _BLOCK
        maxima, sums = [], []
        for part in torch.split(windows, step):
            active = functional.embedding_bag(part, table, mode="sum").relu_()
            active = active.view(-1, _BLOCK, table.shape[1])
            maxima.append(active.amax(1))
            sums.append(active.sum(1))

        block_max, block_sum = torch.cat(maxima), torch.cat(sums)
        every, offsets = (
            torch.arange(len(block_max), device=table.device),
            self._tensor(first_block),
        )
        maximum = functional.embedding_bag(every, block_max, offsets, mode="max")
        total = functional.embedding_bag(every, block_sum, offsets, mode="sum")
        mean = total / self._tensor(lengths).clamp(min=1)[:, None]
        return torch.cat([maximum, 3 * mean, block_max[offsets]], dim=1)

    def _responses(self, stream: NDArray[np.int64]) -> tuple[Tensor, Tensor]:
        """The convolution as look-ups: each distinct word is multiplied by the kernel only once.

        Returns a table [distinct words * 3, filters], and the three rows to add at each position.
        """
        present = np.zeros(len(self.word_vectors), dtype=bool)
        present[stream] = True
        rank = (np.cumsum(present) - 1)[stream]
        windows = np.stack([rank[:-2] * 3, rank[1:-1] * 3 + 1, rank[2:] * 3 + 2], axis=1)

        vectors = self.word_vectors[self._tensor(np.flatnonzero(present))].float()
        kernel = self.conv.weight.permute(2, 0, 1).flatten(0, 1)
        assert self.conv.bias is not None
        table = functional.linear(vectors, kernel, self.conv.bias.repeat(_KERNEL) / _KERNEL)
        table = table.view(-1, self.conv.out_channels)
        # A window centred on padding must come out of the ReLU as zero.
        table[PAD * _KERNEL + 1] = -1e4
        return table, self._tensor(windows)

    def _tensor(self, array: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(array).to(self.word_vectors.device)
