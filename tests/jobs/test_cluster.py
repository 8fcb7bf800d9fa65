"""`lexray submit` to a real cluster of several nodes, under token authentication.

A node is killed while S3 keeps one of its requests waiting, so it is sure to be at work. Every
job costs seconds, so each test also tries one of the ways to submit, leave and follow a job.
"""

import json
import shutil
import signal
from dataclasses import asdict
from pathlib import Path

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

BUNDLED = Path(__file__).parents[2] / "marro/bundled"
HEAD = "127.0.0.1"
SMALL = {"filters": 32, "width": 20, "lstm_size": 16, "shift_size": 4, "learning_rate": 0.01}
SMALL |= {"epochs": 10}


@pytest.fixture(scope="module")
def cluster():
    """Each worker node has one core, and one logical GPU that only a transformer is to take."""
    # Under nohup or in the background, commands would inherit these as ignored. Tests send both.
    usual = {signal.SIGHUP: signal.SIG_DFL, signal.SIGINT: signal.default_int_handler}
    before = {number: signal.signal(number, handler) for number, handler in usual.items()}
    with Cluster(workers=2, gpus=1) as running:
        yield running
    for number, handler in before.items():
        signal.signal(number, handler)


@pytest.fixture
def two_workers(cluster):
    cluster.hold()
    while len(cluster.workers()) < 2:
        cluster.add_node()


@pytest.fixture
def submit(cluster, command):
    return lambda *words: command("submit", "--address", cluster.address, *words)


@pytest.fixture
def detach(cluster, submit):
    def start(*words):
        done = cluster.run(submit("--detach", "--", *words, "--s3-endpoint", cluster.endpoint))
        assert done.returncode == 0, done.stderr
        return Job(cluster, done.stdout.strip())

    return start


@pytest.fixture
def follow(cluster, submit):
    def to_its_end(job):
        done = cluster.run(submit("--follow", job.name))
        assert done.returncode == 0, done.stderr
        assert "(raylet)" not in done.stdout + done.stderr
        return done.stdout

    return to_its_end


@pytest.fixture
def training(cluster, two_workers, corpus_folder):
    # No node has this file unless it is sent.
    (config := cluster.private / "config.json").write_text(json.dumps(SMALL))
    return [cluster.upload(corpus_folder, "corpus"), "--folds", 3, "--config", config]


def started_job(cluster, word):
    def names():
        jobs = [job for job in cluster.api("jobs/") if word in job["entrypoint"]]
        return [job["submission_id"] for job in jobs if job["status"] != "PENDING"]

    return Job(cluster, wait_for(names)[0])


def while_running(job, condition):
    def check():
        assert not job.has_ended(), job.logs()
        return condition()

    return wait_for(check)


def lose_a_node(cluster, job):
    cluster.kill_node(while_running(job, cluster.held)[0])
    cluster.hold()


def test_labelling_outlives_a_node_and_gives_work_to_a_new_one(
    cluster, two_workers, detach, follow, judgment, make_tar, tmp_path, rows
):
    (cases := tmp_path / "cases").mkdir()
    for number in range(16):
        # Shards are cut by size, and spaces cost little to label.
        (cases / f"{number}.txt").write_text(judgment[150 * number :] + " " * 300_000)
    tar = make_tar(tmp_path / "bulk.tar", [(f"{n}.txt", judgment[n:].encode()) for n in (0, 99)])
    inputs = cluster.upload(cases, "cases"), cluster.upload(tar, tar.name)
    cluster.hold("GET", "/cases/")
    model = cluster.upload(BUNDLED, "model")
    job = detach("label", *inputs, "--model", model, "--out", f"{cluster.bucket}/out", "--json")
    while_running(job, lambda: len(cluster.held()) == 2)
    lost, kept = cluster.held()
    cluster.kill_node(lost)
    new = cluster.add_node()
    cluster.hold("GET", "/cases/", only=kept)
    while_running(job, lambda: new in cluster.requests("PUT", "/out/sentences/"))
    cluster.hold()
    assert json.loads(follow(job))["statuses"]["ok"] == 18

    assert set(cluster.requests("PUT", "/out/sentences/")) == {kept, new}
    assert HEAD not in cluster.requests("GET", "/cases/") + cluster.requests("GET", "/bulk.tar")
    assert sorted(cluster.requests("GET", "/model/weights")) == sorted([lost, kept, new])
    assert main(["label", str(cases), str(tar), "--out", str(tmp_path / "here")]) == 0
    there = cluster.download("out", tmp_path / "there")
    here = [pytest.approx(row, abs=1e-4) for row in rows(tmp_path / "here", "sentences")]
    assert rows(there, "sentences") == here
    assert [row["status"] for row in rows(there, "documents")] == ["ok"] * 18


def test_folds_outlive_a_node(cluster, detach, follow, training, corpus_folder, tmp_path):
    cluster.hold("PUT", "/cv/lexray-work/results/")
    job = detach("roles", "cv", *training, "--out", f"{cluster.bucket}/cv")
    lose_a_node(cluster, job)
    follow(job)

    recipe = Recipe(Config(**SMALL))
    fits = fold_fits([read_corpus(corpus_folder)], recipe, 3)
    documents = [document for fit in fits for document in fit.run(locate(tmp_path / "cache"))]
    Results("default", asdict(recipe.config), documents).save(tmp_path / "here")
    here, there = (
        {file.name: file.read_bytes() for file in folder.iterdir()}
        for folder in (tmp_path / "here", cluster.download("cv", tmp_path / "there"))
    )
    assert there == here


