"""Jobs on a real local Ray, each in a process of its own."""

import subprocess
import sys

import pytest

from jobs.cli import main


@pytest.fixture
def court(tmp_path, judgment):
    folder = tmp_path / "court"
    folder.mkdir()
    for number in range(12):
        (folder / f"{number}.txt").write_text(judgment[150 * number :])
    return folder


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


def test_no_ray_starts_by_itself_once_ours_has_stopped():
    script = """
from unittest.mock import patch
from jobs.local_ray import local_ray
with patch("jobs.local_ray.chdir", side_effect=KeyboardInterrupt):
    try:
        local_ray(1).__enter__()
    except KeyboardInterrupt:
        from ray._private.auto_init_hook import auto_init_ray
with patch("ray.init") as init:
    auto_init_ray()
assert not init.called
"""
    subprocess.run([sys.executable, "-c", script], check=True)
