"""Fitting the network to labelled documents."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from lexray.errors import UsageError
from lexray.vectors import WordVectors
from marro.config import Config
from marro.corpus import LabelledDocument
from marro.features import Passage
from marro.labels import LABEL_SETS, NONE, to_marro
from marro.model import RoleModel
from marro.network import Network
from marro.resplit import resplit
from marro.saved import BUNDLED

_NO_LABEL = -1


@dataclass(frozen=True)
class _Example:
    """`tags` is [sentences, label sets]. `front` counts the sentences of the cause title."""

    passage: Passage
    tags: NDArray[np.int64]
    front: int = 0

    def __getitem__(self, part: slice) -> "_Example":
        return _Example(self.passage[part], self.tags[part])


def train(
    documents: Sequence[LabelledDocument],
    config: Config | None = None,
    vectors: WordVectors | None = None,
    on_epoch: Callable[[int, float], None] | None = None,
) -> RoleModel:
    """Train from scratch on frozen word vectors: by default, those of the bundled model.

    There is one output for each label set that the documents have. `on_epoch` is given the epoch's
    number and mean loss. No data is held out: the last epoch's weights are the model.
    """
    if not documents:
        raise UsageError("There are no documents to train on. Give more labelled judgments.")
    config = config or Config()
    vectors = vectors or WordVectors.load(BUNDLED)
    labels = _labels_seen(documents)
    examples = [_example(document, labels, vectors) for document in documents]
    recut = [
        _example(resplit(document), labels, vectors) if document.raw else example
        for document, example in zip(documents, examples, strict=True)
    ]
    random = np.random.default_rng(config.seed)
    with torch.random.fork_rng():
        torch.manual_seed(config.seed)
        model = RoleModel(config, labels, vectors)
        network = model.network.train()
        for column, name in enumerate(labels):
            tags = np.concatenate([example.tags[:, column] for example in examples])
            counts = np.bincount(tags[tags != _NO_LABEL])
            network.head(name).log_prior.copy_(torch.from_numpy(np.log(counts / counts.sum())))
        optimiser = torch.optim.AdamW(
            network.parameters(), weight_decay=config.weight_decay, fused=True
        )
        for epoch in range(config.epochs):
            chosen = [
                new if random.random() < config.resplit_share else given
                for given, new in zip(examples, recut, strict=True)
            ]
            batches = _batches(chosen, config, random)
            total = 0.0
            for step, batch in enumerate(batches):
                done = (epoch + (step + 0.5) / len(batches)) / config.epochs
                optimiser.param_groups[0]["lr"] = config.learning_rate * _one_cycle(done)
                loss = _loss(network, batch, config)
                optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
                optimiser.step()
                total += loss.item()
            if on_epoch:
                on_epoch(epoch + 1, total / len(batches))
    # Weights are stored in half precision: what is scored must be what is saved.
    network.half().float().eval()
    return model


def _one_cycle(done: float, warm_up: float = 0.1) -> float:
    if done < warm_up:
        return done / warm_up
    return (1 + math.cos(math.pi * (done - warm_up) / (1 - warm_up))) / 2


def _labels_seen(documents: Sequence[LabelledDocument]) -> dict[str, list[str]]:
    labels = {}
    for name, known in LABEL_SETS.items():
        seen = {label for document in documents for label in document.labels_in(name) or ()}
        if seen:
            labels[name] = [label for label in known if label in seen]
    return labels


def _example(
    document: LabelledDocument, labels: Mapping[str, list[str]], vectors: WordVectors
) -> _Example:
    tags = np.full((len(document.sentences), len(labels)), _NO_LABEL)
    for column, (name, known) in enumerate(labels.items()):
        if own := document.labels_in(name):
            tags[:, column] = [known.index(label) for label in own]
    front = len(list(takewhile(lambda label: to_marro(label) == NONE, document.labels)))
    return _Example(Passage.of(document.sentences, vectors.vocabulary), tags, front)


def _swap_front(example: _Example, donor: _Example, random: np.random.Generator) -> _Example:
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
    return _Example(Passage.joined([part.passage for part in parts]), tags)


def _batches(
    examples: Sequence[_Example], config: Config, random: np.random.Generator
) -> list[list[_Example]]:
    """One epoch: every document, cut at new places into passages of like length."""
    donors = [example for example in examples if example.front]
    passages = []
    for example in examples:
        if donors and random.random() < config.front_matter_swap:
            example = _swap_front(example, donors[random.integers(len(donors))], random)
        if random.random() < config.cue_dropout:
            example = _Example(example.passage.without_cues(), example.tags)
        length = len(example.tags)
        count = math.ceil(length / config.passage_length)
        cuts = (np.arange(1, count) + random.uniform(-0.3, 0.3)) * length / count
        edges = [0, *cuts.astype(int), length]
        passages += [example[a:b] for a, b in pairwise(edges) if a < b]
    passages = [passages[i] for i in random.permutation(len(passages))]
    size = config.batch_passages
    return [passages[start : start + size] for start in range(0, len(passages), size)]


def _loss(network: Network, batch: list[_Example], config: Config) -> Tensor:
    states = network([example.passage for example in batch])
    all_tags = torch.nn.utils.rnn.pad_sequence(
        [torch.from_numpy(example.tags) for example in batch], True, _NO_LABEL
    ).to(states.mask.device)
    loss: Tensor = states.alone.new_zeros(())
    for column, name in enumerate(network.heads):
        head, tags = network.head(name), all_tags[..., column]
        known = tags != _NO_LABEL
        whole = (known == states.mask).all(1)
        if whole.any():
            emissions = head.emit(states.in_context[whole])
            loss += head.crf.loss(emissions, tags[whole].clamp(min=0), states.mask[whole])
        alone = head.emit_alone(states.alone[known])
        loss += config.sentence_weight * functional.cross_entropy(
            alone, tags[known], reduction="sum"
        )
    if network.shift is not None:
        changed = functional.pad((all_tags[:, 1:] != all_tags[:, :-1]).any(2), (1, 0)).long()
        shift_loss = network.shift.crf.loss(states.shift_emissions, changed, states.mask)
        loss += config.shift_weight * shift_loss
    return loss / (config.batch_passages * config.passage_length)
