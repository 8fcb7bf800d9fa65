import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from lepec import Design, IssueModel, Pair, Question, Scorer, VerifierChoice, rank_issues
from lepec.english import is_english
from lepec.evidence import Evidence
from lepec.fitting import fit
from lepec.folds import Folds
from lepec.pool import STARTER, starter_pool
from lepec.wording import word_id
from lexray.errors import UsageError
from tests.chat_server import ChatServer, completion


@pytest.fixture(scope="module")
def pool():
    return starter_pool(subjects_only=True)[::6]


@pytest.mark.parametrize("design", [Design(), Design("l1-lr"), Design("lda", max_questions=5)])
def test_a_saved_model_gives_the_classifiers_verdicts_and_they_add_up(
    real_scorer, fictional_pairs, pool, design, tmp_path
):
    IssueModel.fit(fictional_pairs, pool, design, real_scorer).save(tmp_path / "model")
    model = IssueModel.load(tmp_path / "model")
    evidence = Evidence.gather(real_scorer, fictional_pairs, pool, True)
    plain = fit(design, evidence, Folds(fictional_pairs), np.arange(80))
    found = list(model.explain(fictional_pairs, 2, real_scorer))
    np.testing.assert_allclose([p.probability for p in found], plain.probabilities, atol=1e-3)
    for prediction in found:
        total = sum(factor.contribution for factor in prediction.factors)
        assert 1 / (1 + np.exp(-total)) == pytest.approx(prediction.probability)
    assert len(model.pool) == np.count_nonzero(plain.weights[: len(plain.columns.questions)])
    assert len(model.pool) <= (design.max_questions or len(pool))


def test_a_verdict_does_not_depend_on_the_other_pairs(real_scorer, fictional_pairs):
    model = IssueModel.load()
    # The encoder remembers its last pairs.
    real_scorer.encoder.encode([Pair("A", "B")])
    alone = [model.predict_proba([pair], real_scorer)[0] for pair in fictional_pairs[:4]]
    together = model.predict_proba(fictional_pairs, real_scorer)
    np.testing.assert_allclose(alone, together[:4], atol=0.02)
    labels = [pair.label for pair in fictional_pairs]
    assert np.mean((together[:, 1] >= model.threshold) == labels) > 0.7
    assert "model-labelled" in model.about["note"]


def test_ranking_gives_true_reasons(real_scorer):
    facts = ["My boss fired me after I told her I was pregnant.", "She owes me three weeks' wages."]
    issues = ["Whether the will is valid.", "Whether the employer owes unpaid wages."]
    best, worst = rank_issues(IssueModel.load(), facts, issues, 3, real_scorer)
    assert (best.issue, best.prediction.relevant, worst.prediction.relevant) == (
        issues[1],
        True,
        False,
    )
    assert facts[1] in best.nearest.values() and not worst.nearest
    reasons = {factor.name: factor.reason for factor in best.prediction.factors}
    shared, lacking = reasons["wording"].split("lack")
    assert "wages" in shared and "unpaid" in lacking
    asked = [factor for factor in best.prediction.factors if factor.question]
    assert asked and all("not an answer" in factor.reason for factor in asked)


def test_a_word_with_the_same_hash_is_not_called_shared(real_scorer):
    first = {}
    words = map("".join, product("bcdfgklmnprtvz", repeat=5))
    one, other = next((w, first[word_id(w)]) for w in words if first.setdefault(word_id(w), w) != w)
    (found,) = IssueModel.load().explain([Pair(f"It is {one}.", f"Is it {other}?")], 0, real_scorer)
    assert "have none" in next(f.reason for f in found.factors if f.name == "wording")


def test_other_languages_are_judged_only_by_a_model_fitted_on_them(make_encoder, fictional_pairs):
    facts = "Mi casero no quiere reparar el techo y ahora dice que debo dejar la vivienda."
    scorer, pool = Scorer(VerifierChoice(make_encoder())), [Question("Is the rent due?")]
    english = fictional_pairs[:16]
    model = IssueModel.fit(english, pool, scorer=scorer)
    ours, theirs = model.explain([english[0], replace(english[0], facts=facts)], 1, scorer)
    assert ours.warning is None and "English" in theirs.warning
    assert (theirs.probability, [f.contribution for f in theirs.factors]) == (0.5, [0])
    with pytest.raises(UsageError, match="English"):
        rank_issues(model, [facts], ["Is rent owed?"], 1, scorer)
    assert is_english("my gf dumped me n kept my xbox, iphone, and puppy")
    spanish = [replace(pair, facts=f"{facts} {pair.case_id}") for pair in english]
    model = IssueModel.fit(spanish, pool, scorer=scorer)
    assert next(model.explain(spanish[:1], 1, scorer)).warning is None


def test_another_encoder_is_refused(make_encoder):
    with pytest.raises(UsageError, match="not the encoder that this model was fitted with"):
        IssueModel.load().predict_proba([Pair("A", "B")], Scorer(VerifierChoice(make_encoder())))


@pytest.mark.parametrize(("is_truthful", "kind"), [(True, "answer"), (False, "score")])
def test_yes_and_no_are_shown_only_for_a_verifier_that_passed(
    fictional_pairs, tmp_path, is_truthful, kind
):
    checks = list(map(json.loads, (STARTER / "checks.jsonl").read_text().splitlines()))
    true = [(c["issue"], c["question"]) for c in checks if c["answer"] and is_truthful]
    true += [(pair.issue, "Is it apt?") for pair in fictional_pairs if pair.label]

    def answer(prompt):
        yes = 0.9 if any(issue in prompt and asked in prompt for issue, asked in true) else 0.1
        return completion("Yes", {"Yes": yes, "No": 1 - yes})

    pool = [Question("Is it apt?"), Question("Is it Tuesday?")]
    with ChatServer() as server:
        server.answer = answer
        scorer = Scorer(VerifierChoice(llm="fictional", server=server.url))
        design = Design("l1-lr", "questions")
        IssueModel.fit(fictional_pairs[:24], pool, design, scorer).save(tmp_path / "model")
        assert server.url not in (tmp_path / "model/model.json").read_text()
        with pytest.raises(UsageError, match="Name that with --server"):
            IssueModel.load(tmp_path / "model").predict(fictional_pairs)
        server.requests.clear()
        pair = replace(next(p for p in fictional_pairs[24:] if p.label), label=None)
        (found,) = IssueModel.load(tmp_path / "model", server.url).explain([pair])
        assert len(server.requests) == 1
        model = IssueModel.load(tmp_path / "model", server.url)
        (given,) = model.explain([pair], answers=np.array([[0.9]], np.float32))
    assert given.factors[0].kind == "score"
    assert found.relevant and found.factors[0].kind == kind
    assert found.factors[0].reason.startswith("Probably yes") == is_truthful
