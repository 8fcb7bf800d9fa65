"""A pretrained transformer as the encoder."""

import hashlib
from collections.abc import Sequence
from itertools import chain, islice

import torch
from torch import Tensor, nn

from lexray.precision import computing_in, fast_dtype
from lexray.sentence_cache import SentenceCache
from lexray.storage import Location
from lexray.transformer import Tokens, Transformer
from marro.config import Config
from marro.encoders.encoder import Encoder
from marro.features import LONGEST_SENTENCE
from marro.layers import BiLSTM


class WordPooling(nn.Module):
    """HSLN's: a BiLSTM over a sentence's tokens, then an average weighted by attention."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.lstm = BiLSTM(width, size)
        self.score = nn.Sequential(nn.Linear(2 * size, size), nn.Tanh(), nn.Linear(size, 1))

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        """tokens [sentences, tokens, width] -> [sentences, 2 * size]"""
        with computing_in(torch.float32, tokens.device):
            states = self.lstm(tokens.float(), mask)
            weights = self.score(states).masked_fill(~mask[..., None], -torch.inf).softmax(1)
            pooled: Tensor = (weights * states).sum(1)
        return pooled


class PretrainedEncoder(Encoder):
    def __init__(self, config: Config, transformer: Transformer) -> None:
        super().__init__()
        self.transformer, self._is_mixed = transformer, config.mixed_precision
        size = config.word_lstm_size
        self.pooling = WordPooling(transformer.width, size) if size else None
        self.width = 2 * size or transformer.width
        self.norm = nn.LayerNorm(self.width)

    def prepare(self, sentences: Sequence[str]) -> list[Tokens]:
        return self.transformer.tokenize([s[:LONGEST_SENTENCE] for s in sentences])[0]

    def truncated(self, sentences: Sequence[str]) -> int:
        # A token has at least one byte, and a sentence a few special tokens.
        shortest = self.transformer.max_tokens - 8
        long = [s[:LONGEST_SENTENCE] for s in sentences if len(s.encode()) > shortest]
        return self.transformer.tokenize(long)[1]

    def cache(self, root: Location) -> SentenceCache:
        key = f"{self.transformer.fingerprint()} {self._dtype}"
        return SentenceCache(root, hashlib.sha256(key.encode()).hexdigest())

    def frozen_states(self, sentences: Sequence[str]) -> list[Tokens]:
        with computing_in(self._dtype, self.norm.weight.device):
            return self.transformer.frozen_states(self.prepare(sentences))

    def prepare_to_train(
        self, documents: Sequence[Sequence[str]], cache: Location
    ) -> list[list[Tokens]]:
        sentences = list(chain.from_iterable(documents))
        states = iter(self.cache(cache).get(sentences, self.frozen_states))
        return [list(islice(states, len(document))) for document in documents]

    def forward(self, passages: list[list[Tokens]]) -> Tensor:
        with computing_in(self._dtype, self.norm.weight.device):
            vectors = self.transformer(list(chain.from_iterable(passages)), self.pooling)
        result: Tensor = self.norm(vectors)
        return result

    @property
    def _dtype(self) -> torch.dtype:
        return fast_dtype(self.norm.weight.device) if self._is_mixed else torch.float32
