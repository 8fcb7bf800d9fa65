"""Corpora in tables: a row for each sentence, or for each document with lists in its cells."""

import io
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from lexray.document import Unreadable
from lexray.errors import UsageError
from lexray.storage import Location
from lexray.tables import column_key, open_table
from lexray.tables.records import Record, cell_name, cell_text, missing_column, table_records
from marro.corpus_lines import Line, Part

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


@dataclass(frozen=True)
class _Columns:
    text: str
    label: str
    document: str | None
    index: str | None


def has_header(path: Location, data: bytes) -> bool:
    try:
        columns = open_table(path.name, io.BytesIO(data), _is_header, ()).columns
    except Unreadable:
        return False
    return _is_header(set(map(column_key, columns)))


def read_table(path: Location, data: bytes) -> list[Part]:
    present, records = table_records(path, data, _is_header, _WANTED)
    columns, stem = _columns(path, present), PurePosixPath(path.name).stem
    parts: list[Part] = []
    by_id: dict[str, Part] = {}
    spellings: dict[str, str] = {}
    for record in records:
        if not (lines := list(_lines(record, columns))):
            continue
        where, is_whole = record.where, isinstance(record.values[columns.text], list)
        document = f"{stem}-{record.number}" if is_whole else stem
        if columns.document and not (document := record.text(columns.document)):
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


def _columns(path: Location, present: list[str]) -> _Columns:
    keys = set(map(column_key, present))

    def first(names: Collection[str]) -> str | None:
        return next((name for name in names if name in keys), None)

    text, label, document = first(_TEXT), first(_LABEL), first(_DOCUMENT)
    # A file without document ids is one document, unless a column that we do not know holds them.
    lacks_ids = not document and keys - {*_WANTED, *_NEVER_DOCUMENT_IDS}
    if not text or not label or lacks_ids:
        missing = "text" if not text else "label" if not label else "doc_id"
        raise missing_column(path, missing, present, ("doc_id", "text", "label"))
    if len(rivals := sorted(keys.intersection(LABEL_COLUMNS))) > 1:
        raise UsageError(
            f"{path} has both `{rivals[0]}` and `{rivals[1]}`. Rename the one that is not to be "
            "read as the label."
        )
    return _Columns(text, label, document, first(_INDEX))


def _lines(record: Record, columns: _Columns) -> Iterator[Line]:
    texts, labels = record.values.get(columns.text), record.values.get(columns.label)
    where, fold = record.where, record.name("fold") or None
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
        yield from _line(texts, labels, where, _index(record, columns.index), fold)


def _line(
    text: Any, label: Any, where: str, index: float | None, fold: str | None
) -> Iterator[Line]:
    # Annotation tools export even a single label as a list.
    if isinstance(label, list) and len(label) < 2:
        label = label[0] if label else None
    text, label = cell_text(text, where), cell_name(label, where)
    if text and label:
        yield Line(text, label, where, index, fold)
    elif text or label:
        missing = "label" if text else "sentence"
        raise UsageError(f"{where}: the {missing} is missing. Fill it in, or remove the row.")


def _index(record: Record, column: str | None) -> float | None:
    if not column or not (cell := record.text(column)):
        return None
    if re.fullmatch(r"-?\d+(\.\d+)?", cell):
        return float(cell)
    if column in _SENTENCE_IDS:
        return None
    raise UsageError(f"{record.where}: `{column}` is {cell[:40]!r}. Give the sentence's number.")
