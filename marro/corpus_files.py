"""The files of a corpus: which they are, and the `sentence<TAB>label` and BUILD formats."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from lexray import tables
from lexray.characters import decode, unix_newlines
from lexray.errors import UsageError
from lexray.storage import Location, PathLike, locate
from lexray.tables.records import unquote
from marro.corpus_lines import Line, Part, joined
from marro.corpus_tables import LABEL_COLUMNS, TAB_SUFFIXES, has_header, read_table
from marro.label_spellings import LabelNames
from marro.labels import OWN, in_order

DOCUMENTS_FOLDER = "docs"
LABELS_FILE = "labels.txt"
_FOLDS_FILE = "folds.json"
# The second is where `lexray label` puts its sentences, beside a summary that is no corpus.
_SUBFOLDERS = (DOCUMENTS_FOLDER, "sentences")
_SUFFIXES = {*TAB_SUFFIXES, *tables.SUFFIXES, ".json"}
_WORKBOOKS = {".xlsx", ".xls", ".ods", ".numbers"}


@dataclass(frozen=True)
class CorpusFiles:
    """`names` are those of a `labels.txt`, which is or would be at `labels_file`."""

    name: str
    documents: list[Part]
    folds: list[list[str]] | None
    names: LabelNames | None
    labels_file: Location

    @property
    def lines(self) -> Iterator[Line]:
        return (line for document in self.documents for line in document.lines)


def read_files(path: PathLike) -> CorpusFiles:
    path = locate(path)
    if not (found := path.stat()):
        raise UsageError(f"{path} does not exist. Give a corpus file or folder.")
    folds = None
    if found.kind == "folder":
        kinds = {entry.name: entry.kind for entry in path.children()}
        root = next((path / name for name in _SUBFOLDERS if kinds.get(name) == "folder"), path)
        files = [root / e.name for e in root.children() if _is_corpus_file(PurePosixPath(e.name))]
        name, lists = PurePosixPath(path.resolved()).name, [path / LABELS_FILE, root / LABELS_FILE]
        folds = _read_folds(path / _FOLDS_FILE) if _FOLDS_FILE in kinds else None
    else:
        files, name, lists = [path], PurePosixPath(path.name).stem, [_beside(path, LABELS_FILE)]
    # BUILD's published data gives two documents one id, so its documents are taken as they come.
    documents = joined([part for file in files if not _is_json(file) for part in _read_file(file)])
    documents += [part for file in files if _is_json(file) for part in _read_build(file)]
    if not documents:
        raise UsageError(
            f"{path} holds no labelled sentences. Give files of sentence<TAB>label lines; CSV, "
            "JSONL or Parquet with `doc_id`, `text` and `label`; or BUILD's JSON."
        )
    if (in_column := _column_folds(documents)) and folds:
        raise UsageError(f"{path} has both a {_FOLDS_FILE} and a `fold` column. Remove one.")
    names = next(filter(None, (_read_names(file) for file in lists if file not in files)), None)
    return CorpusFiles(name, documents, in_column or folds, names, lists[0])


def _is_corpus_file(path: PurePosixPath) -> bool:
    return (
        path.suffix.lower() in _SUFFIXES
        and path.name not in (_FOLDS_FILE, LABELS_FILE)
        and path.stem.upper() not in {"LICENSE", "LICENCE", "README"}
        and not path.name.startswith((".", "~$"))
    )


def _is_json(path: Location) -> bool:
    return path.name.lower().endswith(".json")


def _beside(path: Location, name: str) -> Location:
    return locate(str(path).removesuffix(path.name) + name, getattr(path, "anonymous", False))


def _text(path: Location, data: bytes) -> str:
    try:
        return decode(data)
    except ValueError as error:
        raise UsageError(f"{path} is {error}. Save it as UTF-8.") from None


def _read_json(path: Location) -> Any:
    try:
        return json.loads(_text(path, path.read()))
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from None


def _read_names(path: Location) -> LabelNames | None:
    # A bucket that cannot be listed refuses a request for a missing file.
    absent = (FileNotFoundError, PermissionError) if path.is_remote else (FileNotFoundError,)
    with suppress(*absent):
        names = _text(path, path.read()).strip().splitlines()
        if any("\t" in name.strip() for name in names):
            raise UsageError(f"{path} must list the labels, one a line. Rename it if it does not.")
        return LabelNames.of(names[0].split(",") if len(names) == 1 else names, str(path))
    return None


def _read_folds(path: Location) -> list[list[str]]:
    folds = _read_json(path)
    if not isinstance(folds, list) or not all(isinstance(fold, list) for fold in folds):
        raise UsageError(f"{path} must hold a list of folds, each a list of document names.")
    return [[str(name) for name in fold] for fold in folds]


def _column_folds(documents: list[Part]) -> list[list[str]] | None:
    if not any(line.fold for document in documents for line in document.lines):
        return None
    folds: dict[str, list[str]] = {}
    for document in documents:
        if not (fold := document.lines[0].fold):
            raise UsageError(f"{document.lines[0].where}: the fold is missing. Fill it in.")
        for line in document.lines:
            if line.fold != fold:
                raise UsageError(
                    f"{line.where}: the fold is {line.fold or 'missing'}, but {fold} "
                    f"at {document.lines[0].where}. "
                    f"Give every row of document {document.id!r} the same fold."
                )
        folds.setdefault(fold, []).append(document.id)
    return [folds[fold] for fold in in_order(OWN, folds)]


def _read_file(path: Location) -> list[Part]:
    name = PurePosixPath(path.name)
    suffix = name.suffix.lower()
    if suffix in _WORKBOOKS:
        raise UsageError(f"{path} is a workbook. Save its sheet as CSV.")
    data = path.read()
    if not data.strip():
        return []
    if (suffix in tables.SUFFIXES and suffix not in TAB_SUFFIXES) or has_header(path, data):
        return read_table(path, data)
    lines = list(_read_tabbed(path, _text(path, data)))
    return [Part(name.stem, lines)] if lines else []


def _read_tabbed(path: Location, text: str) -> Iterator[Line]:
    rows = [
        (number, *line.rstrip().rpartition("\t")[::2])
        for number, line in enumerate(unix_newlines(text).split("\n"), 1)
        if line.strip()
    ]
    # A header is the first row of two cells, below any title.
    first = next((place for place, (_, sentence, _) in enumerate(rows) if sentence), None)
    if first is not None and tables.column_key(unquote(rows[first][2])) in LABEL_COLUMNS:
        rows = rows[first + 1 :]
    if len(rows) > 1 and all("\t" in sentence.strip() for _, sentence, _ in rows):
        raise UsageError(
            f"{path} has more than two columns. Name them `doc_id`, `text` and `label` in a "
            "header row."
        )
    for number, sentence, label in rows:
        where = f"{path}, line {number}"
        if not sentence.strip():
            raise UsageError(f"{where}: expected a sentence, a tab and a label.")
        yield Line(unquote(sentence), " ".join(unquote(label).split()), where)


def _read_build(path: Location) -> Iterator[Part]:
    records = _read_json(path)
    try:
        for record in records:
            results = record["annotations"][0]["result"] if record["annotations"] else []
            spans = sorted((result["value"] for result in results), key=lambda s: int(s["start"]))
            where = f"{path}, document {record['id']}"
            lines = [
                Line(
                    " ".join(span["text"].split()),
                    " ".join(span["labels"][0].split()),
                    where,
                    raw=span["text"] if span["text"][0].isspace() else f" {span['text']}",
                )
                for span in spans
                if span["text"].strip()
            ]
            if lines:
                yield Part(str(record["id"]), lines)
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise UsageError(
            f"{path} is not in BUILD's format ({error!r}). Expected a list of documents, each "
            "with `id` and `annotations[0].result[].value`: `start`, `text` and `labels`. "
            "Save other JSON as .jsonl, with an object on each line."
        ) from None
