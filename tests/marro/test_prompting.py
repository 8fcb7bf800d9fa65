import json
from dataclasses import replace

import pytest

from lexray.errors import UsageError
from lexray.language_models import open_language_model
from marro.corpus import Corpus, LabelledDocument
from marro.labels import LABEL_SETS, OWN
from marro.prompting import UNANSWERED, prompt_results
from marro.results import Results
from marro.role_prompt import RolePrompt
from tests.chat_server import ChatServer, completion, failure


@pytest.fixture
def server():
    with ChatServer() as running:
        yield running


@pytest.fixture
def llm(server):
    return open_language_model("tiny", server.url)


def corpus(labels=("FAC", "ARG", "RPC"), label_set="marro"):
    """A sentence gives its document's number, which is its fold's, and its label."""
    documents = [
        LabelledDocument(
            str(n), [f"{n} {i} {x}" for i, x in enumerate(labels * 4)], [*labels] * 4, label_set
        )
        for n in range(3)
    ]
    return Corpus("c", documents, [["0"], ["1"], ["2"]])


def sentences(prompt):
    lines = prompt.splitlines()
    return [json.loads(x.removeprefix("Sentence: ")) for x in lines if x.startswith("Sentence: ")]


def test_examples_come_from_other_folds_one_a_role(server, llm):
    server.answer = lambda prompt: completion(sentences(prompt)[-1].split()[-1])
    results = prompt_results([corpus()], llm, shots=1)
    assert results.mean("c").macro_f1 == 1 and list(results.folds("c")) == [0, 1, 2]
    for *examples, asked in map(sentences, server.prompts):
        assert sorted(example.split()[-1] for example in examples) == ["ARG", "FAC", "RPC"]
        assert asked[0] not in {example[0] for example in examples}


def test_a_test_folds_labels_change_none_of_its_prompts(server, llm):
    def prompts(of):
        server.requests.clear()
        prompt_results([of], llm, shots=2, sample=20)
        return sorted(prompt for prompt in server.prompts if sentences(prompt)[-1][0] == "0")

    own = corpus(("Claim", "Order"), OWN)
    first, *others = own.documents
    changed = replace(own, documents=[replace(first, labels=["New"] * 8), *others])
    assert prompts(own) == prompts(changed) != []


def test_the_sample_follows_the_seed_alone(server, llm):
    def asked(**options):
        server.requests.clear()
        assert prompt_results([corpus()], llm, sample=9, **options).mean("c").sentences == 9
        return {sentences(prompt)[-1] for prompt in server.prompts}

    assert asked() == asked(shots=1) != asked(seed=1)


def test_own_labels_by_their_likelihood(server, llm):
    server.answer = lambda prompt: completion("", {sentences(prompt)[-1].split()[-1][:2]: 0.9})
    results = prompt_results([corpus(("Claim", "Order"), OWN)], llm, answer="likeliest")
    assert "- Claim\n- Order\n" in server.prompts[0] and results.mean("c").macro_f1 == 1


def test_prompts_that_are_all_too_long_are_an_error(server, llm):
    server.answer = lambda _: failure(413)
    with pytest.raises(UsageError, match="--shots"):
        prompt_results([corpus()], llm)


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("Facts", "FAC"),
        ("**lower court**.", "RLC"),
        ("pre", "PRE"),
        ("Role: Ratio of the decision", "RATIO"),
        ("<think>Facts?</think>\nThe role is Statute.\nIt is no argument.", "STA"),
        ("Facts or Argument", None),
        ("A pre-trial matter", None),
        ("", None),
    ],
)
def test_reading_a_reply(reply, label):
    assert RolePrompt("marro", LABEL_SETS["marro"]).read(reply) == label


@pytest.mark.parametrize("label_set", LABEL_SETS)
def test_every_role_is_described_under_a_name_that_begins_differently(label_set):
    prompt = RolePrompt(label_set, LABEL_SETS[label_set])
    assert len({name[:2] for name in prompt.names}) == len(prompt.labels)
    assert all(f"- {name}: " in prompt.text("") for name in prompt.names)
    assert tuple(map(prompt.read, prompt.names)) == prompt.labels


def test_the_command_reports_unreadable_replies(
    lexray, server, corpus_folder, tmp_path, monkeypatch
):
    monkeypatch.setenv("LEXRAY_API_KEY", "sk-fictional")
    server.answer = lambda prompt: completion("Facts" if "bought" in prompt else "I cannot say")
    out = tmp_path / "out"
    command = ["roles", "prompt", corpus_folder, "--llm", "x", "--server", server.url, "--out", out]
    done = lexray(*command)
    assert done.returncode == 0 and "Sending 72 sentences" in done.stderr
    assert "54 counted as wrong because the reply names no single role" in done.stdout
    results = Results.load(out)
    assert results.mean("corpus").accuracy == 0.25 and UNANSWERED in results.documents[0].predicted
    saved = b"".join(file.read_bytes() for file in out.iterdir())
    assert b"sk-fictional" not in saved and b"bought" not in saved
    assert lexray(*command).returncode == 2 and len(server.requests) == 72
