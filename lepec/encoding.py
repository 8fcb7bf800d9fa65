"""All that a sentence encoder says of a pair, from one pass over each text."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from lepec.blocks import by_text, texts_of
from lepec.pairs import Pair
from lepec.wording import WORD
from lexray.errors import JobFailed
from lexray.sentence_cache import SentenceCache
from lexray.sentence_encoder import SentenceEncoder, Vectors, unit
from lexray.storage import Location
from lexray.workspace import digest

_PASSAGE_TOKENS = 200
# A passage may end this far from its even share, to end with a sentence.
_SLACK = 0.12
_WORDS_AT_ONCE = 8192
_STOP = re.compile(r"[.?!][\"'”’)]* ")


@dataclass(frozen=True)
class Encoded:
    """`facts` and `issue` are [passages, width], each row as long as its share of the text.

    `words` is [the issue's words, 2]: the cosine to the nearest word of the facts, in context,
    and the length of the word's own vector, which is greater for words that carry meaning.
    """

    facts: Vectors
    issue: Vectors
    words: Vectors

    @property
    def facts_vector(self) -> Vectors:
        return unit(self.facts.sum(0))

    @property
    def issue_vector(self) -> Vectors:
        return unit(self.issue.sum(0))


@dataclass(frozen=True)
class _Text:
    passages: Vectors
    words: Vectors


class _NotHeld(JobFailed):
    """The cache lacks what it was seen to have."""


class PairEncoder:
    """A long text is read in passages, so none of it is cut off."""

    def __init__(self, name: str, cache: Location | None = None) -> None:
        self.sentences = SentenceEncoder(name)
        transformer = self.sentences.transformer
        self._tokenizer = Tokenizer.from_str(transformer.description()["tokenizer"])
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True
        self._size = min(_PASSAGE_TOKENS, int((transformer.max_tokens - 6) / (1 + 2 * _SLACK)))
        self._cache = cache
        self._last: dict[str, Encoded] = {}

    @cached_property
    def fingerprint(self) -> str:
        return digest(["pairs", 1, self.sentences.fingerprint])

    @cached_property
    def _held(self) -> tuple[SentenceCache, SentenceCache]:
        assert self._cache is not None
        texts, words = (digest([self.fingerprint, kind]) for kind in ("texts", "words"))
        return SentenceCache(self._cache, texts), SentenceCache(self._cache, words)

    def missing(self, pairs: Sequence[Pair]) -> list[Pair]:
        if self._cache is None:
            return list(pairs)
        texts = {t for s in self._held[0].missing(texts_of(pairs)) for t in s}
        keys = {key for s in self._held[1].missing(pair.key for pair in pairs) for key in s}
        return [p for p in pairs if p.key in keys or p.facts in texts or p.issue in texts]

    def encode(self, pairs: Sequence[Pair], missing: Sequence[Pair] | None = None) -> list[Encoded]:
        """Give `missing` where it is known, since finding it lists the whole cache."""
        # The verifier and the measures ask for the same pairs, one after the other.
        if all(pair.key in self._last for pair in pairs):
            return [self._last[pair.key] for pair in pairs]
        if missing is not None:
            # A worker with other floats than the driver's has its own part of the cache.
            with suppress(_NotHeld):
                return self._encode(pairs, missing)
        return self._encode(pairs, self.missing(pairs))

    def _encode(self, pairs: Sequence[Pair], missing: Sequence[Pair]) -> list[Encoded]:
        passages: dict[str, Vectors] = {}
        words: dict[str, Vectors] = {}
        for block in by_text(missing):
            texts = self._read(texts_of(block))
            new = {text: found.passages for text, found in texts.items()}
            aligned: dict[str, Vectors] = {}
            for facts, case in groupby(block, lambda pair: pair.facts):
                theirs = unit(texts[facts].words)
                aligned |= {pair.key: _aligned(texts[pair.issue].words, theirs) for pair in case}
            for held, arrays in zip(self._held, (new, aligned), strict=True) if self._cache else ():
                held.add(list(arrays), list(arrays.values()))
            passages |= new
            words |= aligned
        keys = [pair.key for pair in pairs]
        for number, found, wanted in (0, passages, texts_of(pairs)), (1, words, keys):
            if rest := [key for key in wanted if key not in found]:
                found.update(zip(rest, self._held[number].get(rest, _never), strict=True))
        encoded = [Encoded(passages[p.facts], passages[p.issue], words[p.key]) for p in pairs]
        self._last = dict(zip(keys, encoded, strict=True))
        return encoded

    def vectors(self, texts: Sequence[str]) -> Vectors:
        """[texts, width], each of length 1."""
        found = self._read(list(dict.fromkeys(texts)), with_words=False)
        return unit(np.array([found[text].passages.sum(0) for text in texts], np.float32))

    @torch.inference_mode()
    def _read(self, texts: Sequence[str], with_words: bool = True) -> dict[str, _Text]:
        cuts = list(map(self._cuts, texts, self._tokenizer.encode_batch(texts, False, False)))
        parts = [text[a:b] for text, spans in zip(texts, cuts, strict=True) for a, b in spans]
        tokens = self._tokenizer.encode_batch(parts)
        most = self.sentences.transformer.max_tokens
        states = self.sentences.transformer.frozen_states([np.array(t.ids[:most]) for t in tokens])
        read = zip(tokens, states, strict=True)
        return {
            text: self._text(text, [(start, *next(read)) for start, _ in spans], with_words)
            for text, spans in zip(texts, cuts, strict=True)
        }

    def _cuts(self, text: str, tokens: Any) -> list[tuple[int, int]]:
        if (count := -(-len(tokens) // self._size)) <= 1:
            return [(0, len(text))]
        starts, slack = [start for start, _ in tokens.offsets], int(_SLACK * self._size)
        places = [0]
        for even in (len(starts) * number // count for number in range(1, count)):
            low, aim, high = starts[even - slack], starts[even], starts[even + slack]
            stops = [match.end() for match in _STOP.finditer(text, low, high)]
            fallback = text.rfind(" ", low, aim) + 1 or aim
            places.append(min(stops, key=lambda stop: abs(stop - aim), default=fallback))
        return list(pairwise([*places, len(text)]))

    def _text(self, text: str, parts: list[tuple[int, Any, Any]], with_words: bool) -> _Text:
        device = self.sentences.transformer.model.device
        rows = [torch.from_numpy(states).float() for _, _, states in parts]
        pooled = [
            self.sentences.pool(row[None].to(device), torch.ones(1, len(row), device=device))
            for row in rows
        ]
        shares = np.array([len(row) for row in rows], np.float32) / sum(map(len, rows))
        passages = np.asarray(unit(torch.cat(pooled).cpu().numpy()) * shares[:, None], np.float32)
        if not with_words:
            return _Text(passages, passages[:0])
        spans = np.array([m.span() for m in WORD.finditer(text)], np.int64).reshape(-1, 2)
        # Each token's last character. A token that the tokenizer added has none.
        places = np.array(
            [at + b - 1 if b > a else -1 for at, t, s in parts for a, b in t.offsets[: len(s)]]
        )
        owners = np.searchsorted(spans[:, 0], places, "right") - 1
        owners[places >= np.append(spans[:, 1], 0)[owners]] = -1
        index = torch.from_numpy(owners + 1)
        sums = torch.zeros(len(spans) + 1, rows[0].shape[1]).index_add_(0, index, torch.cat(rows))
        counts = index.bincount(minlength=len(sums)).clamp(min=1)
        return _Text(passages, (sums / counts[:, None])[1:].numpy())


def _aligned(issue: Vectors, facts: Vectors) -> Vectors:
    """The rows of `facts` have length 1."""
    nearest, ours = np.zeros(len(issue), np.float32), unit(issue)
    for start in range(0, len(facts), _WORDS_AT_ONCE):
        nearest = np.maximum(nearest, (ours @ facts[start : start + _WORDS_AT_ONCE].T).max(1))
    return np.column_stack([nearest, np.linalg.norm(issue, axis=1)])


def _never(keys: Sequence[str]) -> list[Any]:
    raise _NotHeld("The cache was emptied during the run. Run the command again.")
