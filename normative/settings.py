"""The settings of a claim classifier, and their presets."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from lexray.errors import UsageError
from lexray.storage import locate

PAPER_ENCODER = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
_CHOICES = {
    "features": ("concerns", "plain"),
    "gate": ("learned", "centroid", "off"),
    "classifier": ("logistic", "neighbours"),
}


@dataclass(frozen=True)
class Settings:
    """docs/claims.md says what each does."""

    encoder: str = PAPER_ENCODER
    features: str = "concerns"
    gate: str = "learned"
    threshold: float | None = None
    classifier: str = "logistic"
    neighbours: int = 3
    strength: float = 1.0
    cues: bool = True
    label_names: bool = True
    mixed_precision: bool = True

    @property
    def encoding(self) -> tuple[str, str, bool]:
        """All that a sentence's features depend on."""
        return self.encoder, self.features, self.mixed_precision

    def changed(self, changes: Mapping[str, Any], where: object) -> "Settings":
        known = [field.name for field in fields(self)]
        # YAML reads a bare `off` as false.
        changes = {k: "off" if k == "gate" and v is False else v for k, v in changes.items()}
        changes |= {k: v.lower() for k, v in changes.items() if k in _CHOICES and type(v) is str}
        for name, value in changes.items():
            if name not in known:
                raise UsageError(f"{where}: {name!r} is no setting. Use {', '.join(known)}.")
            if wanted := _unmet(name, value):
                raise UsageError(f"{where}: {name} is {value!r}. Give {wanted}.")
        return replace(self, **changes)


def model_version(model: str) -> list[str]:
    """A user's own model may be trained again under the same name."""
    if not os.path.exists(model):
        return [model]
    place = locate(model)
    return [place.resolved(), *map(repr, place.walk() if os.path.isdir(model) else [place.stat()])]


def _unmet(name: str, value: Any) -> str | None:
    is_number = type(value) in (int, float) and math.isfinite(value)
    match name:
        case "encoder":
            return None if isinstance(value, str) and value else "a model's name or folder"
        case "threshold":
            return None if value is None or (is_number and 0 <= value <= 1) else "0 to 1"
        case "neighbours":
            return None if type(value) is int and value > 0 else "a whole number of 1 or more"
        case "strength":
            return None if is_number and value > 0 else "a number above 0"
        case "cues" | "label_names" | "mixed_precision":
            return None if isinstance(value, bool) else "true or false"
    return None if value in _CHOICES[name] else " or ".join(_CHOICES[name])


PRESETS = {
    "default": Settings(),
    "paper": Settings(features="plain", gate="centroid", classifier="neighbours"),
}
