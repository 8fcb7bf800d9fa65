"""The vectors of every embedding in a grid, each computed once and kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from lexray.errors import UsageError
from lexray.sentence_cache import SentenceCache
from lexray.storage import Location
from lexray.workspace import digest
from normative.features import Rows
from normative.settings import model_version
from normative.study.grid import Embedding, Grid
from normative.study.routines import classical_vectors, sbert_vectors, word_vectors

_WORD_ROUTINES = ("keyword", "mean")


@dataclass
class GridVectors:
    """`failures` has the cause for each model that could not be had."""

    vectors: dict[Embedding, Rows] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


def cache_of(embedding: Embedding, grid: Grid, root: Location) -> SentenceCache:
    """Its key does not need the model, so that a rerun loads none."""
    how = grid.keywords if embedding.routine in _WORD_ROUTINES else embedding.routine
    return SentenceCache(root, digest(["study", how, model_version(embedding.model)]))


def embed_grid(
    grid: Grid, texts: Sequence[str], root: Location, on_done: Callable[[], object] = lambda: None
) -> GridVectors:
    found, refused = GridVectors(), set()
    for embedding in grid.embeddings:
        held = cache_of(embedding, grid, root)
        try:
            if held.folder not in refused:
                if new := [text for part in held.missing(texts) for text in part]:
                    held.add(new, _compute(embedding, grid, new))
                rows = held.get(texts, partial(_compute, embedding, grid))
                which = -1 if embedding.routine == "mean" else 0
                found.vectors[embedding] = np.stack([row[which] for row in rows])
        except UsageError as error:
            refused.add(held.folder)
            found.failures[embedding.model] = str(error).removesuffix(
                " Name another with --encoder."
            )
        on_done()
    return found


def _compute(embedding: Embedding, grid: Grid, texts: Sequence[str]) -> list[Rows]:
    if embedding.routine in _WORD_ROUTINES:
        rows = word_vectors(embedding.model, texts, grid.keywords)
    else:
        routine = sbert_vectors if embedding.routine == "sbert" else classical_vectors
        rows = routine(embedding.model, texts)[:, None]
    if not np.isfinite(rows).all():
        raise UsageError(f"{embedding.model} gives vectors that are not numbers.")
    return list(rows)
