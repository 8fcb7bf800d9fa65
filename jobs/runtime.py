"""The one way for a job to get Ray: the cluster that it was submitted to, or else a private one."""

import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from jobs.cluster import on_cluster, on_head
from jobs.cluster.driver_folder import DriverLocation
from jobs.cluster.nodes import Capacity, Need
from jobs.cluster.watch import needing
from jobs.local_ray import local_ray, quiet_ray_data, short_ray_errors, without_chatter
from jobs.resources import restarts
from lexray.storage import Location, locate
from lexray.workspace import Workspace, workspace


@contextmanager
def running_ray(cores: int, verbose: bool = False, gpus: int = 0) -> Iterator[Path]:
    """`cores` and `gpus` are for a private Ray. Yields a folder for the driver's own use."""
    if not on_cluster():
        with local_ray(cores, verbose, gpus) as scratch:
            yield scratch
        return
    with (
        tempfile.TemporaryDirectory("", "lexray-", ignore_cleanup_errors=True) as folder,
        without_chatter(verbose, is_driver=on_head()),
        short_ray_errors(verbose),
    ):
        yield Path(folder)


def room_for(need: Need, together: int = 1) -> AbstractContextManager[None]:
    """Around work that would wait for ever on a cluster that has no room for it."""
    return needing(need, together) if on_cluster() else nullcontext()


@contextmanager
def shared_folder() -> Iterator[Location]:
    """A temporary folder that every worker can read and write."""
    with tempfile.TemporaryDirectory("", "lexray-", ignore_cleanup_errors=True) as folder:
        yield DriverLocation.serving(folder) if on_cluster() else locate(folder)


@contextmanager
def shared_workspace(
    out: Location | None, cache: Location | None, keep_results: bool = False
) -> Iterator[Workspace]:
    """`workspace`, which workers on other nodes can reach even where there is no `out`."""
    with ExitStack() as stack:
        out = out or stack.enter_context(shared_folder())
        yield stack.enter_context(workspace(out, cache, keep_results))


def actor_pool(
    need: Need, workers: int, most: int | None = None, queued: int = 1
) -> dict[str, Any]:
    """Options for a stage of Ray Data. On a cluster it has `workers` if there can be room for them,
    and grows to `most` as nodes join. Those that wait for room are what an autoscaler acts on.
    """
    data, least = quiet_ray_data(), workers
    if on_cluster():
        capacity, context = Capacity.now(), data.DataContext.get_current()
        if not capacity.plan.is_open:
            least = max(1, min(workers, capacity.greatest_room(need)))
        if ceiling := capacity.ceiling(need):
            most = min(most or ceiling, ceiling)
        # By default a pool whose actors have one task each never grows.
        context.autoscaling_config.actor_pool_util_upscaling_threshold = 1
        context.max_consecutive_actor_init_deaths = restarts()
    pool = data.ActorPoolStrategy(
        min_size=least,
        max_size=most if on_cluster() else workers,
        max_tasks_in_flight_per_actor=queued,
    )
    resources = {"num_cpus": need.cpus, "num_gpus": need.gpus}
    return {"compute": pool, "max_task_retries": restarts(), **resources}
