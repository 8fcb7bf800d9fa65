"""A run's gold and predicted roles, the scores that follow from them, and their folder."""

import json
from dataclasses import asdict, dataclass
from typing import Any
from urllib.parse import quote

from lexray.errors import UsageError
from lexray.storage import PathLike, locate
from marro.confusion_plot import confusion_png
from marro.labels import in_order
from marro.scores import Scores, mean_over_folds, score

FORMAT_VERSION = 1
_SCORES = "scores.json"
_PREDICTIONS = "predictions.jsonl"


@dataclass(frozen=True)
class DocumentResult:
    """`fold` counts from 0. An id may occur more than once in a corpus."""

    corpus: str
    label_set: str
    id: str
    fold: int
    gold: list[str]
    predicted: list[str]

    def __post_init__(self) -> None:
        if len(self.gold) != len(self.predicted):
            raise ValueError(
                f"{self.id} has {len(self.gold)} gold labels and {len(self.predicted)} predictions."
            )


@dataclass(frozen=True)
class Results:
    """A run may cover only some folds. `settings` must be fit for JSON."""

    name: str
    settings: dict[str, Any]
    documents: list[DocumentResult]

    @property
    def corpora(self) -> list[str]:
        return list(dict.fromkeys(document.corpus for document in self.documents))

    def by_fold(self, corpus: str) -> dict[int, list[DocumentResult]]:
        documents = self._of(corpus)
        numbers = sorted({document.fold for document in documents})
        return {number: [d for d in documents if d.fold == number] for number in numbers}

    def labels(self, corpus: str) -> list[str]:
        """The labels that the corpus's gold has, in any fold."""
        documents = self._of(corpus)
        return list(in_order(documents[0].label_set, set(_pooled(documents)[0])))

    def folds(self, corpus: str) -> dict[int, Scores]:
        labels = self.labels(corpus)
        return {
            number: score(*_pooled(documents), documents[0].label_set, labels)
            for number, documents in self.by_fold(corpus).items()
        }

    def mean(self, corpus: str) -> Scores:
        return mean_over_folds(list(self.folds(corpus).values()), self.labels(corpus))

    def to_json(self) -> dict[str, Any]:
        corpora = {
            corpus: asdict(self.mean(corpus))
            | {"folds": [{"fold": n} | asdict(fold) for n, fold in self.folds(corpus).items()]}
            for corpus in self.corpora
        }
        return {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "config": self.settings,
            "corpora": corpora,
        }

    def save(self, folder: PathLike) -> None:
        """The scores are written last, so a folder that has them is whole."""
        folder = locate(folder)
        report = json.dumps(self.to_json(), indent=2) + "\n"
        (folder / _SCORES).remove()
        lines = "".join(json.dumps(asdict(document)) + "\n" for document in self.documents)
        (folder / _PREDICTIONS).publish(lines.encode())
        for corpus in self.corpora:
            title = f"{self.name} on {corpus}"
            plot = confusion_png(*_pooled(self._of(corpus)), self.labels(corpus), title)
            (folder / f"confusion-{quote(corpus, safe=' ', errors='replace')}.png").publish(plot)
        (folder / _SCORES).publish(report.encode())

    @classmethod
    def load(cls, folder: PathLike) -> "Results":
        folder = locate(folder)
        remedy = "Give a folder that `lexray roles cv` or `prompt` wrote with --out."
        try:
            report = json.loads((folder / _SCORES).read())
            if (version := report["format_version"]) != FORMAT_VERSION:
                raise UsageError(f"{folder} has results format {version}. Upgrade Lexray.")
            lines = (folder / _PREDICTIONS).read().splitlines()
            documents = [DocumentResult(**json.loads(line)) for line in lines]
            results = cls(report["name"], report["config"], documents)
            expected = {name: scores["sentences"] for name, scores in report["corpora"].items()}
            found = {name: results.mean(name).sentences for name in results.corpora}
        except (UsageError, PermissionError):
            raise
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            raise UsageError(
                f"{folder} has no readable {_SCORES} and {_PREDICTIONS}. {remedy}"
            ) from None
        if found != expected:
            raise UsageError(f"The {_PREDICTIONS} in {folder} does not match its scores. {remedy}")
        return results

    def _of(self, corpus: str) -> list[DocumentResult]:
        if corpus not in self.corpora:
            raise KeyError(f"{self.name} has no corpus {corpus}, only {', '.join(self.corpora)}")
        return [document for document in self.documents if document.corpus == corpus]


def check_results_folder(folder: PathLike) -> None:
    """Refuse a folder that has results or cannot be written. Call it before a long run."""
    file = locate(folder) / _SCORES
    if file.stat():
        raise UsageError(f"{file} exists. Give --out a new folder.")
    file.publish(b"")
    file.remove()


def _pooled(documents: list[DocumentResult]) -> tuple[list[str], list[str]]:
    return (
        [label for document in documents for label in document.gold],
        [label for document in documents for label in document.predicted],
    )
