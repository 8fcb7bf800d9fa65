"""Refusing, before any work, a local path that is not the same on every node."""

import os
import secrets
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from jobs.cli import build_parser
from jobs.cluster.nodes import Need, alive_nodes, on_node
from jobs.cluster.on_worker import find_worker
from jobs.cluster.watch import needing
from jobs.submit_paths import _path_actions
from lexray.errors import UsageError
from lexray.inputs import list_files, named_inputs
from lexray.storage import locate

_WRITTEN = {"out", "cache"}
_ENCODERS = {"encoder", "fine_tune", "llm"}
_NAME_OR_FOLDER = {*_ENCODERS, "model", "start_from"}
_MOUNT = "a folder that every node mounts at the same path"


@dataclass(frozen=True)
class _Sign:
    """A node that shares the path has this file. A copy has the size, but another `version`."""

    file: str
    size: int
    version: str | None = None


def check_paths(args: Namespace) -> None:
    import ray

    def shown(signs: list[_Sign]) -> list[bool]:
        found = []
        for sign in signs:
            entry = None
            with suppress(OSError):
                entry = locate(sign.file).stat()
            found.append(
                bool(entry and entry.size == sign.size and sign.version in (None, entry.version))
            )
        return found

    with ExitStack() as stack:
        signs = {
            (dest, path): sign
            for dest, path in _local_paths(args)
            if (sign := _mark(path, stack) if dest in _WRITTEN else _first_file(dest, path))
        }
        if not signs:
            return
        if not alive_nodes():
            with needing(Need(1)):
                find_worker(Need(1))
        look = ray.remote(max_retries=0)(shown)
        asked = {look.options(**on_node(n)).remote([*signs.values()]): n for n in alive_nodes()}
        while asked:
            done, _ = ray.wait(list(asked), timeout=1)
            # A node that is lost meanwhile will do no work.
            with suppress(ray.exceptions.WorkerCrashedError, ray.exceptions.NodeDiedError):
                for seen in ray.get(done):
                    if not all(seen):
                        raise _refusal(*list(signs)[seen.index(False)])
            alive = alive_nodes()
            asked = {task: n for task, n in asked.items() if task not in done and n in alive}


def _local_paths(args: Namespace) -> Iterator[tuple[str, str]]:
    for action in _path_actions(build_parser(), args):
        given = getattr(args, action.dest)
        for path in given if isinstance(given, list) else [given]:
            is_served = action.dest == "llm" and args.server
            if path and isinstance(path, str) and "://" not in path and not is_served:
                yield action.dest, path


def _mark(path: str, stack: ExitStack) -> _Sign:
    """A new file. That a folder such as /tmp is on both sides proves nothing."""
    place = Path(str(locate(path)))
    folder = next(folder for folder in (place, *place.parents) if folder.is_dir())
    marker = folder / f".lexray-{secrets.token_hex(8)}"
    try:
        marker.touch()
    except OSError as error:
        raise UsageError(
            f"The cluster's head cannot write to {path} ({error.strerror}).\n"
            f"Use an s3:// URI, or {_MOUNT}."
        ) from None
    stack.callback(marker.unlink, missing_ok=True)
    return _Sign(str(marker), 0)


def _first_file(dest: str, path: str) -> _Sign | None:
    if dest in _NAME_OR_FOLDER and not locate(path).stat():
        return None
    try:
        files = list_files(named_inputs([path]))
    except UsageError:
        raise _refusal(dest, path) from None
    if not (first := next((file for file in files if file.entry.kind == "file"), None)):
        return None
    # Workers read documents by the version that the head listed.
    version = first.entry.version if dest == "inputs" else None
    return _Sign(str(first.location), first.entry.size, version)


def _refusal(dest: str, path: str) -> UsageError:
    other = "a model's name on the Hugging Face Hub" if dest in _ENCODERS else "an s3:// URI"
    return UsageError(
        f"Not every node of the cluster can see {os.path.abspath(path)}.\nUse {other}, or {_MOUNT}."
    )
