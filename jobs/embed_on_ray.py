"""Filling the cache of a transformer's frozen layers, on Ray Data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from jobs.local_ray import quiet_ray_data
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
        actor = _Actor(self, torch.get_num_threads())
        for number in range(len(self.segments)):
            actor({"item": number})


def plan_embedding(
    recipes: Iterable[Recipe], documents: Sequence[LabelledDocument], cache: Location
) -> list[Embedding]:
    """This loads each transformer, so a wrong name or setting shows before any work starts."""
    plans: dict[Location, Embedding] = {}
    seen = set()
    for recipe in recipes:
        c = recipe.config
        kind = c.transformer, c.trained_layers, c.max_tokens, c.mixed_precision, c.resplit_share > 0
        design = c.word_lstm_size, c.attention_blocks and c.attention_heads
        if c.encoder != "transformer" or (kind, design) in seen:
            continue
        seen.add((kind, design))
        encoder = _encoder(recipe)
        c.check_heads(encoder.width)
        both = [*documents, *(map(resplit, documents) if c.resplit_share else ())]
        held = encoder.cache(cache)
        if segments := held.missing(sentence for d in both for sentence in d.sentences):
            plans[held.folder] = Embedding(recipe, cache, segments)
    return list(plans.values())


def embed_on_ray(plan: Embedding, share: Share) -> None:
    """Ray must be running. Each segment is published as it is done, so a rerun does the rest."""
    data, count = quiet_ray_data(), len(plan.segments)
    finished = data.from_items(list(range(count)), override_num_blocks=count).map(
        _Actor,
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


class _Actor:
    def __init__(self, plan: Embedding, threads: int) -> None:
        torch.set_num_threads(threads)
        self._segments, self._encoder = plan.segments, _encoder(plan.recipe)
        self._cache = self._encoder.cache(plan.cache)

    def __call__(self, row: dict[str, Any]) -> dict[str, int]:
        sentences = self._segments[row["item"]]
        self._cache.add(sentences, self._encoder.frozen_states(sentences))
        return {"sentences": len(sentences)}
