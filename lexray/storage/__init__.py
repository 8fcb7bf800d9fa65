"""Files and folders, on a local disk or on S3, behind one interface."""

import os
from pathlib import Path

from lexray.errors import UsageError
from lexray.storage.local import LocalLocation
from lexray.storage.location import Entry, Location

__all__ = ["Entry", "Location", "PathLike", "locate"]

PathLike = str | Path | Location


def locate(path: PathLike, anonymous: bool = False) -> Location:
    """A local path or an `s3://` URI. With `anonymous`, requests to S3 are not signed."""
    if isinstance(path, Location):
        return path
    if not str(path):
        raise UsageError("A path is empty. Name a file or a folder.")
    scheme, is_uri, rest = str(path).partition("://")
    if not is_uri:
        return LocalLocation(os.path.abspath(os.path.expanduser(path)))
    bucket, _, key = rest.partition("/")
    if scheme.lower() not in ("s3", "s3a") or not bucket:
        raise UsageError(f"{path} is neither a local path nor s3://BUCKET/KEY. Give one of those.")
    from lexray.storage.s3 import S3Location

    return S3Location(bucket, key.rstrip("/"), anonymous)
