"""Getting the content of listed sources."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import BinaryIO

from lexray.compression import unpacked
from lexray.containers import Cell, Columns, Container, Member, open_container
from lexray.containers.container import Archive
from lexray.listing import unpacked_limit
from lexray.source import File, Source

_REQUESTS_AT_ONCE = 8
_READ_AHEAD = (2**20, 64 * 2**20)


class Fetcher:
    """Keeps the last containers open, so that a compressed one read in order is unpacked once."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._file: File | None = None
        self._open: list[tuple[Member | None, BinaryIO, Container]] = []

    def fetches(self, sources: Sequence[Source]) -> Iterator[Callable[[], Cell]]:
        """For each source, a call that gives its content. Remote files are asked for ahead."""
        spans: Counter[str] = Counter()
        for source in sources:
            if source.route and not source.problem:
                spans[source.file.doc_id] += source.route[0].size + 2048
        pool = ThreadPoolExecutor(_REQUESTS_AT_ONCE)
        try:
            ahead = [
                pool.submit(_whole, s) if s.file.location.is_remote else None
                for s in sources
                if not (s.route or s.problem)
            ][::-1]
            for source in sources:
                if source.route:
                    yield partial(self._member, source, spans[source.file.doc_id])
                else:
                    future = None if source.problem else ahead.pop()
                    yield future.result if future else partial(_whole, source)
        finally:
            pool.shutdown(cancel_futures=True)

    def close(self, keep: int = 0) -> None:
        while len(self._open) > keep:
            self._open.pop()[1].close()

    def _member(self, source: Source, span: int) -> Cell:
        file, way = source.file, [None, *source.route[:-1]]
        shared = 0
        for (opened, _, _), step in zip(
            self._open if file == self._file else (), way, strict=False
        ):
            if opened != step:
                break
            shared += 1
        self.close(keep=shared)
        self._file = file
        try:
            for step in way[shared:]:
                self._enter(file, step, span)
            return self._open[-1][2].read(source.route[-1])
        except BaseException:
            # A stream that failed part-way is at no known place.
            self.close()
            raise

    def _enter(self, file: File, step: Member | None, span: int) -> None:
        is_plain = False
        if step:
            outer = self._open[-1][2]
            assert isinstance(outer, Archive)
            name, stream = step.name, outer.copy(step)
        else:
            read_ahead = min(max(span, _READ_AHEAD[0]), _READ_AHEAD[1])
            # To find that out from the stream would fetch as much again as the shard needs.
            is_plain = file.location.is_remote and file.entry.size > read_ahead and _is_plain(file)
            name, stream = file.doc_id, file.location.open(file.entry, read_ahead)
        with ExitStack() as on_error:
            on_error.enter_context(stream)
            container = open_container(name, stream, self._columns, unpacked_limit(file), is_plain)
            on_error.pop_all()
        self._open.append((step, stream, container))


def _is_plain(file: File) -> bool:
    with file.location.open(file.entry, 512) as start:
        return unpacked(start, 0) is start


def _whole(source: Source) -> Cell:
    return Cell(source.name, source.file.location.read())
