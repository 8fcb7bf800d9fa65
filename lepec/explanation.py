"""A verdict and its reasons, each of which claims no more than was measured."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from lepec.english import is_english
from lepec.evidence import Evidence
from lepec.measures import GROUPS
from lepec.pairs import Pair
from lepec.verifiers.check import Check
from lepec.wording import WORD, stem, word_id

if TYPE_CHECKING:
    from lepec.model import IssueModel

# A question is named only where the issue clearly resembles it, and the facts clearly do or do not.
_ISSUE_RESEMBLES, FACTS_RESEMBLE, _FACTS_HARDLY = 0.35, 0.25, 0.08
LIKENESS_ONLY = "Likeness of topic, not an answer: "
_SURE = 0.75
_WORDS_SHOWN = 6
_NOT_ENGLISH = "The facts do not seem to be in English, which is all that this model can read."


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
    """The verifier's answer."""
    likeness: dict[str, float] | None = None
    """Of the `issue` and of the `facts` to the question."""


@dataclass(frozen=True)
class Prediction:
    """`score` is the log-odds, and the sum of the factors' contributions."""

    relevant: bool
    probability: float
    score: float
    factors: list[Factor]
    warning: str | None = None
    """Why the pair was not judged. Its probability is then that of any pair in training."""


class Explainer:
    def __init__(self, model: "IssueModel", most: int | None) -> None:
        self._model, self._most = model, most
        self._rarity = model.columns.rarity.table() if model.columns.rarity else None
        self._groups = np.array([GROUPS[name] for name in model.columns.design.measure_names], str)
        is_checked = model.reading is Reading.ANSWER
        self._check = Check(**model.about["verifier_check"]) if is_checked else None
        self._facts: tuple[str, set[str]] = ("", set())
        self._needs_english = model.probe is not None and not model.about.get("other_languages")

    def predictions(
        self, evidence: Evidence, likenesses: NDArray[Any] | None
    ) -> Iterator[Prediction | None]:
        """`likenesses` are the fast verifier's, where any question is to be named."""
        model, count = self._model, len(self._model.pool)
        for row, values in enumerate(model.columns.matrix(evidence)):
            if np.isnan(evidence.answers[row]).any():
                yield None
                continue
            if self._needs_english and not is_english(evidence.pairs[row].facts):
                yield self._not_judged()
                continue
            pulls = values * model.weights
            alike = None if likenesses is None else likenesses[:, row]
            factors = self._questions(evidence.answers[row], pulls[:count], alike)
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

    def _not_judged(self) -> Prediction:
        share = self._model.about["relevant"] / self._model.about["pairs"]
        score = float(logit(share))
        base = Factor("base", "base", score, "The share of relevant pairs in training.")
        return Prediction(share >= self._model.threshold, share, score, [base], _NOT_ENGLISH)

    def _questions(self, answers: NDArray[Any], pulls: NDArray[Any], alike: Any) -> list[Factor]:
        model, sizes = self._model, np.abs(pulls)
        if alike is not None and self._most is not None:
            is_clear = (alike[1] >= FACTS_RESEMBLE) | (alike[1] <= _FACTS_HARDLY)
            sizes = sizes * (is_clear & (alike[0] >= _ISSUE_RESEMBLES))
        listed = np.arange(len(sizes)) if self._most is None else np.flatnonzero(sizes)
        factors = []
        for n in listed[np.argsort(-sizes[listed], kind="stable")][: self._most]:
            text, answer, likeness = model.pool[n].text, float(answers[n]), None
            if alike is None:
                reason = _answered(self._check, answer, float(model.columns.usual[n]))
            else:
                likeness = {"issue": float(alike[0, n]), "facts": float(alike[1, n])}
                reason = f"{LIKENESS_ONLY}{_resembled(**likeness)}."
            kind = model.reading.value
            factors.append(Factor(kind, text, float(pulls[n]), reason, text, answer, likeness))
        return factors

    def _measured(self, group: str, pair: Pair, deviations: float) -> str:
        if group == "topic":
            side = "more" if deviations > 0 else "less"
            return (
                f"Likeness of topic: the issue and the facts are {side} alike than the usual pair."
            )
        assert self._rarity is not None
        if self._facts[0] != pair.facts:
            self._facts = pair.facts, set(map(stem, WORD.findall(pair.facts)))
        # By stem, not by id: among the many words of long facts, another may have the same id.
        small, rarity = _small_words(), self._rarity
        words = {stem(w): w for w in WORD.findall(pair.issue) if w[1:] and w.lower() not in small}
        rarest = sorted(words, key=lambda n: rarity[word_id(words[n])], reverse=True)
        found, lacking = (
            ", ".join([words[n] for n in rarest if (n in self._facts[1]) == side][:_WORDS_SHOWN])
            for side in (True, False)
        )
        shared = f"The facts share these of the issue's words: {found}"
        return (
            "Likeness of wording, near synonyms included. "
            + (shared if found else "The facts have none of the issue's own key words")
            + (f"; they lack: {lacking}." if found and lacking else ".")
        )


@cache
def _small_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return frozenset(ENGLISH_STOP_WORDS | {"did", "does"})


def _answered(check: Check | None, answer: float, usual: float) -> str:
    if check:
        yes, usually = check.chance_of_yes(answer), check.chance_of_yes(usual)
        said = "Probably yes" if yes >= _SURE else "Probably no" if yes <= 1 - _SURE else "Unsure"
        return f"{said}: the language model puts yes at {yes:.0%}, against a usual {usually:.0%}."
    return (
        f"The language model scores it {answer:.2f}, against a usual {usual:.2f}. "
        "Its scores have not been shown to mean yes or no."
    )


def _resembled(issue: float, facts: float) -> str:
    if issue >= _ISSUE_RESEMBLES and facts >= FACTS_RESEMBLE:
        return f"the issue ({issue:.2f}) and the facts ({facts:.2f}) both resemble this question"
    if issue >= _ISSUE_RESEMBLES and facts <= _FACTS_HARDLY:
        return f"the issue resembles this question ({issue:.2f}); the facts hardly do ({facts:.2f})"
    return f"too faint to tell, at {issue:.2f} for the issue and {facts:.2f} for the facts"
