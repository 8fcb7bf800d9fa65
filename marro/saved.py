"""What can be known of a saved role model without loading PyTorch."""

import hashlib
import json
from collections.abc import Collection
from pathlib import Path

from lexray.errors import UsageError
from lexray.model_folder import read_settings
from lexray.storage import PathLike

KIND = "roles"
BUNDLED = Path(__file__).parent / "bundled"


def check_label_set(wanted: str, available: Collection[str]) -> None:
    if wanted not in available:
        raise UsageError(
            f"This model does not give {wanted!r} labels. Use {' or '.join(available)}, "
            "or another model."
        )


def model_identity(path: PathLike | None, labels: str) -> str:
    """A hash of a model's settings and weights, once it is known to give these labels."""
    settings = read_settings(path or BUNDLED, kinds=(KIND,))
    check_label_set(labels, settings["labels"])
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
