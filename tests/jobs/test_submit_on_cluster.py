"""`lexray submit` against a real head, under token authentication."""

import json
import shutil
import signal
from pathlib import Path

import pytest

from tests.cluster import Cluster, wait_for

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def cluster():
    with Cluster(workers=1) as running:
        yield running


@pytest.fixture
def submit(cluster, command):
    return lambda *words: command("submit", "--address", cluster.address, *words)


def test_a_job_from_the_users_own_folder(cluster, submit, rows, examples, tmp_path):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/__init__.py").write_text("raise SystemExit('the wrong package')")
    shutil.copytree(ROOT / "marro/bundled", cluster.private / "model")
    name = 'it\'s a "case" $(exit 9) ${HOME}.txt'
    shutil.copy(examples / "fictional-bail-order.txt", tmp_path / name)
    words = submit("--", "label", name, "--out", "out", "--json", "--workers", 1)
    done = cluster.run([*words, "--model", cluster.private / "model"], cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["statuses"]["ok"] == 1
    assert [row["doc_id"] for row in rows(tmp_path / "out", "documents")] == [name]
    assert f"Sending {cluster.private}/model with the job." in done.stderr
    assert "entrypoint" not in done.stderr
    assert cluster.token not in json.dumps(cluster.api("jobs/"))


def test_refusals(cluster, submit):
    done = cluster.run(submit("--list"), {"RAY_AUTH_TOKEN": "wrong"})
    assert (done.returncode, "refused the token" in done.stderr) == (2, True)
    # The head has a folder of this name, but it is another one.
    folder = cluster.private / "cases"
    folder.mkdir()
    (folder / "a.txt").write_text("The appeal is dismissed.")
    words = submit("--detach", "--", "label", "cases", "--out", "out")
    done = cluster.run(words, cwd=cluster.private)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"cannot see {folder}, {cluster.private}/out." in done.stderr
    assert not list(cluster.private.glob(".lexray*"))


def test_detach_and_follow_give_the_jobs_status(cluster, submit):
    missing = f"{cluster.bucket}/missing.txt"
    words = submit("--detach", "--", "label", missing, "--s3-endpoint", cluster.endpoint)
    job = cluster.run(words).stdout.strip()
    done = cluster.run(submit("--follow", job))
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == f"lexray: {missing} does not exist. Check the path.\n"
    last = json.loads(cluster.run(submit("--list", "--json")).stdout)[-1]
    assert (last["job"], last["status"]) == (job, "failed")
    assert last["command"].startswith(f"lexray label {missing}")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_ctrl_c_stops_the_job_and_a_closed_terminal_does_not(cluster, submit, number):
    # With no --s3-endpoint, the job keeps trying a closed port.
    source = f"{cluster.bucket}/signal-{number}.txt"
    client = cluster.spawn(submit("--", "label", source))

    def status():
        jobs = [job for job in cluster.api("jobs/") if source in job["entrypoint"]]
        return jobs and (jobs[0]["status"], jobs[0]["submission_id"])

    job = wait_for(lambda: (found := status()) and found[0] == "RUNNING" and found[1])
    cluster.signal(client, number)
    assert cluster.finish(client).returncode == 128 + number
    if number == signal.SIGHUP:
        assert status()[0] == "RUNNING"
        assert cluster.run(submit("--stop", job)).returncode == 0
    assert status()[0] == "STOPPED"
