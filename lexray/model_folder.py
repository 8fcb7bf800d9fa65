"""A saved model: a folder of one JSON file and one safetensors file."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray

from lexray import workspace
from lexray.errors import UsageError
from lexray.storage import Location, PathLike, locate

FORMAT_VERSION = 1
_SETTINGS = "model.json"
_WEIGHTS = "weights.safetensors"


@dataclass(frozen=True)
class ModelFolder:
    kind: str
    settings: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    def save(self, path: PathLike, replace: bool = False) -> None:
        folder = locate(path)
        check_destination(folder, replace)
        weights = safetensors.numpy.save(self.arrays)
        header = {
            "format_version": FORMAT_VERSION,
            "kind": self.kind,
            "weights_sha256": hashlib.sha256(weights).hexdigest(),
        }
        (folder / _WEIGHTS).publish(weights)
        (folder / _SETTINGS).publish(json.dumps(header | self.settings).encode() + b"\n")

    @classmethod
    def load(cls, path: PathLike, kinds: tuple[str, ...]) -> "ModelFolder":
        settings = read_settings(path, kinds)
        file = locate(path) / _WEIGHTS
        weights = file.read()
        if hashlib.sha256(weights).hexdigest() != settings["weights_sha256"]:
            raise UsageError(f"{file} is damaged. Copy or train the model again.")
        return cls(settings["kind"], settings, safetensors.numpy.load(weights))


def read_settings(path: PathLike, kinds: tuple[str, ...]) -> dict[str, Any]:
    """A saved model's JSON alone, which is quick to read."""
    try:
        settings: dict[str, Any] = json.loads((locate(path) / _SETTINGS).read())
        version, kind = settings["format_version"], settings["kind"]
    except (UsageError, PermissionError):
        raise
    except (OSError, ValueError, KeyError, TypeError):
        raise UsageError(
            f"{path} is not a Lexray model: it has no readable {_SETTINGS}. "
            "Give the --out folder of the command that made the model."
        ) from None
    if version != FORMAT_VERSION:
        raise UsageError(f"{path} has model format {version}. Upgrade Lexray to open it.")
    if kind not in kinds:
        raise UsageError(f"{path} holds {kind}. Give a folder that holds {' or '.join(kinds)}.")
    return settings


def is_saved(folder: Location) -> bool:
    """The settings are written last."""
    return bool((folder / _SETTINGS).stat())


def check_destination(path: PathLike, replace: bool = False) -> None:
    """Refuse a path where saving would destroy something. Call it before a long training run."""
    folder = locate(path)
    if not (found := folder.stat()):
        return
    names = {entry.name for entry in folder.children()} if found.kind == "folder" else None
    if names is None or names - {_SETTINGS, _WEIGHTS, workspace.FOLDER}:
        raise UsageError(f"{path} holds something other than a model. Give a new folder.")
    if _SETTINGS in names and not replace:
        raise UsageError(f"{path} already holds a model. Give a new folder, or use --replace.")
