"""The two Parquet tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pyarrow as pa

from lexray.arrow_types import array, common_type
from lexray.loading import Loaded
from lexray.source import Source

# What every command says of a sentence. Its own columns follow, with the label first.
PLACE = pa.schema(
    [
        ("doc_id", pa.string()),
        ("index", pa.int32()),
        ("paragraph", pa.int32()),
        ("page", pa.int32()),
        ("start", pa.int32()),
        ("end", pa.int32()),
        ("text", pa.string()),
    ]
)
SENTENCES = pa.schema([*PLACE, ("role", pa.string()), ("confidence", pa.float32())])
_STATED = ("court", "date", "citation")
DOCUMENTS = pa.schema(
    [
        *((name, pa.string()) for name in ("doc_id", "source", "sha256", "status", "error")),
        ("warning", pa.string()),
        ("truncated", pa.int32()),
        *((name, pa.string()) for name in _STATED),
        ("text", pa.string()),
    ]
)
_RESERVED = frozenset(DOCUMENTS.names).difference(_STATED)
# Dictionaries and min/max statistics only cost time on running text.
_INDEXED = ["doc_id", "page", "role", "label", "status"]


@dataclass(frozen=True)
class Annotations:
    """What a model says of one document: its columns, for the sentences numbered in `kept`."""

    columns: Sequence[Sequence[Any]]
    truncated: int
    kept: Sequence[int] | None = None
    """None keeps them all."""


def label_column(sentences: pa.Schema) -> str:
    name: str = sentences.names[len(PLACE)]
    return name


def own_column(name: str) -> str:
    """What a user's column is called beside ours. SQL engines ignore letter case."""
    return f"input_{name.lower()}" if name.lower() in _RESERVED else name.lower()


def own_types(source: Source) -> Iterable[tuple[str, pa.DataType]]:
    carried = (source.route[-1].types or {}) if source.route else {}
    # A folder fills a kept column where the table has no value, so the column must hold both.
    types = chain(dict.fromkeys(source.partitions, pa.string()).items(), carried.items())
    return ((own_column(name), kind) for name, kind in types)


def widened(schema: pa.Schema, columns: Iterable[tuple[str, pa.DataType]]) -> pa.Schema:
    """The `documents` schema with room for these columns too. Users' columns come last."""
    for name, kind in columns:
        if (place := schema.get_field_index(name)) < 0:
            own = [*list(schema)[len(DOCUMENTS) :], pa.field(name, kind)]
            schema = pa.schema([*DOCUMENTS, *sorted(own, key=lambda field: field.name)])
        elif (old := schema.field(place).type) != kind and name not in _STATED:
            schema = schema.set(place, pa.field(name, common_type(old, kind)))
    return schema


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    def column(field: pa.Field) -> Any:
        if field.name not in table.schema.names:
            return pa.nulls(len(table), field.type)
        old = table[field.name]
        return old if old.type == field.type else array(old.to_pylist(), field.type)

    return pa.table(list(map(column, schema)), schema=schema)


def sentences_table(
    loaded: Sequence[Loaded], annotations: Sequence[Annotations], schema: pa.Schema
) -> pa.Table:
    columns: list[list[Any]] = [[] for _ in schema]
    for item, found in zip(loaded, annotations, strict=True):
        document, count = item.document, len(item.document.starts)
        place: list[Sequence[Any]] = [
            [item.source.doc_id] * count,
            range(count),
            document.paragraphs,
            document.pages,
            document.starts,
            document.ends,
            document.sentences,
        ]
        if found.kept is not None:
            place = [[values[index] for index in found.kept] for values in place]
        for column, values in zip(columns, [*place, *found.columns], strict=True):
            column += values
    return pa.table(columns, schema=schema)


def documents_table(
    loaded: Sequence[Loaded], truncated: Sequence[int], schema: pa.Schema
) -> pa.Table:
    rows = []
    for item, count in zip(loaded, truncated, strict=True):
        source, document = item.source, item.document
        row: dict[str, Any] = {
            "doc_id": source.doc_id,
            "source": source.uri,
            "sha256": item.sha256,
            "status": item.status.value,
            "error": item.error,
            "warning": document.warning,
            "truncated": count,
            "text": document.text,
            **{name: getattr(document, name) for name in _STATED},
        }
        # The user's own value stands over the document's, since their joins rest on it.
        for name, value in chain(source.partitions.items(), item.values.items()):
            if value is not None:
                row[own_column(name)] = value
        rows.append(row)
    columns = [
        (array if place >= len(DOCUMENTS) or field.name in _STATED else pa.array)(
            [row.get(field.name) for row in rows], field.type
        )
        for place, field in enumerate(schema)
    ]
    return pa.table(columns, schema=schema)


def parquet_bytes(table: pa.Table) -> bytes:
    import pyarrow.parquet as pq

    sink = pa.BufferOutputStream()
    pq.write_table(
        table, sink, compression="zstd", use_dictionary=_INDEXED, write_statistics=_INDEXED
    )
    data: bytes = sink.getvalue().to_pybytes()
    return data
