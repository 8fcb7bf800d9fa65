"""One heavy call, made on a worker node so that the head stays free."""

import io
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from typing import Any, TypeVar

from jobs.cluster import on_head
from jobs.cluster.nodes import Need, alive_nodes, on_node
from jobs.cluster.watch import needing
from jobs.resources import Share, restarts
from jobs.terminal import note
from lexray.errors import JobFailed, UsageError

Result = TypeVar("Result")

_GPUS = "CUDA_VISIBLE_DEVICES"
# It goes with the call, in memory. A runtime environment is shown to whoever lists the jobs.
_KEY = "LEXRAY_API_KEY"


def on_worker(call: Callable[[], Result], may_use_gpu: bool = False, leads: bool = False) -> Result:
    """Anywhere but on a cluster's head, this is `call()`. It is made again if its node is lost.

    A call that `leads` starts workers of its own. It reserves nothing, or it could starve them.
    """
    if not on_head():
        return call()
    import ray
    from ray.util.queue import Queue

    need = Share.of(None, 1, is_heavy=not leads or may_use_gpu, may_use_gpu=may_use_gpu).need
    notes, lost = Queue(actor_options=on_node()), 0
    with needing(need):
        while True:
            try:
                result, printed = _attempt(call, need, leads, notes)
                break
            except ray.exceptions.RayError as error:
                if isinstance(error, ray.exceptions.RayTaskError) or lost == restarts():
                    raise
                lost += 1
                note("A worker was lost. Its work goes to another.")
    sys.stdout.write(printed)
    if isinstance(result, Exception):
        raise result
    return result  # type: ignore[no-any-return]


def find_worker(need: Need) -> tuple[str, str | None]:
    """A node that has room, and the GPU that it would give. An autoscaler sees the request."""
    import ray

    def look() -> tuple[str, str | None]:
        return ray.get_runtime_context().get_node_id(), os.environ.get(_GPUS)

    found: tuple[str, str | None] = ray.get(
        ray.remote(look).options(num_cpus=need.cpus, num_gpus=need.gpus).remote()
    )
    return found


def _attempt(call: Callable[[], Any], need: Need, leads: bool, notes: Any) -> Any:
    import ray

    place: dict[str, Any] = {"num_cpus": need.cpus, "num_gpus": need.gpus}
    settings = {_KEY: os.environ.get(_KEY)}
    if leads:
        # As on one machine, it shares a GPU with its workers, so their cached vectors serve it.
        node, settings[_GPUS] = find_worker(need)
        place = on_node(node)
    settings |= dict.fromkeys(("OMP_NUM_THREADS", "LOKY_MAX_CPU_COUNT"), str(need.cpus))
    # As bytes, so that the settings are in force before PyTorch is imported.
    given = ray.cloudpickle.dumps(call), settings, os.getcwd(), notes
    running = ray.remote(max_calls=1, max_retries=0, **place)(_call).remote(*given)
    is_done = False
    while not is_done:
        is_done = bool(ray.wait([running], timeout=0.5)[0])
        sys.stderr.write("".join(notes.get_nowait_batch(notes.size())))
        if leads and not is_done and node not in alive_nodes():
            # A task that had yet to start there would wait for the node to come back.
            ray.cancel(running)
            raise ray.exceptions.RayError("Its node was lost.")
    return ray.get(running)


class _Notes(io.TextIOBase):
    def __init__(self, queue: Any) -> None:
        self._queue = queue

    def write(self, text: str) -> int:
        self._queue.put(text)
        return len(text)


def _call(call: bytes, settings: dict[str, str | None], folder: str, notes: Any) -> tuple[Any, str]:
    """Errors with a message for the user go back as values, which Ray does not wrap."""
    os.environ.update({name: value for name, value in settings.items() if value is not None})
    with suppress(OSError):
        os.chdir(folder)
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(_Notes(notes)):
        try:
            result = pickle.loads(call)()
        except (JobFailed, UsageError, OSError) as error:
            result = error
    return result, printed.getvalue()
