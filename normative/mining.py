"""Whole documents through a classifier, as the rows of a results folder."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from lexray.language import check_language, plain_english, vocabulary_for
from lexray.results.tables import PLACE, Annotations
from normative.classifier import ClaimClassifier
from normative.encoder import encoder_for
from normative.seeds import NONE

_SEED = pa.struct([("text", pa.string()), ("label", pa.string()), ("similarity", pa.float32())])
SENTENCES = pa.schema(
    [
        *PLACE,
        ("label", pa.string()),
        ("confidence", pa.float32()),
        ("gate", pa.float32()),
        ("nearest_seeds", pa.list_(_SEED)),
    ]
)
# Enough for full batches of every length, and little enough to hold.
_AT_ONCE = 4096


class Miner:
    def __init__(self, model: ClaimClassifier, keep_none: bool) -> None:
        self._model, self._keep_none = model, keep_none
        self._encoder = encoder_for(model.settings_)
        self._language = None
        if not self._encoder.is_multilingual:
            seeds = [seed.text for seed in model.seeds_]
            self._language = vocabulary_for([seeds], plain_english())

    def check(self, sentences: Sequence[str]) -> None:
        """An encoder of one language reads English, or else the seeds' language."""
        if self._language:
            check_language(sentences, self._language)

    def annotate(self, documents: Sequence[Sequence[str]]) -> list[Annotations]:
        # Each is encoded once, beside those of its length.
        texts = sorted({text for document in documents for text in document}, key=len)
        found: dict[str, tuple[Any, ...]] = {}
        full: set[str] = set()
        for start in range(0, len(texts), _AT_ONCE):
            self._add(texts[start : start + _AT_ONCE], found, full)
        annotations = []
        for document in documents:
            kept = [index for index, text in enumerate(document) if text in found]
            columns = [[found[document[index]][i] for index in kept] for i in range(4)]
            cut = self._encoder.count_cut([text for text in document if text in full])
            annotations.append(Annotations(columns, cut, kept))
        return annotations

    def _add(self, texts: list[str], found: dict[str, tuple[Any, ...]], full: set[str]) -> None:
        rows, is_full = self._encoder.encode(texts)
        full.update(text for text, fills in zip(texts, is_full, strict=True) if fills)
        decided = self._model.decide(rows)
        kept = [i for i, label in enumerate(decided.labels) if self._keep_none or label != NONE]
        labels = [decided.labels[i] for i in kept]
        for i, label, near in zip(
            kept, labels, self._model.nearest(rows[kept], labels), strict=True
        ):
            seeds = [(seed.text, seed.label, similarity) for seed, similarity in near]
            found[texts[i]] = label, float(decided.confidence[i]), float(decided.gate[i]), seeds
