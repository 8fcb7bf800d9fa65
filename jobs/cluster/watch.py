"""Watching a cluster grow and shrink. Ray would wait for ever for a node that never comes."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from jobs.cluster.nodes import Capacity, Need, Plan, alive_nodes
from jobs.terminal import note
from lexray.errors import JobFailed, UsageError

WAIT = "LEXRAY_WAIT_SECONDS"
_WITH_AUTOSCALER, _WITHOUT = 1200, 120
_LOOK_SECONDS = 1

_needs: list[tuple[Need, int]] = []


@contextmanager
def needing(need: Need, together: int = 1) -> Iterator[None]:
    """Within it, the job ends if the cluster stays too long without room for these workers."""
    Capacity.now().check(need, together)
    _needs.append((need, together))
    try:
        yield
    finally:
        _needs.remove((need, together))


@contextmanager
def watching() -> Iterator[None]:
    plan, done, failures = Plan.read(), threading.Event(), list[JobFailed]()
    patience = os.environ.get(WAIT) or str(_WITH_AUTOSCALER if plan.has_autoscaler else _WITHOUT)
    if not patience.isdecimal():
        raise UsageError(f"{WAIT} is {patience!r}. Give a whole number of seconds.")

    def watch() -> None:
        known, since = None, None
        while not done.is_set():
            if (nodes := alive_nodes()).keys() != known:
                known = nodes.keys()
                _refresh_ray()
            capacity = Capacity(tuple(nodes.values()), plan)
            unmet = [
                f"{n} worker{'s' * (n > 1)} of {need}"
                for need, n in list(_needs)
                if capacity.room(need) < n
            ]
            if not unmet:
                since = None
            elif since is None:
                since = time.monotonic()
                note(f"Waiting up to {patience} s for the cluster to have room for {unmet[0]}.")
            elif time.monotonic() > since + int(patience):
                remedy = "Add worker nodes, or see why the autoscaler cannot, and run it again."
                cause = f"For {patience} s the cluster has had no room for {unmet[0]}."
                failures.append(JobFailed(f"{cause}\n{remedy}"))
                # Nothing else gets the main thread out of Ray's waits. A job has SIGINT blocked.
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
                return
            done.wait(_LOOK_SECONDS)

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    except KeyboardInterrupt:
        if failures:
            raise failures[0] from None
        raise
    finally:
        done.set()
        thread.join()


def _refresh_ray() -> None:
    """Data and Train learn of nodes from this actor, which by itself looks every 20 seconds."""
    import ray

    with suppress(ValueError, ray.exceptions.RayError):
        ray.get_actor("AutoscalingCoordinator", "AutoscalingCoordinator")._tick.remote()
