"""Filling the cache of a transformer's frozen layers, on Ray Data."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

from jobs.cluster.on_worker import on_worker
from jobs.local_ray import quiet_ray_data
from jobs.resources import Share
from jobs.runtime import actor_pool, room_for, running_ray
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
    heavy = [recipe for recipe in recipes if recipe.config.is_transformer]
    # On a node like those that will embed, since a cache is for one precision.
    return on_worker(partial(_plan, heavy, documents, cache), may_use_gpu=True) if heavy else []


def _plan(
    recipes: list[Recipe], documents: Sequence[LabelledDocument], cache: Location
) -> list[Embedding]:
    alike: dict[object, list[Recipe]] = defaultdict(list)
    for recipe in recipes:
        c = recipe.config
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
    """`running_ray`, once its workers have carried out the plans."""
    with running_ray(share.cores, verbose, share.gpus) as scratch, room_for(share.need):
        for plan in plans:
            _embed(plan, share)
        yield scratch


def _embed(plan: Embedding, share: Share) -> None:
    """Each segment is published as it is done, so a rerun does the rest."""
    data, count = quiet_ray_data(), len(plan.segments)
    finished = data.from_items(list(range(count)), override_num_blocks=count).map(
        _Embedder,
        fn_constructor_args=(plan, share.threads),
        **actor_pool(share.need, min(share.workers, count), share.workers),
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
