"""The `lexray` command: how it starts and ends. Heavy imports wait until a command runs."""

import argparse
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from jobs.cluster import on_head
from jobs.options.claims import add_claims
from jobs.options.issues import add_issues
from jobs.options.label import add_label
from jobs.options.roles import add_roles
from jobs.options.submit import add_submit
from jobs.resources import keep_overrides
from lexray import __version__
from lexray.errors import JobFailed, StorageFault, UsageError

# PyTorch keeps a kernel for each batch shape. Shapes hardly recur, so it only grows: by a gigabyte
# in a transformer's first epoch. Ray's workers inherit these.
_NO_KERNEL_CACHE = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "0", "LRU_CACHE_CAPACITY": "1"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="lexray", description="Read court judgments in bulk.")
    parser.add_argument("--version", action="version", version=f"lexray {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    add_label(commands)
    add_roles(commands)
    add_issues(commands)
    add_claims(commands)
    add_submit(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    verbose = False
    for name, value in _NO_KERNEL_CACHE.items():
        os.environ.setdefault(name, value)
    # So that `kill` or a closed terminal also stops the local Ray and removes its files.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        args = build_parser().parse_args(argv)
        verbose = args.verbose
        if args.s3_endpoint:
            # Through the environment, it reaches boto3 here and in every worker.
            os.environ["AWS_ENDPOINT_URL_S3"] = args.s3_endpoint
        keep_overrides(args)
        if on_head() and args.run != "jobs.submit:run":
            from jobs.cluster.command import run_as_job

            status = run_as_job(run_command, args)
        else:
            status = run_command(args)
        sys.stdout.flush()
        return status
    except UsageError as error:
        return _fail(str(error), 2)
    except StorageFault as error:
        return _fail(f"Storage keeps failing: {error}\nRun the same command again to go on.", 1)
    except JobFailed as error:
        return _fail(str(error), 1)
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        if verbose or not error.strerror:
            raise
        return _fail(f"{error.strerror}: {error.filename}" if error.filename else error.strerror, 2)


def run_command(args: argparse.Namespace) -> int:
    module, function = args.run.split(":")
    status: int = getattr(importlib.import_module(module), function)(args)
    return status


def _fail(message: str, status: int) -> int:
    from jobs.terminal import note

    note(f"lexray: {message}")
    return status
