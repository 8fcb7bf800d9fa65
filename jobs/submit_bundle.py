"""The zip that becomes a job's working folder on every node.

It is built from a list of what belongs in it, so neither the folder that the user works in nor a
.gitignore above the installed packages has any say.
"""

import io
import zipfile
from collections.abc import Mapping
from pathlib import Path

from lexray.errors import UsageError

PACKAGES = ("jobs", "lexray", "marro", "lepec", "normative")
# The package-data of pyproject.toml, which is not there to read once Lexray is installed.
DATA = (
    "lexray/layout/common_words.txt",
    "lepec/starter/*",
    "lepec/starter/model/*",
    "marro/bundled/*",
    "normative/data/*",
)
# Ray's dashboard takes no larger request, whatever the cap on a working folder.
_LARGEST = 100 * 2**20
_ROOT = Path(__file__).parent.parent


def own_files() -> dict[str, Path]:
    patterns = [*(f"{package}/**/*.py" for package in PACKAGES), *DATA]
    found = {p.relative_to(_ROOT): p for pattern in patterns for p in _ROOT.glob(pattern)}
    return {
        name.as_posix(): path
        for name, path in found.items()
        if path.is_file() and not any(part.startswith(".") for part in name.parts)
    }


def make_bundle(given: Mapping[str, Path]) -> bytes:
    """Lexray and the `given` files. The same content gives the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as bundle:
        for name, path in sorted((own_files() | dict(given)).items()):
            bundle.writestr(zipfile.ZipInfo(name), path.read_bytes(), zipfile.ZIP_DEFLATED, 1)
    if buffer.tell() >= _LARGEST:
        raise UsageError(
            f"Lexray and the command's files take {buffer.tell() >> 20} MiB, and Ray accepts "
            f"{_LARGEST >> 20}. Put the model on S3, and give its s3:// URI."
        )
    return buffer.getvalue()
