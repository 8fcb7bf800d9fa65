"""Users' own columns: one type for each, whatever their tables disagree on."""

import json
from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from lexray.characters import printable

_PLAIN = {type(None): pa.null(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


def type_of(value: Any, declared: pa.DataType | None = None) -> pa.DataType:
    if declared is None:
        is_huge = isinstance(value, int) and abs(value) >= 2**63
        return pa.string() if is_huge else _PLAIN.get(type(value), pa.string())
    if pa.types.is_dictionary(declared):
        declared = declared.value_type
    return pa.string() if declared in (pa.large_string(), pa.string_view()) else declared


def common_type(a: pa.DataType, b: pa.DataType) -> pa.DataType:
    """One that holds the values of both. Text holds anything."""
    if a == b or pa.null() in (a, b):
        return b if a == pa.null() else a
    if pa.types.is_signed_integer(a) and pa.types.is_signed_integer(b):
        return pa.int64()
    if all(pa.types.is_signed_integer(t) or pa.types.is_floating(t) for t in (a, b)):
        return pa.float64()
    return pa.string()


def array(values: Iterable[Any], kind: pa.DataType) -> pa.Array:
    if kind == pa.string():
        values = map(as_text, values)
    elif kind == pa.float64():
        values = (None if value is None else float(value) for value in values)
    return pa.array(list(values), kind)


def as_text(value: Any) -> str | None:
    # Hive and Impala store text in Parquet as plain bytes.
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, dict | list | bool):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return None if value is None else printable(str(value))
