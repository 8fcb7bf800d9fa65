"""Writing files so that a reader never sees half of one."""

import os
import uuid
from pathlib import Path


def publish(path: Path, data: bytes, scratch: Path | None = None) -> None:
    """Write `path` whole or not at all. `scratch` is a folder on the same file system."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = (scratch or path.parent) / f".{uuid.uuid4().hex}.tmp"
    try:
        with temporary.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
