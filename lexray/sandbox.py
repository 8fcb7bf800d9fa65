"""Calling a function in a child process, which may hang, swell or crash at no cost to its caller.

This is for isolation, not speed: the caller waits for each answer.
"""

import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

import psutil

from lexray.errors import JobFailed

T = TypeVar("T")
_WATCH_SECONDS = 0.05
_STARTS = 3
# PDFium makes and frees a great many small objects for each page.
_ALLOCATOR = ":".join(
    f"glibc.malloc.{name}={value}"
    for name, value in {
        "tcache_count": 4000,
        "hugetlb": 1,
        "top_pad": 2**24,
        "mmap_threshold": 2**25,
        "trim_threshold": 2**28,
    }.items()
)


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory: int


class Stopped(Exception):
    """The call ended its process, or was ended. The message says how."""


class Sandbox:
    def __init__(self, limits: Limits) -> None:
        self._seconds = limits.seconds
        self._memory = min(limits.memory, psutil.virtual_memory().total // 2)
        self._child: psutil.Popen | None = None
        self._start()

    def call(self, function: Callable[..., T], *args: Any) -> T:
        """`function` must be importable. What it raises is raised here."""
        child = self._ready()
        try:
            self._pipe.send((function, args, self._seconds))
            deadline = time.monotonic() + self._seconds
            while not self._pipe.poll(_WATCH_SECONDS):
                if time.monotonic() > deadline:
                    raise Stopped(f"took over {self._seconds:g} s")
                with suppress(psutil.Error):
                    if child.memory_info().rss > self._memory:
                        raise Stopped(f"needed over {self._memory / 2**30:.3g} GiB of memory")
            result, error = self._pipe.recv()
        except (EOFError, OSError):
            raise Stopped(f"crashed the reader ({_ending(self.close())})") from None
        except BaseException:
            self.close()
            raise
        if error:
            raise error
        return result  # type: ignore[no-any-return]

    def close(self) -> int:
        """Ends the child, and gives its exit status."""
        if not (child := self._child):
            return 0
        self._child = None
        self._pipe.close()
        with suppress(psutil.Error):
            child.kill()
        return int(child.wait() or 0)

    def _start(self) -> None:
        self._pipe, theirs = Pipe()
        self._has_answered = False
        path = os.pathsep.join(filter(None, sys.path))
        with theirs:
            self._child = psutil.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=os.environ | {"GLIBC_TUNABLES": _ALLOCATOR, "PYTHONPATH": path},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def _ready(self) -> psutil.Popen:
        """A child that cannot even start is no fault of the call's."""
        for _ in range(_STARTS):
            if not self._child:
                self._start()
            try:
                self._has_answered = self._has_answered or self._pipe.recv()
            except (EOFError, OSError):
                status = self.close()
            else:
                return self._child
        raise JobFailed(f"The process that reads documents cannot start ({_ending(status)}).")


def _ending(status: int) -> str:
    return signal.strsignal(-status) or "" if status < 0 else f"exit status {status}"


def _serve(pipe: Connection) -> None:
    import resource

    # A core dump would hold the document.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    pipe.send(True)
    answer: tuple[Any, Exception | None]
    while True:
        function, args, seconds = pipe.recv()
        # If the caller is killed while this hangs, nobody else will end it.
        signal.alarm(math.ceil(seconds) + 5)
        try:
            answer = function(*args), None
        except Exception as error:
            answer = None, error
        signal.alarm(0)
        pipe.send(answer)
        del args, answer


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
