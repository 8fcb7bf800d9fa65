"""What a classifier is given: which features, of which questions."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from lepec import measures
from lepec.classifiers import CLASSIFIERS, Settings, fitted
from lepec.evidence import Evidence
from lepec.verifiers.verifier import Answers
from lepec.wording import Ids, Rarity
from lexray.errors import UsageError

Features = Literal["all", "questions", "measures", "cosine", "tfidf", "embedding"]
_MEASURES_IN: dict[Features, list[str]] = {
    "all": measures.NAMES,
    "questions": [],
    "measures": measures.NAMES,
    "cosine": ["cosine"],
    "tfidf": ["tfidf"],
    "embedding": ["cosine", "tfidf"],
}
# A pair unlike any in training must not be decided by one measure alone.
_MOST_DEVIATIONS = 4
# About that of a question's answers, so that one penalty suits both.
_MEASURE_SPREAD = 0.2
# The fast verifier's "does not apply" lies a hair to either side of 0.5.
_YES_FROM = 0.51
_L1_PATH = np.geomspace(0.03, 100, 15).tolist()


@dataclass(frozen=True)
class Design:
    classifier: str = "lr"
    features: Features = "all"
    max_questions: int | None = None
    selection: Literal["l1", "rated"] = "l1"
    binary: bool = False
    settings: tuple[Settings, ...] = ()
    """Those to search. By default, the classifier's own."""

    @property
    def grid(self) -> tuple[Settings, ...]:
        return self.settings or CLASSIFIERS[self.classifier].grid

    @property
    def has_questions(self) -> bool:
        return self.features in ("all", "questions")

    @property
    def measure_names(self) -> list[str]:
        return _MEASURES_IN[self.features]


@dataclass(frozen=True)
class Columns:
    """From evidence to a matrix, by what was learned from training pairs.

    The questions come first, each less its usual answer. The measures follow, standardised.
    """

    design: Design
    questions: Ids
    usual: NDArray[np.float32]
    rarity: Rarity | None = None
    scaling: NDArray[np.float32] | None = None
    """[2, measures]: means and deviations."""

    @classmethod
    def learn(
        cls, design: Design, evidence: Evidence, train: Ids, labels: NDArray[np.bool_]
    ) -> tuple["Columns", NDArray[np.float32]]:
        """Also gives the matrix of all the pairs. `labels` are those of `train`."""
        questions = evidence.allowed(train) if design.has_questions else np.arange(0)
        if not len(questions) and not design.measure_names:
            raise UsageError(
                "Every question was written from a held-out case. Write the pool from more cases."
            )
        usual = np.median(_answers(design, evidence, questions)[train], axis=0)
        columns = cls(design, questions, usual)
        if design.measure_names:
            assert evidence.measures is not None
            columns = replace(columns, rarity=evidence.measures.rarity(train))
            values = columns._measures(evidence)[train]
            least = [measures.LEAST_SPREAD.get(name, 1e-3) for name in design.measure_names]
            spread = np.maximum(values.std(0), least, dtype=np.float32)
            columns = replace(columns, scaling=np.stack([values.mean(0), spread]))
        matrix = columns.matrix(evidence)
        if design.max_questions is None or len(questions) <= design.max_questions:
            return columns, matrix
        if design.selection == "rated":
            assert evidence.ratings is not None
            merit = np.nan_to_num(evidence.ratings[questions], nan=-np.inf)
        else:
            merit = _l1_merit(matrix[train], labels, len(questions), design.max_questions)
        kept = np.sort(np.argsort(-merit, kind="stable")[: design.max_questions])
        kept = kept[merit[kept] > 0] if design.selection == "l1" and merit.any() else kept
        columns = replace(columns, questions=questions[kept], usual=usual[kept])
        return columns, np.hstack([matrix[:, kept], matrix[:, len(questions) :]])

    def matrix(self, evidence: Evidence) -> NDArray[np.float32]:
        parts = [_answers(self.design, evidence, self.questions) - self.usual]
        if self.scaling is not None:
            standard = (self._measures(evidence) - self.scaling[0]) / self.scaling[1]
            parts.append(standard.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS) * _MEASURE_SPREAD)
        if self.design.features == "embedding" and evidence.measures is not None:
            parts.append(evidence.measures.products * evidence.measures.products.shape[1] / 16)
        return np.hstack(parts, dtype=np.float32)

    def _measures(self, evidence: Evidence) -> NDArray[np.float32]:
        assert evidence.measures is not None and self.rarity is not None
        wanted = [measures.NAMES.index(name) for name in self.design.measure_names]
        return evidence.measures.values(self.rarity)[:, wanted]


def _answers(design: Design, evidence: Evidence, questions: Ids) -> Answers:
    answers = evidence.answers[:, questions]
    return (answers > _YES_FROM).astype(np.float32) if design.binary else answers


def _l1_merit(rows: NDArray[Any], labels: NDArray[np.bool_], count: int, most: int) -> Any:
    """Each question's pull, under the strongest L1 penalty that leaves enough of them."""
    for strength in _L1_PATH:
        weights = fitted("l1-lr", {"C": strength}, rows, labels).coef_[0, :count]
        if np.count_nonzero(weights) >= most:
            break
    return np.abs(weights) * rows[:, :count].std(0)
