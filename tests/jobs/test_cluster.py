"""Jobs on a real cluster of several nodes, which loses one in the middle of each.

A node is killed while S3 keeps one of its requests waiting, so it is sure to be at work.
"""

import json
from dataclasses import asdict

import pytest

from jobs.cli import main
from lexray.storage import locate
from lexray.workspace import workspace
from marro.config import Config
from marro.corpus import read_corpus
from marro.evaluation import fold_fits
from marro.recipe import Recipe
from marro.results import Results
from marro.tuning import Trial, inner_fits
from tests.cluster import Cluster, Job, wait_for

HEAD = "127.0.0.1"
SMALL = {"filters": 32, "width": 20, "lstm_size": 16, "shift_size": 4, "learning_rate": 0.01}
SMALL |= {"epochs": 10}


@pytest.fixture(scope="module")
def running():
    with Cluster(workers=2) as cluster:
        yield cluster


@pytest.fixture
def cluster(running):
    running.hold()
    while len(running.workers()) < 2:
        running.add_node()
    return running


@pytest.fixture
def training(cluster, corpus_folder, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(SMALL))
    config = cluster.upload(tmp_path / "config.json", "config.json")
    return [cluster.upload(corpus_folder, "corpus"), "--folds", 3, "--config", config]


def while_running(job, condition):
    def check():
        assert not job.has_ended(), job.logs()
        return condition()

    return wait_for(check)


def succeed(job):
    done = job.wait()
    assert done.returncode == 0, done.stdout
    assert "(raylet)" not in done.stdout


def lose_a_node(cluster, job):
    cluster.kill_node(while_running(job, cluster.held)[0])
    cluster.hold()
    succeed(job)


def test_labelling_outlives_a_node_and_gives_work_to_a_new_one(cluster, judgment, tmp_path, rows):
    (cases := tmp_path / "cases").mkdir()
    for number in range(16):
        # Shards are cut by size, and spaces cost little to label.
        (cases / f"{number}.txt").write_text(judgment[150 * number :] + " " * 300_000)
    cluster.hold("GET", "/cases/")
    job = cluster.submit("label", cluster.upload(cases, "cases"), "--out", f"{cluster.bucket}/out")
    while_running(job, lambda: len(cluster.held()) == 2)
    lost, kept = cluster.held()
    cluster.kill_node(lost)
    new = cluster.add_node()
    cluster.hold("GET", "/cases/", only=kept)
    while_running(job, lambda: new in cluster.requests("PUT", "/out/sentences/"))
    cluster.hold()
    succeed(job)

    assert set(cluster.requests("PUT", "/out/sentences/")) == {kept, new}
    assert HEAD not in cluster.requests("GET", "/cases/")
    assert main(["label", str(cases), "--out", str(tmp_path / "here")]) == 0
    there = cluster.download("out", tmp_path / "there")
    here = [pytest.approx(row, abs=1e-4) for row in rows(tmp_path / "here", "sentences")]
    assert rows(there, "sentences") == here
    assert [row["status"] for row in rows(there, "documents")] == ["ok"] * 16


def test_folds_outlive_a_node(cluster, training, corpus_folder, tmp_path):
    cluster.hold("PUT", "/cv/lexray-work/results/")
    lose_a_node(cluster, cluster.submit("roles", "cv", *training, "--out", f"{cluster.bucket}/cv"))

    recipe = Recipe(Config(**SMALL))
    fits = fold_fits([read_corpus(corpus_folder)], recipe, 3)
    documents = [document for fit in fits for document in fit.run(locate(tmp_path / "cache"))]
    Results("default", asdict(recipe.config), documents).save(tmp_path / "here")
    here, there = (
        {file.name: file.read_bytes() for file in folder.iterdir()}
        for folder in (tmp_path / "here", cluster.download("cv", tmp_path / "there"))
    )
    assert there == here


def test_a_grid_outlives_a_node(cluster, training, corpus_folder, tmp_path):
    (tmp_path / "space.yaml").write_text("learning_rate: [1e-2, 1e-7]")
    space = cluster.upload(tmp_path / "space.yaml", "space.yaml")
    # Nothing waits if Tune hands the head's key to the workers.
    cluster.hold("PUT", "/grid/lexray-work/results/")
    out = f"{cluster.bucket}/grid"
    lose_a_node(cluster, cluster.submit("roles", "tune", *training, "--space", space, "--out", out))

    report = json.loads((cluster.download("grid", tmp_path / "there") / "trials.json").read_text())
    assert (report["best"]["learning_rate"], len(report["trials"])) == (0.01, 2)
    with workspace(None, None) as work:
        for row in report["trials"]:
            recipe = Recipe(Config(**SMALL | row["settings"]))
            whole = list(
                Trial(inner_fits([read_corpus(corpus_folder)], recipe, 3, 0, 1), work).scores()
            )
            # Whether the poor one is stopped early depends on which reports first.
            assert row["scores"] == whole[: len(row["scores"])]
            assert len(row["scores"]) >= 3


def test_a_folder_that_only_the_head_has_is_refused(running, examples):
    done = running.submit("label", examples, "--out", running.private / "out").wait()
    assert done.returncode == 2
    assert f"can see {running.private}/out.\nUse an s3:// URI" in done.stdout
    assert not list((running.folder / HEAD).glob(".lexray-*"))
    assert not (running.folder / HEAD / "out").exists()


def test_a_job_does_not_wait_for_ever_for_a_node(running, examples):
    for node in running.workers():
        running.kill_node(node)
    cases, out = running.upload(examples, "examples"), f"{running.bucket}/never"
    label = f"python -m jobs label {cases} --out {out} --s3-endpoint {running.endpoint}"
    done = Job(running, running.start_job(f"LEXRAY_WAIT_SECONDS=1 {label}")).wait()
    assert done.returncode == 1
    assert done.stdout.endswith("or see why the autoscaler cannot, and run it again.\n")
