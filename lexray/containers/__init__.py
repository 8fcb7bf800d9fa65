"""Files that hold many documents: tars, zips and tables. They are read in place."""

from typing import BinaryIO

from lexray import tables
from lexray.compression import unpacked, without_compression
from lexray.containers.container import Cell, Container, Member
from lexray.containers.table import Columns, TableContainer
from lexray.containers.tar import TarContainer
from lexray.containers.zip import ZipContainer

__all__ = ["Cell", "Columns", "Container", "Member", "is_container", "is_table", "open_container"]

_TARS = (".tar", ".tgz", ".tbz2", ".txz")


def is_container(name: str) -> bool:
    return without_compression(name).lower().endswith((*_TARS, ".zip", *tables.SUFFIXES))


def is_table(name: str) -> bool:
    return without_compression(name).lower().endswith(tables.SUFFIXES)


def open_container(
    name: str, stream: BinaryIO, columns: Columns, limit: int, is_plain: bool = False
) -> Container:
    """`limit` is the most bytes that a compressed stream may unpack to. `is_plain` says that it is
    not compressed, which saves a look at its start.
    """
    name = without_compression(name).lower()
    stream = stream if is_plain else unpacked(stream, limit)
    if name.endswith(_TARS):
        return TarContainer(stream)
    return ZipContainer(stream) if name.endswith(".zip") else TableContainer(name, stream, columns)
