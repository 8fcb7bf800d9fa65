"""`python -m jobs` is `lexray`, for an entrypoint that can only count on Python."""

import sys

from jobs.cli import main

if __name__ == "__main__":
    sys.exit(main())
