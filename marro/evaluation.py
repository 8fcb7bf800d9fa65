"""Scoring a model on a corpus, and a recipe on one fold."""

from collections.abc import Sequence

from lexray.vectors import WordVectors
from marro.config import Config
from marro.corpus import Corpus
from marro.folds import split_fold
from marro.model import RoleModel
from marro.scores import Scores, score
from marro.training import train


def evaluate(model: RoleModel, corpus: Corpus) -> Scores:
    """Score the corpus's own sentences in its own label set, pooled over its documents."""
    predictions = model.predict([d.sentences for d in corpus.documents], corpus.label_set)
    gold = [label for document in corpus.documents for label in document.labels]
    return score(gold, [role for p in predictions for role in p.roles], corpus.label_set)


def run_fold(
    corpora: Sequence[Corpus], fold: int, folds: int, config: Config, vectors: WordVectors | None
) -> dict[str, Scores]:
    """Train on all the corpora without this fold of each, and score each corpus's fold."""
    training, tests = split_fold(corpora, fold, folds)
    model = train(training, config, vectors)
    return {test.name: evaluate(model, test) for test in tests}
