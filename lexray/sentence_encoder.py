"""A sentence-transformers model, run in batches of like length and in the cheapest floats."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lexray.errors import UsageError
from lexray.hugging_face import loading
from lexray.precision import best_device, fast_dtype
from lexray.sentence_cache import SentenceCache
from lexray.storage import Location
from lexray.transformer import Transformer, model_options
from lexray.workspace import digest

Vectors = NDArray[np.float32]


class SentenceEncoder:
    """A text's vector does not depend on its batch. A plain encoder's states are averaged."""

    def __init__(self, name: str, mixed_precision: bool = True, depth: float = 1) -> None:
        """`name` is on the Hugging Face Hub, or a local folder. `depth` is the share of its
        layers that are run, from the bottom.
        """
        with loading(f"The encoder {name}", "Name another with --encoder."):
            from sentence_transformers import SentenceTransformer

            whole: Any = SentenceTransformer(name, device="cpu", model_kwargs=model_options())
            first, *rest = whole
            tokenizer = first.tokenizer.backend_tokenizer.to_str()
        if first.auto_model.config.is_encoder_decoder:
            raise UsageError(f"{name} is not an encoder like BERT. Name one with --encoder.")
        if depth < 1:
            _drop_top_layers(first.auto_model, depth)
        device = best_device()
        self.name = name
        self.width: int = whole.get_embedding_dimension()
        self.transformer = Transformer(first.auto_model, tokenizer, 0, whole.max_seq_length)
        self._dtype = fast_dtype(device) if mixed_precision else torch.float32
        self.transformer.to(device, self._dtype)
        self._head = torch.nn.Sequential(*rest).to(device).eval()

    @cached_property
    def fingerprint(self) -> str:
        """Of all that the vectors depend on, but for the text."""
        head = [weight.double().sum().item() for weight in self._head.parameters()]
        return digest([self.transformer.fingerprint(), repr(self._head), head, str(self._dtype)])

    def encode(self, texts: Sequence[str]) -> Vectors:
        """[texts, width]. Past `transformer.max_tokens`, a text is cut: see `tokenize` there."""
        return self.encode_tokens(self.transformer.tokenize(texts)[0])

    @torch.inference_mode()
    def encode_tokens(self, ids: Sequence[NDArray[Any]]) -> Vectors:
        if not ids:
            return np.empty((0, self.width), np.float32)
        return self.transformer(ids, self.pool).cpu().numpy()  # type: ignore[no-any-return]

    def encode_cached(self, texts: Sequence[str], cache: Location) -> Vectors:
        held = SentenceCache(cache, self.fingerprint)
        rows = held.get(texts, lambda new: list(self.encode(new)[:, None]))
        return np.concatenate([self.encode([]), *rows])

    def pool(self, states: Tensor, mask: Tensor) -> Tensor:
        """From [texts, tokens, hidden] to [texts, width], as the model's makers do it."""
        found = self._head({"token_embeddings": states.float(), "attention_mask": mask.long()})
        vectors: Tensor = found["sentence_embedding"]
        return vectors


def _drop_top_layers(model: Any, depth: float) -> None:
    """A model whose layers share their weights, such as ALBERT, has no list and stays whole."""
    count = model.config.num_hidden_layers
    for module in model.modules():
        if isinstance(module, torch.nn.ModuleList) and len(module) == count:
            del module[max(1, round(depth * count)) :]
            return


def unit(vectors: Vectors) -> Vectors:
    """Rows of length 1. A row of zeros stays as it is."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    scaled: Vectors = vectors / np.maximum(lengths, 1e-12)
    return scaled
