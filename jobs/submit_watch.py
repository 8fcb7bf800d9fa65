"""Following a job: its results to stdout, the rest of its log to stderr, and how it ended."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

from jobs.submit_client import JobsClient, NoAnswer
from jobs.submit_entry import refused_tag, result_tag, started_line
from jobs.terminal import note
from lexray.errors import JobFailed, UsageError

OWN_PREFIX = "lexray-"
_ENDED = ("SUCCEEDED", "FAILED", "STOPPED")
# Polls in a row, which is two minutes or more: time to open a tunnel again.
_PATIENCE = 60
# The API gives only the whole log, so a long one is asked for less often.
_LOG_BYTES_A_SECOND = 200_000


class Log:
    """Shows each line of a growing log once."""

    def __init__(self, job: str, verbose: bool = False) -> None:
        self._job, self._verbose, self._place = job, verbose, 0
        # A job that `ray job submit` started has no such line to wait for.
        self.has_started = not job.startswith(OWN_PREFIX)
        self.refusal: str | None = None
        self._held: list[str] = []

    def take(self, log: str, is_final: bool, only_start: bool = False) -> None:
        end = len(log) if is_final else log.rfind("\n") + 1
        if end <= self._place:
            return
        fresh, self._place = log[self._place : end], end
        for line in fresh.removesuffix("\n").split("\n"):
            if only_start and self.has_started:
                break
            self._show(line)
        sys.stdout.flush()
        if is_final and not self.has_started and not self.refusal:
            for line in self._held:
                note(line)

    def _show(self, line: str) -> None:
        before, is_result, result = line.partition(result_tag(self._job))
        if line.endswith(started_line(self._job)):
            self.has_started = True
        elif line.startswith(refused_tag(self._job)):
            self.refusal = json.loads(line.removeprefix(refused_tag(self._job)))
        elif is_result:
            if before:
                note(before)
            sys.stdout.buffer.write(json.loads(result).encode(errors="surrogateescape"))
        elif self.has_started or self._verbose:
            note(line)
        else:
            self._held.append(line)


def watch(client: JobsClient, job: str, verbose: bool, only_start: bool = False) -> int:
    """The job's exit status. With `only_start`, 0 as soon as its paths have been accepted."""
    log, pause = Log(job, verbose), 0.2
    while True:
        # In this order, a job that has ended has nothing more to say.
        info = _patiently(client.info, job)
        text = _patiently(client.logs, job)
        has_ended = info["status"] in _ENDED
        log.take(text, has_ended, only_start)
        if only_start and log.has_started:
            return 0
        if log.refusal:
            raise UsageError(log.refusal)
        if has_ended:
            return _exit_status(job, info)
        time.sleep(pause + len(text) / _LOG_BYTES_A_SECOND)
        pause = min(2, pause * 1.1)


def wait_for_end(client: JobsClient, job: str) -> None:
    while _patiently(client.info, job)["status"] not in _ENDED:
        time.sleep(0.3)


def _patiently(ask: Callable[[str], Any], job: str) -> Any:
    for attempt in range(_PATIENCE):
        try:
            return ask(job)
        except NoAnswer as error:
            if attempt == 1:
                note(f"lexray: {error} Trying again.")
            time.sleep(2)
    return ask(job)


def _exit_status(job: str, info: dict[str, Any]) -> int:
    status = info.get("driver_exit_code")
    if info["status"] == "SUCCEEDED":
        return 0
    if info["status"] == "STOPPED":
        note(f"lexray: {job} was stopped. Submit the same command again to go on.")
        return 130
    if not status:
        cause = str(info.get("message")).strip().rpartition("\n")[2][:300]
        raise JobFailed(f"Ray could not run {job}: {cause}\nSubmit the same command again.")
    if status < 0:
        note(f"lexray: signal {-status} ended {job}. The head may have run out of memory.")
        return int(128 - status)
    return int(status)
