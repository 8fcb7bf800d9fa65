"""A command as a Ray job: join the cluster, check the paths, and choose where it runs."""

import logging
import os
import signal
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, chdir, contextmanager
from functools import partial
from unittest.mock import patch

from jobs.cluster import WORKER
from jobs.cluster.nodes import PLAN, Plan
from jobs.cluster.on_worker import on_worker
from jobs.cluster.paths import check_paths
from jobs.cluster.watch import watching
from jobs.local_ray import ALLOCATOR, short_ray_errors, without_chatter
from jobs.resources import GPU_SHARE, THREADS

# These only plan and report, and hand all else to workers, so the head can run them. It outlives
# any worker. Every other command runs on a worker as a whole.
_PLANNERS = ("jobs.label:", "jobs.claims.mine:", "jobs.roles:", "jobs.tune:", "jobs.paper:")
_WITH_ENCODERS = ("jobs.issues.", "jobs.claims.", "jobs.prompt:")
# Never a key: whoever can list the jobs can read these. Each node has its own credentials.
_PASSED_ON = (
    "AWS_ENDPOINT_URL_S3",
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY",
    "LRU_CACHE_CAPACITY",
    THREADS,
    GPU_SHARE,
)
_FOR_WORKERS = {
    WORKER: "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # Or a worker that reserved no GPU would use its node's all the same.
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "1",
}


def run_as_job(run: Callable[[Namespace], int], args: Namespace) -> int:
    with _joined(args.verbose), watching():
        check_paths(args)
        prints_one = args.run == "jobs.label:run" and args.out is None
        if args.run.startswith(_PLANNERS) and not prints_one:
            return run(args)
        has_encoder = args.run.startswith(_WITH_ENCODERS)
        leads = has_encoder and hasattr(args, "workers")
        if leads and args.run.startswith("jobs.issues."):
            _keep_ray_data_here()
        # With --server, these two still run an encoder in the command itself.
        encodes = getattr(args, "fine_tune", None) or getattr(args, "verifier", None) == "fast"
        may_use_gpu = has_encoder and bool(encodes or not getattr(args, "server", None))
        return on_worker(partial(run, args), may_use_gpu, leads)


@contextmanager
def _joined(verbose: bool) -> Iterator[None]:
    settings = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    settings |= _FOR_WORKERS | ALLOCATOR | {PLAN: Plan.read().to_json()}
    on_terminate = signal.getsignal(signal.SIGTERM)
    # Without the second, a name that the job's own environment has too would be an error.
    switches = {"RAY_ENABLE_AUTO_CONNECT": "0", "RAY_OVERRIDE_JOB_RUNTIME_ENV": "1"}
    with (
        patch.dict(os.environ, switches),
        tempfile.TemporaryDirectory("", "lexray-") as empty,
        _logs_off_stdout(verbose),
    ):
        import ray

        try:
            with short_ray_errors(verbose):
                # Workers import from the folder that Ray starts in, which may have a `jobs.py`.
                with without_chatter(verbose), chdir(empty):
                    ray.init(runtime_env={"env_vars": settings}, log_to_driver=verbose)
                signal.signal(signal.SIGTERM, on_terminate)
                yield
        finally:
            if not verbose:
                # After an early end Ray Data's threads go on, and complain that Ray has gone.
                logging.disable(logging.CRITICAL)
            ray.shutdown()


def _logs_off_stdout(verbose: bool) -> AbstractContextManager[object]:
    """A thread of Ray's prints among the results, as when a node is lost."""
    from ray._private import worker

    show = worker.print_worker_logs

    def divert(data: object, _: object, *options: object) -> None:
        if verbose:
            show(data, sys.stderr, *options)

    return patch.object(worker, "print_worker_logs", divert)


def _keep_ray_data_here() -> None:
    """All jobs share these actors, which live on the node of the first to want them."""
    from ray.data._internal.execution.node_trackers import actor_location
    from ray.data._internal.stats import get_or_create_stats_actor

    actor_location.get_or_create_actor_location_tracker()
    get_or_create_stats_actor()
