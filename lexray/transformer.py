"""A Hugging Face encoder, cut in two: frozen layers below, and layers to train on top."""

import hashlib
import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lexray.errors import UsageError
from lexray.hugging_face import load_tokenizer, loading, quiet_transformers

# A sentence is padded by its own length alone, so that its result does not depend on its batch.
_LENGTH_STEP = 4
_TOKENS_AT_ONCE = {"cpu": 2048, "cuda": 65_536}
# It is never used, and has random weights where the checkpoint lacks it.
_POOLER = "pooler."
_PROBE = ["The appeal is dismissed with costs to the respondent.", "No."]

Tokens = NDArray[Any]
"""One sentence: its token ids as [tokens], or the frozen layers' output as [tokens, width]."""


class _Reached(Exception):
    """Ends a forward pass at the first trained layer, and carries that layer's input."""


def model_options() -> dict[str, Any]:
    # On a CPU, PyTorch's fused attention is slower on short sentences, above all in bfloat16.
    attention = None if torch.cuda.is_available() else "eager"
    return {"dtype": torch.float32, "attn_implementation": attention}


class Transformer(nn.Module):
    """It has no dropout even in training: the frozen layers' output must be the same each time."""

    def __init__(self, model: Any, tokenizer: str, trained_layers: int, max_tokens: int) -> None:
        """`tokenizer` is the contents of a `tokenizer.json`."""
        from tokenizers import Tokenizer

        super().__init__()
        self.model = model.eval().requires_grad_(False)
        self.width: int = model.config.hidden_size
        self._tokenizer_json = tokenizer
        self._tokenizer = Tokenizer.from_str(tokenizer)
        self._tokenizer.no_padding()
        # RoBERTa keeps two positions for itself.
        positions = getattr(model.config, "max_position_embeddings", 2**20) - 2
        self.max_tokens: int = min(max_tokens, positions)
        self._tokenizer.enable_truncation(self.max_tokens)
        self._tokenizer.encode_special_tokens = True
        depth = model.config.num_hidden_layers
        stacks = (m for m in model.modules() if isinstance(m, nn.ModuleList) and len(m) == depth)
        self._layers = list(next(stacks, ())) if trained_layers else []
        if trained_layers > len(self._layers):
            raise UsageError(
                f"trained_layers is {trained_layers}, but the encoder has {len(self._layers)} "
                "layers of its own. Lower it."
            )
        self._frozen = len(self._layers) - trained_layers
        for layer in self._layers[self._frozen :]:
            layer.requires_grad_(True)
        self._gives_tuples = False
        self._tokens_that_fit = max(_TOKENS_AT_ONCE.values())
        self._check_cut()

    @classmethod
    def pretrained(cls, name: str, trained_layers: int, max_tokens: int) -> "Transformer":
        """From the Hugging Face Hub, or a local folder."""
        with loading(f"The encoder {name}", "Name another with --encoder.") as library:
            backend = load_tokenizer(name).backend_tokenizer.to_str()
            model, found = library.AutoModel.from_pretrained(
                name, trust_remote_code=False, output_loading_info=True, **model_options()
            )
            # The library fills them with random numbers.
            if missing := [k for k in found["missing_keys"] if not k.startswith(_POOLER)]:
                raise ValueError(f"it lacks weights such as {min(missing)}")
        if model.config.is_encoder_decoder:
            raise UsageError(f"{name} is not an encoder like BERT. Name one with --encoder.")
        # Weights are stored in half precision, and what is cached must be what a saved model gives.
        return cls(model.half().float(), backend, trained_layers, max_tokens)

    def description(self) -> dict[str, Any]:
        """All that `described` needs, so that a saved model downloads nothing."""
        config = json.loads(self.model.config.to_json_string(use_diff=False))
        config.pop("_name_or_path", None)
        return {"config": config, "tokenizer": self._tokenizer_json}

    @classmethod
    def described(
        cls, saved: dict[str, Any], trained_layers: int, max_tokens: int
    ) -> "Transformer":
        """The weights are still to be loaded."""
        library = quiet_transformers()
        config = library.AutoConfig.for_model(**saved["config"])
        model = library.AutoModel.from_config(config, **model_options())
        return cls(model, saved["tokenizer"], trained_layers, max_tokens)

    def fingerprint(self) -> str:
        """Of all that the frozen layers' output depends on."""
        digest = hashlib.sha256(self._tokenizer.to_str().encode())
        on_top = {id(w) for layer in self._layers[self._frozen :] for w in layer.parameters()}
        for name, weight in self.model.named_parameters():
            if id(weight) not in on_top and not name.startswith(_POOLER):
                digest.update(weight.detach().float().cpu().numpy().tobytes())
        return digest.hexdigest()

    def train(self, mode: bool = True) -> "Transformer":
        return self

    def tokenize(self, sentences: Sequence[str]) -> tuple[list[Tokens], int]:
        """Each sentence's ids, and the count of sentences that were cut short."""
        found = self._tokenizer.encode_batch_fast(list(sentences))
        ids = [np.array(encoding.ids or [0], np.int64) for encoding in found]
        return ids, sum(bool(encoding.overflowing) for encoding in found)

    @torch.no_grad()
    def frozen_states(self, sentences: Sequence[Tokens]) -> list[Tokens]:
        """From ids to the input of the trained layers."""
        states: list[Tokens] = [np.empty(0)] * len(sentences)
        for places, found in self._in_batches(sentences, lambda *b: self._below(*b).half().cpu()):
            for place, rows in zip(places, found.numpy(), strict=True):
                states[place] = rows[: len(sentences[place])]
        return states

    def forward(
        self, sentences: Sequence[Tokens], pool: Callable[[Tensor, Tensor], Tensor] | None = None
    ) -> Tensor:
        """[sentences, width]: the first token's last state, or `pool(states, mask)`."""
        order, vectors = [], []
        with self._shortcuts(from_states=sentences[0].ndim == 2, first_only=pool is None) as run:

            def encode(tokens: Tensor, mask: Tensor) -> Tensor:
                states: Tensor = run(tokens, mask)
                # A copy, since a view would keep the states of every token alive.
                return pool(states, mask) if pool else states[:, 0].to(torch.float32, copy=True)

            for places, found in self._in_batches(sentences, encode):
                order += places
                vectors.append(found)
        joined = torch.cat(vectors)
        return joined[torch.tensor(order, device=joined.device).argsort()]

    def _in_batches(
        self, sentences: Sequence[Tokens], compute: Callable[[Tensor, Tensor], Tensor]
    ) -> Iterator[tuple[list[int], Tensor]]:
        """Each batch's places, and `compute(padded tokens, mask)`.

        When memory runs out, the batch is halved, and so are all later ones. That cannot help in
        training, where every batch's activations are kept until the backward pass.
        """
        lengths = np.array([len(sentence) for sentence in sentences], np.int64)
        # The steps grow with the length, or each long sentence would be a batch of its own.
        steps = np.maximum(_LENGTH_STEP, 2 ** (np.log2(lengths).astype(np.int64) + 1) // 8)
        padded = np.minimum(-(-lengths // steps) * steps, self.max_tokens)
        for length in np.unique(padded).tolist():
            left = np.flatnonzero(padded == length).tolist()
            while left:
                most = min(_TOKENS_AT_ONCE[self.model.device.type], self._tokens_that_fit)
                places = left[: math.ceil(len(left) / math.ceil(len(left) * length / most))]
                try:
                    found = compute(*self._padded([sentences[p] for p in places], length))
                except torch.OutOfMemoryError:
                    if len(places) == 1 or torch.is_grad_enabled():
                        raise
                    self._tokens_that_fit = len(places) // 2 * length
                    continue
                del left[: len(places)]
                yield places, found

    def _padded(self, sentences: Sequence[Tokens], length: int) -> tuple[Tensor, Tensor]:
        first, device = sentences[0], self.model.device
        padding = 0 if first.ndim == 2 else self.model.config.pad_token_id or 0
        mask = np.arange(length) < np.array([len(sentence) for sentence in sentences])[:, None]
        tokens = np.full((*mask.shape, *first.shape[1:]), padding, first.dtype)
        tokens[mask] = np.concatenate(sentences)
        return torch.from_numpy(tokens).to(device), torch.from_numpy(mask).to(device)

    def _whole(self, ids: Tensor, mask: Tensor) -> Tensor:
        states: Tensor = self.model(input_ids=ids, attention_mask=mask.long())[0]
        return states

    def _below(self, ids: Tensor, mask: Tensor) -> Tensor:
        def stop(_: nn.Module, args: Any, named: Any) -> None:
            raise _Reached(args[0] if args else named["hidden_states"])

        with ExitStack() as hooks:
            for layer in self._layers[self._frozen :][:1]:
                hooks.enter_context(layer.register_forward_pre_hook(stop, with_kwargs=True))
            try:
                return self._whole(ids, mask)
            except _Reached as reached:
                states: Tensor = reached.args[0]
                return states

    @contextmanager
    def _shortcuts(self, from_states: bool, first_only: bool) -> Iterator[Any]:
        """The model's own forward pass does the masks and positions, whatever its design.

        Within it, the frozen layers hand on the cached states in place of computing them. And
        where only the first token is wanted, BERT's last feed-forward block sees only that one.
        """
        given: list[Tensor] = []

        def cached(*_: Any, **__: Any) -> Any:
            return (given[0], None) if self._gives_tuples else given[0]

        def run(tokens: Tensor, mask: Tensor) -> Tensor:
            if not from_states:
                return self._whole(tokens, mask)
            given[:] = [tokens.float()]
            return self._whole(torch.zeros_like(mask).long(), mask) if self._layers else given[0]

        def enter(_: nn.Module, args: Any, named: Any) -> Any:
            if args:
                return (given[0], *args[1:]), named
            return args, named | {"hidden_states": given[0]}

        with ExitStack() as stack:
            if from_states and self._layers:
                for layer in self._layers[: self._frozen]:
                    stack.enter_context(patch.object(layer, "forward", cached))
                first = self._layers[self._frozen]
                stack.enter_context(first.register_forward_pre_hook(enter, with_kwargs=True))
            if first_only and self._layers and hasattr(self._layers[-1], "feed_forward_chunk"):
                attention: Any = self._layers[-1].attention
                stack.enter_context(
                    attention.register_forward_hook(lambda _, __, out: (out[0][:, :1], *out[1:]))
                )
            yield run

    @torch.no_grad()
    def _check_cut(self) -> None:
        """Learns what a layer returns, and checks the two halves against the whole."""
        ids, _ = self.tokenize(_PROBE)

        def note(_: nn.Module, __: Any, output: Any) -> None:
            self._gives_tuples = isinstance(output, tuple)

        with ExitStack() as hooks:
            for layer in self._layers[:1]:
                hooks.enter_context(layer.register_forward_hook(note))
            whole = self(ids, lambda states, _: states[:, 0])
        try:
            error = (self(self.frozen_states(ids)) - whole).abs().max() / whole.abs().max()
        except (TypeError, ValueError, LookupError, RuntimeError):
            error = 1
        if not error < 0.02 or torch.equal(whole[0], whole[1]):
            raise UsageError(
                f"A {self.model.config.model_type} model cannot be run as an encoder cut in two. "
                "Set trained_layers to 0, or name another with --encoder."
            )
