"""A user's list of questions or of issues, however it was saved."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from lepec import lic
from lexray.characters import decode, tidy
from lexray.document import Unreadable
from lexray.errors import UsageError
from lexray.storage import Location
from lexray.tables import SUFFIXES, column_key
from lexray.tables.records import Record, read_records, unquote
from lexray.tables.workbook import WORKBOOKS

# A list's own number would be taken for one that the facts lack.
_MARKER = re.compile(r"^(?:[-*•·–—]|\d{1,5}(?:\.\d{1,2})*\.|\(?(?:\d{1,5}|[a-z]|[ivx]{1,4})\))\s+")


def listed(file: Location, column: str, optional: Sequence[str] = ()) -> list[Record]:
    """What fills this column in a table or in JSON, or the lines of a text or Word file."""
    suffix = PurePosixPath(file.name).suffix.lower()
    if suffix in (".txt", ".md", ".docx", ""):
        return _line_records(file, column)
    if lic.is_json(file):
        records = lic.records(file, column)
        if bare := next((record for record in records if column not in record.values), None):
            raise UsageError(f"{bare.where} has no `{column}`. Give its text that name.")
    elif suffix in (*SUFFIXES, *WORKBOOKS):
        records = read_records(file, [column], optional)
    else:
        raise UsageError(
            f"{file} cannot be read as a list. Give a .txt or .docx file with one {column} a line, "
            f"or a .csv, .xlsx or .json file with `{column}`."
        )
    return [record for record in records if record.text(column)]


def _line_records(file: Location, column: str) -> list[Record]:
    """Without headings, rules, bullets and numbers."""
    records = []
    for number, line in enumerate(_lines(file), 1):
        text = _MARKER.sub("", unquote(line))
        is_heading = column_key(text.rstrip(":")) in (column, f"{column}s") or re.match("#+ ", text)
        if any(map(str.isalnum, text)) and not is_heading:
            records.append(Record(f"{file}, line {number}", {column: text}))
    return records


def _lines(file: Location) -> list[str]:
    if not file.name.lower().endswith(".docx"):
        try:
            return tidy(decode(file.read())).splitlines()
        except ValueError as error:
            raise UsageError(f"{file} is {error}. Save it as UTF-8.") from None
    from lexray.readers import read_document

    try:
        return read_document(file, "lines").sentences
    except Unreadable as error:
        raise UsageError(f"{file}: {error.cause}. Save the list as a .txt file.") from None
