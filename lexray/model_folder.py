"""A saved model: a folder of one JSON file and one safetensors file."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.numpy
from numpy.typing import NDArray

from lexray.errors import UsageError
from lexray.storage import publish

FORMAT_VERSION = 1
_SETTINGS = "model.json"
_WEIGHTS = "weights.safetensors"


@dataclass(frozen=True)
class ModelFolder:
    kind: str
    settings: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    def save(self, path: str | Path, replace: bool = False) -> None:
        folder = Path(path)
        check_destination(folder, replace)
        weights = safetensors.numpy.save(self.arrays)
        header = {
            "format_version": FORMAT_VERSION,
            "kind": self.kind,
            "weights_sha256": hashlib.sha256(weights).hexdigest(),
        }
        publish(folder / _WEIGHTS, weights)
        publish(folder / _SETTINGS, json.dumps(header | self.settings).encode() + b"\n")

    @classmethod
    def load(cls, path: str | Path, kinds: tuple[str, ...]) -> "ModelFolder":
        settings = read_settings(path, kinds)
        weights = Path(path, _WEIGHTS).read_bytes()
        if hashlib.sha256(weights).hexdigest() != settings["weights_sha256"]:
            raise UsageError(f"{Path(path, _WEIGHTS)} is damaged. Copy or train the model again.")
        return cls(settings["kind"], settings, safetensors.numpy.load(weights))


def read_settings(path: str | Path, kinds: tuple[str, ...]) -> dict[str, Any]:
    """A saved model's JSON alone, which is quick to read."""
    try:
        settings: dict[str, Any] = json.loads(Path(path, _SETTINGS).read_bytes())
        version, kind = settings["format_version"], settings["kind"]
    except (OSError, ValueError, KeyError, TypeError):
        raise UsageError(
            f"{path} is not a Lexray model: it has no readable {_SETTINGS}. "
            "Give a folder that `lexray roles train` or `pretrain` wrote."
        ) from None
    if version != FORMAT_VERSION:
        raise UsageError(f"{path} has model format {version}. Upgrade Lexray to open it.")
    if kind not in kinds:
        raise UsageError(f"{path} holds {kind}. Give a folder that holds {' or '.join(kinds)}.")
    return settings


def check_destination(path: Path, replace: bool = False) -> None:
    """Refuse a path where saving would destroy something. Call it before a long training run."""
    if not path.exists():
        return
    if not path.is_dir() or {p.name for p in path.iterdir()} - {_SETTINGS, _WEIGHTS}:
        raise UsageError(f"{path} holds something other than a model. Give a new folder.")
    if (path / _SETTINGS).exists() and not replace:
        raise UsageError(f"{path} already holds a model. Give a new folder, or use --replace.")
