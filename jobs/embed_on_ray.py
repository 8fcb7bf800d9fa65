"""Filling the cache of a transformer's frozen layers, on Ray Data."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from jobs.local_ray import local_ray, quiet_ray_data
from jobs.resources import RESTARTS, Share
from jobs.terminal import progress
from lexray.precision import best_device
from lexray.storage import Location
from marro.corpus import LabelledDocument
from marro.encoders.pretrained import PretrainedEncoder
from marro.recipe import Recipe
from marro.resplit import resplit


@dataclass(frozen=True)
class Embedding:
    """The segments of sentences that a recipe's cache lacks."""

    recipe: Recipe
    cache: Location
    segments: list[list[str]]

    @property
    def count(self) -> int:
        return sum(map(len, self.segments))

    def run_here(self) -> None:
        embedder = _Embedder(self, torch.get_num_threads())
        for number in range(len(self.segments)):
            embedder.embed(number)


def plan_embedding(
    recipes: Iterable[Recipe], documents: Sequence[LabelledDocument], cache: Location
) -> list[Embedding]:
    """This loads each transformer, so a wrong name or setting shows before any work starts."""
    alike: dict[object, list[Recipe]] = defaultdict(list)
    for recipe in recipes:
        if (c := recipe.config).is_transformer:
            key = c.transformer, c.trained_layers, c.max_tokens, c.mixed_precision, c.word_lstm_size
            alike[key].append(recipe)
    plans: dict[Location, Embedding] = {}
    for group in alike.values():
        encoder = _encoder(group[0])
        for recipe in group:
            recipe.config.check_heads(encoder.width)
        is_resplit = any(recipe.config.resplit_share for recipe in group)
        both = [*documents, *(map(resplit, documents) if is_resplit else ())]
        held = encoder.cache(cache)
        if segments := held.missing(sentence for d in both for sentence in d.sentences):
            plans[held.folder] = Embedding(group[0], cache, segments)
    return list(plans.values())


@contextmanager
def ray_with_embeddings(plans: Iterable[Embedding], share: Share, verbose: bool) -> Iterator[Path]:
    """`local_ray`, once its workers have carried out the plans."""
    with local_ray(share.cores, verbose, share.gpus) as scratch:
        for plan in plans:
            _embed(plan, share)
        yield scratch


def _embed(plan: Embedding, share: Share) -> None:
    """Each segment is published as it is done, so a rerun does the rest."""
    data, count = quiet_ray_data(), len(plan.segments)
    finished = data.from_items(list(range(count)), override_num_blocks=count).map(
        _Embedder,
        fn_constructor_args=(plan, share.threads),
        compute=data.ActorPoolStrategy(size=share.workers, max_tasks_in_flight_per_actor=1),
        num_cpus=share.threads,
        num_gpus=share.gpu_each,
        max_task_retries=RESTARTS,
    )
    with progress(plan.count, "sentences") as bar:
        for batch in finished.iter_batches(batch_size=None, prefetch_batches=0):
            bar.update(int(batch["sentences"].sum()))


def _encoder(recipe: Recipe) -> PretrainedEncoder:
    encoder = recipe.encoder()
    assert isinstance(encoder, PretrainedEncoder)
    return encoder.to(best_device())


class _Embedder:
    def __init__(self, plan: Embedding, threads: int) -> None:
        torch.set_num_threads(threads)
        self._segments, self._encoder = plan.segments, _encoder(plan.recipe)
        self._cache = self._encoder.cache(plan.cache)

    def embed(self, number: int) -> int:
        """Caches one segment, and gives its count of sentences."""
        sentences = self._segments[number]
        self._cache.add(sentences, self._encoder.frozen_states(sentences))
        return len(sentences)

    def __call__(self, row: dict[str, Any]) -> dict[str, int]:
        return {"sentences": self.embed(row["item"])}
