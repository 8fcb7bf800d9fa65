"""Where a long job keeps its unfinished work, so that the same command can carry on."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from lexray.errors import UsageError
from lexray.storage import Location, locate
from lexray.storage.location import Locked

FOLDER = "lexray-work"


def digest(value: object) -> str:
    """A key for whatever JSON can hold."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


@dataclass(frozen=True)
class Workspace:
    """A key is a hash of the data and the settings, so other work is never taken for this."""

    root: Location
    cache: Location

    def checkpoint(self, key: str) -> Location:
        return self.root / "checkpoints" / f"{key}.safetensors"

    def result(self, key: str) -> Any:
        try:
            return json.loads((self.root / "results" / f"{key}.json").read())
        except (FileNotFoundError, ValueError):
            return None

    def finished(self) -> set[str]:
        return {entry.name.removesuffix(".json") for entry in (self.root / "results").children()}

    def add_result(self, key: str, result: Any) -> None:
        (self.root / "results" / f"{key}.json").publish(json.dumps(result).encode())


def check_own_folder(out: Location, names: Collection[str] | None = None) -> None:
    """For a job that keeps its results: `out` must be new, empty, or left by an earlier run.

    `names` are all that the job writes there, where it knows them ahead.
    """
    held = {entry.name for entry in out.children()}
    strangers = set() if names is None else held - {*names, FOLDER}
    if strangers or (held and FOLDER not in held):
        raise UsageError(f"{out} already holds something else. Give --out a new folder.")


@contextmanager
def sole_writer(out: Location, lock: Location) -> Iterator[None]:
    """Holds the file `lock`, or refuses `out` because another run does."""
    with ExitStack() as stack:
        try:
            stack.enter_context(lock.lock())
        except Locked:
            raise UsageError(
                f"Another run is writing to {out}. Wait for it, or give --out another folder."
            ) from None
        yield


@contextmanager
def workspace(
    out: Location | None, cache: Location | None, keep_results: bool = False
) -> Iterator[Workspace]:
    """Inside `out`, or else temporary. It is cleared once the job has ended well."""
    # It would be taken for someone else's files, and a model would be refused its place.
    if out and cache and f"{cache.resolved()}/".startswith(f"{out.resolved().rstrip('/')}/"):
        raise UsageError(f"{cache} is inside --out. Give --cache a folder of its own.")
    with ExitStack() as stack:
        out = out or locate(stack.enter_context(tempfile.TemporaryDirectory("", "lexray-")))
        root = out / FOLDER
        stack.enter_context(sole_writer(out, root / "lock"))
        yield Workspace(root, cache or root / "cache")
    for folder in [root / "checkpoints", root / "cache"] if keep_results else [root]:
        if not folder.is_remote:
            shutil.rmtree(str(folder), ignore_errors=True)
        for entry in list(folder.walk()):
            (folder / entry.name).remove()
