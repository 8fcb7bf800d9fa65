"""Training jobs on a real local Ray, each in a process of its own."""

import json
import time
from contextlib import suppress
from dataclasses import asdict

import psutil
import pytest
import torch

from lexray.storage import locate
from lexray.workspace import workspace
from marro import RoleModel
from marro.config import Config
from marro.corpus import read_corpus
from marro.evaluation import fold_fits
from marro.recipe import Recipe
from marro.results import Results
from marro.training import train
from marro.tuning import Trial, inner_fits

SMALL = {"filters": 32, "width": 20, "lstm_size": 16, "shift_size": 4, "learning_rate": 0.01}


@pytest.fixture
def config(tmp_path):
    def write(**changes):
        path = tmp_path / "config.json"
        path.write_text(json.dumps(SMALL | changes))
        return path

    return write


def is_training(process):
    with suppress(psutil.Error):
        return "RayTrainWorker" in " ".join(process.cmdline())


def test_a_cv_outlives_a_worker_and_resumes_to_the_figures_of_an_unbroken_one(
    run_watched, command, corpus_folder, config, tmp_path
):
    def wait_for_fits(count):
        while len(list((tmp_path / "killed").glob("*/results/*.json"))) < count:
            assert job.poll() is None
            time.sleep(0.02)

    with (corpus_folder / "ship.txt").open("a") as file:
        file.write("Section 2 defines a ship.\tSTA\n")
    args = ["roles", "cv", corpus_folder, "--folds", 3, "--config", config(epochs=50)]
    args += ["--workers", 1, "--out", tmp_path / "killed"]
    with psutil.Popen(command(*args)) as job:
        try:
            wait_for_fits(1)
            (worker,) = filter(is_training, job.children(recursive=True))
            worker.kill()
            wait_for_fits(2)
        finally:
            workers = list(filter(is_training, job.children(recursive=True)))
            job.kill()
    # A worker outlives its driver by a moment, which can be enough to finish the last fit.
    psutil.wait_procs(workers, timeout=60)
    assert not (tmp_path / "killed/scores.json").exists()
    for late in sorted((tmp_path / "killed").glob("*/results/*.json"))[2:]:
        late.unlink()
    assert run_watched(command(*args)).count("(no examples of STA)") == 2

    recipe = Recipe(Config(**SMALL, epochs=50))
    fits = fold_fits([read_corpus(corpus_folder)], recipe, 3)
    documents = [document for fit in fits for document in fit.run(locate(tmp_path / "cache"))]
    Results("default", asdict(recipe.config), documents).save(tmp_path / "whole")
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
    # What an earlier run left. Only these scores can be the reason to stop the second trial.
    earlier = Recipe(Config(**SMALL | {"epochs": 30, "learning_rate": 1e-3}))
    with workspace(locate(out), None, keep_results=True) as work:
        key = Trial(inner_fits([read_corpus(corpus_folder)], earlier, 3, 0, 1), work).key
        work.add_result(key, [0.5] * 10)
        work.add_result(f"{key}-ending", "finished")
    space.write_text("learning_rate: [1e-3, 1e-7, 1e-2]")
    first = json.loads(run_watched(command(*args)))
    assert [
        (trial["settings"]["learning_rate"], len(trial["scores"]), trial["ending"])
        for trial in first["trials"]
    ] == [(1e-2, 10, "finished"), (1e-3, 10, "finished"), (1e-7, 3, "stopped early")]
    assert first["trials"][1]["scores"] == [0.5] * 10
    assert first["best"]["learning_rate"] == 0.01
    assert json.loads(lexray(*args).stdout) == first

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
