"""Fitting the network to labelled documents."""

import math
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from lexray.checkpoint import load_checkpoint, save_checkpoint
from lexray.data_parallel import place_in_group, sum_gradients
from lexray.errors import UsageError
from lexray.precision import best_device, fast_dtype
from lexray.storage import Location, PathLike, locate
from lexray.vectors import WordVectors
from marro.config import Config
from marro.corpus import LabelledDocument
from marro.examples import NO_LABEL, Example, batches
from marro.losses import padded_tags, role_loss, shift_loss
from marro.model import RoleModel
from marro.recipe import Recipe
from marro.resplit import resplit

# The loss is divided by a constant, so that a sentence weighs the same in any passage.
_USUAL_PASSAGE = 192
_SECONDS_BETWEEN_CHECKPOINTS = 5
# At the full rate, a few documents would wipe out what a starting model's shared layers know.
_INHERITED_RATE = 0.1
_LOSS_SCALE = "loss_scale"


def train(
    documents: Sequence[LabelledDocument],
    config: Config | None = None,
    vectors: WordVectors | None = None,
    on_epoch: Callable[[int, float], None] | None = None,
    *,
    start: RoleModel | None = None,
    cache: PathLike | None = None,
) -> RoleModel:
    """Train from scratch, by default on the bundled model's word vectors, or on from `start`.

    There is one output for each label set that the documents have. `on_epoch` is given the epoch's
    number and mean loss. No data is held out: the last epoch's weights are the model. `cache` is a
    folder that keeps the output of a transformer's frozen layers for later calls.
    """
    recipe = Recipe(config or (start.config if start else Config()), vectors, start)
    with tempfile.TemporaryDirectory(prefix="lexray-") as scratch:
        return Training(documents, recipe, locate(cache or scratch)).finish(on_epoch=on_epoch)


