"""Documents that hang, swell or crash, and runs that are killed."""

import contextlib
import os
import subprocess
import time

import psutil
import pytest

# Python imports this in every process. It makes the text reader as bad as a native parser can be.
SABOTAGE = """
import os, sys, time
if "lexray.sandbox" in sys.orig_argv:
    from lexray import isolated
    real = isolated.read
    def read(name, data, split):
        if name.endswith("crash.txt"):
            os.kill(os.getpid(), 11)
        if name.endswith(("hang.txt", "swell.txt")):
            held = b"x" * 2**29 if "swell" in name else None
            time.sleep(600)
        return real(name, data, split)
    isolated.read = read
"""


@pytest.mark.parametrize("options", [(), ("--workers", 2)])
def test_a_bad_document_costs_one_row(command, tmp_path, rows, options):
    (tmp_path / "sitecustomize.py").write_text(SABOTAGE)
    (tmp_path / "court").mkdir()
    for name in ("a", "crash", "d", "hang", "m", "swell", "z"):
        (tmp_path / "court" / f"{name}.txt").write_text("The appeal is dismissed.")
    limits = ("--timeout", 5, "--max-memory", 400)
    subprocess.run(
        command("label", tmp_path / "court", "--out", tmp_path / "out", *limits, *options),
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        check=True,
        timeout=300,
    )
    found = rows(tmp_path / "out", "documents")
    assert [row["status"] for row in found] == ["ok", "failed"] * 3 + ["ok"]
    for row, cause in zip(found[1::2], ["crashed", "took over 5 s", "of memory"], strict=True):
        assert cause in row["error"]


def test_kill_9_of_a_worker_and_of_the_driver(
    command, lexray, storage, tmp_path, rows, judgment, assert_ended
):
    for number in range(24):
        text = "\n\n".join([judgment[100 * number :]] * 70)
        (storage / "court" / f"{number}.txt").publish(text.encode())
    out = storage / "out"
    args = ("label", storage / "court", "--out", out)

    def wait_for_shards(count):
        deadline = time.monotonic() + 200
        while len(list((out / "documents").children())) < count and job.poll() is None:
            assert time.monotonic() < deadline
            time.sleep(0.02)

    job = psutil.Popen(command(*args, "--workers", 2), env=os.environ | {"TMPDIR": str(tmp_path)})
    try:
        wait_for_shards(1)
        started = job.children(recursive=True)
        next(p for p in started if "MapWorker" in " ".join(p.cmdline())).kill()
        wait_for_shards(4)
        with contextlib.suppress(psutil.Error):
            started += job.children(recursive=True)
    finally:
        job.kill()
    assert job.wait() == -9

    assert lexray(*args).returncode == 0
    lexray(*args[:-1], tmp_path / "clean")
    for table in ("documents", "sentences"):
        found, clean = rows(out, table), rows(tmp_path / "clean", table)
        confidence = [[row.pop("confidence", 0) for row in side] for side in (found, clean)]
        assert found == clean
        assert confidence[0] == pytest.approx(confidence[1], abs=1e-4)
    assert_ended(started)
