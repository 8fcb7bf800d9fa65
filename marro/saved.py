"""What can be known of a saved role model without loading PyTorch."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from lexray.errors import UsageError
from lexray.model_folder import read_settings
from lexray.storage import PathLike
from marro.config import Config
from marro.labels import OWN

KIND = "roles"
BUNDLED = Path(__file__).parent / "bundled"


def chosen_label_set(wanted: str | None, available: Collection[str]) -> str:
    """By default a user's own labels, where the model has them, and otherwise the seven roles."""
    wanted = wanted or (OWN if OWN in available else "marro")
    if wanted not in available:
        raise UsageError(
            f"This model does not give {wanted!r} labels. Use {' or '.join(available)}, "
            "or another model."
        )
    return wanted


@dataclass(frozen=True)
class SavedModel:
    digest: str
    """Of its settings and weights."""
    label_sets: list[str]
    is_transformer: bool

    @classmethod
    def at(cls, path: PathLike | None) -> "SavedModel":
        settings = read_settings(path or BUNDLED, kinds=(KIND,))
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
        is_transformer = Config(**settings["config"]).is_transformer
        return cls(digest, list(settings["labels"]), is_transformer)