class Training:
    """One fit. Each epoch is seeded afresh, so one resumed from `checkpoint` ends as if unbroken.

    In a process group, each member takes a share of every batch.
    """

    def __init__(
        self,
        documents: Sequence[LabelledDocument],
        recipe: Recipe,
        cache: Location,
        checkpoint: Location | None = None,
    ) -> None:
        if not documents:
            raise UsageError("There are no documents to train on. Give more labelled judgments.")
        self._config = config = recipe.config
        self._checkpoint, self._device = checkpoint, best_device()
        self.total_epochs = config.shift_epochs + config.epochs
        labels = recipe.labels(documents)
        with torch.random.fork_rng():
            torch.manual_seed(config.seed)
            self.model = recipe.new_model(labels, documents)
        self._network = network = self.model.network.to(self._device)

        raw = [i for i, d in enumerate(documents) if d.raw and config.resplit_share]
        both = [*documents, *(resplit(documents[i]) for i in raw)]
        inputs = network.encoder.prepare_to_train([d.sentences for d in both], cache)
        self._examples = [Example.of(d, x, labels) for d, x in zip(both, inputs, strict=True)]
        # For each document, its example as given and as Lexray would split it.
        recut = {i: len(documents) + n for n, i in enumerate(raw)}
        self._choices = [(i, recut.get(i, i)) for i in range(len(documents))]
        if not recipe.start:
            network.encoder.calibrate(inputs)
        all_tags = np.concatenate([example.tags for example in self._examples[: len(documents)]])
        for name, tags in zip(labels, all_tags.T, strict=True):
            counts = recipe.inherited_counts(name, labels[name])
            counts += np.bincount(tags[tags != NO_LABEL], minlength=len(counts))
            network.head(name).log_prior.copy_(torch.from_numpy(np.log(counts / counts.sum())))

        self._weights = {k: w for k, w in network.named_parameters() if w.requires_grad}
        rates: dict[float, list[nn.Parameter]] = {}
        for name, weight in self._weights.items():
            rate = config.rate(name)
            if recipe.start and not name.startswith("heads."):
                rate *= _INHERITED_RATE
            rates.setdefault(rate, []).append(weight)
        self._optimiser = torch.optim.AdamW(
            [{"params": weights, "peak": rate} for rate, weights in rates.items()],
            weight_decay=config.weight_decay,
            fused=True,
        )
        is_half = config.mixed_precision and fast_dtype(self._device) == torch.float16
        self._scaler = torch.amp.GradScaler(self._device.type, enabled=is_half)
        self._is_encoded, self._saved_at = False, time.monotonic()
        self.epoch = self._resume(checkpoint) if checkpoint else 0

    def finish(
        self, until: int | None = None, on_epoch: Callable[[int, float], None] | None = None
    ) -> RoleModel:
        """Train to the end, or for now only `until` that many epochs are done."""
        while self.epoch < (until or self.total_epochs):
            with torch.random.fork_rng():
                loss = self._run_epoch()
            self.epoch += 1
            is_due = time.monotonic() - self._saved_at >= _SECONDS_BETWEEN_CHECKPOINTS
            if self.epoch == self.total_epochs:
                # Weights are stored in half precision: what is scored must be what is saved.
                self._network.half().float()
            elif self._checkpoint and is_due and place_in_group()[0] == 0:
                save_checkpoint(self._checkpoint, self.epoch, self._state(), self._optimiser)
                self._saved_at = time.monotonic()
            if on_epoch:
                on_epoch(self.epoch, loss)
        return self.model

    def _state(self) -> dict[str, nn.Parameter]:
        """The trained weights, and float16's loss scale: zeros in any other precision."""
        scaler = self._scaler.state_dict()
        scale = torch.tensor([float(scaler.get(name, 0)) for name in ("scale", "_growth_tracker")])
        return self._weights | {_LOSS_SCALE: nn.Parameter(scale)}

    def _resume(self, checkpoint: Location) -> int:
        state = self._state()
        epoch = load_checkpoint(checkpoint, state, self._optimiser)
        scale, steps = state[_LOSS_SCALE].tolist()
        if scale:
            saved = {"scale": scale, "_growth_tracker": int(steps)}
            self._scaler.load_state_dict(self._scaler.state_dict() | saved)
        return epoch

    def _run_epoch(self) -> float:
        config, (rank, members) = self._config, place_in_group()
        random = np.random.default_rng([config.seed, self.epoch])
        torch.manual_seed(int(random.integers(2**62)) + rank)
        only_shift = self.epoch < config.shift_epochs
        if config.shift_epochs and not only_shift and not self._is_encoded:
            self._freeze_shift_model()
        first, count = (
            (0, config.shift_epochs) if only_shift else (config.shift_epochs, config.epochs)
        )
        chosen = [
            self._examples[new if random.random() < config.resplit_share else given]
            for given, new in self._choices
        ]
        size = max(config.batch_passages, members)
        steps, total = batches(chosen, config, size, random), 0.0
        self._network.train()
        for step, batch in enumerate(steps):
            done = (self.epoch - first + (step + 0.5) / len(steps)) / count
            for group in self._optimiser.param_groups:
                group["lr"] = group["peak"] * _one_cycle(done)
            self._optimiser.zero_grad()
            loss = torch.zeros((), device=self._device, requires_grad=True)
            if share := batch[rank::members]:
                loss = self._loss(share, only_shift) / (size * _USUAL_PASSAGE)
            self._scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
            sum_gradients(list(self._weights.values()))
            self._scaler.unscale_(self._optimiser)
            nn.utils.clip_grad_norm_(self._weights.values(), 1.0, foreach=True)
            self._scaler.step(self._optimiser)
            self._scaler.update()
            total += loss.item() * members
        self._network.eval()
        if not all(weight.isfinite().all() for weight in self._weights.values()):
            raise UsageError("Training has diverged. Lower learning_rate.")
        return total / len(steps)

    def _loss(self, batch: list[Example], only_shift: bool) -> Tensor:
        network, config, inputs = self._network, self._config, [e.inputs for e in batch]
        vectors = torch.cat(inputs) if self._is_encoded else network.encoder(inputs)
        states = network.read(vectors, [len(example.tags) for example in batch])
        tags = padded_tags(batch, states)
        if only_shift:
            return shift_loss(network, states, tags)
        loss = role_loss(network, states, tags, config.sentence_weight)
        if network.shift is not None and not self._is_encoded:
            loss += config.shift_weight * shift_loss(network, states, tags)
        return loss

    @torch.no_grad()
    def _freeze_shift_model(self) -> None:
        """The encoder and the shift branch are finished, so each sentence is encoded once more."""
        assert self._network.shift is not None
        encoder = self._network.encoder.requires_grad_(False)
        self._network.shift.requires_grad_(False)
        self._examples = [replace(e, inputs=encoder([e.inputs])) for e in self._examples]
        self._is_encoded = True


def _one_cycle(done: float, warm_up: float = 0.1) -> float:
    if done < warm_up:
        return done / warm_up
    return (1 + math.cos(math.pi * (done - warm_up) / (1 - warm_up))) / 2
