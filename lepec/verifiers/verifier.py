"""What every verifier offers."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lepec.pairs import Pair

Answers = NDArray[np.float32]


class Verifier(ABC):
    """An answer depends on its question, facts and issue, and on nothing else in the call."""

    fingerprint: str
    """Of all else that the answers depend on. It never holds a key."""

    in_parts = 0
    """How many answers were put together from parts of facts too long to read at once."""

    so_far: Answers | None = None
    """Where answers are dear, those of the last call, even if it raised or was interrupted."""

    def __init__(self) -> None:
        self.failures: Counter[str] = Counter()
        """How many answers have failed, by reason. A reason holds none of the user's text."""

    @abstractmethod
    def answers(self, pairs: Sequence[Pair], questions: Sequence[str]) -> Answers:
        """[pairs, questions]: the probability of yes, or NaN where the answer failed.

        All of the facts are read, however long. A fault that every answer would meet raises.
        """
