"""`run.json`: the model, settings and inputs that all of a folder's rows share."""

import json
from typing import Any

from lexray.errors import UsageError
from lexray.inputs import Input
from lexray.results.shards import SCRATCH
from lexray.storage import Location, locate

FORMAT_VERSION = 2
RUN, LOCK = "run.json", "run.lock"


def updated_run(
    root: Location, identity: dict[str, Any], inputs: dict[str, Input]
) -> dict[str, Any] | None:
    """What `run.json` must become, or None if it is right already. Raises on a conflict."""
    paths = {name: str(given.location) for name, given in inputs.items()}
    run = {"format_version": FORMAT_VERSION, **identity, "inputs": paths}
    if (old := _read(root)) is None:
        return run
    if (version := old["format_version"]) != FORMAT_VERSION:
        remedy = "Upgrade Lexray" if version > FORMAT_VERSION else "Give --out a new folder"
        raise UsageError(f"{root} has output format {version}, not {FORMAT_VERSION}. {remedy}.")
    for key, value in identity.items():
        if old.get(key) != value:
            raise UsageError(
                f"{root} was labelled with other {key}: {json.dumps(old.get(key))}. "
                "Use the same again, or give --out a new folder."
            )
    for name, given in inputs.items():
        earlier = locate(old["inputs"].get(name, given.location))
        if earlier.resolved() != given.location.resolved():
            raise UsageError(
                f"{root} already has rows from {earlier}, and the ids of {given.location} would "
                "clash with them. Rename one, or give --out a new folder."
            )
    run["inputs"] = old["inputs"] | paths
    return None if run == old else run


def _read(root: Location) -> dict[str, Any] | None:
    foreign = UsageError(f"{root} already holds something else. Give --out a new folder.")
    if not (found := root.stat()):
        return None
    if found.kind != "folder":
        raise foreign
    try:
        old: dict[str, Any] = json.loads((root / RUN).read())
        old["format_version"], old["inputs"] = int(old["format_version"]), dict(old["inputs"])
    except FileNotFoundError:
        # A run that was killed as it began leaves only its lock and scratch folder.
        names = {entry.name for entry in root.children()} - {".DS_Store", "lost+found"}
        if names in (set(), {LOCK}, {LOCK, SCRATCH}):
            return None
        raise foreign from None
    except UsageError:
        raise
    except (ValueError, KeyError, TypeError):
        raise foreign from None
    return old
