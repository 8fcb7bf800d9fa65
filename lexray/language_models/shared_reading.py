"""Running a causal model over texts that begin alike, so that what they share is read once."""

import inspect
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

Ids = tuple[int, ...]
# Packed tokens attend to one another only to be masked, so a longer pack wastes more than it saves.
_PACKED_TOKENS = {"cpu": 512, "cuda": 4096}


def shared(*sequences: Ids) -> int:
    """The length of their common start."""
    first, last = min(sequences), max(sequences)
    return next((i for i, token in enumerate(first) if token != last[i]), len(first))


class SharedReader:
    """Keeps the states of the last text, and packs several texts' endings into one forward pass."""

    def __init__(self, model: Any, limit: int, share: bool) -> None:
        self._model, self._limit, self._share = model, limit, share
        # Transformers renamed it in the course of version 5.
        is_renamed = "cache" in inspect.signature(model.forward).parameters
        self.cache_name = "cache" if is_renamed else "past_key_values"
        self._read: Ids = ()
        self._cache: Any = None

    def room(self, common: int) -> int:
        """How many tokens may be packed after a common start of this length."""
        most = min(_PACKED_TOKENS[self._model.device.type], self._limit - common)
        return most if self._packs else 0

    def after(self, texts: Sequence[Ids]) -> Sequence[Tensor]:
        """For each text, the next token's log-probabilities as [vocabulary]."""
        if len(texts) > 1 and self._packs:
            return self._packed(texts)
        return [self._alone(ids) for ids in texts]

    def take(self, ids: Ids) -> Any:
        """The states of the tokens that `ids` shares with the last text."""
        past, self._cache = self._cache, None
        if past is None or not (common := shared(ids, self._read)):
            return None
        if surplus := past.get_seq_length() - common:
            past.crop(-surplus)
        return past

    def keep(self, ids: Ids, output: Any) -> None:
        from transformers import DynamicLayer

        past = output.get(self.cache_name) if self._share else None
        # A sliding window or a recurrent layer cannot be wound back.
        if {type(layer) for layer in getattr(past, "layers", ())} == {DynamicLayer}:
            self._read, self._cache = ids, past

    def batch(self, ids: Sequence[int]) -> Tensor:
        return torch.tensor([ids], device=self._model.device)

    def _alone(self, ids: Ids) -> Tensor:
        past = self.take(ids[:-1])
        unread = ids[past.get_seq_length() if past is not None else 0 :]
        output = self._model(
            self.batch(unread), use_cache=True, logits_to_keep=1, **{self.cache_name: past}
        )
        self.keep(ids, output)
        logits: Tensor = output.logits[0, -1]
        return logits.float().log_softmax(0)

    def _packed(self, texts: Sequence[Ids]) -> Sequence[Tensor]:
        """The endings form a tree, in which a token sees the common start and its own ancestors."""
        start = texts[0][: min(shared(*texts), min(map(len, texts)) - 1)]
        if start and (self._cache is None or shared(start, self._read) < len(start)):
            self._alone(start)
        places: dict[tuple[int, int], int] = {}
        ends = []
        # The last text is laid down first and in one piece, so that its states can be kept.
        for ids in reversed(texts):
            place = -1
            for token in ids[len(start) :]:
                place = places.setdefault((place, token), len(places))
            ends.append(place)
        sees = torch.eye(len(places), dtype=torch.bool)
        for (parent, _), place in places.items():
            if parent >= 0:
                sees[place] |= sees[parent]
        dtype, device = self._model.dtype, self._model.device
        mask = torch.zeros(len(places), len(start) + len(places), dtype=dtype)
        mask[:, len(start) :].masked_fill_(~sees, torch.finfo(dtype).min)
        output = self._model(
            self.batch([token for _, token in places]),
            attention_mask=mask[None, None].to(device),
            position_ids=(len(start) - 1 + sees.sum(1))[None].to(device),
            logits_to_keep=self.batch(ends[::-1])[0],
            use_cache=True,
            **{self.cache_name: self.take(start)},
        )
        self.keep(texts[-1], output)
        return list(output.logits[0].float().log_softmax(1).cpu())

    @cached_property
    def _packs(self) -> bool:
        """Tried out, since a model may ignore the mask or positions that it is given."""
        # GPT-Neo's window goes by place in the pack, which a short trial would not show.
        if not self._share or "local" in getattr(self._model.config, "attention_layers", ()):
            return False
        texts = [(5, 6, 7, 8), (5, 6, 9), (5, 6, *range(10, min(34, self._limit // 2)))]
        with torch.inference_mode():
            plain = torch.stack([self._alone(ids).cpu() for ids in texts])
            if self._cache is None:
                return False
            try:
                error = (torch.stack(list(self._packed(texts))) - plain).abs().mean()
            except (TypeError, ValueError, LookupError, RuntimeError):
                return False
        return bool(error < max(1e-3, 16 * torch.finfo(self._model.dtype).eps))
