"""Labelled corpora, in the `sentence<TAB>label` and BUILD formats as published."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

from lexray.characters import decode, unix_newlines
from lexray.errors import UsageError
from lexray.layout.line import reads_as_prose
from lexray.punctuation import ends_with_stop
from lexray.storage import Location, PathLike, locate
from marro.labels import LABEL_SETS, NONE, OWN, parse_label, to_marro

_TABLE_SUFFIXES = {".txt", ".tsv"}
_FOLDS_FILE = "folds.json"
_HEADER_WORDS = {"label", "labels", "role", "roles", "rhetorical role"}


@dataclass(frozen=True)
class LabelledDocument:
    id: str
    sentences: list[str]
    labels: list[str]
    label_set: str
    raw: list[str] | None = None
    """Each sentence with its line breaks and the space before it, where the format keeps them."""

    def labels_in(self, label_set: str) -> list[str] | None:
        """The labels in another set, or None where they cannot be derived."""
        if label_set == self.label_set:
            return self.labels
        if label_set != "marro" or self.label_set == OWN:
            return None
        labels = [to_marro(label) for label in self.labels]
        # BUILD also gives NONE to linking sentences, such as "We have heard counsel". Among the
        # seven roles, NONE is for titles and signatures, so these take the role that they lead to.
        body = [i for i, label in enumerate(labels) if label != NONE]
        for before, after in pairwise(body):
            for i in range(before + 1, after):
                if ends_with_stop(self.sentences[i]) and reads_as_prose(self.sentences[i]):
                    labels[i] = labels[after]
        return labels


@dataclass(frozen=True)
class Corpus:
    """`folds` holds document ids, where the corpus comes with a `folds.json`."""

    name: str
    documents: list[LabelledDocument]
    folds: list[list[str]] | None = None

    @property
    def label_set(self) -> str:
        return self.documents[0].label_set


def read_corpus(path: PathLike, label_names: Sequence[str] | None = None) -> Corpus:
    """Read one file, or a folder of files. A folder's `docs` subfolder is read in its place."""
    path = locate(path)
    if not (found := path.stat()):
        raise UsageError(f"{path} does not exist. Give a corpus file or folder.")
    files, name, folds = [path], PurePosixPath(path.name).stem, None
    if found.kind == "folder":
        kinds = {entry.name: entry.kind for entry in path.children()}
        root = path / "docs" if kinds.get("docs") == "folder" else path
        files = [root / e.name for e in root.children() if _is_corpus_file(PurePosixPath(e.name))]
        name = PurePosixPath(path.resolved()).name
        folds = _read_folds(path / _FOLDS_FILE) if _FOLDS_FILE in kinds else None
    documents = [document for file in files for document in _read_file(file)]
    if not documents:
        raise UsageError(
            f"{path} holds no labelled sentences. Give .txt or .tsv files with a "
            "sentence<TAB>label on each line, or BUILD's JSON."
        )
    # Only BUILD's own labels tell the sets apart, and a short file may happen to have none.
    label_set = "build" if any(d.label_set == "build" for d in documents) else "marro"
    documents = [replace(d, label_set=label_set) for d in documents]
    if stray := {label for d in documents for label in d.labels} - set(LABEL_SETS[label_set]):
        raise UsageError(f"{path} mixes BUILD's labels with {min(stray)}. Keep to one label set.")
    return Corpus(name, documents, folds)


def read_corpora(
    paths: Sequence[PathLike], label_names: Sequence[str] | None = None
) -> list[Corpus]:
    corpora = [read_corpus(path, label_names) for path in paths]
    names = [corpus.name for corpus in corpora]
    if twice := {name for name in names if names.count(name) > 1}:
        raise UsageError(f"Two corpora are named {min(twice)}. Rename one.")
    return corpora


def _is_corpus_file(path: PurePosixPath) -> bool:
    return (
        path.suffix.lower() in _TABLE_SUFFIXES | {".json"}
        and path.name != _FOLDS_FILE
        and path.stem.upper() not in {"LICENSE", "LICENCE", "README"}
        and not path.name.startswith(".")
    )


def _read_text(path: Location) -> str:
    data = path.read()
    try:
        return decode(data)
    except ValueError as error:
        raise UsageError(f"{path} is {error}. Save it as UTF-8.") from None


def _read_json(path: Location) -> Any:
    try:
        return json.loads(_read_text(path))
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from None


def _read_folds(path: Location) -> list[list[str]]:
    folds = _read_json(path)
    if not isinstance(folds, list) or not all(isinstance(fold, list) for fold in folds):
        raise UsageError(f"{path} must hold a list of folds, each a list of document names.")
    return [[str(name) for name in fold] for fold in folds]


def _read_file(path: Location) -> Iterator[LabelledDocument]:
    if path.name.lower().endswith(".json"):
        yield from _read_build(path)
    elif rows := list(_read_rows(path)):
        sentences, labels = map(list, zip(*rows, strict=True))
        label_set = "marro" if set(labels) <= set(LABEL_SETS["marro"]) else "build"
        yield LabelledDocument(PurePosixPath(path.name).stem, sentences, labels, label_set)


def _read_rows(path: Location) -> Iterator[tuple[str, str]]:
    text = unix_newlines(_read_text(path))
    rows = [
        (number, *line.rstrip().rpartition("\t")[::2])
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip()
    ]
    # A header row, and any title above it, come before the first labelled sentence.
    for position, (_, _, label) in enumerate(rows):
        if _unquote(label).lower() in _HEADER_WORDS:
            rows = rows[position + 1 :]
            break
        if parse_label(_unquote(label)):
            break
    for number, sentence, label in rows:
        where = f"{path}, line {number}"
        if not sentence.strip():
            raise UsageError(f"{where}: expected a sentence, a tab and a label.")
        yield _unquote(sentence), _checked(_unquote(label), where)


def _unquote(cell: str) -> str:
    """Undo a spreadsheet's quoting. The csv module would also join lines at a lone quote."""
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] == '"':
        return cell[1:-1].replace('""', '"')
    return cell


def _read_build(path: Location) -> Iterator[LabelledDocument]:
    records = _read_json(path)
    try:
        for record in records:
            results = record["annotations"][0]["result"] if record["annotations"] else []
            spans = sorted((result["value"] for result in results), key=lambda s: int(s["start"]))
            spans = [span for span in spans if span["text"].strip()]
            where = f"{path}, document {record['id']}"
            labels = [_checked(span["labels"][0], where) for span in spans]
            if spans:
                sentences = [" ".join(span["text"].split()) for span in spans]
                raw = [
                    span["text"] if span["text"][0].isspace() else f" {span['text']}"
                    for span in spans
                ]
                yield LabelledDocument(str(record["id"]), sentences, labels, "build", raw)
    except UsageError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise UsageError(
            f"{path} is not in BUILD's format ({error!r}). Expected a list of documents, each "
            "with `id` and `annotations[0].result[].value`: `start`, `text` and `labels`."
        ) from None


def _checked(spelling: str, where: str) -> str:
    label = parse_label(spelling)
    if label is None:
        raise UsageError(
            f"{where}: unknown label {spelling[:40]!r}. "
            f"Use {' '.join(LABEL_SETS['marro'])}, or BUILD's labels."
        )
    return label
