"""A verifier for a CPU, which judges by likeness of topic."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from lepec.encoding import PairEncoder
from lepec.pairs import Pair
from lepec.verifiers.verifier import Answers, Verifier
from lexray.sentence_encoder import Vectors, unit
from lexray.workspace import digest

# Likeness runs from 0, as between these, to 1. Encoders differ widely in where that 0 lies.
_UNRELATED = (
    "Is the bread still in the oven?",
    "The satellite reached its orbit on the second attempt.",
    "I have never been able to tune a violin by ear.",
    "Glaciers carve deep valleys as they advance.",
    "She saved two penalties, and her team won the cup.",
    "Every even number is the sum of two odd ones.",
    "Plant tulips in autumn, before the first frost.",
    "We took a night train along the coast.",
)
# The issue raises a question more and more over this range. Gibberish falls short of it.
_RAISED_FROM, _RAISED_FULLY, _CORNER = 0.15, 0.47, 0.015
_BORNE_OUT_AT, _BORNE_OUT_WIDTH = 0.17, 0.13
_PAIRS_AT_ONCE = 1024


class FastVerifier(Verifier):
    """Where the issue resembles the question, the answer is how far the facts do too.

    Elsewhere it is 0.5. It cannot tell a question from its negation, so it is never shown as a
    yes or a no. Each text is embedded once, however many questions there are.
    """

    def __init__(self, encoder: PairEncoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.fingerprint = digest(["fast", 1, encoder.fingerprint])
        self._questions: dict[str, Vectors] = {}
        unrelated = encoder.vectors(_UNRELATED)
        self._zero = float((unrelated @ unrelated.T)[np.triu_indices(len(unrelated), 1)].mean())

    def answers(self, pairs: Sequence[Pair], questions: Sequence[str]) -> Answers:
        answers = np.empty((len(pairs), len(questions)), np.float32)
        if not answers.size:
            return answers
        asked, encoded = self.question_vectors(questions).T, self.encoder.encode(pairs)
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            part = encoded[start : start + _PAIRS_AT_ONCE]
            issue = self.likeness(np.array([e.issue_vector for e in part]) @ asked)
            facts = np.array([e.facts_vector for e in part]) @ asked
            # The whole of long facts says little of a subject that one passage deals with.
            best: dict[int, Vectors] = {}
            for row, e in enumerate(part):
                if len(e.facts) > 1:
                    if id(e.facts) not in best:
                        best[id(e.facts)] = (unit(e.facts) @ asked).max(0)
                    facts[row] = (facts[row] + best[id(e.facts)]) / 2
            over = np.logaddexp(0, (issue - _RAISED_FROM) / _CORNER) * _CORNER
            raised = np.minimum(1, over / (_RAISED_FULLY - _RAISED_FROM))
            borne_out = expit((self.likeness(facts) - _BORNE_OUT_AT) / _BORNE_OUT_WIDTH)
            answers[start : start + len(part)] = 0.5 + raised * (borne_out - 0.5)
        return answers

    def question_vectors(self, questions: Sequence[str]) -> Vectors:
        if new := [question for question in questions if question not in self._questions]:
            self._questions.update(zip(new, self.encoder.vectors(new), strict=True))
        return np.array([self._questions[question] for question in questions])

    def likeness(self, cosines: Vectors) -> Vectors:
        return (cosines - np.float32(self._zero)) / np.float32(max(1 - self._zero, 1e-4))
