import gzip
import json
import resource
import subprocess
import sys

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest

from tests.chat_server import ChatServer, completion


@pytest.fixture
def pairs(examples):
    return examples / "issues/fictional-pairs.csv"


@pytest.fixture
def small(tmp_path, make_encoder, monkeypatch):
    """Options for a small pool and a tiny encoder."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pool.txt").write_text("Is the rent due?\nIs the appeal dismissed?\nIs it late?\n")
    return "--questions", tmp_path / "pool.txt", "--encoder", make_encoder()


def test_tune_fit_and_predict(lexray, pairs, small, tmp_path, bucket):
    (tmp_path / "space.yaml").write_text("LR: {C: [0.5, 2]}\nknn:\n")
    tuned = lexray("issues", "tune", pairs, *small, "--space", "space.yaml", "--out", "search")
    assert tuned.returncode == 0, tuned.stderr
    best = json.loads((tmp_path / "search/best.json").read_text())
    assert best["classifier"] == "lr" and best["settings"]["C"] in (0.5, 2)
    model = bucket / "model"
    fitted = lexray("issues", "fit", pairs, *small, "--config", "search/best.json", "--out", model)
    assert f"C {best['settings']['C']}" in fitted.stdout
    assert lexray("issues", "predict", pairs, "--model", model, "--out", "v.jsonl").returncode == 0
    rows = list(map(json.loads, (tmp_path / "v.jsonl").read_text().splitlines()))
    assert len(rows) == 80 and rows[0]["issue"] in pairs.read_text().splitlines()[1]
    for row in rows:
        assert isinstance(row["relevant"], bool) and 0 < row["probability"] < 1
        assert sum(f["contribution"] for f in row["factors"]) == pytest.approx(row["score"])
    (tmp_path / "mine.jsonl").write_text(json.dumps(rows[0] | {"label": 1}))
    for name, kept in {"pool.txt": "Is it late?", "mine.jsonl": "label"}.items():
        refused = lexray("issues", "predict", pairs, "--model", model, "--out", name)
        assert refused.returncode == 2 and kept in (tmp_path / name).read_text()
    assert "JSONL" in lexray("issues", "predict", pairs, "--out", "v.csv").stderr
    assert lexray("issues", "predict", pairs, "--model", model, "--out", "v.jsonl").returncode == 0


def test_scores_are_kept(lexray, pairs, small, tmp_path):
    def asked():
        return json.loads(lexray("issues", "score", pairs, *small, "--out", "s", "--json").stdout)

    assert asked()["asked"] == 240
    with (tmp_path / "pool.txt").open("a") as pool:
        pool.write("Is it new?\n")
    assert asked()["asked"] == 80
    table = pq.read_table(tmp_path / "s/issue-scores.parquet")
    assert table.shape == (80, 6) and table.column_names[-1] == "Is it new?"


def test_ray_gives_the_same_study(lexray, command, run_watched, pairs, small):
    study = "issues", "evaluate", pairs, *small, "--folds", 2, "--json"
    here = json.loads(lexray(*study).stdout)["methods"]
    there = json.loads(run_watched(command(*study, "--workers", 2)))["methods"]
    assert [row["method"] for row in there][:2] == ["lr", "direct judgment (cosine)"]
    assert [r["brier"] for r in there] == pytest.approx([r["brier"] for r in here], abs=1e-3)


def test_lics_scores_need_no_model(lexray, pairs, fictional_pairs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    noise = np.random.default_rng(0).random((3, 80))
    noise[0] = noise[0] * 0.4 + [0.6 * pair.label for pair in fictional_pairs]
    scores = [{"question": f"Is it {n}?", "attached_scores": list(noise[n])} for n in range(3)]
    (tmp_path / "s.json.gz").write_bytes(gzip.compress(json.dumps(scores).encode()))
    given = pairs, "--scores", "s.json.gz"
    study = lexray("issues", "evaluate", *given, "--ablations", "--folds", 2, "--out", "study")
    assert study.stdout.splitlines()[2].split()[:2] == ["lr", "1.000"], study.stderr
    assert "binary answers" in (tmp_path / "study/results.json").read_text()
    assert "Is it 0?" in lexray("issues", "stability", *given, "--folds", 2, "--out", "st").stdout
    assert (tmp_path / "st/stability.png").stat().st_size
    assert lexray("issues", "fit", *given, "--out", "model").returncode == 0
    rows = lexray("issues", "predict", *given, "--model", "model").stdout.splitlines()
    assert [json.loads(row)["relevant"] for row in rows] == [p.label for p in fictional_pairs]
    assert "Give --scores" in lexray("issues", "predict", pairs, "--model", "model").stderr


def test_scores_by_id_serve_a_fitted_model(lexray, pairs, fictional_pairs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.json").write_text(json.dumps({"7": [int(p.label) for p in fictional_pairs]}))
    (tmp_path / "q.json").write_text('[{"id": 7, "question": "Is it apt?"}]')
    given = pairs, "--scores", "s.json", "--questions", "q.json"
    lexray("issues", "fit", *given, "--out", "model")
    assert lexray("issues", "predict", *given, "--model", "model").stdout.count("\n") == 80
    assert "1.000" in lexray("issues", "evaluate", *given, "--model", "model").stdout
    refused = lexray("issues", "evaluate", *given, "--model", "model", "--folds", 3)
    assert "Leave out --folds" in refused.stderr


def test_measures_alone_ask_no_server_and_say_what_is_unused(lexray, pairs, small, tmp_path):
    with ChatServer() as server:
        options = *small, "--features", "measures", "--llm", "tiny", "--server", server.url
        (tmp_path / "few.csv").write_text("".join(pairs.read_text().splitlines(True)[:17]))
        done = lexray("issues", "fit", "few.csv", *options, "--out", "model")
        for name in ("llm", "questions"):
            assert f"--{name} has no effect" in done.stderr
        assert lexray("issues", "predict", "few.csv", "--model", "model").returncode == 0
        assert (
            "--trials has no"
            in lexray("issues", "tune", "none", "--out", "t", "--trials", 2).stderr
        )
        assert not server.requests


def test_check_says_when_answers_failed(lexray, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ChatServer() as server:
        server.answer = lambda _: completion("Hm", {"Hm": 1})
        done = lexray("issues", "check", "--llm", "tiny", "--server", server.url)
    assert "200 answers failed" in done.stderr


def test_many_blocks_do_not_run_out_of_open_files(lexray, pairs, small, monkeypatch):
    monkeypatch.setattr("lepec.blocks._CHARACTERS", 1)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (psutil.Process().num_fds() + 20, limits[1]))
    try:
        done = lexray("issues", "fit", pairs, *small, "--out", "model")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert done.returncode == 0, done.stderr


def test_a_mistake_shows_before_the_slow_imports():
    code = "import sys, jobs.issues.predict, jobs.issues.rank; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"torch", "sklearn", "ray"}.isdisjoint(loaded)


def test_rank_refuses_a_language_model_that_it_would_not_use(lexray):
    done = lexray("issues", "rank", "facts.txt", "--issues", "mine.txt", "--llm", "tiny")
    assert done.returncode == 2 and "Leave out --llm" in done.stderr


@pytest.mark.usefixtures("real_scorer")
def test_rank_needs_nothing_but_the_facts(lexray, examples):
    ranked = lexray("issues", "rank", examples / "issues/fictional-facts.txt", "--top", 3)
    assert ranked.returncode == 0, ranked.stderr
    assert "evict" in ranked.stdout.splitlines()[0]
    assert "Nearest in the facts" in ranked.stdout and "model-labelled" in ranked.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--classifier", "forest"], "for `evaluate` alone"),
        (["--classifier", "svm"], "'svm' is no classifier"),
        (["--server", "http://127.0.0.1:9"], "Add --llm"),
        (["--config", "bad.yaml"], "bad.yaml: lr: "),
    ],
)
def test_mistakes_get_a_message(lexray, pairs, small, tmp_path, options, message):
    (tmp_path / "bad.yaml").write_text("settings: {C: -1}\n")
    failed = lexray("issues", "fit", pairs, "--out", "model", *options)
    assert failed.returncode == 2 and message in failed.stderr
