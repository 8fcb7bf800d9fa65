"""Corpora in tables: a row for each sentence, or for each document with lists in its cells."""

import io
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from lexray.document import Unreadable
from lexray.errors import UsageError
from lexray.storage import Location
from lexray.tables import Row, column_key, open_table
from marro.corpus_lines import Line, Part, unquote

TAB_SUFFIXES = (".txt", ".tsv")
LABEL_COLUMNS = ("label", "labels", "role", "roles", "rhetorical_role")

# Of each kind, the first that a table has is used.
_TEXT = ("sentences", "text", "sentence", "sentence_text")
_LABEL = (*LABEL_COLUMNS, "tag", "tags", "class", "category")
_DOCUMENT = (
    *"doc_id document_id docid case_id judgment_id file_id".split(),
    *"doc document case judgment file filename file_name id".split(),
)
# These may be numbers, or names that say nothing of the order.
_SENTENCE_IDS = ("sentence_id", "sent_id")
_INDEX = (*"sentence_index sentence_number sentence_no index idx position".split(), *_SENTENCE_IDS)
_WANTED = (*_TEXT, *_LABEL, *_DOCUMENT, *_INDEX, "fold")
_NEVER_DOCUMENT_IDS = {"", *"paragraph page start end confidence comment comments notes".split()}

_FORMULA = r"[=+\-@\t\r]"
_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0")


@dataclass(frozen=True)
class _Columns:
    text: str
    label: str
    document: str | None
    index: str | None


def spreadsheet_text(text: str) -> str:
    """A CSV cell that no spreadsheet will run as a formula. `read_table` undoes it."""
    return f"'{text}" if re.match(_FORMULA, text) else text


def has_header(path: Location, data: bytes) -> bool:
    try:
        columns = open_table(path.name, io.BytesIO(data), _is_header, ()).columns
    except Unreadable:
        return False
    return _is_header(set(map(column_key, columns)))


def read_table(path: Location, data: bytes) -> list[Part]:
    name = PurePosixPath(path.name)
    suffix = name.suffix.lower()
    try:
        present, rows = _rows(path, data)
    except Unreadable as error:
        raise UsageError(f"{path}: {error.cause}.") from None
    if not present and suffix in (".jsonl", ".ndjson"):
        raise UsageError(f"{path} is not JSONL. Put one JSON object on each line.")
    columns = _columns(path, present)
    unit = "row" if suffix in (".parquet", ".pq") else "line"
    parts: list[Part] = []
    by_id: dict[str, Part] = {}
    spellings: dict[str, str] = {}
    for number, row in rows:
        where = f"{path}, {unit} {number}"
        if row.error:
            remedy = " Quote any cell that holds a separator or a quotation mark."
            raise UsageError(f"{where}: {row.error}.{remedy if 'JSON' not in row.error else ''}")
        if not (lines := list(_lines(row, columns, where))):
            continue
        is_whole = isinstance(row.values[columns.text], list)
        document = f"{name.stem}-{number}" if is_whole else name.stem
        if columns.document and not (document := _cell(row.values.get(columns.document), where)):
            raise UsageError(f"{where}: `{columns.document}` is empty. Fill it in on every row.")
        document = unicodedata.normalize("NFC", document)
        if is_whole or document not in by_id:
            plain = unicodedata.normalize("NFKC", document).casefold().rstrip(".")
            if (other := spellings.setdefault(plain, document)) != document:
                raise UsageError(
                    f"{where}: document {document!r} is spelt {other!r} above. Spell its id one "
                    "way, or if they are two documents, give them clearly different ids."
                )
            by_id[document] = Part(document, [])
            parts.append(by_id[document])
        by_id[document].lines.extend(lines)
    if columns.document == "id" and len(parts) > 1 and all(len(p.lines) == 1 for p in parts):
        raise UsageError(
            f"{path}: `id` differs on every row, so it does not name documents. Add a `doc_id` "
            "column, or if the file is one document, rename `id` to `sentence_id`."
        )
    return parts


def _is_header(keys: set[str]) -> bool:
    return not keys.isdisjoint(_TEXT) and not keys.isdisjoint(_LABEL)


