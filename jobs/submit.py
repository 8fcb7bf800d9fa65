"""`lexray submit`: run a command as a Ray job, and follow, stop or list jobs."""

import os
import re
import secrets
import shlex
import signal
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from jobs.submit_bundle import make_bundle
from jobs.submit_client import JobsClient, NoAnswer, read_token
from jobs.submit_entry import entrypoint
from jobs.submit_paths import Travelling, prepare
from jobs.submit_watch import OWN_PREFIX, wait_for_end, watch
from jobs.terminal import note, show, show_json
from lexray.errors import JobFailed, UsageError

_SECRETS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "HF_TOKEN",
    "LEXRAY_API_KEY",
)
# A shorter value, such as `minioadmin` or `none`, may be in a path by chance.
_SHORTEST_SECRET = 16
# Linux takes 128 KiB in one argument, and Ray gives a shell the whole entrypoint as one.
_LONGEST_ENTRYPOINT = 120_000
# Ray's 3 s are too few for a stopped job to end its workers and free its lock.
_JOB_VARIABLES = {"RAY_JOB_STOP_WAIT_TIME_S": "30"}


class _HungUp(BaseException):
    """The terminal was closed."""


def run(args: Namespace) -> int:
    command = args.command[1:] if args.command[:1] == ["--"] else args.command
    if bool(command) == bool(args.follow or args.stop or args.list):
        raise UsageError("Give either a command after `--`, or one of --follow, --stop and --list.")
    if command and args.json and not args.detach:
        raise UsageError("Put --json in the command, after `--`.")
    client = JobsClient(args.address)
    if command:
        return _submit(client, command, args)
    client.connect()
    if args.list:
        return _list(client, args.json)
    if args.stop:
        return _stop(client, args.stop)
    try:
        with _leaving_it_running(client, args.follow):
            return watch(client, args.follow, args.verbose)
    except KeyboardInterrupt:
        note(f"lexray: {args.follow} goes on. {_how_to(client, 'stop', args.follow)}")
        return 130


def _submit(client: JobsClient, command: list[str], args: Namespace) -> int:
    _check_words(command)
    travelling, job = prepare(command), OWN_PREFIX + secrets.token_hex(6)
    try:
        request = _request(client, job, command, travelling)
        try:
            with _leaving_it_running(client, job):
                client.submit(request)
                then = "" if args.detach else " Ctrl-C stops it."
                note(f"Submitted {job} to {client.address}.{then}")
                status = watch(client, job, args.verbose, only_start=args.detach)
        except KeyboardInterrupt:
            note(f"Stopping {job}.")
            # An interruption may come before the cluster has heard of the job.
            with suppress(UsageError), _leaving_it_running(client, job):
                _stop(client, job)
            return 130
    finally:
        travelling.remove_markers()
    if args.detach and not status:
        note(_how_to(client, "follow", job))
        if args.json:
            show_json({"job": job, "address": client.address})
        else:
            show(job)
    return status


def _request(client: JobsClient, job: str, command: list[str], sent: Travelling) -> dict[str, Any]:
    """Nothing of this machine's environment is in it: whoever can list jobs can read it all."""
    line = entrypoint(job, sent.proofs, sent.words)
    if len(line.encode(errors="replace")) > _LONGEST_ENTRYPOINT:
        raise UsageError("The command is too long for a job. Name a folder or a quoted 'glob'.")
    if re.search("[\ud800-\udfff]", line):
        raise UsageError("A path in the command is not UTF-8. Rename it.")
    client.connect()
    client.check_versions()
    if sent.sent:
        note(f"Sending {', '.join(sent.sent)} with the job.")
    if os.environ.get("LEXRAY_API_KEY") and any(w.startswith("--serv") for w in command):
        note("lexray: LEXRAY_API_KEY is not sent. The job uses the one on the cluster's nodes.")
    bundle = client.upload(make_bundle(sent.files))
    return {
        "submission_id": job,
        "entrypoint": line,
        "runtime_env": {"working_dir": bundle, "env_vars": _JOB_VARIABLES},
        "metadata": {"command": shlex.join(["lexray", *command])},
    }


def _check_words(command: list[str]) -> None:
    """Ray keeps a job's command line, and shows it in the dashboard and the log."""
    held = {name: os.environ.get(name, "").strip() for name in _SECRETS}
    with suppress(UsageError):
        held["the cluster's token"] = read_token()[0]
    for word in command:
        for name, secret in held.items():
            if len(secret) >= _SHORTEST_SECRET and secret in word:
                raise UsageError(f"The command holds {name}, which Ray would log. Leave it out.")
        if re.match(r"(--[\w-]+=)?\s*(\w+://[^/]*@|https?://.*\?)", word, re.IGNORECASE):
            raise UsageError(
                "A URL in the command has a password or a query, which Ray would log. "
                "Set credentials on the cluster's nodes instead."
            )


@contextmanager
def _leaving_it_running(client: JobsClient, job: str) -> Iterator[None]:
    """A closed laptop or a broken tunnel must not cost hours of work."""

    def hang_up(*_: object) -> NoReturn:
        raise _HungUp

    before = signal.getsignal(signal.SIGHUP)
    if before != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, hang_up)
    try:
        yield
    except _HungUp:
        raise SystemExit(128 + signal.SIGHUP) from None
    except NoAnswer as error:
        remedy = _how_to(client, "follow", job)
        raise JobFailed(f"{error}\n{job} may still be running. {remedy}") from None
    finally:
        signal.signal(signal.SIGHUP, before)


def _how_to(client: JobsClient, action: str, job: str) -> str:
    words = ["lexray", "submit", "--address", client.address, f"--{action}", job]
    return f"To {action} it: {shlex.join(words)}"


def _stop(client: JobsClient, job: str) -> int:
    if client.stop(job):
        wait_for_end(client, job)
        note(f"{job} has stopped. Submit the same command again to go on.")
    else:
        note(f"{job} had already ended.")
    return 0


def _list(client: JobsClient, as_json: bool) -> int:
    rows = [
        {
            "job": job["submission_id"],
            "status": job["status"].lower(),
            "started": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(job["start_time"] / 1000)),
            "command": (job["metadata"] or {}).get("command", job["entrypoint"]),
        }
        for job in client.jobs()
    ]
    if as_json:
        show_json(rows)
    else:
        for row in rows:
            show("{job}  {status:9}  {started}  {command}".format(**row).replace("\n", " "))
    return 0
