"""`python -m jobs` is `lexray`, for an entrypoint that can only count on Python."""

from jobs.cli import main
from jobs.cluster import exit_with

if __name__ == "__main__":
    exit_with(main())
