"""Asking a verifier for the answers that the cache lacks."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lepec.blocks import Block, missing_blocks
from lepec.pairs import Pair
from lepec.score_cache import ScoreCache
from lepec.verifiers.choice import VerifierChoice
from lepec.verifiers.language_model import LanguageModelVerifier
from lepec.verifiers.verifier import Answers, Verifier
from lexray.errors import JobFailed
from lexray.language_models import LanguageModel
from lexray.storage import Location

if TYPE_CHECKING:
    from lepec.encoding import PairEncoder
    from lepec.verifiers.fast import FastVerifier

# A process that is killed loses one block at most.
_ANSWERS_IN_A_BLOCK = {"fast": 2**22, "local": 1024, "server": 128}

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
        return self.fast if self.choice.llm is None else LanguageModelVerifier(self.language_model)

    @cached_property
    def fast(self) -> "FastVerifier":
        from lepec.verifiers.fast import FastVerifier

        return FastVerifier(self.encoder)

    @cached_property
    def language_model(self) -> LanguageModel:
        return self.choice.language_model()

    @cached_property
    def encoder(self) -> "PairEncoder":
        from lepec.encoding import PairEncoder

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
        if block.unread is not None:
            self.encoder.encode(block.pairs, block.unread)
        try:
            answers = verifier.answers(block.pairs, block.questions)
        except BaseException:
            if self.cache is not None and verifier.so_far is not None:
                self._held.add(block.pairs, block.questions, verifier.so_far)
            raise
        return answers, verifier.failures - failures, verifier.in_parts - in_parts

    @cached_property
    def _held(self) -> ScoreCache:
        assert self.cache is not None
        return ScoreCache(self.cache, self.verifier.fingerprint)

    def _missing(self, pairs: list[Pair], questions: list[str], found: Answers) -> list[Block]:
        kind = self.choice.kind
        todo = missing_blocks(pairs, questions, np.isnan(found), _ANSWERS_IN_A_BLOCK[kind])
        if kind != "fast" or not todo:
            return todo
        if self.cache is None:
            # All at once, so that the blocks and then the measures share one pass.
            self.encoder.encode(pairs)
            return todo
        unread = {pair.key for pair in self.encoder.missing([p for b in todo for p in b.pairs])}
        return [replace(b, unread=[p for p in b.pairs if p.key in unread]) for b in todo]
