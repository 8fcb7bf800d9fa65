"""The settings that a role model is built and trained from. The defaults are the bundled recipe."""

import json
from dataclasses import dataclass, fields

from lexray.characters import decode
from lexray.errors import UsageError
from lexray.storage import PathLike, locate

_SHARES = ("word_dropout", "cue_dropout", "dropout", "front_matter_swap", "resplit_share")
_MAY_BE_ZERO = ("attention_blocks", "shift_size", "seed")


@dataclass(frozen=True)
class Config:
    # Sentence encoder
    filters: int = 256
    width: int = 160
    # Document layers. Zero blocks, or a shift size of zero, leaves that part out.
    attention_blocks: int = 1
    attention_heads: int = 5
    attention_window: int = 16
    lstm_size: int = 96
    shift_size: int = 32
    # Training
    epochs: int = 22
    learning_rate: float = 2e-3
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
            value, whole = getattr(self, field.name), field.type is int
            lowest = int(whole and field.name not in _MAY_BE_ZERO)
            highest = 1 if field.name in _SHARES else 2**32
            if (
                type(value) not in ((int,) if whole else (int, float))
                or not lowest <= value <= highest
            ):
                kind = "a whole number" if whole else "a number"
                bounds = "0 to 1" if highest == 1 else f"{lowest} or more"
                raise UsageError(f"{field.name} is {value!r}. It must be {kind} of {bounds}.")
        if self.width % self.attention_heads:
            raise UsageError(
                f"width is {self.width}. It must be a multiple of {self.attention_heads} heads."
            )

    @classmethod
    def from_file(cls, path: PathLike) -> "Config":
        """The defaults, changed by a JSON object."""
        data = locate(path).read()
        try:
            changes = dict(json.loads(decode(data)))
        except (ValueError, TypeError) as error:
            raise UsageError(f"{path} must hold a JSON object of settings: {error}.") from None
        known = [field.name for field in fields(cls)]
        if unknown := changes.keys() - known:
            raise UsageError(f"{path}: no setting is named {min(unknown)}. Use {', '.join(known)}.")
        return cls(**changes)

    def prior_weight(self, label_set: str) -> float:
        return self.prior_weight_build if label_set == "build" else self.prior_weight_marro