def test_a_grid_outlives_a_node_and_a_closed_terminal(
    cluster, submit, follow, training, corpus_folder, tmp_path
):
    (space := cluster.private / "space.yaml").write_text("learning_rate: [1e-2, 1e-7]")
    # Nothing waits if Tune hands the head's key to the workers.
    cluster.hold("PUT", "/grid/lexray-work/results/")
    out = ["--out", f"{cluster.bucket}/grid", "--s3-endpoint", cluster.endpoint]
    client = cluster.spawn(submit("--", "roles", "tune", *training, "--space", space, *out))
    job = started_job(cluster, "space.yaml")
    cluster.signal(client, signal.SIGHUP)
    assert cluster.finish(client).returncode == 129
    lose_a_node(cluster, job)
    follow(job)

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


def test_a_reader_feeds_a_gpu_for_a_job_from_the_users_own_folder(
    cluster, submit, lexray, make_encoder, corpus_folder, rows, examples, tmp_path
):
    model, recipe = cluster.private / "model", ["--preset", "tf-marro", "--encoder", make_encoder()]
    lexray("roles", "train", corpus_folder, "--out", model, "--epochs", 1, *recipe)
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/__init__.py").write_text("raise SystemExit('the wrong package')")
    name = 'it\'s a "case" $(exit 9) ${HOME}.txt'
    shutil.copy(examples / "fictional-tenancy-appeal.txt", tmp_path / name)
    done = cluster.run(submit("--", "label", name, "--out", "out", "--model", model), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("Labelled 1 of 1 documents")
    assert f"Sending {model} with the job." in done.stderr
    assert "entrypoint" not in done.stderr
    assert cluster.token not in json.dumps(cluster.api("jobs/"))

    lexray("label", tmp_path / name, "--out", tmp_path / "here", "--model", model)
    here = [pytest.approx(row, abs=1e-3) for row in rows(tmp_path / "here", "sentences")]
    assert rows(tmp_path / "out", "sentences") == here
    actors = cluster.api("v0/actors?detail=1&limit=1000")["data"]["result"]["result"]
    for stage, resources in {"_Reader": {"CPU": 1}, "_FedLabeller": {"GPU": 1}}.items():
        held = [actor["required_resources"] for actor in actors if stage in actor["class_name"]]
        assert held
        assert held == [resources] * len(held)


def test_a_folder_that_the_head_does_not_share_is_refused(cluster, submit):
    # The head has a folder of this name, but it is another one.
    (folder := cluster.private / "cases").mkdir()
    (folder / "a.txt").write_text("The appeal is dismissed.")
    words = submit("--detach", "--", "label", "cases", "--out", "out")
    done = cluster.run(words, cwd=cluster.private)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"cannot see {folder}, {cluster.private}/out." in done.stderr
    assert not list(cluster.private.glob(".lexray*"))


def test_a_folder_that_only_the_head_has_is_refused(cluster, submit, examples):
    out = cluster.private / "tmp/out"
    done = cluster.run(submit("--", "label", examples, "--out", out))
    assert (done.returncode, done.stdout) == (2, "")
    assert f"can see {out}.\nUse an s3:// URI" in done.stderr
    for pattern in (".lexray-*", "out"):
        assert not list((cluster.folder / HEAD / "tmp").glob(pattern))


def test_a_command_that_runs_on_a_worker_gives_its_message_and_status(cluster, submit):
    missing = f"{cluster.bucket}/missing.txt"
    done = cluster.run(submit("--", "label", missing, "--s3-endpoint", cluster.endpoint))
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.splitlines()[1:] == [f"lexray: {missing} does not exist. Check the path."]
    assert set(cluster.requests("HEAD", "/missing.txt")) <= set(cluster.workers())


def test_a_wrong_token_is_refused(cluster, submit):
    done = cluster.run(submit("--list"), {"RAY_AUTH_TOKEN": "wrong"})
    assert (done.returncode, "refused the token" in done.stderr) == (2, True)


def test_ctrl_c_stops_the_job(cluster, submit):
    # With no --s3-endpoint, the job keeps trying a closed port.
    words = ["label", f"{cluster.bucket}/stopped.txt", "--out", f"{cluster.bucket}/stopped"]
    client = cluster.spawn(submit("--", *words))
    job = started_job(cluster, "stopped.txt")
    cluster.signal(client, signal.SIGINT)
    assert cluster.finish(client).returncode == 130
    last = json.loads(cluster.run(submit("--list", "--json")).stdout)[-1]
    assert (last["job"], last["status"]) == (job.name, "stopped")
    assert last["command"] == " ".join(["lexray", *words])
    assert cluster.run(submit("--stop", job.name)).stderr == f"{job.name} had already ended.\n"


def test_a_job_from_rays_own_client_does_not_wait_for_ever_for_a_node(cluster, examples):
    for node in cluster.workers():
        cluster.kill_node(node)
    cases, out = cluster.upload(examples, "examples"), f"{cluster.bucket}/never"
    label = f"python -m jobs label {cases} --out {out} --s3-endpoint {cluster.endpoint}"
    words = f"ray job submit --address {cluster.address} -- env LEXRAY_WAIT_SECONDS=1 {label}"
    done = cluster.run(words.split())
    assert done.returncode == 1
    assert "or see why the autoscaler cannot, and run it again.\n" in done.stdout
    assert started_job(cluster, "/never").info()["driver_exit_code"] == 1
