"""Trials of a recipe, scored inside one fold's training documents."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from lexray.errors import UsageError
from lexray.storage import Location
from lexray.workspace import Workspace
from marro.corpus import Corpus
from marro.evaluation import Fit, evaluate
from marro.folds import split_folds
from marro.recipe import Recipe
from marro.training import Training

STAGES = 10


def inner_fits(
    corpora: Sequence[Corpus], recipe: Recipe, count: int, test_fold: int, inner: int
) -> list[Fit]:
    """The test fold and its copies are in none of these. The folds after it validate in turn."""
    if count < 3 or inner >= count:
        raise UsageError(
            f"{count} folds are too few for a test fold, {inner} inner ones and training. "
            "Use 3 or more, and fewer --inner-folds."
        )
    splits = split_folds(corpora, count)
    allowed = set(map(id, splits[test_fold][0]))
    fits = []
    for fold in ((test_fold + step) % count for step in range(1, inner + 1)):
        training, tests = splits[fold]
        parts = [Corpus(t.name, [d for d in t.documents if id(d) in allowed]) for t in tests]
        training = [document for document in training if id(document) in allowed]
        fits.append(Fit(recipe, fold, training, [part for part in parts if part.documents]))
    return fits


@dataclass(frozen=True)
class Trial:
    fits: list[Fit]
    work: Workspace

    @cached_property
    def key(self) -> str:
        return "-".join([self.fits[0].key, str(len(self.fits))])

    @property
    def checkpoints(self) -> list[Location]:
        """One a fit. A search with other inner folds shares fits, but may be at a later stage."""
        return [self.work.checkpoint(f"{self.key}-{fit.fold}") for fit in self.fits]

    def history(self) -> list[float]:
        """The scores so far, by stage."""
        return list(self.work.result(self.key) or [])

    def scores(self) -> Iterator[float]:
        """Mean macro-F1 after each tenth of the epochs. It carries on from an earlier run."""
        history = self.history()
        yield from history
        if len(history) == STAGES:
            return
        cache = self.work.cache
        trainings = [
            Training(fit.training, fit.recipe, cache, checkpoint)
            for fit, checkpoint in zip(self.fits, self.checkpoints, strict=True)
        ]
        for stage in range(len(history) + 1, STAGES + 1):
            found = []
            for fit, training in zip(self.fits, trainings, strict=True):
                model = training.finish(math.ceil(training.total_epochs * stage / STAGES))
                found += [evaluate(model, test, cache).macro_f1 for test in fit.tests]
            history.append(fmean(found))
            self.work.add_result(self.key, history)
            yield history[-1]
