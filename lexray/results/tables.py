"""The two Parquet tables."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from lexray.loading import Loaded

SENTENCES = pa.schema(
    [
        ("doc_id", pa.string()),
        ("index", pa.int32()),
        ("paragraph", pa.int32()),
        ("page", pa.int32()),
        ("start", pa.int32()),
        ("end", pa.int32()),
        ("text", pa.string()),
        ("role", pa.string()),
        ("confidence", pa.float32()),
    ]
)
DOCUMENTS = pa.schema(
    [
        *((name, pa.string()) for name in ("doc_id", "source", "sha256", "status", "error")),
        ("warning", pa.string()),
        ("truncated", pa.int32()),
        ("text", pa.string()),
    ]
)
# Dictionaries and min/max statistics only cost time on running text.
_INDEXED = ["doc_id", "page", "role", "status"]


def sentences_table(
    loaded: Sequence[Loaded], roles: Sequence[list[str]], confidence: Sequence[NDArray[np.float32]]
) -> pa.Table:
    documents = [item.document for item in loaded]
    columns = [
        ([item.source.doc_id] * len(item.document.starts) for item in loaded),
        (range(len(document.starts)) for document in documents),
        (document.paragraphs for document in documents),
        (document.pages for document in documents),
        (document.starts for document in documents),
        (document.ends for document in documents),
        (document.sentences for document in documents),
        roles,
    ]
    flat = [list(chain.from_iterable(column)) for column in columns]
    return pa.table([*flat, np.concatenate(confidence)], schema=SENTENCES)


def documents_table(loaded: Sequence[Loaded], truncated: Sequence[int]) -> pa.Table:
    rows = [
        {
            "doc_id": item.source.doc_id,
            "source": item.source.location,
            "sha256": item.sha256,
            "status": item.status.value,
            "error": item.error,
            "warning": item.document.warning,
            "truncated": count,
            "text": item.document.text,
        }
        for item, count in zip(loaded, truncated, strict=True)
    ]
    return pa.Table.from_pylist(rows, schema=DOCUMENTS)


def parquet_bytes(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(
        table, sink, compression="zstd", use_dictionary=_INDEXED, write_statistics=_INDEXED
    )
    data: bytes = sink.getvalue().to_pybytes()
    return data
