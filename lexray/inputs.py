"""From the paths that a user names to the documents under them."""

import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from lexray import tars
from lexray.document import Status, Unreadable
from lexray.errors import UsageError
from lexray.readers import check_readable
from lexray.source import Source, printable


def local_path(path: str | Path) -> Path:
    if "://" in str(path):
        raise UsageError(
            f"{path} is not a local path. Copy the files to this machine, or mount them."
        )
    return Path(os.path.abspath(os.path.expanduser(path)))


def named_inputs(paths: Sequence[str | Path]) -> dict[str, Path]:
    """Each input under its own name, which begins the ids of its documents."""
    named: dict[str, Path] = {}
    for given in paths:
        path = local_path(given)
        name = printable(path.name)
        if not str(given) or not path.exists():
            raise UsageError(f"{given!s} does not exist. Check the path.")
        if name in named:
            raise UsageError(
                f"Two inputs are named {name} ({named[name]} and {path}), so their ids would "
                "clash. Give the folder that holds both, or rename one."
            )
        named[name] = path
    return named


def list_sources(inputs: dict[str, Path], skip: Path | None = None) -> Iterator[Source]:
    """Every document, in a fixed order and with a unique id. `skip` is a folder to stay out of."""
    avoid = {_identity(skip.stat())} if skip and skip.exists() else set()
    for name, path in inputs.items():
        for file in _walk(name, str(path), avoid):
            is_tar = tars.is_tar(file.doc_id) and not file.problem
            for source in _with_unique_ids(tars.members(file)) if is_tar else [file]:
                yield _checked(source)


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino


def _walk(doc_id: str, path: str, avoid: set[tuple[int, int]]) -> Iterator[Source]:
    """Links are followed, but never back into a folder that is being walked."""
    try:
        status = os.stat(path)
        names = sorted(os.listdir(path)) if stat.S_ISDIR(status.st_mode) else None
    except OSError as error:
        yield Source(
            doc_id, printable(path), path, 0, 0, None, (Status.FAILED, str(error.strerror))
        )
        return
    if names is None:
        problem = None if stat.S_ISREG(status.st_mode) else (Status.UNSUPPORTED, "not a plain file")
        yield Source(
            doc_id, printable(path), path, status.st_size, status.st_mtime_ns, None, problem
        )
    elif _identity(status) not in avoid:
        inside = avoid | {_identity(status)}
        for name in names:
            yield from _walk(f"{doc_id}/{printable(name)}", os.path.join(path, name), inside)


def _with_unique_ids(sources: Iterable[Source]) -> Iterator[Source]:
    uses: dict[str, int] = {}
    for source in sources:
        doc_id = source.doc_id
        while doc_id in uses:
            uses[source.doc_id] += 1
            doc_id = f"{source.doc_id}#{uses[source.doc_id]}"
        uses[doc_id] = 1
        yield source if doc_id == source.doc_id else replace(source, doc_id=doc_id)


def _checked(source: Source) -> Source:
    if not source.problem:
        try:
            check_readable(source.location, source.size)
        except Unreadable as error:
            return replace(source, problem=(error.status, error.cause))
    return source


def in_shards(sources: Iterable[Source], cost: int) -> Iterator[list[Source]]:
    """Consecutive sources, in groups of about this cost."""
    shard: list[Source] = []
    total = 0
    for source in sources:
        if shard and total + source.cost > cost:
            yield shard
            shard, total = [], 0
        shard.append(source)
        total += source.cost
    if shard:
        yield shard
