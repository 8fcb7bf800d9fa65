"""The spreadsheet that an expert fills in, out and back."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from lexray.errors import UsageError
from lexray.storage import Location
from lexray.tables import column_key
from lexray.tables.records import Record, csv_bytes, read_records
from lexray.tables.workbook import WORKBOOKS, xlsx_bytes
from normative.review.ledger import SKIP, Ledger, Question
from normative.review.pool import Candidate, sentence_id
from normative.seeds import NONE, shortened

_WIDTHS = {
    "verdict": 16,
    "suggested": 16,
    "text": 80,
    "confidence": 11,
    "sentence_before": 50,
    "doc_id": 24,
    "id": 15,
}
_YES = ("yes", "y", "ok", "true", "correct", "agree", "✓", "✔")
_NO = ("no", "n", "false", "wrong")
_SKIPS = ("skip", "?", "unsure")


@dataclass(frozen=True)
class Intake:
    """`changed` has the ids with a new or altered verdict, and `listed` those on any sheet."""

    changed: list[str]
    listed: set[str]


def sheet_bytes(
    rows: Sequence[tuple[Candidate, str, float]], labels: Sequence[str], suffix: str
) -> bytes:
    """Each row is a sentence, the suggested label and the confidence in it."""
    cells = [
        [None, label, c.text, round(confidence, 2), c.before, c.doc_id, sentence_id(c.text)]
        for c, label, confidence in rows
    ]
    if suffix == "csv":
        return csv_bytes(list(_WIDTHS), cells)
    return xlsx_bytes(_WIDTHS, cells, {"verdict": ["yes", *labels, "skip"]})


def sheets_in(folder: Location, besides: str) -> list[Location]:
    """Under whatever name and in whatever format they were saved, but not an editor's locks."""
    return [
        folder / entry.name
        for entry in folder.children()
        if PurePosixPath(entry.name).suffix.lower() in (*WORKBOOKS, ".csv", ".tsv")
        and not entry.name.startswith((".", "~$"))
        and entry.name != besides
    ]


def take_verdicts(ledger: Ledger, files: Sequence[Location], folder: Location) -> Intake:
    """A blank cell takes nothing back, and an unchanged copy does not undo a correction."""
    changes: dict[str, tuple[str, str]] = {}
    listed = set()
    for file in files:
        name = file.resolved().removeprefix(f"{folder.resolved()}/")
        earlier, now = ledger.read.get(name, {}), {}
        for record in read_records(file, ("text", "verdict"), ("id", "suggested")):
            if not (key := _identified(record, ledger)):
                continue
            listed.add(key)
            if (verdict := _verdict(record, ledger.asked[key], ledger.labels)) is None:
                continue
            now[key] = verdict
            if verdict != earlier.get(key):
                other, where = changes.setdefault(key, (verdict, record.where))
                if other != verdict:
                    raise UsageError(
                        f'"{shortened(ledger.asked[key].text)}" has two verdicts: '
                        f"`{other or 'skip'}` ({where}) and `{verdict or 'skip'}` "
                        f"({record.where}). Keep one."
                    )
        ledger.read[name] = earlier | now
    new = {key: v for key, (v, _) in changes.items() if ledger.verdicts.get(key) != v}
    ledger.verdicts |= new
    return Intake(list(new), listed)


def _identified(record: Record, ledger: Ledger) -> str | None:
    """By its id, which survives a text that was edited or saved in a poor encoding."""
    key, text = record.name("id").lower(), record.text("text")
    by_text = sentence_id(text)
    if key in ledger.asked:
        if by_text != key and by_text in ledger.asked:
            raise UsageError(
                f"{record.where} has another row's text, as when one column is sorted alone. "
                "Undo that, or clear the `id` column if the verdicts are beside the right texts."
            )
        return key
    if text and record.name("verdict"):
        # The expert's own sentence, or one from the sheet of another review.
        ledger.asked.setdefault(by_text, Question(text, "", "", 0))
    elif record.name("verdict"):
        raise UsageError(f"{record.where} has a verdict and no text. Fill it in, or clear the row.")
    return by_text if by_text in ledger.asked else None


def _verdict(record: Record, asked: Question, labels: Sequence[str]) -> str | None:
    spellings = {column_key(label): label for label in labels}
    shown = record.name("suggested") or asked.suggested
    # Typing over the suggestion is a verdict too.
    is_overtyped = asked.suggested and column_key(shown) != column_key(asked.suggested)
    if not (cell := record.name("verdict") or (shown if is_overtyped else "")):
        return None
    word = column_key(unicodedata.normalize("NFKC", cell))
    if word not in spellings and word in _YES and shown:
        word = column_key(cell := shown)
    if word in spellings:
        return spellings[word]
    if word in _SKIPS:
        return SKIP
    if word in _NO and len(labels) == 2 and shown in labels:
        return labels[1 - labels.index(shown)]
    if word in _NO:
        raise UsageError(
            f"{record.where}: `{cell}` does not say what the sentence is. "
            f"Write its label, or `{NONE}` if it is no claim."
        )
    raise UsageError(
        f"{record.where}: `{shortened(cell, 40)}` is no verdict. Write yes, skip or one of "
        f"{', '.join(labels)}; or allow a new label with --new-label."
    )
