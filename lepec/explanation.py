"""A verdict and its reasons, each of which claims no more than was measured."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from lepec.evidence import Evidence
from lepec.measures import GROUPS
from lepec.pairs import Pair
from lepec.wording import WORD, word_id

if TYPE_CHECKING:
    from lepec.model import IssueModel

# Nearer 0.5 than this, the likeness is too faint to be worth a lawyer's time.
_CLEAR = 0.1
_WORDS_SHOWN = 6
_SMALL_WORDS = ENGLISH_STOP_WORDS | {"did", "does"}


class Reading(StrEnum):
    """What a verifier's numbers may be taken for."""

    ANSWER = "answer"
    """A yes or a no: the verifier passed the check."""
    SCORE = "score"
    """A language model's number, not shown to mean yes or no."""
    LIKENESS = "likeness"


@dataclass(frozen=True)
class Factor:
    """`kind` is a `Reading` for a question, and otherwise `measure`, `rest` or `base`."""

    kind: str
    name: str
    contribution: float
    reason: str
    question: str | None = None
    value: float | None = None


@dataclass(frozen=True)
class Prediction:
    """`score` is the log-odds, and the sum of the factors' contributions."""

    relevant: bool
    probability: float
    score: float
    factors: list[Factor]


class Explainer:
    def __init__(self, model: "IssueModel", most: int | None) -> None:
        self._model, self._most = model, most
        self._rarity = model.columns.rarity.table() if model.columns.rarity else None
        self._groups = np.array([GROUPS[name] for name in model.columns.design.measure_names], str)
        self._facts: tuple[str, set[int]] = ("", set())

    def predictions(self, evidence: Evidence) -> Iterator[Prediction | None]:
        model, count = self._model, len(self._model.pool)
        for row, values in enumerate(model.columns.matrix(evidence)):
            if np.isnan(evidence.answers[row]).any():
                yield None
                continue
            pulls = values * model.weights
            factors = self._questions(evidence.answers[row], pulls[:count])
            rest = pulls[:count].sum() - sum(factor.contribution for factor in factors)
            others = count - len(factors)
            for group in dict.fromkeys(self._groups.tolist()):
                ours = np.flatnonzero(self._groups == group) + count
                reason = self._measured(group, evidence.pairs[row], values[ours[0]])
                factors.append(Factor("measure", group, float(pulls[ours].sum()), reason))
            factors.sort(key=lambda factor: -abs(factor.contribution))
            if others:
                reason = f"The sum over the {others:,} questions that are not listed."
                factors.append(Factor("rest", "other questions", float(rest), reason))
            factors.append(Factor("base", "base", model.intercept, "Where every pair starts."))
            score = float(pulls.sum() + model.intercept)
            chance = float(expit(score))
            yield Prediction(chance >= model.threshold, chance, score, factors)

    def _questions(self, answers: NDArray[Any], pulls: NDArray[Any]) -> list[Factor]:
        model, sizes = self._model, np.abs(pulls)
        if model.reading is Reading.LIKENESS and self._most is not None:
            sizes = sizes * (np.abs(answers - 0.5) >= _CLEAR)
        listed = np.arange(len(sizes)) if self._most is None else np.flatnonzero(sizes)
        factors = []
        for n in listed[np.argsort(-sizes[listed], kind="stable")][: self._most]:
            text, answer = model.pool[n].text, float(answers[n])
            reason = _answered(model.reading, answer, float(model.columns.usual[n]))
            factors.append(Factor(model.reading.value, text, float(pulls[n]), reason, text, answer))
        return factors

    def _measured(self, group: str, pair: Pair, deviations: float) -> str:
        if group == "topic":
            side = "more" if deviations > 0 else "less"
            return f"The issue and the facts are {side} alike in topic than the average pair."
        if group == "length":
            side = "longer" if deviations > 0 else "shorter"
            return f"The facts are {side} than usual. Long facts share more words by chance."
        assert self._rarity is not None
        if self._facts[0] != pair.facts:
            self._facts = pair.facts, set(map(word_id, WORD.findall(pair.facts)))
        words = {word_id(w): w for w in WORD.findall(pair.issue) if _has_meaning(w)}
        rarest = sorted(words, key=self._rarity.__getitem__, reverse=True)
        found, lacking = (
            ", ".join([words[n] for n in rarest if (n in self._facts[1]) == side][:_WORDS_SHOWN])
            for side in (True, False)
        )
        return f"Of the issue's words, the facts have: {found or 'none'}." + (
            f" They lack: {lacking}." if lacking else ""
        )


def _has_meaning(word: str) -> bool:
    return len(word) > 1 and word.lower() not in _SMALL_WORDS


def _answered(reading: Reading, answer: float, usual: float) -> str:
    if reading is Reading.ANSWER:
        said = "Yes" if answer > 0.6 else "No" if answer < 0.4 else "Unsure"
        return f"{said}: the language model gives yes {answer:.0%}, against a usual {usual:.0%}."
    if reading is Reading.SCORE:
        return (
            f"The language model scores it {answer:.2f}, against a usual {usual:.2f}. "
            "Its scores have not been shown to mean yes or no."
        )
    if abs(answer - 0.5) < _CLEAR:
        return "Likeness of topic, not an answer: it is too faint to tell either way."
    facts = "and so do the facts" if answer > 0.5 else "but the facts as a whole hardly do"
    return f"Likeness of topic, not an answer: the issue resembles this question, {facts}."
