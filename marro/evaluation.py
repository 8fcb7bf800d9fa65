"""Scoring a model on a corpus, and a recipe on one fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from lexray.storage import Location
from marro.corpus import Corpus, LabelledDocument
from marro.folds import split_folds
from marro.labels import label_key
from marro.model import RoleModel
from marro.recipe import Recipe
from marro.results import DocumentResult
from marro.scores import Scores, score
from marro.training import Training


def evaluate(model: RoleModel, corpus: Corpus, cache: Location | None = None) -> Scores:
    """Score the corpus's own sentences in its own label set, pooled over its documents."""
    gold = [label for document in corpus.documents for label in document.labels]
    predicted = [role for roles in _roles(model, corpus, cache) for role in roles]
    return score(gold, predicted, corpus.label_set)


def _roles(model: RoleModel, corpus: Corpus, cache: Location | None) -> list[list[str]]:
    documents = [document.sentences for document in corpus.documents]
    prepared = model.network.encoder.prepare_to_train(documents, cache) if cache else None
    predictions = model.predict(documents, corpus.label_set, prepared)
    # The model's own corpus may have spelt a label another way.
    spelt = {label_key(x): x for x in {x for d in corpus.documents for x in d.labels}}
    names = {role: spelt.get(label_key(role), role) for role in model.labels[corpus.label_set]}
    return [[names[role] for role in prediction.roles] for prediction in predictions]


@dataclass(frozen=True)
class Fit:
    """One fold of one recipe: its training documents, and each corpus's test part."""

    recipe: Recipe
    fold: int
    training: list[LabelledDocument]
    tests: list[Corpus]

    @cached_property
    def key(self) -> str:
        names = [self.fold, *(test.name for test in self.tests)]
        return self.recipe.key([self.training, *(test.documents for test in self.tests)], names)

    @property
    def documents(self) -> list[LabelledDocument]:
        return [*self.training, *(d for test in self.tests for d in test.documents)]

    def run(self, cache: Location, checkpoint: Location | None = None) -> list[DocumentResult]:
        model = Training(self.training, self.recipe, cache, checkpoint).finish()
        return [
            DocumentResult(
                test.name, test.label_set, document.id, self.fold, document.labels, roles
            )
            for test in self.tests
            for document, roles in zip(test.documents, _roles(model, test, cache), strict=True)
        ]


def fold_fits(
    corpora: Sequence[Corpus], recipe: Recipe, count: int, only: Sequence[int] | None = None
) -> list[Fit]:
    """Each trains on all the corpora without one fold of each. `only` picks folds, from 0."""
    splits = split_folds(corpora, count)
    return [Fit(recipe, fold, *splits[fold]) for fold in only or range(count)]
