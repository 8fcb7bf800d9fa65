from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier

from normative import ClaimClassifier
from normative.linear import CalibratedLinear
from normative.probe import drops, learned_cues, negated, probe
from normative.review.selection import most_useful, share_changed
from normative.scores import calibration_error, score
from normative.seeds import Seed
from normative.settings import PRESETS
from normative.tuning import splits
from tests.normative.fictional import SEEN, UNSEEN, sentences

TEST = sentences(UNSEEN)
TEXTS, GOLD = [s.text for s in TEST], [s.label for s in TEST]


@pytest.fixture(scope="module")
def classifier(settings):
    return ClaimClassifier(settings).fit_seeds(sentences(SEEN))


def test_it_learns_as_an_estimator_in_any_order_and_batch(classifier):
    seeds = sentences(SEEN)[::-1]
    again = clone(classifier).fit([s.text for s in seeds], [s.label for s in seeds])
    assert again.score(TEXTS, GOLD) == 1
    together = classifier.predict_proba(TEXTS)
    assert together.sum(1) == pytest.approx(1)
    alone = np.concatenate([again.predict_proba([text]) for text in TEXTS[::5]])
    assert alone == pytest.approx(together[::5], abs=1e-4)
    assert list(classifier.predict([])) == []


def test_without_none_seeds_the_gate_borrows_them_unless_it_is_off(settings):
    claims = [seed for seed in sentences(SEEN) if seed.label != "none"]
    texts = [TEXTS[0], "The court met in March."]
    assert list(ClaimClassifier(settings).fit_seeds(claims).predict(texts)) == ["liberty", "none"]
    ungated = ClaimClassifier(replace(settings, gate="off")).fit_seeds(claims)
    assert "none" not in ungated.predict(texts)


def test_the_paper_preset_is_a_centroid_and_three_neighbours():
    random = np.random.default_rng(0)
    rows = (random.normal(size=(240, 8)) + 0.7).astype(np.float32)
    labels, texts = random.choice(["a", "b"], 40), list(map(str, range(240)))
    model = ClaimClassifier(PRESETS["paper"], lambda some: rows[list(map(int, some))])
    found = model.fit(texts[:40], labels).predict(texts[40:])
    centroid, rest = rows[:40].mean(0), rows[40:]
    cosines = rest @ centroid / np.linalg.norm(rest, axis=1) / np.linalg.norm(centroid)
    votes = KNeighborsClassifier(3, metric="cosine").fit(rows[:40], labels).predict(rest)
    assert list(found) == list(np.where(cosines >= 0.6, votes, "none"))
    assert set(found) == {"a", "b", "none"}


def test_confidence_is_calibrated_and_a_useless_view_or_name_is_ignored():
    random = np.random.default_rng(0)
    codes = np.arange(3150) % 3
    signal = 0.1 * (np.eye(3, 10)[codes] * 1.5 + random.normal(size=(3150, 10)))
    views = [random.normal(size=signal.shape), signal]
    model = CalibratedLinear([v[:150] for v in views], codes[:150], 1, random.normal(size=(3, 10)))
    found = model.probabilities([view[150:] for view in views])
    is_right = found.argmax(1) == codes[150:]
    assert is_right.mean() > 0.68
    assert calibration_error(is_right, found.max(1)) < 0.06


def test_a_hit_counts_only_with_the_right_theory():
    gold, found = ["a", "a", "b", "none", "none"], ["a", "b", "none", "a", "none"]
    scores = score(gold, found, ["x", "x", "y", "y", "z"])
    assert (scores.overall.precision, scores.gate.precision) == pytest.approx((1 / 3, 2 / 3))
    by_document = {name: (t.precision, t.recall) for name, t in scores.documents.items()}
    assert by_document == {"x": (0.5, 0.5), "y": (0, 0), "z": (None, None)}
    assert scores.macro_f1 == pytest.approx((0.5 + 0 + 0.5) / 3)


@pytest.mark.parametrize("count", [1, 4, 9, 24])
def test_a_sheet_is_full_and_has_sentences_from_below_the_gate(classifier, count):
    chosen = most_useful(classifier, classifier.rows(TEXTS), count)
    assert len(set(chosen)) == count
    assert sum(GOLD[place] == "none" for place in chosen) >= count / 4


def test_change_is_counted_among_claims():
    assert share_changed(["a", "a", "none", "none"], ["a", "b", "a", "none"]) == 2 / 3


def test_folds_keep_a_document_together():
    seeds = [replace(s, group=f"article {n % 6}") for n, s in enumerate(sentences(SEEN))]
    folds = splits(seeds)
    assert sorted(s.text for _, test in folds for s in test) == sorted(s.text for s in seeds)
    assert not any({s.group for s in train} & {s.group for s in test} for train, test in folds)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Those who are rich should pay.", "Those who are rich should not pay."),
        ("We shouldn't tax bread.", "We should tax bread."),
        ("The state cannot take it.", "The state can take it."),
        ("Nobody should pay twice.", "Nobody should pay twice."),
    ],
)
def test_negation(text, expected):
    assert negated(text) == expected


def test_the_probe_exposes_a_classifier_of_cue_words():
    def embed(texts):
        found = [[word in t for word in ("poor", "free", "should")] for t in texts]
        return np.array(found, np.float32)

    wording = {"a": "The {} should be poor.", "b": "The {} should be free.", "none": "A {} fell."}
    seeds, rows = (
        [Seed(text.format(thing), label) for label, text in wording.items() for thing in things]
        for things in (SEEN, UNSEEN)
    )
    model = ClaimClassifier(replace(PRESETS["paper"], threshold=0.9 * 0.866), embed)
    cues = learned_cues(seeds)
    assert cues == {"a": ["poor"], "b": ["free"]}
    found = drops(probe(model.fit_seeds(seeds), rows, cues))
    assert (found["swap_theory"].drop, found["swap_theory"].followed_cue) == (1, 1)
    assert (found["mask_control"].drop, found["negate"].drop) == (0, 0)
    assert (found["mask_normative"].became_none, found["mask_normative"].sentences) == (1, 16)
