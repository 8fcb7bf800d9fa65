"""Listing in tasks of a real local Ray, in a process of its own."""

import subprocess
import sys

from jobs.list_on_ray import RayLister

SCRIPT = """
import os, sys
from itertools import chain
import psutil, pytest
from jobs import list_on_ray
from jobs.local_ray import local_ray
from lexray.containers import Columns
from lexray.errors import StorageFault
from lexray.inputs import list_files, named_inputs
from lexray.listing import list_sources
from lexray.listing_ahead import listed_ahead

def kill_listers():
    ours = psutil.Process().children(recursive=True)
    listers = [p for p in ours if p.status() != "zombie" and "ray::_list" in "".join(p.cmdline())]
    assert listers
    for process in listers:
        process.kill()

files, columns = list(list_files(named_inputs([sys.argv[1]]))), Columns()
expected = [list(list_sources(file, columns)) for file in files]
with local_ray(1):
    assert list_on_ray.RayLister().ahead() == 0
    list_on_ray._CORES_WORTH_IT, list_on_ray.MAX_PARTS_AHEAD = 1, 1
    lister = list_on_ray.RayLister()
    assert lister.ahead() == 1
    found = listed_ahead(files, columns, lister, lambda _: True)
    assert [list(chain(*parts)) for _, parts in found] == expected

    parts = lister.start(files[0], columns)
    first = next(parts)
    kill_listers()
    assert list(chain(first, *parts)) == expected[0]

    parts = lister.start(files[0], columns)
    next(parts)
    os.remove(str(files[0].location))
    kill_listers()
    with pytest.raises(StorageFault, match="changed while it was being listed"):
        list(parts)

    os.utime(str(files[1].location), (0, 0))
    with pytest.raises(StorageFault, match="changed while it was being read"):
        list(lister.start(files[1], columns))
"""


def test_tasks_list_what_the_driver_would_even_if_one_is_killed(tmp_path, make_tar, make_zip):
    make_tar(tmp_path / "a.tar", [(f"{n}.txt", b"Dismissed.") for n in range(2100)])
    make_zip(tmp_path / "b.zip", [("b.txt", "Allowed.")])
    (tmp_path / "c.jsonl").write_text('{"text": "Remanded."}\n')
    (tmp_path / "d.tar").write_text("Not a tar.")
    (tmp_path / "e.txt").write_text("Withdrawn.")
    subprocess.run([sys.executable, "-c", SCRIPT, tmp_path], check=True, timeout=300)


def test_without_ray_nothing_is_listed_ahead():
    assert RayLister().ahead() == 0
