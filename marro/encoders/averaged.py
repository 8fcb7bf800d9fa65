"""sent2vec's encoder: the mean of a sentence's word and bigram vectors. It is not trained."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lexray.vectors import WordVectors, neighbour_keys, pair_keys
from lexray.words import RESERVED
from marro.encoders.encoder import Encoder
from marro.features import LONGEST_SENTENCE


class AveragedEncoder(Encoder):
    centre: Tensor
    spread: Tensor

    def __init__(self, vectors: WordVectors) -> None:
        super().__init__()
        self.width = vectors.table.shape[1]
        self._vocabulary, self._table = vectors.vocabulary, torch.tensor(vectors.table).float()
        # The last key stands for any pair that is not known.
        keys = np.append(pair_keys(*vectors.bigrams.T), np.iinfo(np.int64).max)
        order = np.argsort(keys)
        self._keys, self._rows = keys[order], len(self._table) - len(vectors.bigrams) + order
        self.register_buffer("centre", torch.zeros(self.width))
        self.register_buffer("spread", torch.ones(self.width))

    def prepare(self, sentences: Sequence[str]) -> Tensor:
        words, lengths = self._vocabulary.encode([s[:LONGEST_SENTENCE] for s in sentences])
        pairs = neighbour_keys(words, lengths)
        places = self._keys.searchsorted(pairs)
        rows = np.stack([words, np.where(self._keys[places] == pairs, self._rows[places], 0)], 1)
        rows[rows < RESERVED] = 0
        return functional.embedding_bag(
            torch.from_numpy(rows.ravel()),
            self._table,
            torch.from_numpy(2 * (np.cumsum(lengths) - lengths)),
            mode="mean",
            padding_idx=0,
        )

    def calibrate(self, documents: list[Tensor]) -> None:
        """Means of many vectors lie close together, so they are standardised."""
        vectors = torch.cat(documents)
        self.centre.copy_(vectors.mean(0))
        self.spread.copy_(vectors.std(0, correction=0).clamp(min=0.01))

    def forward(self, passages: list[Tensor]) -> Tensor:
        return (torch.cat(passages).to(self.centre.device) - self.centre) / self.spread
