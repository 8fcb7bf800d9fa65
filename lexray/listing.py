"""From a file to the documents in it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

from lexray.compression import past_limit
from lexray.containers import Columns, Container, is_container, is_table, open_container
from lexray.containers.container import Archive
from lexray.containers.table import MissingColumn, TableContainer
from lexray.document import Status, Unreadable
from lexray.errors import UsageError
from lexray.inputs import Input
from lexray.readers import check_readable
from lexray.source import UNREACHED, File, Source
from lexray.tables import column_key

MAX_DEPTH = 4
MAX_RATIO, ALWAYS_ALLOWED = 100, 2 * 2**30
_READ_AHEAD = 32 * 2**20
_NOT_A_JUDGMENT = re.compile(
    r"(?:^|/)(?:readme|licen[cs]e|manifest|index|listing|checksums?|(?:md5|sha\d+)sums?"
    r"|(?:tag)?manifest-(?:md5|sha\d+)|bagit|bag-info|robots|_success|_(?:common_)?metadata)"
    r"(?:\.txt)?$"
    # What systems, editors and version control leave behind.
    r"|(?:^|/)(?:\.DS_Store|\.git\w*|\._[^/]*|~\$[^/]*)$|/(?:__MACOSX|\.git)/|_\$folder\$$"
    # An earlier run's tables have a `text` column too, and its manifest has text files.
    r"|/(?:documents|sentences|manifest)/(?:part|listed)-\d{8}T\d{6}-[^/]*$",
    re.IGNORECASE,
)


def unpacked_limit(file: File) -> int:
    return max(ALWAYS_ALLOWED, MAX_RATIO * file.entry.size)


def list_sources(file: File, columns: Columns) -> Iterator[Source]:
    """At least one source. A container has one of its own if it is damaged or empty."""
    entry = file.entry
    whole = Source(file.doc_id, file, entry.version)
    if entry.kind == "unreadable":
        yield _unreached(whole, entry.error)
    elif entry.kind == "special":
        yield replace(whole, problem=(Status.UNSUPPORTED, "not a plain file"))
    elif (whole := _checked(whole)).problem or not is_container(file.doc_id):
        yield whole
    else:
        try:
            with file.location.open(entry, _READ_AHEAD) as stream:
                yield from _Listing(columns, unpacked_limit(file)).inside(whole, stream)
        except OSError as error:
            yield _unreached(whole, error.strerror)


def check_named_tables(inputs: dict[str, Input], columns: Columns) -> None:
    """In a folder, a table without the columns is an index. Named alone, it is a mistake."""
    tables = [(n, i) for n, i in inputs.items() if i.entry.kind == "file" and is_table(n)]
    present: list[str] = []
    for name, given in tables:
        limit = unpacked_limit(File(name, given.location, given.entry))
        try:
            with given.location.open(given.entry, 2**20) as stream:
                table = open_container(name, stream, columns, limit)
        except MissingColumn as error:
            if len(tables) == len(inputs) and given.entry.size:
                raise UsageError(f"{given.location}: {error}.") from None
        except Unreadable:
            continue
        else:
            assert isinstance(table, TableContainer)
            present += table.columns
    for name in columns.keep if present and len(tables) == len(inputs) else ():
        if column_key(name) not in map(column_key, present):
            raise UsageError(f"{tables[0][0]}: {MissingColumn(name, '--keep-columns', present)}.")


def _unreached(source: Source, cause: str | None) -> Source:
    return replace(source, stamp=f"{UNREACHED}{cause}", problem=(Status.FAILED, str(cause)))


def _refused(source: Source, status: Status, cause: str) -> Source:
    return replace(source, stamp=f"{source.size}:{cause}", problem=(status, cause))


def _checked(source: Source) -> Source:
    is_named = source.doc_id.count("/") == 0
    if not (is_named or source.is_row) and _NOT_A_JUDGMENT.search(source.doc_id):
        return _refused(source, Status.UNSUPPORTED, "an index or a system file, not a judgment")
    try:
        if source.is_row or not is_container(source.name):
            check_readable("" if source.is_row else source.name, source.size)
        elif not source.size:
            raise Unreadable(Status.EMPTY, "the file is empty")
        elif len(source.route) >= MAX_DEPTH:
            raise Unreadable(Status.TOO_LARGE, f"containers are nested over {MAX_DEPTH} deep")
    except Unreadable as error:
        return _refused(source, error.status, error.cause)
    return source


class _Listing:
    """All that is nested in one file shares its limit."""

    def __init__(self, columns: Columns, limit: int) -> None:
        self._columns, self._limit, self._unpacked = columns, limit, 0

    def inside(self, outer: Source, stream: BinaryIO) -> Iterator[Source]:
        is_empty = True
        try:
            container = open_container(outer.name, stream, self._columns, self._limit)
            for member in container.members():
                is_empty = False
                source = Source(
                    f"{outer.doc_id}/{member.name}", outer.file, "", (*outer.route, member)
                )
                source = _refused(source, *member.problem) if member.problem else _checked(source)
                self._unpacked += 0 if source.problem else member.size
                if self._unpacked > self._limit:
                    raise past_limit(self._limit)
                yield from [source] if source.problem else self._member(source, container)
            if is_empty:
                raise Unreadable(Status.EMPTY, "it holds no documents")
        except Unreadable as error:
            yield _refused(outer, error.status, error.cause)

    def _member(self, source: Source, container: Container) -> Iterator[Source]:
        member = source.route[-1]
        try:
            if isinstance(container, Archive) and is_container(member.name):
                with container.copy(member) as stream:
                    yield from self.inside(source, stream)
            else:
                yield replace(source, stamp=f"{member.size}:{container.digest(member)}")
        except Unreadable as error:
            yield _refused(source, error.status, error.cause)
