"""What runs work on Tune and on Train, on one real local Ray, which needs a process of its own."""

import os
import subprocess
import sys
import threading
import time
from unittest.mock import patch

import numpy as np
import pytest

from jobs.local_ray import local_ray
from jobs.resources import Share
from jobs.train_on_ray import _train
from jobs.tune_on_ray import map_on_tune
from lexray.errors import JobFailed, UsageError


def test_results_and_errors_come_back_as_they_were():
    done = subprocess.run([sys.executable, __file__], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr


def work(task, scratch):
    if isinstance(task, Exception):
        raise task
    if isinstance(task, str) and not (scratch / task).exists():
        (scratch / task).touch()
        os._exit(1)
    return task


def check_tune(scratch):
    from ray.exceptions import RayError

    # A caller's function may hold what cannot be pickled.
    found, lock = {}, threading.Lock()

    def keep(number, result):
        with lock:
            found[number] = result

    def refuse(*_):
        raise UsageError("No room.")

    def run(tasks, on_result=keep):
        found.clear()
        map_on_tune(work, tasks, scratch, Share(1, 2, 0), scratch, on_result)

    run([])
    tasks = [{"done": True, (1, 2): {"a/b": 0.5}}, [1, [2]], None, np.arange(50_000), "dies once"]
    run(tasks)
    np.testing.assert_equal(found, dict(enumerate(tasks)))
    assert found[3].flags.writeable

    with pytest.raises(UsageError, match=r"^Too few\.\nAdd more\.$"):
        run([7, UsageError("Too few.\nAdd more."), *range(30)])
    assert found[0] == 7
    assert len(found) < 30
    with pytest.raises(UsageError, match=r"^No room\.$"):
        run([1], refuse)
    with pytest.raises(RayError, match=r"KeyError: 'lost'$"):
        run([KeyError("lost")])


def one_rank_raises(error):
    import ray.train

    if ray.train.get_context().get_world_rank() == 1:
        raise error
    time.sleep(3600)


if __name__ == "__main__":
    with pytest.raises(JobFailed) as failure, local_ray(2) as folder:
        check_tune(folder)
        with patch("jobs.resources.RESTARTS", 0):
            _train(one_rank_raises, [MemoryError("full")], Share(2, 1, 0), folder, lambda: None)
    assert str(failure.value).splitlines()[0] == "A Ray worker failed: MemoryError: full"
