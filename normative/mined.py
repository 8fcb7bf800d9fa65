"""Reading a folder that `claims mine` wrote."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from lexray.errors import UsageError
from lexray.results.run_file import RUN
from lexray.storage import Location
from lexray.tables.records import csv_bytes
from normative.seeds import NONE

CLAIMS = "claims.csv"
MAX_EXPORTED = 1_000_000
"""About as many rows as a spreadsheet opens."""
_PLAIN = ["label", "confidence", "text", "doc_id", "page", "index"]
_NEAREST = [f"{part}_{n}" for n in (1, 2, 3) for part in ("seed", "seed_label", "similarity")]


def mined_run(folder: Location) -> dict[str, Any] | None:
    """Its `run.json`, or None for any other place."""
    if not (found := folder.stat()) or found.kind != "folder":
        return None
    try:
        run = json.loads((folder / RUN).read())
    except (FileNotFoundError, IsADirectoryError, ValueError):
        return None
    if not isinstance(run, dict) or "seeds" not in run:
        return None
    if not (folder / "summary.json").stat():
        raise UsageError(f"{folder} is unfinished. Run its `claims mine` command again.")
    return run


def tables(folder: Location, name: str, columns: Sequence[str]) -> Iterator[pa.Table]:
    for entry in (folder / name).children():
        if entry.name.startswith("part-") and entry.name.endswith(".parquet"):
            data = (folder / name / entry.name).read()
            yield pq.read_table(pa.BufferReader(data), columns=list(columns))


def hits(folder: Location, columns: Sequence[str]) -> Iterator[pa.Table]:
    """`columns` must include `label`."""
    for table in tables(folder, "sentences", columns):
        yield table.filter(pc.field("label") != NONE)


def claims_csv(folder: Location) -> bytes:
    """By label, with the surest first."""
    surest = [("confidence", "descending"), ("doc_id", "ascending"), ("index", "ascending")]
    held: list[pa.Table] = []
    for table in hits(folder, [*_PLAIN, "nearest_seeds"]):
        held.append(table)
        if sum(map(len, held)) > 1.5 * MAX_EXPORTED:
            held = [pa.concat_tables(held).sort_by(surest)[:MAX_EXPORTED]]
    batches = []
    if held:
        kept = pa.concat_tables(held).sort_by(surest)[:MAX_EXPORTED]
        batches = kept.sort_by("label").to_batches(10_000)
    rows = (_cells(row) for batch in batches for row in batch.to_pylist())
    return csv_bytes([*_PLAIN, *_NEAREST], rows)


def _cells(row: dict[str, Any]) -> list[Any]:
    near = (value for seed in row["nearest_seeds"] for value in seed.values())
    cells = [*(row[name] for name in _PLAIN), *near]
    return [round(cell, 3) if isinstance(cell, float) else cell for cell in cells]
