"""A verifier for a CPU, which judges by likeness of topic."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from lepec.encoding import PairEncoder
from lepec.pairs import Pair
from lepec.verifiers.verifier import Answers, Verifier
from lexray.sentence_encoder import Vectors, unit
from lexray.workspace import digest

# Some texts resemble every legal question, and some encoders find all texts alike. So a text's
# likeness to a question is counted from its mean likeness to these.
_ANY_LAW = (
    "Was a worker dismissed unfairly?",
    "Has a tenant been told to leave?",
    "Did a married couple separate?",
    "Who should look after the children?",
    "Was someone arrested for theft?",
    "Did the police search a house?",
    "Was a driver fined for speeding?",
    "Was someone hurt in an accident?",
    "Did a seller deliver faulty goods?",
    "Is a debt overdue?",
    "Was a contract broken?",
    "Did someone die without a will?",
    "Was a visa refused?",
    "Were welfare payments stopped?",
    "Did a doctor make a mistake?",
    "Was a pupil expelled from school?",
    "Do neighbours dispute a boundary?",
    "Did a director mislead the shareholders?",
    "Is more tax owed?",
    "Was a patent or trade mark copied?",
    "Did a factory pollute a river?",
    "Does a statute restrict free speech?",
    "Did an agency exceed its powers?",
    "Was an appeal filed too late?",
)
# The issue raises a question more and more over this range. Gibberish falls short of it.
_RAISED_FROM, _RAISED_FULLY, _CORNER = 0.07, 0.65, 0.015
_BORNE_OUT_AT, _BORNE_OUT_WIDTH = 0.12, 0.17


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
        self._any_law = encoder.vectors(_ANY_LAW)
        among = (self._any_law @ self._any_law.T)[np.triu_indices(len(_ANY_LAW), 1)]
        self._range = max(1 - float(among.mean()), 1e-4)

    def answers(self, pairs: Sequence[Pair], questions: Sequence[str]) -> Answers:
        issue, facts = self.likenesses(pairs, questions)
        over = np.logaddexp(0, (issue - _RAISED_FROM) / _CORNER) * _CORNER
        raised = np.minimum(1, over / (_RAISED_FULLY - _RAISED_FROM))
        borne_out = expit((facts - _BORNE_OUT_AT) / _BORNE_OUT_WIDTH)
        answers: Answers = 0.5 + raised * (borne_out - 0.5)
        return answers

    def likenesses(self, pairs: Sequence[Pair], questions: Sequence[str]) -> Vectors:
        """[2, pairs, questions]: the issue's and the facts'. 0 is usual, and 1 the same text."""
        if not pairs or not questions:
            return np.empty((2, len(pairs), len(questions)), np.float32)
        asked = np.concatenate([self._question_vectors(questions), self._any_law]).T
        encoded = self.encoder.encode(pairs)
        cosines = np.array([[e.issue_vector, e.facts_vector] for e in encoded]).reshape(
            -1, len(asked)
        )
        cosines = (cosines @ asked).reshape(len(pairs), 2, -1).swapaxes(0, 1)
        # The whole of long facts says little of a subject that one passage deals with.
        best: dict[str, Vectors] = {}
        for row, (pair, e) in enumerate(zip(pairs, encoded, strict=True)):
            if len(e.facts) > 1:
                if pair.facts not in best:
                    best[pair.facts] = (unit(e.facts) @ asked).max(0)
                cosines[1, row] = (cosines[1, row] + best[pair.facts]) / 2
        ours, usual = np.split(cosines, [len(questions)], axis=2)
        likenesses: Vectors = (ours - usual.mean(2, keepdims=True)) / self._range
        return likenesses

    def _question_vectors(self, questions: Sequence[str]) -> Vectors:
        if new := [question for question in questions if question not in self._questions]:
            self._questions.update(zip(new, self.encoder.vectors(new), strict=True))
        return np.array([self._questions[question] for question in questions])
