"""Running a command on a Ray cluster whose nodes share nothing but S3."""

import os
import sys
from typing import NoReturn

# Ray sets this for a job's entrypoint alone. RAY_ADDRESS would not do: any shell may have it.
_JOB = "RAY_JOB_CONFIG_JSON_ENV_VAR"
WORKER = "LEXRAY_CLUSTER_WORKER"


def on_head() -> bool:
    """Whether this process is the driver of a Ray job."""
    return _JOB in os.environ and WORKER not in os.environ


def on_cluster() -> bool:
    return _JOB in os.environ or WORKER in os.environ


def exit_with(status: int) -> NoReturn:
    """A failed job may leave a thread inside Ray, and Python's clean-up can then crash."""
    if status and on_head():
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    sys.exit(status)
