"""A user's file of settings, in YAML or JSON."""

import json
import re
from typing import Any

import yaml

from lexray.characters import decode
from lexray.errors import UsageError
from lexray.storage import PathLike, locate


class _Loader(yaml.SafeLoader):
    """PyYAML follows YAML 1.1, in which `1e-3` is text."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d*\.?\d+[eE][-+]?\d+$"), list("-+.0123456789")
)


def read_settings_file(path: PathLike) -> dict[str, Any]:
    file = locate(path)
    data = file.read()
    try:
        text = decode(data)
        found = (
            json.loads(text) if file.name.lower().endswith(".json") else yaml.load(text, _Loader)
        )
    except (ValueError, yaml.YAMLError) as error:
        raise UsageError(f"{path} cannot be read: {' '.join(str(error).split())}") from None
    if not isinstance(found, dict):
        raise UsageError(f"{path} must hold settings by name, such as `epochs: 10`.")
    return found
