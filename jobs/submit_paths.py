"""What becomes of the local paths in a submitted command.

Settings files and saved models travel with the job. Documents, corpora and results never do: their
paths are made absolute, and the head must show that it sees the same files there. Nor does an
encoder's folder: results record its path, so it must outlast the job.
"""

import argparse
import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from jobs.cli import build_parser
from jobs.cluster.node_copy import MODEL_FILES
from jobs.cluster.path_options import MODELS, WRITTEN, first_file, full_path, local_paths
from jobs.cluster.proof import Proof
from lexray.errors import UsageError

MOST_SENT = 64 * 2**20
_SETTINGS = {"config", "cues", "grid", "issues", "questions", "seeds", "space"}


@dataclass
class Travelling:
    """A command as the cluster is to run it."""

    words: list[str]
    files: dict[str, Path] = field(default_factory=dict)
    """By their names in the job's working folder."""
    sent: list[str] = field(default_factory=list)
    """The same, as the user named them."""
    proofs: list[Proof] = field(default_factory=list)

    def remove_markers(self) -> None:
        for proof in self.proofs:
            proof.remove_marker()


class _Word(str):
    """argparse hands back the objects it is given, so a value can be traced to its place."""

    place: int


def prepare(command: list[str]) -> Travelling:
    """Raises `UsageError` for a command that would not parse. Call `remove_markers` afterwards."""
    words = [_Word(word) for word in command]
    for place, word in enumerate(words):
        word.place = place
    parser = build_parser()
    args = parser.parse_args(words)
    if args.run == "jobs.submit:run":
        raise UsageError("A job cannot submit another. Give the command itself after `--`.")
    job, paths = Travelling(list(command)), list(local_paths(parser, args))
    written = [full_path(value) for action, value in paths if action.dest in WRITTEN]
    try:
        for action, value in paths:
            _replace(job.words, action, value, _travel(job, action.dest, value, written))
    except BaseException:
        job.remove_markers()
        raise
    return job


def _replace(words: list[str], action: argparse.Action, value: str, new: str) -> None:
    if isinstance(value, _Word):
        words[value.place] = new
        return
    for place, word in enumerate(words):
        option, _, rest = word.partition("=")
        if rest == value and any(name.startswith(option) for name in action.option_strings):
            words[place] = f"{option}={new}"


def _travel(job: Travelling, dest: str, value: str, written: list[Path]) -> str:
    """The path that the cluster is to use."""
    if not value:
        raise UsageError("A path is empty. Name a file or a folder.")
    path = full_path(value)
    if dest in WRITTEN:
        only_there = None if os.path.isdir(path.parent) else str(path.parent)
        job.proofs.append(replace(Proof.marking(path), or_folder=only_there))
        return str(path)
    # `claims review` knows its own folder's seeds by their path.
    if not any(map(path.is_relative_to, written)) and _send(job, dest, value, path):
        return f"given/{dest}/{path.name}"
    try:
        if proof := first_file(value):
            job.proofs.append(proof)
    except UsageError:
        # A full path that is not here may be on a disk that only the cluster mounts.
        if not os.path.isabs(value):
            raise
    return str(path)


def _send(job: Travelling, dest: str, value: str, path: Path) -> bool:
    """Of a model's folder, only the model."""
    name = f"given/{dest}/{path.name}"
    files = {name: path} if dest in _SETTINGS else {}
    if dest in MODELS:
        files = {f"{name}/{file}": path / file for file in MODEL_FILES}
    # Ray drops a name with a backslash as it unpacks.
    if not files or "\\" in name or not all(file.is_file() for file in files.values()):
        return False
    if sum(file.stat().st_size for file in (job.files | files).values()) > MOST_SENT:
        return False
    job.files |= files
    job.sent.append(value)
    return True
