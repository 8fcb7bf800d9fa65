"""Labelled sentences: reading them, and checking that they can be learned from."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from lexray.errors import UsageError
from lexray.storage import PathLike, locate
from lexray.tables import column_key
from lexray.tables.records import csv_bytes, read_records

NONE = "none"
MIN_SEEDS, MAX_SEEDS, MAX_LABELS = 3, 50_000, 100
SEEDS = "seeds.csv"
STARTER = Path(__file__).parent / "data" / "starter_seeds.csv"
_GROUPS = ("doc_id", "document", "group")
_NOT_A_WORD = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class Seed:
    """`group` is its document, `source` says who labelled it, and `where` is for messages."""

    text: str
    label: str
    group: str = ""
    source: str = ""
    where: str = field(default="", compare=False)


def text_key(text: str) -> str:
    """One sentence, whatever a spreadsheet or a typist did to its case, spaces and marks."""
    words = _NOT_A_WORD.sub(" ", unicodedata.normalize("NFKC", text).casefold())
    return words.strip() or text.strip()


def read_labelled(path: PathLike) -> list[Seed]:
    """Every row of a table. `Rawlsian` and `rawlsian` are one label, in its commonest spelling."""
    rows = []
    for record in read_records(locate(path), ("text", "label"), (*_GROUPS, "source")):
        text, label = record.text("text"), unicodedata.normalize("NFKC", record.name("label"))
        if not text or not label:
            lack = "text. Fill it in" if label else f"label. Give one, or `{NONE}`"
            raise UsageError(f"{record.where} has no {lack}, or remove the row.")
        group = next(filter(None, map(record.name, _GROUPS)), "")
        rows.append(Seed(text, label, group, record.text("source"), record.where))
    if not rows:
        raise UsageError(f"{path} has no rows. Give a sentence and its label on each.")
    return respelled(rows, [label for label, _ in Counter(r.label for r in rows).most_common()])


def seeds_csv(seeds: Iterable[Seed]) -> bytes:
    cells = ((seed.text, seed.label, seed.group, seed.source) for seed in seeds)
    return csv_bytes(("text", "label", "doc_id", "source"), cells)


def respelled(rows: Iterable[Seed], labels: Sequence[str]) -> list[Seed]:
    spelling = {column_key(label): label for label in reversed([NONE, *labels])}
    return [replace(row, label=spelling.get(column_key(row.label), row.label)) for row in rows]


def read_seeds(path: PathLike | None) -> list[Seed]:
    """A user's seeds, checked, or else the starter seeds."""
    return list(starter_seeds()) if path is None else checked(read_labelled(path), path)


@cache
def starter_seeds() -> tuple[Seed, ...]:
    return tuple(read_labelled(STARTER))


def starter_none() -> list[Seed]:
    return [seed for seed in starter_seeds() if seed.label == NONE]


def distinct(rows: Iterable[Seed]) -> list[Seed]:
    """Each sentence once. Raises if one has two labels."""
    kept: dict[str, Seed] = {}
    for row in rows:
        first = kept.setdefault(text_key(row.text), row)
        if first.label != row.label:
            one, other = (
                f"`{s.label}` ({s.where})" if s.where else f"`{s.label}`" for s in (first, row)
            )
            raise UsageError(
                f'"{shortened(row.text)}" is under two labels: {one} and {other}. Keep one.'
            )
    return list(kept.values())


def checked(rows: Iterable[Seed], where: object = "The seeds") -> list[Seed]:
    seeds = distinct(rows)
    counts = Counter(seed.label for seed in seeds)
    if len(seeds) > MAX_SEEDS or len(counts) > MAX_LABELS:
        raise UsageError(
            f"{where}: {len(seeds):,} seeds under {len(counts):,} labels. "
            f"The limits are {MAX_SEEDS:,} and {MAX_LABELS}."
        )
    if few := [f"`{label}` has {n}" for label, n in counts.items() if n < MIN_SEEDS]:
        raise UsageError(
            f"{where}: too few seeds: {', '.join(few[:10])}. Give each label at least {MIN_SEEDS} "
            "different sentences, and check its spelling."
        )
    if not counts.keys() - {NONE}:
        raise UsageError(f"{where}: no seed is a claim. Add some with a label other than `{NONE}`.")
    return seeds


def shortened(text: str, length: int = 100) -> str:
    return text if len(text) <= length else f"{text[: length - 3].rstrip()}..."
