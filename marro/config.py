"""The settings that a role model is built and trained from. The defaults are the bundled recipe."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from lexray.errors import UsageError

ENCODERS = ("conv", "sent2vec", "transformer")
_SHARES = ("word_dropout", "cue_dropout", "dropout", "front_matter_swap", "resplit_share")
_MAY_BE_ZERO = (
    "trained_layers word_lstm_size attention_blocks attention_window shift_size shift_epochs seed"
).split()
# These give the weights their shapes and meaning, so training on from a model cannot change them.
DESIGN = (
    "encoder filters width transformer word_lstm_size attention_blocks attention_heads "
    "attention_window lstm_size shift_size crf"
).split()


@dataclass(frozen=True)
class Config:
    # Sentence encoder
    encoder: str = "conv"
    filters: int = 256
    width: int = 160
    transformer: str = "nlpaueb/legal-bert-small-uncased"
    trained_layers: int = 2
    max_tokens: int = 256
    word_lstm_size: int = 0
    mixed_precision: bool = True
    # Document layers. Zero blocks, or a shift size of zero, leaves that part out.
    attention_blocks: int = 1
    attention_heads: int = 5
    attention_window: int = 16
    lstm_size: int = 96
    shift_size: int = 32
    crf: bool = True
    # Training
    epochs: int = 22
    shift_epochs: int = 0
    learning_rate: float = 2e-3
    transformer_learning_rate: float = 2e-4
    attention_rate: float | None = None
    weight_decay: float = 0.05
    passage_length: int = 192
    batch_passages: int = 2
    word_dropout: float = 0.2
    cue_dropout: float = 0.25
    dropout: float = 0.3
    shift_weight: float = 0.3
    sentence_weight: float = 0.5
    front_matter_swap: float = 0.3
    resplit_share: float = 0.4
    seed: int = 0
    # Prediction: how far each label set's decisions lean towards its rare roles
    prior_weight_marro: float = 0.4
    prior_weight_build: float = 0.1

    def __post_init__(self) -> None:
        for field in fields(self):
            if wanted := _wanted(field.name, field.type, value := getattr(self, field.name)):
                raise UsageError(f"{field.name} is {value!r}. It must be {wanted}.")
        if self.encoder == "conv":
            self.check_heads(self.width)
        if self.shift_epochs and not self.shift_size:
            raise UsageError("shift_epochs needs the shift task. Set shift_size, or drop it.")

    @property
    def is_transformer(self) -> bool:
        return self.encoder == "transformer"

    def rate(self, weight: str) -> float:
        """The peak learning rate of the network's weight of this name."""
        if weight.startswith("encoder.transformer."):
            return self.transformer_learning_rate
        if not weight.startswith("attention."):
            return self.learning_rate
        # A transformer's sentence vectors have a large part in common. At the full rate, attention
        # amplifies it until every sentence looks the same.
        usual = 0.1 if self.is_transformer else 1
        return self.learning_rate * (usual if self.attention_rate is None else self.attention_rate)

    def check_heads(self, width: int) -> None:
        if self.attention_blocks and width % self.attention_heads:
            raise UsageError(
                f"The encoder's width is {width}, no multiple of {self.attention_heads} heads. "
                "Change attention_heads."
            )

    def changed(self, changes: Mapping[str, Any], where: object) -> "Config":
        """`where` the changes came from begins any message."""
        known = [field.name for field in fields(self)]
        if unknown := changes.keys() - known:
            name = min(map(str, unknown))
            raise UsageError(f"{where}: no setting is named {name}. Use {', '.join(known)}.")
        try:
            return replace(self, **changes)
        except UsageError as error:
            raise UsageError(f"{where}: {error}") from None

    def prior_weight(self, label_set: str) -> float:
        return self.prior_weight_build if label_set == "build" else self.prior_weight_marro


def _wanted(name: str, kind: Any, value: Any) -> str | None:
    """What the value must be, if it is not."""
    if name == "encoder":
        return None if value in ENCODERS else " or ".join(ENCODERS)
    if kind == float | None:
        return None if value is None else _wanted(name, float, value)
    if kind in (str, bool):
        return None if type(value) is kind else "text" if kind is str else "true or false"
    lowest = 16 if name == "max_tokens" else int(kind is int and name not in _MAY_BE_ZERO)
    highest = 1 if name in _SHARES else 2**32
    if type(value) in (int, kind) and lowest <= value <= highest:
        return None
    bounds = "0 to 1" if highest == 1 else f"{lowest} or more"
    return f"{'a whole number' if kind is int else 'a number'} of {bounds}"
