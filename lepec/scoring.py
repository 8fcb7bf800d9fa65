"""Asking a verifier for the answers that the cache lacks."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lepec.encoding import PairEncoder, blocks
from lepec.pairs import Pair
from lepec.score_cache import ScoreCache
from lepec.verifiers.choice import VerifierChoice
from lepec.verifiers.fast import FastVerifier
from lepec.verifiers.language_model import LanguageModelVerifier
from lepec.verifiers.verifier import Answers, Verifier
from lexray.errors import JobFailed
from lexray.language_models import LanguageModel
from lexray.storage import Location

# A crash loses one block at most.
_FAST_BLOCK_CHARACTERS = 200_000
_FAST_BLOCK_ANSWERS = 2**22
_CALLS_IN_A_BLOCK = {"local": 1024, "server": 128}


@dataclass(frozen=True)
class Block:
    pairs: list[Pair]
    questions: list[str]

    @property
    def size(self) -> int:
        return len(self.pairs) * len(self.questions)


Answered = tuple[Answers, Counter[str], int]
"""A block's answers, the count that failed by reason, and the count read in parts."""
Runner = Callable[["Scorer", list[Block]], Iterable[tuple[Block, Answered]]]
"""Has the blocks answered, in any order."""


def answer_here(scorer: "Scorer", todo: list[Block]) -> Iterable[tuple[Block, Answered]]:
    return ((block, scorer.answer(block)) for block in todo)


class Scorer:
    """A verifier behind its cache. Nothing is loaded until it is needed."""

    def __init__(
        self, choice: VerifierChoice, cache: Location | None = None, run: Runner = answer_here
    ) -> None:
        self.choice, self.cache, self.run = choice, cache, run
        self.failures: Counter[str] = Counter()
        self.asked = self.in_parts = 0

    @cached_property
    def verifier(self) -> Verifier:
        if self.choice.llm is None:
            return FastVerifier(self.encoder)
        return LanguageModelVerifier(self.language_model)

    @cached_property
    def language_model(self) -> LanguageModel:
        return self.choice.language_model()

    @cached_property
    def encoder(self) -> PairEncoder:
        return PairEncoder(self.choice.encoder, self.cache)

    def answers(
        self, pairs: Sequence[Pair], questions: Sequence[str], run: Runner | None = None
    ) -> Answers:
        """[pairs, questions], with NaN where an answer failed."""
        if not pairs or not questions:
            return np.empty((len(pairs), len(questions)), np.float32)
        distinct = {(pair.facts, pair.issue): pair for pair in pairs}
        rows = {texts: row for row, texts in enumerate(distinct)}
        columns = {question: column for column, question in enumerate(dict.fromkeys(questions))}
        if self.cache is None:
            found = np.full((len(rows), len(columns)), np.nan, np.float32)
        else:
            found = self._held.get(list(distinct.values()), list(columns))

        def places(some: Sequence[Pair], asked: Sequence[str]) -> tuple[np.ndarray, ...]:
            return np.ix_([rows[p.facts, p.issue] for p in some], [columns[q] for q in asked])

        if todo := self._missing(list(distinct.values()), list(columns), found):
            for block, (answers, failures, in_parts) in (run or self.run)(self, todo):
                if self.cache is not None:
                    self._held.add(block.pairs, block.questions, answers)
                found[places(block.pairs, block.questions)] = answers
                self.failures += failures
                self.in_parts += in_parts
                self.asked += block.size
        return np.asarray(found[places(pairs, questions)])

    def whole_answers(self, pairs: Sequence[Pair], questions: Sequence[str]) -> Answers:
        """Raises where any failed: a model must not learn from a stand-in."""
        answers = self.answers(pairs, questions)
        if (failed := np.isnan(answers).any(1)).any():
            raise self.failure(pairs[int(failed.argmax())])
        return answers

    def failure(self, pair: Pair) -> JobFailed:
        return JobFailed(
            f"{pair.where}: {self.why_failed()}. {self.failures.total():,} answers failed in all. "
            "Mend those pairs, or run the same command again to ask for them alone."
        )

    def why_failed(self) -> str:
        return "; ".join(reason for reason, _ in self.failures.most_common(3))

    def answer(self, block: Block) -> Answered:
        verifier = self.verifier
        failures, in_parts = verifier.failures.copy(), verifier.in_parts
        answers = verifier.answers(block.pairs, block.questions)
        return answers, verifier.failures - failures, verifier.in_parts - in_parts

    @cached_property
    def _held(self) -> ScoreCache:
        assert self.cache is not None
        return ScoreCache(self.cache, self.verifier.fingerprint)

    def _missing(self, pairs: list[Pair], questions: list[str], found: Answers) -> list[Block]:
        lacks = np.isnan(found)
        alike: dict[bytes, list[int]] = {}
        for row in np.flatnonzero(lacks.any(1)).tolist():
            alike.setdefault(np.packbits(lacks[row]).tobytes(), []).append(row)
        most = _CALLS_IN_A_BLOCK.get(self.choice.kind, _FAST_BLOCK_ANSWERS)
        todo = []
        for rows in alike.values():
            asked = [questions[column] for column in np.flatnonzero(lacks[rows[0]])]
            step = max(1, most // len(asked))
            for some in blocks([pairs[row] for row in rows], _FAST_BLOCK_CHARACTERS):
                todo += [
                    Block(some[a : a + step], asked[b : b + most])
                    for a in range(0, len(some), step)
                    for b in range(0, len(asked), most)
                ]
        return todo
