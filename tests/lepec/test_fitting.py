from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from lepec import Design, Pair, Question
from lepec.classifiers import CLASSIFIERS
from lepec.evidence import Evidence
from lepec.fitting import Calibration, fit, macro_f1
from lepec.folds import Folds
from lepec.pool import starter_pool
from lepec.stability import stability, stability_plot
from lepec.study import GIBBERISH, POOL, Method, Study, figures, gibberish, summary
from lexray.errors import UsageError


def planted(count=240, questions=12):
    """The first two answers decide the label."""
    answers = np.random.default_rng(0).random((count, questions), np.float32)
    labels = answers[:, 0] - answers[:, 1] > 0.15
    pairs = [
        Pair(f"Case {n // 3}.", f"Issue {n}.", bool(labels[n]), topic=f"t{n % 4}")
        for n in range(count)
    ]
    return Evidence(pairs, [Question(f"Is it {n}?") for n in range(questions)], answers)


def score(evidence, design, splits=1, name=POOL, **others):
    study = Study({POOL: evidence, **others}, Folds(evidence.pairs), "")
    chosen = study.folds.outer(3)[:splits]
    outcomes = [study.run(Method("", design, name), split) for split in chosen]
    return summary("", study.folds.labels, chosen, outcomes)["macro_f1"], outcomes


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_every_classifier_learns(name):
    settings = {"ffn": ({"max_iter": 100},), "transformer": ({"epochs": 25},)}.get(name, ())
    settings = ({"n_estimators": 20},) if name == "forest" else settings
    assert score(planted(questions=3), Design(name, "questions", settings=settings))[0] > 0.8


def test_selection_finds_the_questions_that_matter():
    sparse = Design(features="questions", max_questions=2)
    found, (outcome,) = score(planted(), sparse)
    assert found > 0.9 and outcome.questions == [0, 1]
    rated = replace(planted(), ratings=np.array([np.nan, *range(11)], np.float32))
    assert score(rated, replace(sparse, selection="rated"))[1][0].questions == [10, 11]
    assert score(planted(), replace(sparse, binary=True))[0] < found


def test_a_test_folds_labels_change_nothing():
    evidence = planted()
    folds = Folds(evidence.pairs)
    split, design = folds.outer(3)[0], Design(features="questions", max_questions=4)
    before = fit(design, evidence, folds, split.train)
    folds.labels[split.test] ^= True
    np.testing.assert_array_equal(
        fit(design, evidence, folds, split.train).probabilities, before.probabilities
    )


def test_a_question_written_from_a_test_case_is_not_used():
    evidence = planted()
    split = Folds(evidence.pairs).outer(3)[0]
    tested, trained = (evidence.pairs[rows[0]].facts_key for rows in (split.test, split.train))
    sources = [(tested,), (tested, trained), ("elsewhere",), *[()] * 9]
    pool = [replace(q, sources=s) for q, s in zip(evidence.pool, sources, strict=True)]
    _, (outcome,) = score(replace(evidence, pool=pool), Design(features="questions"))
    assert outcome.questions == list(range(1, 12))


def test_no_case_is_on_both_sides():
    pairs = [
        replace(p, group=f"g{n // 6}" if n < 120 else "") for n, p in enumerate(planted().pairs)
    ]
    pairs[200] = replace(pairs[200], facts="CASE 0", case_id="another name")
    for folds in (Folds(pairs), Folds(pairs, by_topic=True)):
        outer = folds.outer(5)
        assert sorted(np.concatenate([split.test for split in outer])) == list(range(240))
        for split in [*outer, *folds.inner(outer[0].train)]:
            sides = [{folds.cases[row] for row in rows} for rows in (split.train, split.test)]
            assert sides[0].isdisjoint(sides[1])
    assert folds.cases[0] == folds.cases[5] == folds.cases[200] != folds.cases[6]


def test_too_few_cases_get_a_message():
    pairs = [Pair(f"Case {n}.", "Is it?", n == 0) for n in range(20)]
    with pytest.raises(UsageError, match="only 1 separate cases"):
        Folds(pairs).outer(5)
    with pytest.raises(UsageError, match="`topic` is missing"):
        Folds(pairs, by_topic=True)


def test_probabilities_are_calibrated_whatever_the_scores_scale():
    chance = np.random.default_rng(0)
    logits = chance.normal(-2, 2, 8000)
    labels = chance.random(8000) < 1 / (1 + np.exp(-logits))
    calibration = Calibration.of(logits[:4000] / 50 + 3, labels[:4000])
    found = figures(labels[4000:], calibration.probabilities(logits[4000:] / 50 + 3), 0.5)
    assert found["calibration_error"] < 0.02
    assert calibration.slope == pytest.approx(50, rel=0.1)


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=8))
def test_macro_f1_is_scikit_learns(rows):
    labels, said = np.array(rows).T
    assert macro_f1(labels, said) == pytest.approx(f1_score(labels, said, average="macro"))


def test_gibberish_explains_nothing(real_scorer, fictional_pairs):
    pool = starter_pool(subjects_only=True)[::3]
    real, control = (
        Evidence.gather(real_scorer, fictional_pairs, asked, False)
        for asked in (pool, gibberish(pool))
    )
    assert np.abs(control.answers - 0.5).max() < 0.1 < 0.25 < np.abs(real.answers - 0.5).max()
    design = Design(features="questions")
    assert score(real, design, 3)[0] > score(real, design, 3, GIBBERISH, gibberish=control)[0] + 0.1


def test_stability():
    report = stability({"a": [{0, 1}, {1, 2}], "b": [{1}, {1, 2}]}, planted(questions=4).pool)
    assert report["classifiers"]["a"] == {
        "selected_by_fold": [2, 2],
        "questions_by_times_selected": [2, 1],
        "share_of_pool_in_every_fold": 0.25,
        "overlap_between_folds": pytest.approx(1 / 3),
        "in_every_fold": ["Is it 1?"],
    }
    assert report["overlap_between_classifiers"] == {"a and b": 0.75}
    assert stability_plot(report).startswith(b"\x89PNG")


def test_scores_that_do_not_vary_give_no_certainty():
    calibration = Calibration.of(np.zeros(20), np.arange(20) < 5)
    np.testing.assert_allclose(calibration.probabilities(np.array([-0.1, 0.1])), 0.25, atol=0.02)


def test_l1_is_not_surer_for_weights_that_its_inner_folds_hardly_had():
    evidence, design = planted(52), Design("l1-lr", "questions", settings=({"C": 0.3},))
    found = fit(design, evidence, Folds(evidence.pairs), np.arange(52))
    calibrated_on = found.best.spread
    assert found.estimator.decision_function(evidence.answers).std() > 3 * calibrated_on > 0
    assert 0.2 < np.abs(found.probabilities - 0.5).max() < 0.35


def test_lda_fits_the_smallest_set():
    pairs = [Pair(f"Case {n}.", "Is it?", n < 2) for n in range(4)]
    evidence = replace(planted(4), pairs=pairs)
    found = fit(Design("lda", "questions"), evidence, Folds(pairs), np.arange(4))
    assert np.isfinite(found.probabilities).all()


def test_training_that_is_left_with_one_topic_is_split_by_case():
    topics = ["a", "b"] * 2 + ["c"] * 8
    pairs = [Pair(f"Case {n // 2}.", "Is it?", n % 4 < 2, topic=t) for n, t in enumerate(topics)]
    folds = Folds(pairs, by_topic=True)
    assert [len(split.test) for split in folds.inner(folds.outer(5, only=1)[0].train)] == [4, 4]
