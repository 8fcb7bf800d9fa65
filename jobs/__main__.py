"""`python -m jobs` is `lexray`, for an entrypoint that can only count on Python."""

import os
import sys

from jobs.cli import main
from jobs.cluster import on_head

if __name__ == "__main__":
    status = main()
    if status and on_head():
        # A failed job may leave a thread inside Ray, and Python's clean-up can then crash.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    sys.exit(status)
