"""Tables kept as lines of text: JSONL and CSV."""

import csv
import json
import re
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

from lexray.characters import text_stream
from lexray.document import Status, Unreadable
from lexray.tables.table import Row, Table, column_key, places

MAX_ROW_CHARACTERS = 2**27
_SAMPLE_ROWS = 100
_SEPARATORS = ",;\t|"
_VALUE = re.compile(r"\d+|.+\.(?:txt|pdf|docx?|html?|xml|json)", re.IGNORECASE)


class _LineTable(Table):
    def __init__(self, stream: BinaryIO) -> None:
        self._text = text_stream(stream)
        self._first = 0
        self._lines_above = self._lines_read = self._lines_before_row = 0
        self.types = {}

    def rows(self) -> Iterator[Row]:
        self._text.seek(self._first)
        while row := self._next(self._text.tell()):
            yield row

    def numbered_rows(self) -> Iterator[tuple[int, Row]]:
        self._lines_read = self._lines_above
        for row in self.rows():
            yield self._lines_before_row + 1, row

    def row(self, position: int) -> Row:
        if self._text.tell() != position:
            self._text.seek(position)
        return self._next(position) or Row(position, error="the table ends before this row")

    @abstractmethod
    def _next(self, position: int) -> Row | None: ...

    def _lines(self) -> Iterator[str]:
        while line := self._text.readline(MAX_ROW_CHARACTERS):
            if len(line) == MAX_ROW_CHARACTERS:
                raise _too_long()
            self._lines_read += 1
            yield line


def _too_long() -> Unreadable:
    cause = f"a row has over {MAX_ROW_CHARACTERS:,} characters; those after it were not read"
    return Unreadable(Status.TOO_LARGE, cause)


class JsonlTable(_LineTable):
    def __init__(self, stream: BinaryIO, keys: Collection[str]) -> None:
        super().__init__(stream)
        self._keys = keys
        names: dict[str, object] = {}
        for line in islice(filter(str.strip, self._lines()), _SAMPLE_ROWS):
            with suppress(ValueError):
                names |= dict.fromkeys(_object(line))
            if not names.keys().isdisjoint(keys) and len(line) > 2**20:
                break
        self.columns = list(names)

    def _next(self, position: int) -> Row | None:
        if not (line := next(filter(str.strip, self._lines()), None)):
            return None
        self._lines_before_row = self._lines_read - 1
        try:
            values = {column_key(name): value for name, value in _object(line).items()}
        except ValueError as error:
            return Row(position, error=str(error))
        return Row(position, {key: values[key] for key in values if key in self._keys})


def _object(line: str) -> dict[str, object]:
    try:
        value = json.loads(line, strict=False)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the line is not valid JSON ({getattr(error, 'msg', error)})") from None
    if not isinstance(value, dict):
        raise ValueError("the line is not a JSON object")
    return value


class CsvTable(_LineTable):
    def __init__(
        self,
        stream: BinaryIO,
        keys: Collection[str],
        is_header: Callable[[set[str]], bool],
        quoting: bool,
    ) -> None:
        super().__init__(stream)
        csv.field_size_limit(MAX_ROW_CHARACTERS)
        self._separator, self.columns = self._header(is_header)
        self._first, self._lines_above = self._text.tell(), self._lines_read
        self._quote = '"' if quoting else None
        self._places = places(self.columns, keys)

    def _header(self, is_header: Callable[[set[str]], bool]) -> tuple[str, list[str]]:
        """The first line that passes for one, or failing that the one with the most cells."""
        widest: tuple[str, list[str]] = (",", [])
        for line in islice(self._lines(), 20):
            readings = [(mark, _cells(line[:100_000], mark)) for mark in _SEPARATORS]
            for reading in sorted(readings, key=lambda reading: -len(reading[1])):
                # In an index, `a.txt,text` under `file,format` is a row and not a later header.
                is_row = len(widest[1]) >= len(reading[1]) and any(
                    map(_VALUE.fullmatch, reading[1])
                )
                if not is_row and is_header(set(map(column_key, reading[1]))):
                    return reading
                # A later line is more likely a document's text, which no message should quote.
                if len(widest[1]) < 2 and len(reading[1]) > len(widest[1]):
                    widest = reading
        return widest

    def _next(self, position: int) -> Row | None:
        rows = csv.reader(
            self._lines(),
            delimiter=self._separator,
            quotechar=self._quote,
            skipinitialspace=True,
            strict=True,
        )
        try:
            while True:
                self._lines_before_row = self._lines_read
                if (cells := next(rows, None)) is None or any(map(str.strip, cells)):
                    break
        except csv.Error as error:
            if "field limit" in str(error):
                raise _too_long() from None
            cause = f"a quotation mark is out of place or unclosed ({error})"
            if (lines := self._lines_read - self._lines_before_row) > 1:
                cause += f", so {lines:,} lines were not read"
            return Row(position, error=cause)
        if cells is None:
            return None
        width = len(self.columns)
        if len(cells) < width or any(map(str.strip, cells[width:])):
            return Row(position, error=f"the row has {len(cells)} cells and the header {width}")
        return Row(position, {key: cells[place] or None for key, place in self._places.items()})


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    while cells and not cells[-1].strip():
        cells.pop()
    return cells
