from dataclasses import replace

import numpy as np
import pytest

from lexray.errors import UsageError
from marro import RoleModel
from marro.config import Config
from marro.corpus import Corpus, LabelledDocument, read_corpus
from marro.evaluation import evaluate
from marro.resplit import resplit
from marro.scores import mean_over_folds, score
from marro.training import train

SMALL = Config(filters=32, width=20, lstm_size=16, shift_size=4, epochs=40, learning_rate=0.01)


@pytest.mark.parametrize("changes", [{}, {"attention_blocks": 0, "shift_size": 0}])
def test_training_learns_and_is_saved_exactly(corpus_folder, tmp_path, changes):
    *documents, unseen = read_corpus(corpus_folder).documents
    model = train(documents, replace(SMALL, **changes))
    assert model.labels == {"marro": ["FAC", "ARG", "RATIO", "RPC"]}
    assert evaluate(model, Corpus("unseen", [unseen])).macro_f1 == 1
    model.save(tmp_path / "m")
    np.testing.assert_array_equal(
        *(m.probabilities([unseen.sentences]) for m in (model, RoleModel.load(tmp_path / "m")))
    )
    with pytest.raises(UsageError, match="does not give 'build' labels"):
        model.label("Dismissed.", "build")


def test_the_seed_fixes_the_model(corpus_folder):
    documents = read_corpus(corpus_folder).documents
    a, b, c = (
        train(documents, replace(SMALL, epochs=2, seed=seed)).probabilities([["Dismissed."]])
        for seed in (1, 1, 2)
    )
    assert np.array_equal(a, b)
    assert not np.array_equal(a, c)


def test_resplitting_keeps_each_runs_label():
    raw = ["HIGH COURT\nPell v. Board", "\n1.", " He sued. He lost."]
    document = resplit(LabelledDocument("a", raw, ["PREAMBLE", "FAC", "FAC"], "build", raw))
    assert document.sentences == ["HIGH COURT", "Pell v. Board", "1. He sued.", "He lost."]
    assert document.labels == ["PREAMBLE", "PREAMBLE", "FAC", "FAC"]


def test_scores_worked_by_hand():
    first = score(["FAC", "FAC", "FAC", "RPC"], ["FAC", "FAC", "NONE", "RPC"], "marro")
    assert (first.macro_f1, first.weighted_f1, first.accuracy) == pytest.approx((0.9, 0.85, 0.75))
    assert first.absent == ["RLC", "ARG", "RATIO", "STA", "PRE"]
    mean = mean_over_folds([first, score(["ARG"], ["FAC"], "marro")])
    assert (mean.macro_f1, mean.roles["FAC"].f1) == pytest.approx((0.45, 0.8))
    assert "ARG" not in mean.absent


@pytest.mark.parametrize(
    "changes",
    [{"epochs": 0}, {"dropout": 2}, {"width": 7}, {"filters": "8"}, {"attention_rate": -1}],
)
def test_bad_settings_are_named(changes):
    with pytest.raises(UsageError, match=next(iter(changes))):
        Config(**changes)
