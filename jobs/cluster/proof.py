"""Showing that two machines have the same files at a path.

It imports nothing, since it runs before a job knows that the cluster has Lexray's dependencies.
"""

import os
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

REMEDY = "a folder that every node mounts at the same path"


@dataclass(frozen=True)
class Proof:
    """A machine shares `path` if it has `file`, at this size and, if given, this time."""

    path: str
    file: str
    size: int
    modified: int | None = None
    is_marker: bool = False
    or_folder: str | None = None
    """The output's parent, where the user has none. If the head has, the user means that one."""

    @classmethod
    def marking(cls, path: Path) -> "Proof":
        """A new file in or near an output. That a folder such as /tmp is on both sides proves
        nothing. If the file cannot be written, the proof does not hold even here.
        """
        folder = next(folder for folder in (path, *path.parents) if os.path.isdir(folder))
        marker = folder / f".lexray-{secrets.token_hex(8)}"
        with suppress(OSError):
            marker.touch()
        return cls(str(path), str(marker), 0, is_marker=True)

    def holds(self) -> bool:
        with suppress(OSError):
            found = os.stat(self.file)
            if found.st_size == self.size and self.modified in (None, found.st_mtime_ns):
                return True
        return self.or_folder is not None and os.path.isdir(self.or_folder)

    def remove_marker(self) -> None:
        if self.is_marker:
            with suppress(OSError):
                os.remove(self.file)
