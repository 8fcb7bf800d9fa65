"""Labelled documents as the network's inputs, and each epoch's batches of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

import numpy as np
from numpy.typing import NDArray

from marro.config import Config
from marro.corpus import LabelledDocument
from marro.encoders.encoder import Inputs
from marro.features import Passage
from marro.labels import LABEL_SETS, NONE, OWN, in_order, to_marro

NO_LABEL = -1


@dataclass(frozen=True)
class Example:
    """`tags` is [sentences, label sets]. `front` counts the sentences of the cause title."""

    inputs: Inputs
    tags: NDArray[np.int64]
    front: int = 0

    @classmethod
    def of(
        cls, document: LabelledDocument, inputs: Inputs, labels: Mapping[str, list[str]]
    ) -> "Example":
        tags = np.full((len(document.sentences), len(labels)), NO_LABEL)
        for column, (name, known) in enumerate(labels.items()):
            if own := document.labels_in(name):
                tags[:, column] = [known.index(label) for label in own]
        front = len(list(takewhile(lambda label: to_marro(label) == NONE, document.labels)))
        return cls(inputs, tags, front)

    def __getitem__(self, part: slice) -> "Example":
        return Example(self.inputs[part], self.tags[part])


def labels_seen(documents: Sequence[LabelledDocument]) -> dict[str, list[str]]:
    seen = {
        name: {label for document in documents for label in document.labels_in(name) or ()}
        for name in (*LABEL_SETS, OWN)
    }
    return {name: in_order(name, labels) for name, labels in seen.items() if labels}


def batches(
    examples: Sequence[Example], config: Config, size: int, random: np.random.Generator
) -> list[list[Example]]:
    """One epoch: every document, cut at new places into passages of like length."""
    donors = [example for example in examples if example.front]
    passages = []
    for example in examples:
        if isinstance(example.inputs, Passage):
            if donors and random.random() < config.front_matter_swap:
                example = _swap_front(example, donors[random.integers(len(donors))], random)
            if random.random() < config.cue_dropout:
                example = Example(example.inputs.without_cues(), example.tags)
        length = len(example.tags)
        count = math.ceil(length / config.passage_length)
        cuts = (np.arange(1, count) + random.uniform(-0.3, 0.3)) * length / count
        edges = [0, *cuts.astype(int), length]
        passages += [example[a:b] for a, b in pairwise(edges) if a < b]
    passages = [passages[i] for i in random.permutation(len(passages))]
    return [passages[start : start + size] for start in range(0, len(passages), size)]


def _swap_front(example: Example, donor: Example, random: np.random.Generator) -> Example:
    """Drop a document's cause title or lend it one, so that having one says nothing of the rest.

    Half the time it gets a few lines of one instead: BUILD's titles are long, but many are not.
    """
    if example.front == len(example.tags):
        return example
    rows = 0 if example.front else donor.front
    if random.random() < 0.5:
        rows = min(donor.front, int(random.integers(1, 5)))
    parts = [donor[:rows], example[example.front :]]
    tags = np.concatenate([part.tags for part in parts])
    return Example(Passage.joined([part.inputs for part in parts]), tags)
