"""`lexray roles agreement`."""

import json
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict
from os.path import commonpath, dirname, relpath

from jobs.terminal import show, show_json
from lexray.characters import printable
from lexray.errors import UsageError
from lexray.storage import Location, locate
from lexray.tables.records import csv_bytes
from marro.agreement import Agreement, Annotated, Figures, Pair, Vote, align, measure, vote
from marro.corpus import Corpus, read_annotations
from marro.corpus_files import DOCUMENTS_FOLDER, LABELS_FILE
from marro.labels import LABEL_SETS, in_order

_TIES_FILE = "ties.csv"
_SHOWN = 5


def run(args: Namespace) -> int:
    out = None if args.out is None else locate(args.out)
    if out and (found := out.stat()) and (found.kind != "folder" or any(out.children())):
        raise UsageError(f"{out} is not an empty folder. Give --out a new one.")
    paths = [locate(path, args.s3_anonymous) for path in args.annotators]
    corpora = read_annotations(paths, args.label_names)
    names, label_set = _names(paths, corpora), corpora[0].label_set
    documents = align(dict(zip(names, corpora, strict=True)))
    agreement, votes = measure(documents, label_set), vote(documents)
    ties = [sentence for sentence in votes if sentence.label is None]
    partial = [document for document in documents if len(document.labels) < len(names)]
    report = {
        "annotators": names,
        "label_set": label_set,
        **asdict(agreement),
        "partly_labelled": {document.id: list(document.labels) for document in partial},
        "gold_sentences": len(votes) - len(ties),
        "ties": [asdict(tie) for tie in ties],
    }
    if out:
        _write_gold(out / DOCUMENTS_FOLDER, votes, label_set)
        (out / _TIES_FILE).publish(_ties_csv(ties, names))
        (out / "agreement.json").publish(json.dumps(report, indent=2).encode() + b"\n")
    if args.json:
        show_json(report)
    else:
        parts = [_tables(agreement), _coverage(partial), _outcome(len(votes), ties, out)]
        show("\n\n".join(filter(None, parts)))
    return 0


def _names(paths: Sequence[Location], corpora: Sequence[Corpus]) -> list[str]:
    """The corpora's own names, or where they repeat, the part of the paths that differs."""
    places = [path.resolved() for path in paths]
    if twice := [place for place in places if places.count(place) > 1]:
        raise UsageError(f"{twice[0]} is given twice. Give each annotator's corpus once.")
    names = [corpus.name for corpus in corpora]
    if len(set(names)) < len(names):
        rooted = [f"/{place}" for place in places]
        names = [relpath(place, commonpath(list(map(dirname, rooted)))) for place in rooted]
    return list(map(printable, names))


def _write_gold(folder: Location, votes: Sequence[Vote], label_set: str) -> None:
    rows = (
        {"doc_id": v.doc_id, "index": v.index, "text": v.text, "label": v.label}
        for v in votes
        if v.label is not None
    )
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    (folder / "gold.jsonl").publish(printable(lines).encode())
    # With the list, a label that the vote has made rare is not taken for a misspelling.
    used = (label for sentence in votes for label in sentence.votes.values())
    labels = LABEL_SETS.get(label_set) or in_order(label_set, used)
    (folder / LABELS_FILE).publish("".join(f"{label}\n" for label in labels).encode())


def _ties_csv(ties: Sequence[Vote], names: Sequence[str]) -> bytes:
    """Once its `label` column is filled in, it reads as a part of the gold corpus."""
    header = ["doc_id", "index", "text", "label", *(f"vote of {name}" for name in names)]
    rows = (
        [tie.doc_id, tie.index, tie.text, "", *(tie.votes.get(name, "") for name in names)]
        for tie in ties
    )
    return csv_bytes(header, rows)


def _tables(agreement: Agreement) -> str:
    pairs = {" and ".join(pair.annotators): pair for pair in agreement.pairs}
    width = max(map(len, [*pairs, *agreement.roles, "pair"])) + 2

    def row(name: str, figures: Figures | Pair) -> str:
        return f"  {name:{width}}{figures.f_score:7.3f}{_kappa(figures.kappa):>15}"

    return "\n".join(
        [
            f"F-score {agreement.f_score:.3f}, Fleiss' kappa {_kappa(agreement.kappa)} on "
            f"{_count(agreement.sentences, 'sentence')} "
            f"in {_count(agreement.documents, 'document')}",
            f"  {'pair':{width}}F-score  Cohen's kappa  documents",
            *(f"{row(name, pair)}{pair.documents:11,}" for name, pair in pairs.items()),
            "",
            f"  {'role':{width}}F-score  Fleiss' kappa",
            *(row(role, figures) for role, figures in agreement.roles.items()),
        ]
    )


def _coverage(partial: Sequence[Annotated]) -> str:
    if not partial:
        return ""
    lines = [f"Only some annotators labelled {_count(len(partial), 'document')}:"]
    lines += _first([f"{document.id}: {', '.join(document.labels)}" for document in partial])
    if alone := sum(len(document.labels) == 1 for document in partial):
        lines.append(f"With one annotator, so in the gold labels but no figure: {alone:,}")
    return "\n".join(lines)


def _outcome(total: int, ties: Sequence[Vote], out: Location | None) -> str:
    lines = [f"The vote settles {total - len(ties):,} of {total:,} sentences; {len(ties):,} tied."]
    lines += _first([f"{t.doc_id}, index {t.index}: {', '.join(t.votes.values())}" for t in ties])
    if out is None:
        lines.append("--out DIR writes the gold labels, and the ties to settle.")
    else:
        lines.append(f"Gold labels, for `lexray roles train`: {out}")
        if ties:
            lines.append(
                f"The ties are left out. To add them, fill in `label` in {_TIES_FILE} there and "
                f"move it into {DOCUMENTS_FOLDER}/."
            )
    return "\n".join(lines)


def _first(lines: list[str]) -> list[str]:
    rest = [f"and {len(lines) - _SHOWN:,} more, which --json lists"] if lines[_SHOWN:] else []
    return [f"  {line}" for line in lines[:_SHOWN] + rest]


def _kappa(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
