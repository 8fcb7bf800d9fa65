"""From sentences to the rows that `normative.features` describes."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from lexray.sentence_cache import SentenceCache
from lexray.sentence_encoder import SentenceEncoder
from lexray.storage import Location
from lexray.workspace import digest
from normative.cues import ANY_CUE, cue_features
from normative.features import Embed, Rows, concerns
from normative.settings import Settings

# The top layers serve the encoder's own task, and know more of the topic than of the appeal.
_DEPTH = 5 / 6
# Between the mean over tokens (0) and their maximum (infinity).
_SHARPNESS = 15
# Multilingual models have over 100,000 word pieces, and those of one language half that at most.
_MULTILINGUAL_PIECES = 100_000


class ClaimEncoder:
    def __init__(self, name: str, features: str, mixed_precision: bool) -> None:
        self._is_plain = features == "plain"
        self._encoder = SentenceEncoder(name, mixed_precision, 1 if self._is_plain else _DEPTH)
        self._transformer = self._encoder.transformer
        self.is_multilingual = self._transformer.model.config.vocab_size > _MULTILINGUAL_PIECES
        if not self._is_plain:
            ids, _ = self._transformer.tokenize([text for group in concerns() for text in group])
            with torch.inference_mode():
                wordings = self._transformer(ids, _mean)
            groups = torch.stack([g.mean(0) for g in wordings.split(list(map(len, concerns())))])
            self._centre, self._concerns = wordings.mean(0), normalize(groups - groups.mean(0))

    def __call__(self, texts: Sequence[str]) -> Rows:
        return self.encode(texts)[0]

    @torch.inference_mode()
    def encode(self, texts: Sequence[str]) -> tuple[Rows, list[bool]]:
        """Also says of each text whether it fills all the tokens that the encoder reads."""
        ids, _ = self._transformer.tokenize(texts or [""])
        if self._is_plain:
            rows = self._encoder.encode_tokens(ids)
        else:
            pooled = self._transformer(ids, self._pool).cpu().numpy()
            rows = np.hstack([pooled, cue_features(texts or [""])])
        is_full = [len(tokens) == self._transformer.max_tokens for tokens in ids]
        return rows[: len(texts)], is_full[: len(texts)]

    def count_cut(self, texts: Sequence[str]) -> int:
        return self._transformer.tokenize(texts)[1]

    def cached(
        self, texts: Sequence[str], cache: Location, on_done: Callable[[int], object] = int
    ) -> Rows:
        def compute(new: Sequence[str]) -> list[Rows]:
            rows = self(new)
            on_done(len(new))
            return list(rows[:, None])

        return np.concatenate(SentenceCache(cache, self._fingerprint).get(texts, compute))

    @cached_property
    def _fingerprint(self) -> str:
        design = None if self._is_plain else [concerns(), _SHARPNESS, ANY_CUE.pattern]
        return digest([self._encoder.fingerprint, design])

    def _pool(self, states: Tensor, mask: Tensor) -> Tensor:
        """From [texts, tokens, hidden] to [texts, 2 * hidden + concerns]."""
        states = states.float()
        near = normalize(states - self._centre, dim=-1) @ self._concerns.T
        profile = (_SHARPNESS * near).masked_fill(~mask[..., None], -math.inf).logsumexp(1)
        profile -= profile.mean(1, keepdim=True)
        return torch.cat([_mean(states, mask), states[:, 1], profile], 1)


def _mean(states: Tensor, mask: Tensor) -> Tensor:
    return (states.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


# One at a time, since each may take a gigabyte.
_loaded = lru_cache(maxsize=1)(ClaimEncoder)


def encoder_for(settings: Settings) -> ClaimEncoder:
    return _loaded(*settings.encoding)


def remembering(settings: Settings) -> Embed:
    """For several fits on much the same texts."""
    known: dict[str, Rows] = {}

    def embed(texts: Sequence[str]) -> Rows:
        new = list(dict.fromkeys(text for text in texts if text not in known))
        known.update(zip(new, encoder_for(settings)(new), strict=True))
        return np.array([known[text] for text in texts])

    return embed
