"""Which of a command's options are local paths."""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

from jobs.cluster.proof import Proof
from lexray.inputs import list_files, named_inputs

WRITTEN = {"out", "cache"}
NAME_OR_FOLDER = {"encoder", "fine_tune", "llm"}
"""A hub's name or a folder."""
MODELS = {"model", "start_from", "vectors"}
_BUILT_IN_MODELS = ("bundled", "starter")
_METAVARS = ("DIR", "FILE", "MODEL", "INPUT", "CORPUS", "PAIRS", "LABELS", "RESULTS", "SITE")


def local_paths(
    parser: argparse.ArgumentParser, args: argparse.Namespace
) -> Iterator[tuple[argparse.Action, str]]:
    """Each as it was given. The name of a model that is not a folder here is no path."""
    # Outputs come last, or a marker in one could be taken for the first file of an input.
    for action in sorted(_path_actions(parser, args), key=lambda found: found.dest in WRITTEN):
        dest, given = action.dest, getattr(args, action.dest)
        for value in given if isinstance(given, list) else [given]:
            if not isinstance(value, str) or "://" in value or (dest == "llm" and args.server):
                continue
            may_be_name = dest in NAME_OR_FOLDER or (dest in MODELS and value in _BUILT_IN_MODELS)
            if not may_be_name or os.path.isdir(os.path.expanduser(value)):
                yield action, value


def full_path(value: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(value)))


def first_file(value: str) -> Proof | None:
    """Of a file, a folder or a glob. Raises `UsageError` if it is not there."""
    for file in list_files(named_inputs([value])):
        if file.entry.kind == "file":
            return Proof(str(full_path(value)), str(file.location), file.entry.size)
    return None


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
            or str(action.metavar).startswith(_METAVARS)
            or action.dest in NAME_OR_FOLDER
        ):
            yield action
