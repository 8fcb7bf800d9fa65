"""What `lexray submit` starts on the cluster's head, and how it is heard.

Ray puts a job's stdout and stderr in one log. So results are written as lines of their own, tagged
with the job's id, which no document can know, and the client takes them out again.
"""

import io
import json
import os
import shlex
import sys
from dataclasses import asdict
from typing import Any

from jobs.cluster.proof import REMEDY, Proof


def entrypoint(job: str, proofs: list[Proof], words: list[str]) -> str:
    """Ray gives this to a shell. With `exec`, the signal that stops a job gets a tidy end."""
    checks = json.dumps([asdict(proof) for proof in proofs])
    return "exec " + shlex.join(["python", "-m", "jobs.submit_entry", job, checks, *words])


def started_line(job: str) -> str:
    return f"[{job} started]"


def refused_tag(job: str) -> str:
    return f"[{job} refused] "


def result_tag(job: str) -> str:
    return f"[{job} result] "


class _Results(io.RawIOBase):
    def __init__(self, job: str) -> None:
        self._tag = result_tag(job)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: Any) -> int:
        for line in bytes(data).splitlines(keepends=True):
            # One write to a file opened for appending is not mixed with another's.
            os.write(
                1, f"{self._tag}{json.dumps(line.decode(errors='surrogateescape'))}\n".encode()
            )
        return len(data)


def main(job: str, checks: str, *words: str) -> int:
    proofs = [Proof(**fields) for fields in json.loads(checks)]
    unseen = [proof.path for proof in proofs if not proof.holds()]
    for proof in proofs:
        # It may lie in a folder that the job is about to list.
        proof.remove_marker()
    if unseen:
        named = ", ".join(unseen[:3]) + (", ..." if len(unseen) > 3 else "")
        message = f"The cluster cannot see {named}.\nUse s3:// URIs, or {REMEDY}."
        print(refused_tag(job) + json.dumps(message), flush=True)
        return 2
    print(started_line(job), flush=True)
    sys.stdout = io.TextIOWrapper(io.BufferedWriter(_Results(job)), "utf-8", line_buffering=True)
    try:
        from jobs.cli import main as lexray

        return lexray(words)
    except ModuleNotFoundError as error:
        print(
            f"lexray: The cluster lacks the module {error.name}. "
            "Install this version of Lexray on every node.",
            file=sys.stderr,
        )
        return 1
    finally:
        sys.stdout.flush()


if __name__ == "__main__":
    from jobs.cluster import exit_with

    exit_with(main(*sys.argv[1:]))
