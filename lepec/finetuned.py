"""The paper's fine-tuned baseline: an encoder that reads an issue and the facts together."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from lepec.pairs import Pair
from lexray.errors import JobFailed, UsageError
from lexray.hugging_face import load_tokenizer, loading, quiet_transformers
from lexray.precision import best_device, computing_in, fast_dtype
from lexray.transformer import model_options

DEFAULT_ENCODER = "nlpaueb/legal-bert-small-uncased"
_BATCH = 16
# Pairs are sorted by length within runs of this many batches, so batches differ between epochs.
_SORTED_BATCHES = 16
_WARM_UP = 0.1

Encoded = dict[str, list[int]]


class FineTunedEncoder:
    """All its layers are trained, with the two classes weighted equally.

    It reads `max_tokens` of a pair, or as many as the encoder can, and cuts the longer text's end.
    """

    def __init__(
        self,
        name: str = DEFAULT_ENCODER,
        epochs: int = 3,
        seed: int = 0,
        learning_rate: float = 5e-5,
        max_tokens: int = 512,
    ) -> None:
        self.name, self.epochs, self.seed = name, epochs, seed
        self.learning_rate, self.max_tokens = learning_rate, max_tokens
        self._model: Any = None
        self._cut: set[str] = set()

    @property
    def truncated(self) -> int:
        """How many distinct pairs were cut, in the last `fit` and in predictions since."""
        return len(self._cut)

    def fit(self, pairs: Sequence[Pair], labels: ArrayLike) -> Self:
        """It starts again from the pretrained weights each time."""
        wanted = np.asarray(labels) > 0
        if wanted.shape != (len(pairs),) or wanted.all() or not wanted.any():
            raise UsageError("Give a label for each pair, with both relevant and irrelevant ones.")
        if self.epochs < 1:
            raise UsageError(f"epochs is {self.epochs}. Give 1 or more.")
        self._cut = set()
        with torch.random.fork_rng():
            torch.manual_seed(self.seed)
            self._load()
            self._train(self._encoded(pairs), wanted)
        return self

    @torch.inference_mode()
    def decision_function(self, pairs: Sequence[Pair]) -> NDArray[np.float64]:
        """[pairs]: the log-odds of relevance, were the classes equally common."""
        if self._model is None:
            raise ValueError("Call fit() first.")
        encoded, scores = self._encoded(pairs), np.zeros(len(pairs))
        for batch in _by_length(encoded, range(len(pairs))):
            scores[batch] = self._logits([encoded[i] for i in batch]).cpu().numpy()
        return scores

    def predict(self, pairs: Sequence[Pair]) -> NDArray[np.bool_]:
        return self.decision_function(pairs) > 0

    def _load(self) -> None:
        with loading(f"The encoder {self.name}", "Name an encoder like BERT.") as library:
            self._tokenizer = load_tokenizer(self.name)
            model = library.AutoModelForSequenceClassification.from_pretrained(
                self.name,
                num_labels=1,
                ignore_mismatched_sizes=True,
                trust_remote_code=False,
                **model_options(),
            )
            if model.config.is_encoder_decoder or self._tokenizer.pad_token is None:
                raise ValueError("it is a model that writes text")
        self._model = model.to(best_device())
        self._dtype = fast_dtype(self._model.device)

    def _train(self, encoded: Sequence[Encoded], wanted: NDArray[np.bool_]) -> None:
        model, random = self._model.train(), np.random.default_rng(self.seed)
        targets = torch.tensor(wanted, dtype=torch.float32, device=model.device)
        weights = 0.5 / torch.where(targets > 0, targets.mean(), 1 - targets.mean())
        optimizer = torch.optim.AdamW(model.parameters(), self.learning_rate, fused=True)
        steps = self.epochs * -(-len(encoded) // _BATCH)
        schedule = quiet_transformers().get_linear_schedule_with_warmup(
            optimizer, int(_WARM_UP * steps), steps
        )
        scaler = torch.amp.GradScaler(model.device.type, enabled=self._dtype == torch.float16)
        for _ in range(self.epochs):
            for batch in _shuffled(encoded, random):
                logits = self._logits([encoded[i] for i in batch])
                loss = torch.nn.functional.binary_cross_entropy_with_logits(
                    logits, targets[batch], weights[batch], reduction="sum"
                )
                if not loss.isfinite():
                    raise JobFailed(f"Training {self.name} diverged. Lower the learning rate.")
                torch.autograd.backward(scaler.scale(loss / _BATCH))
                scaler.unscale_(optimizer)
                torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
                scaler.step(optimizer)
                scaler.update()
                schedule.step()
                optimizer.zero_grad()
        model.eval()

    def _encoded(self, pairs: Sequence[Pair]) -> list[Encoded]:
        # RoBERTa keeps two positions for itself, and its tokenizer does not always say so.
        config = self._model.config
        positions = getattr(config, "max_position_embeddings", 2**20)
        most = min(self.max_tokens, positions - 2 * ("roberta" in config.model_type))
        encoded = []
        for pair in pairs:
            found = self._tokenizer(pair.issue, pair.facts, split_special_tokens=True)
            if len(found["input_ids"]) > most:
                self._cut.add(pair.key)
                found = self._tokenizer(
                    pair.issue,
                    pair.facts,
                    split_special_tokens=True,
                    truncation="longest_first",
                    max_length=most,
                )
            encoded.append(dict(found))
        return encoded

    def _logits(self, batch: list[Encoded]) -> Tensor:
        inputs = self._tokenizer.pad(batch, return_tensors="pt").to(self._model.device)
        with computing_in(self._dtype, self._model.device):
            logits: Tensor = self._model(**inputs).logits
        return logits[:, 0].float()


def _by_length(encoded: Sequence[Encoded], places: Sequence[int]) -> Iterator[list[int]]:
    order = sorted(places, key=lambda i: len(encoded[i]["input_ids"]))
    return (order[start : start + _BATCH] for start in range(0, len(order), _BATCH))


def _shuffled(encoded: Sequence[Encoded], random: np.random.Generator) -> list[list[int]]:
    order, run = random.permutation(len(encoded)).tolist(), _BATCH * _SORTED_BATCHES
    runs = (order[start : start + run] for start in range(0, len(order), run))
    batches = [batch for places in runs for batch in _by_length(encoded, places)]
    return [batches[i] for i in random.permutation(len(batches))]
