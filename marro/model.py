"""`RoleModel`: load it, label with it, save it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from lexray.document import Document
from lexray.language import check_language
from lexray.model_folder import ModelFolder
from lexray.readers import read_document
from lexray.readers.text import split_text
from lexray.sentences import Split
from lexray.storage import PathLike
from lexray.vectors import VECTORS_KEY, WordVectors
from marro.config import Config
from marro.features import LONGEST_SENTENCE, Passage
from marro.labelled import LabelledSentence, LabelledText
from marro.network import Network
from marro.saved import BUNDLED, KIND, check_label_set

# Sentences in a batch, padding included.
_BATCH_SENTENCES = 2048
_FROZEN = f"encoder.{VECTORS_KEY}"


@dataclass(frozen=True)
class Prediction:
    """One document's roles. `confidence[i]` is the CRF's marginal probability of `roles[i]`.

    `truncated` counts the sentences that were too long for the network to read to their end.
    """

    roles: list[str]
    confidence: NDArray[np.float32]
    truncated: int


class RoleModel:
    def __init__(
        self, config: Config, labels: Mapping[str, Sequence[str]], vectors: WordVectors
    ) -> None:
        """An untrained model. `labels` lists each label set's roles."""
        self.config = config
        self.labels = {name: list(roles) for name, roles in labels.items()}
        self.vectors = vectors
        sizes = {name: len(roles) for name, roles in labels.items()}
        self.network = Network(config, torch.tensor(vectors.table), sizes).eval()

    @classmethod
    def load(cls, path: PathLike | None = None) -> "RoleModel":
        """Load a saved model, or with no path the bundled one."""
        folder = ModelFolder.load(path or BUNDLED, kinds=(KIND,))
        vectors = WordVectors.from_folder(folder)
        model = cls(Config(**folder.settings["config"]), folder.settings["labels"], vectors)
        weights = {name: torch.tensor(array) for name, array in folder.arrays.items()}
        weights[_FROZEN] = weights.pop(VECTORS_KEY)
        model.network.load_state_dict(weights)
        return model

    def save(self, path: PathLike, replace: bool = False) -> None:
        vectors = self.vectors.to_folder()
        settings = {"config": asdict(self.config), "labels": self.labels} | vectors.settings
        weights = {
            name: tensor.half().cpu().numpy()
            for name, tensor in self.network.state_dict().items()
            if name != _FROZEN
        }
        ModelFolder(KIND, settings, weights | vectors.arrays).save(path, replace)

    def label(self, text: str, labels: str = "marro", split: Split = "auto") -> LabelledText:
        """Clean, split and label one judgment. Raises `Unreadable` if it is in another language."""
        return self.label_document(split_text(text, split), labels)

    def label_file(
        self, path: PathLike, labels: str = "marro", split: Split = "auto"
    ) -> LabelledText:
        """The same for a file. Raises `Unreadable`, with a status and a cause."""
        return self.label_document(read_document(path, split), labels)

    def label_document(self, document: Document, labels: str = "marro") -> LabelledText:
        """The same for a document that has been read."""
        check_language(document.sentences, self.vectors.vocabulary)
        (prediction,) = self.predict([document.sentences], labels)
        rows = zip(
            document.paragraphs,
            document.pages,
            document.starts,
            document.ends,
            document.sentences,
            prediction.roles,
            prediction.confidence.tolist(),
            strict=True,
        )
        sentences = [LabelledSentence(index, *row) for index, row in enumerate(rows)]
        return LabelledText(
            document.text,
            sentences,
            document.warning,
            document.court,
            document.date,
            document.citation,
        )

    def predict(
        self, documents: Sequence[Sequence[str]], labels: str = "marro"
    ) -> list[Prediction]:
        """Label many documents, each given as its sentences. This is the fast way in bulk."""
        marginals = self.probabilities(documents, labels)
        names = np.array(self.labels[labels], dtype=object)
        log_prior = self.network.head(labels).log_prior.cpu().numpy()
        lean = np.exp(-self.config.prior_weight(labels) * log_prior)
        predictions = []
        for document, marginal in zip(documents, marginals, strict=True):
            best = (marginal * lean).argmax(axis=1)
            confidence = marginal[np.arange(len(best)), best]
            truncated = sum(len(sentence) > LONGEST_SENTENCE for sentence in document)
            predictions.append(Prediction(names[best].tolist(), confidence, truncated))
        return predictions

    @torch.inference_mode()
    def probabilities(
        self, documents: Sequence[Sequence[str]], labels: str = "marro"
    ) -> list[NDArray[np.float32]]:
        """For each document, the CRF's marginals as [sentences, roles of `self.labels[labels]`]."""
        check_label_set(labels, self.labels)
        if any(isinstance(document, str) for document in documents):
            raise TypeError("Each document must be a list of sentences. For raw text, use label().")
        head = self.network.head(labels)
        result = [np.zeros((0, len(self.labels[labels])), np.float32)] * len(documents)
        for batch in _batches([len(document) for document in documents]):
            states = self.network(
                [Passage.of(documents[i], self.vectors.vocabulary) for i in batch]
            )
            marginals = head.crf.marginals(head.emit(states.in_context), states.mask)
            for i, rows in zip(batch, marginals, strict=True):
                result[i] = rows[: len(documents[i])].astype(np.float32)
        return result


def _batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Indices of the documents that have sentences, grouped by like length."""
    order = sorted((i for i, length in enumerate(lengths) if length), key=lambda i: -lengths[i])
    start = 0
    while start < len(order):
        size = max(1, _BATCH_SENTENCES // lengths[order[start]])
        yield order[start : start + size]
        start += size
