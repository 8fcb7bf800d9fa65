"""Jobs on a real local Ray, each in a process of its own."""

import contextlib
import ipaddress
import json
import os
import time

import psutil
import pytest

from jobs.cli import main


@pytest.fixture
def court(tmp_path, judgment):
    folder = tmp_path / "court"
    folder.mkdir()
    for number in range(12):
        (folder / f"{number}.txt").write_text(judgment[150 * number :])
    return folder


@pytest.fixture
def run_watched(tmp_path, assert_ended):
    def run(command):
        """The job must stay on loopback, say nothing of Ray, and leave nothing behind."""
        home = tmp_path / "home"
        home.mkdir()
        addresses, processes = set(), set()
        with (tmp_path / "stdout").open("w") as stdout, (tmp_path / "stderr").open("w") as stderr:
            job = psutil.Popen(
                command, stdout=stdout, stderr=stderr, env=os.environ | {"HOME": str(home)}
            )
            deadline = time.monotonic() + 300
            while job.poll() is None:
                if time.monotonic() > deadline:
                    job.terminate()
                    pytest.fail("the job hangs")
                with contextlib.suppress(psutil.Error):
                    for process in [job, *job.children(recursive=True)]:
                        processes.add(process)
                        for link in process.net_connections():
                            addresses.update(end.ip for end in (link.laddr, link.raddr) if end)
                time.sleep(0.2)
        errors = (tmp_path / "stderr").read_text()
        assert job.returncode == 0, errors
        assert "ray" not in errors.lower()
        assert addresses
        assert all(ipaddress.ip_address(a.removeprefix("::ffff:")).is_loopback for a in addresses)
        assert_ended(processes)
        assert not list(home.iterdir())
        return (tmp_path / "stdout").read_text()

    return run


def test_ray_gives_the_rows_of_a_run_in_one_process(
    run_watched, command, court, tmp_path, rows, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "jobs.py").write_text("raise SystemExit('a module of the user was imported')")
    run_watched(command("label", court, "--out", tmp_path / "ray", "--workers", 2))
    main(["label", str(court), "--out", str(tmp_path / "here")])
    for table in ("documents", "sentences"):
        here = [pytest.approx(row, abs=1e-4) for row in rows(tmp_path / "here", table)]
        assert rows(tmp_path / "ray", table) == here


def test_folds_on_ray_train(run_watched, command, corpus_folder, tmp_path):
    with (corpus_folder / "ship.txt").open("a") as file:
        file.write("Section 2 defines a ship.\tSTA\n")
    args = ["roles", "cv", corpus_folder, "--folds", 2, "--epochs", 30, "--out", tmp_path / "cv"]
    assert run_watched(command(*args)).count("(no examples of STA)") == 1
    scores = json.loads((tmp_path / "cv/scores.json").read_text())["corpora"]["corpus"]
    assert (len(scores["folds"]), scores["sentences"]) == (2, 73)
    assert scores["accuracy"] > 0.8
