import json

import pytest

from jobs.cli import build_parser
from jobs.issues.facts import facts_of
from lepec.pairs import read_pairs
from lepec.pool import read_pool
from lexray.errors import UsageError
from tests.chat_server import ChatServer, completion, failure

ACCOUNT = "I rent a flat. The roof has leaked since March. My landlord will not mend it."


def answer(prompt):
    if "yes/no" in prompt:
        return completion(f"1. Is there a lease?\n2. Does it concern {prompt.split()[2]} law?")
    if "List the facts" in prompt:
        return completion("Here are the facts:\n- The roof leaked.\n- The rent was withheld.")
    if "sets out to decide" in prompt:
        return completion("1. Whether the rent was due.\n2. Whether the notice was good.")
    return completion(f"1. Whether the rent was due.\n2. Whether {len(prompt)} days is too long.")


@pytest.fixture
def server():
    with ChatServer() as running:
        running.answer = answer
        yield running


@pytest.fixture
def write(lexray, server):
    return lambda *args: lexray("issues", *args, "--llm", "tiny", "--server", server.url)


@pytest.fixture
def pairs(tmp_path):
    rows = "".join(f"The {thing} broke.,Repair,secret\n" for thing in ("roof", "door", "gate"))
    (tmp_path / "pairs.csv").write_text(f"facts,issue,label\n{rows}")
    return tmp_path / "pairs.csv"


def test_a_pool_survives_a_crash_and_is_never_overwritten(write, server, pairs, storage):
    out = storage / "pool.csv"
    command = ("questions", pairs, "--out", out, "--similarity", 1, "--concurrency", 1)
    server.answer = lambda prompt: failure(401) if "gate" in prompt else answer(prompt)
    assert write(*command).returncode == 2 and not out.stat()
    server.answer = answer
    done = write(*command)
    assert "3 calls" in done.stderr and len(server.requests) == 4
    assert "secret" not in str(server.prompts)
    keys = tuple(pair.facts_key for pair in read_pairs(pairs))
    assert [q.sources for q in read_pool(out)] == [keys, *((key,) for key in keys)]
    assert [entry.name for entry in storage.children()] == ["pool.csv"]
    assert "exists already" in write(*command).stderr and len(server.requests) == 4


def test_a_model_that_writes_no_questions_leaves_no_pool(write, server, pairs, tmp_path):
    server.answer = lambda _: completion("I cannot help.")
    done = write("questions", pairs, "--out", tmp_path / "p.csv", "--similarity", 1, "--sample", 2)
    assert done.returncode == 1 and "no yes/no questions" in done.stderr
    assert len(server.requests) == 2 and not (tmp_path / "p.csv").exists()


def test_generate_reads_files_and_labelled_folders_alike(write, lexray, judgment, tmp_path):
    (cases := tmp_path / "cases").mkdir()
    for name, text in {"a.txt": judgment, "b.txt": ACCOUNT, "c.txt": " "}.items():
        (cases / name).write_text(text)
    done = write("generate", cases, "--out", tmp_path / "all.jsonl", "--json")
    assert list(json.loads(done.stdout)["skipped"]) == ["cases/c.txt"]
    found = read_pairs(tmp_path / "all.jsonl")
    assert [pair.facts for pair in found if pair.case_id == "cases/b.txt"] == [ACCOUNT] * 4
    assert 0 < len(found[0].facts) < len(judgment) / 2
    lexray("label", cases / "a.txt", "--out", tmp_path / "labelled")
    write("generate", tmp_path / "labelled", "--out", tmp_path / "one.jsonl", "--single-pass")
    assert [pair.facts for pair in read_pairs(tmp_path / "one.jsonl")] == [found[0].facts] * 2


def test_extracted_issues_are_the_references(write, examples, make_encoder, tmp_path):
    out, judgment = tmp_path / "out.jsonl", examples / "fictional-bail-order.txt"
    options = ("--facts", "llm", "--encoder", make_encoder(), "--json")
    result = json.loads(write("generate", judgment, "--out", out, *options).stdout)
    rows = [json.loads(line) for line in out.read_text().splitlines()]
    assert [row["origin"] for row in rows] == ["judgment"] * 2 + ["generated"] * 2
    assert rows[0]["facts"] == "The roof leaked. The rent was withheld."
    assert result["references"] == 2 and all(value > 0 for value in result["measures"].values())


@pytest.mark.parametrize(
    ("text", "how", "words"),
    [
        ("", "auto", "empty"),
        ("Der Vermieter weigert sich seit Monaten, das undichte Dach zu richten.", "all", "langu"),
        (ACCOUNT, "llm", "needs a language model"),
    ],
)
def test_a_file_without_facts_gets_a_message(tmp_path, text, how, words):
    (path := tmp_path / "case.txt").write_text(text)
    args = build_parser().parse_args(["issues", "rank", str(path), "--facts", how])
    with pytest.raises(UsageError, match=words):
        facts_of(args, path)


def test_references_need_no_facts_and_leave_out_the_irrelevant(write, make_encoder, tmp_path):
    (tmp_path / "case.txt").write_text(ACCOUNT)
    (tmp_path / "known.csv").write_text("issue,label\nRent,1\nRepair,1\nWills,0\n")
    options = "--references", tmp_path / "known.csv", "--encoder", make_encoder(), "--json"
    done = write("generate", tmp_path / "case.txt", "--out", tmp_path / "out.jsonl", *options)
    assert json.loads(done.stdout)["references"] == 2
