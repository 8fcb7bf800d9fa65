"""Pairing an expert's labels with a classifier's, or with those in a mined folder."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from lexray.errors import UsageError
from lexray.storage import Location
from normative.classifier import ClaimClassifier
from normative.mined import hits, tables
from normative.seeds import NONE, SEEDS, Seed, distinct, read_labelled, respelled, text_key


@dataclass
class Paired:
    """`left_out` are also seeds. `unmatched` are not in their document's text."""

    gold: list[str] = field(default_factory=list)
    predicted: list[str] = field(default_factory=list)
    documents: list[str] = field(default_factory=list)
    confidence: list[float] = field(default_factory=list)
    left_out: list[Seed] = field(default_factory=list)
    unmatched: list[Seed] = field(default_factory=list)


def unseen(rows: Sequence[Seed], seeds: Sequence[Seed]) -> tuple[list[Seed], list[Seed]]:
    """The rows that are not among the seeds, with labels spelled as theirs, and those that are."""
    labels = sorted({seed.label for seed in seeds} | {NONE})
    rows, keys = respelled(rows, labels), {text_key(seed.text) for seed in seeds}
    if unknown := next((row for row in rows if row.label not in labels), None):
        raise UsageError(
            f"{unknown.where}: no seed has the label `{unknown.label}`. "
            f"Use {', '.join(labels)}, or give --seeds that have it."
        )
    kept = [row for row in rows if text_key(row.text) not in keys]
    if not kept:
        raise UsageError("Every sentence is also a seed. Give some that are not.")
    return kept, [row for row in rows if text_key(row.text) in keys]


def with_classifier(rows: Sequence[Seed], model: ClaimClassifier) -> Paired:
    kept, left_out = unseen(rows, model.seeds_)
    for group in _by_group(kept).values():
        distinct(group)
    found = model.decide(model.rows([row.text for row in kept]))
    gold, documents = [row.label for row in kept], [row.group for row in kept]
    return Paired(gold, found.labels, documents, found.confidence.tolist(), left_out)


def with_folder(rows: Sequence[Seed], folder: Location) -> Paired:
    """Scores the documents that the rows name. A sentence that they do not list is no claim."""
    seeds = read_labelled(folder / SEEDS)
    known = {text_key(seed.text) for seed in seeds}
    rows, left_out = unseen(rows, seeds)
    ids = [i for t in tables(folder, "documents", ["doc_id"]) for i in t["doc_id"].to_pylist()]
    named: dict[str, list[Seed]] = defaultdict(list)
    for name, group in _by_group(rows).items():
        named[_document(name, ids, group[0].where, folder)] += group
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for table in hits(folder, ["doc_id", "text", "label"]):
        for doc_id, text, label in zip(*table.to_pydict().values(), strict=True):
            if doc_id in named and text_key(text) not in known:
                found[doc_id][text_key(text)] = label
    paired = Paired(left_out=left_out)
    for table in tables(folder, "documents", ["doc_id", "text"]):
        for doc_id, text in zip(*table.to_pydict().values(), strict=True):
            if doc_id in named:
                _pair(paired, doc_id, text_key(text), distinct(named[doc_id]), found[doc_id])
    return paired


def _pair(paired: Paired, doc_id: str, text: str, rows: list[Seed], found: dict[str, str]) -> None:
    """An expert may quote part of a sentence, or two of them, so one text may hold the other."""
    pairs, keys = [], {text_key(row.text) for row in rows}
    spare = {key: label for key, label in found.items() if key not in keys}
    for row in rows:
        key = text_key(row.text)
        if key not in text:
            paired.unmatched.append(row)
        near = (k for k in spare if f" {key} " in f" {k} " or f" {k} " in f" {key} ")
        pairs.append((row.label, found.get(key) or spare.pop(next(near, ""), NONE)))
    for gold, predicted in [*pairs, *((NONE, label) for label in spare.values())]:
        paired.gold.append(gold)
        paired.predicted.append(predicted)
        paired.documents.append(doc_id)


def _by_group(rows: Sequence[Seed]) -> dict[str, list[Seed]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.group].append(row)
    return groups


def _document(name: str, ids: Sequence[str], where: str, folder: Location) -> str:
    """By its id, or else by its file's name with or without the extension."""
    if name in ids:
        return name
    fits = [i for i in ids if not name or i.endswith(f"/{name}") or PurePosixPath(i).stem == name]
    if len(fits) != 1:
        cause = (
            f"{len(fits)} documents of {folder} fit {name!r}" if name else "no document is named"
        )
        raise UsageError(
            f"{where}: {cause}. In a `doc_id` column, give an id such as {(fits or ids)[0]}."
        )
    return fits[0]
