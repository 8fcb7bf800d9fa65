import numpy as np
import pytest

from lepec import Pair, Scorer, VerifierChoice
from lepec.encoding import PairEncoder
from lepec.score_cache import ScoreCache
from lexray.errors import JobFailed, UsageError
from lexray.storage import locate
from lexray.storage.local import LocalLocation
from tests.chat_server import ChatServer, completion, failure

QUESTIONS = ["Is rent owed?", "Was someone arrested?"]


@pytest.fixture
def server():
    with ChatServer() as running:
        running.answer = lambda prompt: completion("Yes", {"Yes": 0.6, "No": 0.2})
        yield running


def test_one_more_question_or_pair_costs_only_what_is_missing(server, storage, fictional_pairs):
    def calls(pairs, questions):
        before = len(server.requests)
        scorer = Scorer(VerifierChoice(llm="fictional", server=server.url), storage)
        np.testing.assert_allclose(scorer.answers(pairs, questions), 0.75)
        return len(server.requests) - before

    assert calls([*fictional_pairs[:3], fictional_pairs[0]], QUESTIONS) == 6
    assert calls(fictional_pairs[2::-1], QUESTIONS[::-1]) == 0
    assert calls(fictional_pairs[:4], [*QUESTIONS, "Is there a will?"]) == 3 + 3


def test_a_failed_answer_is_not_stored_and_is_asked_for_again(server, tmp_path, fictional_pairs):
    good, pairs = server.answer, fictional_pairs[:2]
    server.answer = lambda p: failure(413) if "arrested" in p and pairs[1].issue in p else good(p)
    choice = VerifierChoice(llm="fictional", server=server.url)
    with pytest.raises(JobFailed, match=r"line 3: .*1 answers failed"):
        Scorer(choice, locate(tmp_path)).whole_answers(pairs, QUESTIONS)
    server.answer, before = good, len(server.requests)
    np.testing.assert_allclose(
        Scorer(choice, locate(tmp_path)).whole_answers(pairs, QUESTIONS), 0.75
    )
    assert len(server.requests) == before + 1


def test_answers_from_before_a_servers_refusal_are_kept(server, tmp_path, fictional_pairs):
    good, pairs = server.answer, fictional_pairs[:4]
    server.answer = lambda prompt: failure(401) if len(server.requests) > 5 else good(prompt)
    choice = VerifierChoice(llm="fictional", server=server.url, concurrency=1)
    with pytest.raises(UsageError, match="key"):
        Scorer(choice, locate(tmp_path)).answers(pairs, QUESTIONS)
    server.answer, scorer = good, Scorer(choice, locate(tmp_path))
    np.testing.assert_allclose(scorer.answers(pairs, QUESTIONS), 0.75)
    assert scorer.asked == 8 - 5


def test_the_cache_is_not_listed_for_each_block(
    make_encoder, tmp_path, fictional_pairs, monkeypatch
):
    listed, children = [], LocalLocation.children
    monkeypatch.setattr(LocalLocation, "children", lambda at: listed.append(at) or children(at))
    monkeypatch.setattr("lepec.blocks._CHARACTERS", 1)
    for questions in (QUESTIONS[:1], QUESTIONS):
        scorer = Scorer(VerifierChoice(make_encoder()), locate(tmp_path))
        assert np.isfinite(scorer.answers(fictional_pairs[:24], questions)).all()
    assert len(listed) == 2 * 3


def test_without_a_cache_each_text_is_still_read_once(make_encoder, fictional_pairs, monkeypatch):
    monkeypatch.setattr("lepec.blocks._CHARACTERS", 1)
    scorer, pairs = Scorer(VerifierChoice(make_encoder())), fictional_pairs[:12]
    scorer.answers(pairs, QUESTIONS)
    monkeypatch.delattr(scorer.encoder, "sentences")
    assert len(scorer.encoder.encode(pairs)) == 12


def test_a_worker_encodes_what_only_the_driver_holds(make_encoder, tmp_path, fictional_pairs):
    encoder = PairEncoder(make_encoder(), locate(tmp_path))
    assert len(encoder.encode(fictional_pairs[:2], missing=[])) == 2
    assert encoder.missing(fictional_pairs[:2]) == []


def test_the_cache_holds_no_text_and_passes_over_damage(tmp_path, fictional_pairs):
    pairs, answers = fictional_pairs[:2], np.array([[0.1, np.nan], [0.3, 0.4]], np.float32)
    ScoreCache(locate(tmp_path), "one").add(pairs, QUESTIONS, answers)
    np.testing.assert_array_equal(
        ScoreCache(locate(tmp_path), "one").get(pairs, QUESTIONS), answers
    )
    assert np.isnan(ScoreCache(locate(tmp_path), "another").get(pairs, QUESTIONS)).all()
    (file,) = tmp_path.rglob("*.safetensors")
    assert b"rent" not in file.read_bytes()
    file.write_bytes(file.read_bytes()[:-1] + b"\x07")
    assert np.isnan(ScoreCache(locate(tmp_path), "one").get(pairs, QUESTIONS)).all()


def test_cached_encodings_are_the_computed_ones(make_encoder, storage, fictional_pairs):
    plain = PairEncoder(make_encoder()).encode(fictional_pairs[:12])
    PairEncoder(make_encoder(), storage).encode(fictional_pairs[:6])
    encoder = PairEncoder(make_encoder(), storage)
    assert encoder.missing(fictional_pairs[:12]) == fictional_pairs[6:12]
    for ours, theirs in zip(encoder.encode(fictional_pairs[:12]), plain, strict=True):
        np.testing.assert_allclose(ours.facts, theirs.facts, atol=0.02)
        np.testing.assert_allclose(ours.words, theirs.words, rtol=0.03, atol=0.02)


@pytest.mark.parametrize("facts", ["x" * 3000, "a.b," * 900, "租" * 700, "é " * 400, "Ok"])
def test_odd_text_is_encoded(make_encoder, facts):
    (found,) = PairEncoder(make_encoder()).encode([Pair(facts, "Is A's rent owed?")])
    assert found.words.shape == (4, 2)
    assert np.isfinite(found.words).all()
    assert np.linalg.norm(found.facts, axis=1).sum() == pytest.approx(1, abs=1e-4)


def test_the_fast_verifier_follows_the_question_the_facts_and_the_issue(real_scorer):
    tenant = "My landlord wants me out of the flat because I am behind with the rent."
    driver = "The police stopped my car and say that I was drunk."
    eviction, driving = "Whether the tenant may be evicted.", "Whether the driver was intoxicated."
    pairs = [Pair(tenant, eviction), Pair(driver, eviction), Pair(tenant, driving)]
    asked = ["Is a landlord trying to evict a tenant?", "Qzx vrelp umbo snarf?"]
    real, nonsense = real_scorer.answers(pairs, asked).T
    assert real[0] > 0.8 and real[1] < 0.4 and real[2] == pytest.approx(0.5, abs=0.02)
    np.testing.assert_allclose(nonsense, 0.5, atol=0.02)


def test_the_end_of_long_facts_is_read(real_scorer):
    start = "We walked by the river and talked of the harvest. " * 150
    end = "Then my landlord served an eviction notice for unpaid rent, and locked me out. " * 8
    pairs = [Pair(facts, "Whether the tenant may be evicted.") for facts in (start, start + end)]
    without, with_it = real_scorer.answers(pairs, ["Is a landlord trying to evict a tenant?"])[:, 0]
    assert without < 0.5 < with_it
