"""All that is known of some pairs before a label is looked at."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lepec.measures import Measures
from lepec.pairs import Pair
from lepec.pool import Question
from lepec.scoring import Scorer
from lepec.verifiers.verifier import Answers
from lepec.wording import Ids
from lexray.errors import UsageError

MAX_ANSWERS = 500_000_000


@dataclass(frozen=True)
class Evidence:
    pairs: Sequence[Pair]
    pool: Sequence[Question]
    answers: Answers
    measures: Measures | None = None
    is_likeness: bool = False
    """Whether the answers are the fast verifier's."""
    ratings: NDArray[np.float32] | None = None
    """A language model's opinion of each question's use."""

    @classmethod
    def gather(
        cls,
        scorer: Scorer,
        pairs: Sequence[Pair],
        pool: Sequence[Question],
        with_measures: bool,
        answers: Answers | None = None,
    ) -> "Evidence":
        """Asks the verifier, unless the `answers` are given."""
        check_size(pairs, pool)
        is_likeness = answers is None and scorer.choice.kind == "fast"
        if answers is None:
            answers = scorer.whole_answers(pairs, [question.text for question in pool])
        measures = Measures(pairs, scorer.encoder.encode(pairs)) if with_measures else None
        return cls(pairs, pool, answers, measures, is_likeness)

    def allowed(self, train: Ids) -> Ids:
        """The questions that would be in the pool had the other pairs never been seen."""
        if not any(question.sources for question in self.pool):
            return np.arange(len(self.pool))
        held_out = set(np.delete(self._facts_keys, train).tolist())
        return np.flatnonzero([not q.sources or not held_out >= {*q.sources} for q in self.pool])

    @cached_property
    def _facts_keys(self) -> NDArray[np.str_]:
        return np.array([pair.facts_key for pair in self.pairs])


def check_size(pairs: Sequence[Pair], pool: Sequence[Question]) -> None:
    if len(pairs) * len(pool) > MAX_ANSWERS:
        raise UsageError(
            f"{len(pairs):,} pairs by {len(pool):,} questions is over the limit of "
            f"{MAX_ANSWERS:,} answers. Give fewer of either."
        )
