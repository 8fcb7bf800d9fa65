"""What becomes of the local paths in a submitted command.

Settings files and saved models travel with the job. Documents, corpora and results never do: their
paths are made absolute, and the head must show that it sees the same files there.
"""

import argparse
import os
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from jobs.cli import build_parser
from jobs.submit_entry import Proof
from lexray.errors import UsageError
from lexray.inputs import list_files, named_inputs

MOST_SENT = 64 * 2**20
_PATH_METAVARS = ("DIR", "FILE", "MODEL", "INPUT", "CORPUS", "PAIRS", "LABELS", "RESULTS", "SITE")
_WRITTEN = {"out", "cache"}
_SETTINGS = {"config", "cues", "grid", "issues", "questions", "seeds", "space"}
_MODELS = {"model", "start_from", "vectors"}
_MODEL_FILES = ("model.json", "weights.safetensors")
_BUILT_IN_MODELS = ("bundled", "starter")
# A hub's name or a folder. Results record the folder's path, so it must outlast the job.
_NAME_OR_FOLDER = {"encoder", "fine_tune", "llm"}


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
            if proof.is_marker:
                with suppress(OSError):
                    os.remove(proof.file)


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
    job = Travelling(list(command))
    try:
        for action in _path_actions(parser, args):
            given = getattr(args, action.dest)
            for value in given if isinstance(given, list) else [given]:
                if isinstance(value, str) and value != action.default and "://" not in value:
                    _replace(job.words, action, value, _travel(job, action.dest, value, args))
    except BaseException:
        job.remove_markers()
        raise
    return job


def _path_actions(
    parser: argparse.ArgumentParser, args: argparse.Namespace
) -> Iterator[argparse.Action]:
    """Known by how `--help` shows them, so that a new command needs no entry here."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for child in action.choices.values():
                yield from _path_actions(child, args)
        elif parser.get_default("run") == args.run and (
            not (action.option_strings or action.choices)
            or str(action.metavar).startswith(_PATH_METAVARS)
            or action.dest in _NAME_OR_FOLDER
        ):
            yield action


def _replace(words: list[str], action: argparse.Action, value: str, new: str) -> None:
    if isinstance(value, _Word):
        words[value.place] = new
        return
    for place, word in enumerate(words):
        option, _, rest = word.partition("=")
        if rest == value and any(name.startswith(option) for name in action.option_strings):
            words[place] = f"{option}={new}"


def _travel(job: Travelling, dest: str, value: str, args: argparse.Namespace) -> str:
    """The path that the cluster is to use."""
    if not value:
        raise UsageError("A path is empty. Name a file or a folder.")
    expanded = os.path.expanduser(value)
    path = Path(os.path.abspath(expanded))
    if dest in _WRITTEN:
        job.proofs.append(_marker(path))
        return str(path)
    is_name = dest in _NAME_OR_FOLDER or (dest in _MODELS and value in _BUILT_IN_MODELS)
    if (is_name and not path.is_dir()) or (dest == "llm" and args.server):
        return value
    if _send(job, dest, value, path):
        return f"given/{dest}/{path.name}"
    try:
        files = list_files(named_inputs([expanded]))
        first = next((file for file in files if file.entry.kind == "file"), None)
    except UsageError:
        # A full path that is not here may be on a disk that only the cluster mounts.
        if not os.path.isabs(value):
            raise
        first = None
    if first:
        job.proofs.append(Proof(str(path), str(first.location), first.entry.size))
    return str(path)


def _send(job: Travelling, dest: str, value: str, path: Path) -> bool:
    """Of a model's folder, only the model."""
    name = f"given/{dest}/{path.name}"
    files = {name: path} if dest in _SETTINGS else {}
    if dest in _MODELS:
        files = {f"{name}/{file}": path / file for file in _MODEL_FILES}
    # Ray drops a name with a backslash as it unpacks.
    if not files or "\\" in name or not all(file.is_file() for file in files.values()):
        return False
    if sum(file.stat().st_size for file in (job.files | files).values()) > MOST_SENT:
        return False
    job.files |= files
    job.sent.append(value)
    return True


def _marker(path: Path) -> Proof:
    """A new file beside the output. That a folder such as /tmp is on both sides proves nothing."""
    folder = next((parent for parent in path.parents if parent.is_dir()), path)
    marker = folder / f".lexray-{secrets.token_hex(8)}"
    with suppress(OSError):
        marker.touch()
    only_there = None if folder == path.parent else str(path.parent)
    return Proof(str(path), str(marker), 0, is_marker=True, or_folder=only_there)
