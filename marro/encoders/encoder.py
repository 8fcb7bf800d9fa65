"""What every sentence encoder offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from lexray.storage import Location
from marro.features import LONGEST_SENTENCE

Inputs = Any
"""What an encoder makes of one document before any trained layer. It has a length, and slices."""


class Encoder(nn.Module, ABC):
    width: int

    @abstractmethod
    def prepare(self, sentences: Sequence[str]) -> Inputs: ...

    def prepare_to_train(self, documents: Sequence[Sequence[str]], cache: Location) -> list[Inputs]:
        """Does once whatever training will not change."""
        return [self.prepare(sentences) for sentences in documents]

    def calibrate(self, documents: list[Inputs]) -> None:
        """Sees the training documents before a new model's first step."""

    def truncated(self, sentences: Sequence[str]) -> int:
        """How many are too long to be read to their end."""
        return sum(len(sentence) > LONGEST_SENTENCE for sentence in sentences)

    @abstractmethod
    def forward(self, passages: list[Inputs]) -> Tensor:
        """[sentences of all the passages, width]"""
