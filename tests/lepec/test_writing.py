import numpy as np
import pytest
from scipy.linalg import sqrtm

from lepec import issue_quality as quality
from lepec.generation import MAX_STEPS, candidate_issues, candidate_requests
from lepec.judgment_signs import is_judgment
from lepec.list_writing import reply_lines
from lepec.pool import Question
from lepec.question_writing import questions_in, without_near_duplicates
from lexray.language_models import Unfinished, open_language_model
from tests.chat_server import ChatServer, completion, failure


@pytest.mark.parametrize(
    "reply",
    [
        "Here they are:\n\n1. Was rent paid?\n2) Is there a lease?\n3. Why did she go?",
        "- **Rent:** Was rent paid? (Yes/No)\r\n* Q2: Is there a lease? Yes.",
        '```json\n{"questions": ["Was rent paid?", "Is there a lease?"]}\n```',
        '<think>Is it a trap?</think>"Was rent paid?" \n(ii) is there a lease?',
        "1. Was rent paid? 2. Is there a lease?",
        Unfinished("Was rent paid?\nIs there a lease?\nDid the"),
    ],
)
def test_questions_are_read_out_of_any_list(reply):
    found = [question for line in reply_lines(reply) for question in questions_in(line)]
    assert found == ["Was rent paid?", "Is there a lease?"]


def test_a_near_duplicate_lends_no_source_and_opposites_stay():
    texts = ["Did A pay B?", "Did A really pay B?", "Did A not pay B?", "Did B pay A?", "Is it?"]
    pool = [Question(text, sources=(str(i),)) for i, text in enumerate(texts)]
    vectors = np.array([[1, 0]] * 4 + [[0, 1]], np.float32)
    assert without_near_duplicates(pool, lambda _: vectors, 0.95) == [pool[0], *pool[2:]]


@pytest.mark.parametrize("count", [0, 1, 3, 8, 9, 1000])
def test_prefixes_grow_to_the_whole_in_a_bounded_number_of_calls(count):
    facts = [f"Fact {n}." for n in range(count)]
    texts = [request.text for request in candidate_requests(facts)]
    assert len(set(texts)) == min(count, MAX_STEPS) and texts == sorted(texts)
    whole = [" ".join(facts)] * bool(count)
    assert texts[-1:] == whole == [r.text for r in candidate_requests(facts, incremental=False)]


@pytest.mark.parametrize("incremental", [True, False])
def test_every_fact_is_read_by_a_model_with_little_room(incremental):
    facts = [f"The tenant broke window number {n} today." for n in range(100)]

    def answer(prompt):
        if len(prompt) > 600:
            return failure(413)
        seen = [f"- Issue: whether {n} matters." for n, fact in enumerate(facts) if fact in prompt]
        return completion("\n".join(["Sure:", *seen, "Whether 100 is cut"]), finish="length")

    with ChatServer() as server:
        server.answer = answer
        found = candidate_issues(open_language_model("tiny", server.url), facts, incremental)
    assert found == [f"Whether {n} matters." for n in range(100)]


def test_a_judgment_is_told_from_an_account_that_mentions_courts(examples):
    names = ("tenancy-appeal", "licensing-appeal", "bail-order")
    assert all(is_judgment([(examples / f"fictional-{n}.txt").read_text()]) for n in names)
    assert not is_judgment(["I got an ORDER from the HIGH COURT.", "My appeal was dismissed."])


def test_variety_by_hand():
    assert quality.distinct_n(["a b a", "A, b"], 1) == 2 / 5
    assert quality.distinct_n(["a b a", "A, b"], 2) == 2 / 3
    assert quality.self_bleu(["a b c d"] * 2) == 1 and quality.self_bleu(["a b", "c d"]) == 0
    expected = (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25
    assert quality.self_bleu(["a b c d e", "a b c d f"]) == pytest.approx(expected)
    assert set(quality.measures([["alone"], []]).values()) == {None}


def test_distances_match_their_definitions():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(30, 4)), random.normal(1, 2, (20, 4))
    one, other = np.cov(a.T), np.cov(b.T)
    spread = np.trace(one + other - 2 * sqrtm(one @ other).real)
    expected = np.sqrt(((a.mean(0) - b.mean(0)) ** 2).sum() + spread)
    assert quality.frechet_distance(a, b) == pytest.approx(expected)
    for distance in (quality.frechet_distance, quality.movers_distance):
        assert distance(a[:3], a[:3] + np.array([3, 4, 0, 0])) == pytest.approx(5)