def _rows(path: Location, data: bytes) -> tuple[list[str], list[tuple[int, Row]]]:
    def read(quoting: bool) -> tuple[list[str], list[tuple[int, Row]]]:
        table = open_table(path.name, io.BytesIO(data), _is_header, _WANTED, quoting)
        return table.columns, list(table.numbered_rows())

    if path.name.lower().endswith(".csv"):
        columns, rows = read(quoting=True)
        return columns, _with_cells(rows, lambda cell: re.sub(f"^'(?={_FORMULA})", "", cell))
    if not path.name.lower().endswith(TAB_SUFFIXES):
        return read(quoting=True)
    # Scripts join cells with tabs and quote nothing, so a lone quote must not open a cell. Only
    # where a line is then not a whole row can a quoted cell be running over several.
    columns, literal = read(quoting=False)
    literal = _with_cells(literal, unquote)
    if _first_error(literal) < math.inf:
        return columns, max(literal, read(quoting=True)[1], key=_first_error)
    return columns, literal


def _with_cells(rows: list[tuple[int, Row]], change: Callable[[str], str]) -> list[tuple[int, Row]]:
    return [
        (number, replace(row, values={key: change(cell or "") for key, cell in row.values.items()}))
        for number, row in rows
    ]


def _first_error(rows: list[tuple[int, Row]]) -> float:
    return next((number for number, row in rows if row.error), math.inf)


def _columns(path: Location, present: list[str]) -> _Columns:
    keys = set(map(column_key, present))

    def first(names: Collection[str]) -> str | None:
        return next((name for name in names if name in keys), None)

    text, label, document = first(_TEXT), first(_LABEL), first(_DOCUMENT)
    # A file without document ids is one document, unless a column that we do not know holds them.
    lacks_ids = not document and keys - {*_WANTED, *_NEVER_DOCUMENT_IDS}
    if not text or not label or lacks_ids:
        missing = "text" if not text else "label" if not label else "doc_id"
        shown = ", ".join(column[:30] for column in present[:15]) or "none"
        raise UsageError(
            f"{path} has no `{missing}` column (it has: {shown}). "
            "Name its columns `doc_id`, `text` and `label`."
        )
    if len(rivals := sorted(keys.intersection(LABEL_COLUMNS))) > 1:
        raise UsageError(
            f"{path} has both `{rivals[0]}` and `{rivals[1]}`. Rename the one that is not to be "
            "read as the label."
        )
    return _Columns(text, label, document, first(_INDEX))


def _lines(row: Row, columns: _Columns, where: str) -> Iterator[Line]:
    texts, labels = row.values.get(columns.text), row.values.get(columns.label)
    fold = _name(row.values.get("fold"), where) or None
    if isinstance(texts, list):
        count = len(labels) if isinstance(labels, list) else 0
        if count != len(texts):
            raise UsageError(
                f"{where}: {len(texts)} sentences but {count} labels. Give a list with a label "
                "for each sentence."
            )
        for number, (text, label) in enumerate(zip(texts, labels or (), strict=True), 1):
            yield from _line(text, label, f"{where}, sentence {number}", None, fold)
    # Files joined end to end repeat their header.
    elif (column_key(str(texts)), column_key(str(labels))) != (columns.text, columns.label):
        yield from _line(texts, labels, where, _index(row, columns.index, where), fold)


def _line(
    text: Any, label: Any, where: str, index: float | None, fold: str | None
) -> Iterator[Line]:
    # Annotation tools export even a single label as a list.
    if isinstance(label, list) and len(label) < 2:
        label = label[0] if label else None
    text, label = _cell(text, where), _name(label, where)
    if text and label:
        yield Line(text, label, where, index, fold)
    elif text or label:
        missing = "label" if text else "sentence"
        raise UsageError(f"{where}: the {missing} is missing. Fill it in, or remove the row.")


def _index(row: Row, column: str | None, where: str) -> float | None:
    if not column or not (cell := _cell(row.values.get(column), where)):
        return None
    if re.fullmatch(r"-?\d+(\.\d+)?", cell):
        return float(cell)
    if column in _SENTENCE_IDS:
        return None
    raise UsageError(f"{where}: `{column}` is {cell[:40]!r}. Give the sentence's number.")


def _name(value: Any, where: str) -> str:
    """pandas writes whole numbers as 1.0 once one of them is missing."""
    cell = _cell(value, where)
    return whole[1] if (whole := _WHOLE_FLOAT.fullmatch(cell)) else cell


def _cell(value: Any, where: str) -> str:
    if isinstance(value, list | dict | bytes):
        raise UsageError(f"{where}: expected one text or number, not {str(value)[:40]}.")
    if isinstance(value, float) and (math.isnan(value) or value.is_integer()):
        value = int(value) if value.is_integer() else None
    return "" if value is None else " ".join(str(value).split())
