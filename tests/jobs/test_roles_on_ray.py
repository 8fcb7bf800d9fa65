"""Training jobs on a real local Ray, each in a process of its own."""

import json
import subprocess
import time

import psutil
import pytest
import torch

from marro import RoleModel
from marro.config import Config
from marro.corpus import read_corpus
from marro.training import train

SMALL = {"filters": 32, "width": 20, "lstm_size": 16, "shift_size": 4, "learning_rate": 0.01}


@pytest.fixture
def config(tmp_path):
    def write(**changes):
        path = tmp_path / "config.json"
        path.write_text(json.dumps(SMALL | changes))
        return path

    return write


def test_a_killed_cv_resumes_to_the_figures_of_an_unbroken_one(
    run_watched, command, corpus_folder, config, tmp_path
):
    with (corpus_folder / "ship.txt").open("a") as file:
        file.write("Section 2 defines a ship.\tSTA\n")
    args = ["roles", "cv", corpus_folder, "--folds", 3, "--config", config(epochs=100), "--out"]
    with psutil.Popen(command(*args, tmp_path / "killed", "--workers", 1)) as job:
        while not list((tmp_path / "killed").glob("*/results/*.json")) and job.poll() is None:
            time.sleep(0.02)
        job.kill()
    assert not (tmp_path / "killed/scores.json").exists()
    subprocess.run(command(*args, tmp_path / "killed"), check=True)
    assert run_watched(command(*args, tmp_path / "whole")).count("(no examples of STA)") == 2

    killed, whole = (
        {p.name: p.read_bytes() for p in (tmp_path / n).iterdir()} for n in ("killed", "whole")
    )
    assert killed == whole
    scores = json.loads(whole["scores.json"])["corpora"]["corpus"]
    assert (len(scores["folds"]), scores["sentences"]) == (3, 73)
    assert scores["accuracy"] > 0.8


def test_one_fit_over_two_workers_is_the_fit_of_one(
    run_watched, command, corpus_folder, config, tmp_path
):
    # Five passages leave one worker with none in the last step.
    (corpus_folder / "ship.txt").unlink()
    still = {"epochs": 3, "dropout": 0, "word_dropout": 0, "learning_rate": 0.001}
    args = ["roles", "train", corpus_folder, "--config", config(**still), "--workers", 2]
    run_watched(command(*args, "--out", tmp_path / "model"))
    documents = read_corpus(corpus_folder).documents
    found, expected, shorter = (
        torch.tensor(model.probabilities([documents[0].sentences])[0])
        for model in (
            RoleModel.load(tmp_path / "model"),
            train(documents, Config(**SMALL | still)),
            train(documents, Config(**SMALL | still | {"epochs": 2})),
        )
    )
    assert (found - expected).abs().max() < 0.002 < (found - shorter).abs().max()


def test_a_search_stops_poor_trials_resumes_and_leaves_a_config(
    run_watched, command, lexray, corpus_folder, config, tmp_path
):
    space, out = tmp_path / "space.yaml", tmp_path / "search"
    args = ["roles", "tune", corpus_folder, "--folds", 3, "--config", config(epochs=30)]
    args += ["--space", space, "--out", out, "--workers", 1, "--json"]
    space.write_text("learning_rate: [1e-2, 1e-7]")
    first = json.loads(run_watched(command(*args)))
    assert [trial["ending"] for trial in first["trials"]] == ["finished", "stopped early"]
    assert first["best"]["learning_rate"] == 0.01
    assert json.loads(lexray(*args).stdout) == first

    space.write_text("learning_rate: [1e-2, 1e-7, 1e-8]")
    more = json.loads(subprocess.run(command(*args), capture_output=True, check=True).stdout)
    assert [len(trial["scores"]) for trial in more["trials"]] == [10, 3, 3]
    assert all(trial in more["trials"] for trial in first["trials"])

    model = tmp_path / "model"
    lexray("roles", "train", corpus_folder, "--config", out / "best.json", "--out", model)
    assert RoleModel.load(model).config == Config(**first["best"])
    assert "other data" in lexray(*args, "--test-fold", 2).stderr


def test_the_papers_tables_from_one_command(
    run_watched, command, lexray, corpus_folder, make_encoder, tmp_path
):
    out, shared = tmp_path / "paper", ["--encoder", make_encoder(), "--cache", tmp_path / "cache"]
    args = ["roles", "paper", corpus_folder, "--archive", corpus_folder, "--out", out, *shared]
    args += ["--folds", 2, "--transformer-folds", 1, "--epochs", 1]
    printed = run_watched(command(*args))
    assert printed.strip() == (out / "tables.md").read_text().strip()
    (row,) = (line for line in printed.splitlines() if line.endswith("| 0.617 |"))
    scores = json.loads((out / "mtl-tf-marro/scores.json").read_text())["corpora"]["corpus"]
    assert row.startswith("| mtl-tf-marro |")
    assert "fold 1 only" in row
    assert f"{scores['macro_f1']:.3f} | 0.617" in row
    assert "| CRF | mtl-marro-no-crf | mtl-marro |" in printed
    assert lexray(*args).stdout == printed

    with (corpus_folder / "ship.txt").open("a") as file:
        file.write("No costs.\tRPC\n")
    embedded = json.loads(lexray("roles", "embed", corpus_folder, *shared, "--json").stdout)
    assert (embedded["embedded"], embedded["sentences"]) == (1, 25)
