"""Labelled corpora, in the published formats or in tables, with any label set."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from lexray.errors import UsageError
from lexray.layout.line import reads_as_prose
from lexray.punctuation import ends_with_stop
from lexray.storage import PathLike
from marro.corpus_files import read_files
from marro.corpus_labels import settle_labels
from marro.labels import NONE, OWN, to_marro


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
    """`folds` holds document ids, where the corpus comes with a `folds.json` or a fold column."""

    name: str
    documents: list[LabelledDocument]
    folds: list[list[str]] | None = None

    @property
    def label_set(self) -> str:
        return self.documents[0].label_set


def read_corpus(path: PathLike, label_names: Sequence[str] | None = None) -> Corpus:
    """Read one file, or a folder of files. A folder's `docs` subfolder is read in its place.

    `label_names` lists the labels that are meant: none of them is taken for a misspelling, and
    any other is refused.
    """
    return read_corpora([path], label_names)[0]


def read_corpora(
    paths: Sequence[PathLike], label_names: Sequence[str] | None = None
) -> list[Corpus]:
    """Those that are in neither published label set share one set, `OWN`."""
    corpora = _read(paths, label_names, as_one=False)
    names = [corpus.name for corpus in corpora]
    if twice := {name for name in names if names.count(name) > 1}:
        raise UsageError(f"Two corpora are named {min(twice)}. Rename one.")
    return corpora


def read_annotations(
    paths: Sequence[PathLike], label_names: Sequence[str] | None = None
) -> list[Corpus]:
    """A corpus for each annotator, all in one label set, whichever labels each happened to use."""
    return _read(paths, label_names, as_one=True)


def _read(
    paths: Sequence[PathLike], label_names: Sequence[str] | None, as_one: bool
) -> list[Corpus]:
    read = list(map(read_files, paths))
    corpora = []
    for files, labelling in zip(read, settle_labels(read, label_names, as_one), strict=True):
        documents = [
            LabelledDocument(
                part.id,
                [line.text for line in part.lines],
                [labelling.labels[line.label] for line in part.lines],
                labelling.label_set,
                [line.raw for line in part.lines if line.raw] or None,
            )
            for part in files.documents
        ]
        corpora.append(Corpus(files.name, documents, files.folds))
    return corpora
