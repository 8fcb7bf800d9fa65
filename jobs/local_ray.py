"""A private Ray on this machine, which talks to nothing but loopback.

By default Ray binds a routable address, reports usage, and asks cloud metadata addresses where it
is. Every private Ray is started by `local_ray`, and nothing imports `ray` before it.
"""

import logging
import os
import secrets
import signal
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from lexray.errors import JobFailed, UsageError

_QUIET_AND_PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    # After Ctrl-C, a thread that is still at work would otherwise start an ordinary Ray.
    "RAY_ENABLE_AUTO_CONNECT": "0",
    "RAY_AUTH_MODE": "token",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}
# One heap for tensors and tables, which keeps what a batch frees instead of faulting it in again.
ALLOCATOR = {
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}
# Documents never pass through Ray's object store, only their names.
_OBJECT_STORE_BYTES = 256 * 2**20
_WORKER_BYTES = 2**30
_PRELOAD = "lexray_home"
# Ray's sockets lie about 65 characters below its folder, and a socket's path may have 103.
_LONGEST_TEMP_DIR = 18


def usable_cores() -> int:
    """The cores that this process may use, after affinity and container limits."""
    import joblib

    return int(joblib.cpu_count())


def affordable_workers(bytes_each: int = _WORKER_BYTES) -> int:
    """One worker a core, as far as memory allows."""
    import psutil

    return max(1, min(usable_cores(), int(psutil.virtual_memory().available // bytes_each)))


@contextmanager
def local_ray(workers: int, verbose: bool = False, gpus: int = 0) -> Iterator[Path]:
    """Run Ray with this many CPUs. Yields a private folder that lasts as long as it does."""
    # Every command imports this module, and that one is slow to import.
    from unittest.mock import patch

    parent = None if len(tempfile.gettempdir()) <= _LONGEST_TEMP_DIR else "/tmp"
    home = str(Path.home())
    with (
        tempfile.TemporaryDirectory("", "lexray-", parent, ignore_cleanup_errors=True) as scratch,
        patch.dict(os.environ, _QUIET_AND_PRIVATE, RAY_AUTH_TOKEN=secrets.token_hex(32)),
        without_chatter(verbose),
        short_ray_errors(verbose),
    ):
        import ray
        from ray._private import ray_constants

        if ray_constants.ENABLE_RAY_CLUSTER:
            raise UsageError(
                "Ray was imported before Lexray could keep it on loopback. "
                "Set RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 before importing it."
            )
        # The metadata requests have no switch. They are skipped when the head's home has this file.
        Path(scratch, "ray_bootstrap_config.yaml").write_text("{}\n")
        # Workers need the real home, for credentials and caches. A runtime environment could give
        # it back too, but would start each of them twice.
        Path(scratch, f"{_PRELOAD}.py").write_text(f"import os\nos.environ['HOME'] = {home!a}\n")
        path = os.pathsep.join([scratch, *filter(None, [os.environ.get("PYTHONPATH")])])
        on_terminate = signal.getsignal(signal.SIGTERM)
        try:
            # Workers import from the folder that Ray starts in, where a user may have a `jobs.py`.
            with patch.dict(os.environ, ALLOCATOR, HOME=scratch, PYTHONPATH=path), chdir(scratch):
                ray.init(
                    address="local",
                    num_cpus=workers,
                    num_gpus=gpus,
                    include_dashboard=False,
                    object_store_memory=_OBJECT_STORE_BYTES,
                    log_to_driver=verbose,
                    _system_config={"preload_python_modules": [_PRELOAD]},
                    _temp_dir=scratch,
                )
            signal.signal(signal.SIGTERM, on_terminate)
            yield Path(scratch)
        finally:
            # A second Ctrl-C must not leave Ray's processes behind.
            on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
            ray.shutdown()
            signal.signal(signal.SIGINT, on_interrupt)


def quiet_ray_data() -> Any:
    """`ray.data`, with its own progress bars off. Ray must be running."""
    import ray.data

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    return ray.data


@contextmanager
def short_ray_errors(verbose: bool) -> Iterator[None]:
    from ray.exceptions import RayError

    try:
        yield
    except RayError as error:
        if verbose:
            raise
        cause = str(error).strip().splitlines()[-1]
        raise JobFailed(f"A Ray worker failed: {cause}\nAdd --verbose for its logs.") from None


@contextmanager
def without_chatter(verbose: bool, is_driver: bool = True) -> Iterator[None]:
    """Ray's native code writes straight to descriptor 2, so a driver's stderr moves to a copy."""
    if verbose:
        with redirect_stdout(sys.stderr):
            yield
        return
    with (
        open(os.dup(2), "w", buffering=1, errors="replace") as copy,
        open(os.devnull, "w") as nowhere,
        redirect_stderr(copy if is_driver else sys.stderr),
        redirect_stdout(nowhere),
        # A filter would not do: Ray adds its own as it is imported.
        warnings.catch_warnings(record=True),
    ):
        os.dup2(nowhere.fileno(), 2)
        logging.disable(logging.CRITICAL)
        try:
            yield
        finally:
            logging.disable(logging.NOTSET)
            os.dup2(copy.fileno(), 2)
