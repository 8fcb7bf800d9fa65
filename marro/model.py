"""`RoleModel`: load it, label with it, save it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from lexray.document import Document
from lexray.language import check_language
from lexray.model_folder import ModelFolder
from lexray.precision import best_device
from lexray.readers import read_document
from lexray.readers.text import split_text
from lexray.sentences import Split
from lexray.storage import PathLike
from lexray.vectors import WordVectors
from marro.config import Config
from marro.encoders.choice import new_encoder
from marro.encoders.encoder import Encoder, Inputs
from marro.encoders.pretrained import PretrainedEncoder
from marro.labelled import LabelledSentence, LabelledText
from marro.network import Network
from marro.saved import BUNDLED, KIND, chosen_label_set

# Sentences in a batch, padding included.
_BATCH_SENTENCES = 2048
_TRANSFORMER = "transformer"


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
        self,
        config: Config,
        labels: Mapping[str, Sequence[str]],
        vectors: WordVectors,
        encoder: Encoder | None = None,
    ) -> None:
        """An untrained model. `labels` lists each label set's roles.

        A transformer uses `vectors` only for its words, to tell a document's language.
        """
        self.config = config
        self.labels = {name: list(roles) for name, roles in labels.items()}
        self.vectors = vectors
        sizes = {name: len(roles) for name, roles in labels.items()}
        self.network = Network(config, encoder or new_encoder(config, vectors), sizes).eval()

    @classmethod
    def load(cls, path: PathLike | None = None) -> "RoleModel":
        """Load a saved model, or with no path the bundled one."""
        folder = ModelFolder.load(path or BUNDLED, kinds=(KIND,))
        config, vectors = Config(**folder.settings["config"]), WordVectors.from_folder(folder)
        encoder = new_encoder(config, vectors, folder.settings.get(_TRANSFORMER))
        model = cls(config, folder.settings["labels"], vectors, encoder)
        names = folder.arrays.keys() - vectors.to_folder().arrays.keys()
        model.network.load_state_dict({name: torch.tensor(folder.arrays[name]) for name in names})
        return model

    def on_best_device(self) -> "RoleModel":
        """Moves a transformer model to the GPU, if there is one. Other models stay on the CPU."""
        if self.config.is_transformer:
            self.network.to(best_device())
        return self

    def save(self, path: PathLike, replace: bool = False) -> None:
        vectors, encoder = self.vectors.to_folder(), self.network.encoder
        settings = {"config": asdict(self.config), "labels": self.labels} | vectors.settings
        if isinstance(encoder, PretrainedEncoder):
            settings[_TRANSFORMER] = encoder.transformer.description()
        weights = {
            name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().numpy()
            for name, tensor in self.network.state_dict().items()
        }
        ModelFolder(KIND, settings, weights | vectors.arrays).save(path, replace)

    def label(self, text: str, labels: str | None = None, split: Split = "auto") -> LabelledText:
        """Clean, split and label one judgment. Raises `Unreadable` if it is in another language."""
        return self.label_document(split_text(text, split), labels)

    def label_file(
        self, path: PathLike, labels: str | None = None, split: Split = "auto"
    ) -> LabelledText:
        """The same for a file. Raises `Unreadable`, with a status and a cause."""
        return self.label_document(read_document(path, split), labels)

    def label_document(self, document: Document, labels: str | None = None) -> LabelledText:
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
        self,
        documents: Sequence[Sequence[str]],
        labels: str | None = None,
        prepared: Sequence[Inputs] | None = None,
    ) -> list[Prediction]:
        """Label many documents, each given as its sentences. This is the fast way in bulk.

        `prepared` is the encoder's inputs for them, where the caller has those already.
        """
        labels = chosen_label_set(labels, self.labels)
        marginals = self.probabilities(documents, labels, prepared)
        names = np.array(self.labels[labels], dtype=object)
        log_prior = self.network.head(labels).log_prior.cpu().numpy()
        lean = np.exp(-self.config.prior_weight(labels) * log_prior)
        predictions = []
        for document, marginal in zip(documents, marginals, strict=True):
            best = (marginal * lean).argmax(axis=1)
            confidence = marginal[np.arange(len(best)), best]
            truncated = self.network.encoder.truncated(document)
            predictions.append(Prediction(names[best].tolist(), confidence, truncated))
        return predictions

    @torch.inference_mode()
    def probabilities(
        self,
        documents: Sequence[Sequence[str]],
        labels: str | None = None,
        prepared: Sequence[Inputs] | None = None,
    ) -> list[NDArray[np.float32]]:
        """For each document, the CRF's marginals as [sentences, roles of `self.labels[labels]`]."""
        labels = chosen_label_set(labels, self.labels)
        if any(isinstance(document, str) for document in documents):
            raise TypeError("Each document must be a list of sentences. For raw text, use label().")
        head = self.network.head(labels)
        result = [np.zeros((0, len(self.labels[labels])), np.float32)] * len(documents)
        for batch in _batches([len(document) for document in documents]):
            prepare = self.network.encoder.prepare
            states = self.network(
                [prepared[i] if prepared else prepare(documents[i]) for i in batch]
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
