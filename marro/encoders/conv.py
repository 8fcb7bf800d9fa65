"""The small in-domain sentence encoder: a convolution over frozen word vectors, pooled."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from lexray.vectors import WordVectors
from lexray.words import PAD, UNKNOWN
from marro.config import Config
from marro.encoders.encoder import Encoder
from marro.features import FEATURES, Passage
from marro.layers import Linear, linear

_KERNEL = 3
# Sentences are padded to whole blocks of words, so that most of the pooling is a plain reduction.
_BLOCK = 8
# Blocks whose activations fit in a core's cache together.
_BLOCKS_AT_ONCE = 256
# Bounds the memory that a long judgment takes.
_WORDS_AT_ONCE = 100_000


def _runs(sizes: NDArray[np.int64], limit: int) -> list[slice]:
    """Runs of consecutive sentences, whose sizes add up to about `limit`."""
    cuts = (np.flatnonzero(np.diff(np.cumsum(sizes) // limit)) + 1).tolist()
    return [slice(start, stop) for start, stop in pairwise([0, *cuts, len(sizes)])]


class ConvEncoder(Encoder):
    word_vectors: Tensor

    def __init__(self, config: Config, vectors: WordVectors) -> None:
        super().__init__()
        self.width, self._vocabulary = config.width, vectors.vocabulary
        self.register_buffer("word_vectors", torch.tensor(vectors.table), persistent=False)
        self.word_dropout = config.word_dropout
        self.conv = nn.Conv1d(vectors.table.shape[1], config.filters, _KERNEL, padding=1)
        self.dropout = nn.Dropout(config.dropout)
        self.project = Linear(3 * config.filters, config.width)
        self.project_features = nn.Linear(FEATURES, config.width, bias=False)
        self.norm = nn.LayerNorm(config.width)

    def prepare(self, sentences: Sequence[str]) -> Passage:
        return Passage.of(sentences, self._vocabulary)

    def forward(self, passages: list[Passage]) -> Tensor:
        whole = Passage.joined(passages)
        features = self._tensor(np.concatenate([passage.features() for passage in passages]))
        parts = _runs(whole.lengths + _BLOCK, _WORDS_AT_ONCE)
        pooled = torch.cat([self._project(whole[part]) for part in parts])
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
        # In training, each run would add a gradient as large as the table.
        runs = [slice(0, len(blocks))] if self.training else _runs(blocks, _BLOCKS_AT_ONCE)
        pooled = []
        for run in runs:
            start = first_block[run.start] * _BLOCK
            part = windows[start : start + blocks[run].sum() * _BLOCK]
            active = functional.embedding_bag(part, table, mode="sum").relu_()
            pooled.append(self._reduce(active, blocks[run], lengths[run]))
        return torch.cat(pooled)

    def _reduce(
        self, active: Tensor, blocks: NDArray[np.int64], lengths: NDArray[np.int64]
    ) -> Tensor:
        """active [blocks * _BLOCK, filters] -> [sentences, 3 * filters]"""
        active = active.view(-1, _BLOCK, active.shape[1])
        block_max = active.amax(1)
        opening = block_max.index_select(0, self._tensor(np.cumsum(blocks) - blocks))
        owner = self._tensor(np.repeat(np.arange(len(blocks)), blocks))[:, None]
        owner = owner.expand_as(block_max)
        zeros = torch.zeros_like(opening)
        maximum = zeros.scatter_reduce(0, owner, block_max, "amax")
        total = zeros.scatter_add(0, owner, active.sum(1))
        mean = total / self._tensor(np.maximum(lengths, 1).astype(np.float32))[:, None]
        return torch.cat([maximum, 3 * mean, opening], dim=1)

    def _responses(self, stream: NDArray[np.int64]) -> tuple[Tensor, Tensor]:
        """The convolution as look-ups: each distinct word is multiplied by the kernel only once.

        Returns a table [distinct words * 3, filters], and the three rows to add at each position.
        """
        present = np.zeros(len(self.word_vectors), dtype=bool)
        present[stream] = True
        rank = (np.cumsum(present) - 1)[stream]
        windows = np.stack([rank[:-2] * 3, rank[1:-1] * 3 + 1, rank[2:] * 3 + 2], axis=1)

        vectors = self.word_vectors.index_select(0, self._tensor(np.flatnonzero(present))).float()
        kernel = self.conv.weight.permute(2, 0, 1).flatten(0, 1)
        assert self.conv.bias is not None
        table = linear(vectors, kernel, self.conv.bias.repeat(_KERNEL) / _KERNEL)
        table = table.view(-1, self.conv.out_channels)
        # A window centred on padding must come out of the ReLU as zero.
        table[PAD * _KERNEL + 1] = -1e4
        return table, self._tensor(windows)

    def _tensor(self, array: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(array).to(self.word_vectors.device)
