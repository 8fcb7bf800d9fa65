"""The paper's study: each method, fitted and scored in nested folds."""

import hashlib
import random
import string
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.metrics import brier_score_loss, precision_recall_fscore_support, roc_auc_score

from lepec.classifiers import CLASSIFIERS
from lepec.design import Design
from lepec.evidence import Evidence
from lepec.fitting import Floats, Labels, fit, macro_f1
from lepec.folds import Folds, Split
from lepec.pool import Question
from lexray import __version__
from lexray.workspace import digest

POOL, GIBBERISH, DIRECT = "pool", "gibberish", "direct"
DIRECT_QUESTION = Question("Is the issue relevant to the facts?")
SPARSE = 50


@dataclass(frozen=True)
class Method:
    """A row of the results. `evidence` names what it is given."""

    name: str
    design: Design
    evidence: str = POOL


@dataclass(frozen=True)
class Outcome:
    """Of one method on one split. `questions` are those with weight, by place in the pool."""

    probabilities: list[float]
    threshold: float = 0.5
    settings: dict[str, Any] | None = None
    inner_log_loss: float | None = None
    inner_macro_f1: float | None = None
    questions: list[int] | None = None


@dataclass(frozen=True)
class Study:
    evidence: dict[str, Evidence]
    folds: Folds
    identity: str
    """Of what the evidence's own arrays do not show: the encoder, and how the folds are made."""

    def key(self, method: Method, split: Split) -> str:
        parts = self._digests[method.evidence], asdict(method.design), split.test.tolist()
        return digest([__version__, self.identity, *parts])

    def run(self, method: Method, split: Split) -> Outcome:
        found = fit(method.design, self.evidence[method.evidence], self.folds, split.train)
        questions, best = found.columns.questions, found.best
        if CLASSIFIERS[method.design.classifier].is_linear:
            questions = questions[found.weights[: len(questions)] != 0]
        return Outcome(
            found.probabilities[split.test].tolist(),
            best.calibration.threshold,
            dict(best.settings),
            best.log_loss,
            best.macro_f1,
            questions.tolist(),
        )

    @cached_property
    def _digests(self) -> dict[str, str]:
        def of(evidence: Evidence) -> str:
            ratings = None if evidence.ratings is None else evidence.ratings.tolist()
            answers = hashlib.sha256(np.ascontiguousarray(evidence.answers).data).hexdigest()
            return digest([answers, ratings, [q.sources for q in evidence.pool], pairs])

        pairs = digest(
            [[p.key, p.label, p.case_id, p.group, p.topic] for p in self.evidence[POOL].pairs]
        )
        return {name: of(evidence) for name, evidence in self.evidence.items()}


def baselines(has_judge: bool, has_encoder: bool) -> list[Method]:
    """Without a language model, judging directly is a threshold on the cosine."""
    cosine = "cosine" if has_judge else "direct judgment (cosine)"
    alike = [
        Method(cosine, Design(features="cosine")),
        Method("TF-IDF cosine", Design(features="tfidf")),
        Method("both cosines and the embeddings' product", Design(features="embedding")),
    ]
    direct = Method("direct judgment", Design(features="questions"), DIRECT)
    return [direct] * has_judge + alike * has_encoder


def ablations(design: Design, has_ratings: bool) -> list[Method]:
    alone, sparse = replace(design, features="questions"), replace(design, max_questions=SPARSE)
    rated = replace(sparse, selection="rated")
    methods = [
        Method("binary answers", replace(design, binary=True)),
        Method(f"{SPARSE} questions, chosen by L1", sparse),
        *[Method(f"{SPARSE} questions, chosen by the language model", rated)] * has_ratings,
        Method("gibberish questions", design, GIBBERISH),
    ]
    if design.measure_names:
        methods += [
            Method("measures alone", replace(design, features="measures")),
            Method("questions alone", alone),
            Method("gibberish questions alone", alone, GIBBERISH),
        ]
    return methods


def gibberish(pool: Sequence[Question], seed: int = 0) -> list[Question]:
    """The control: as many questions, with words of the same lengths made of random letters."""
    chance = random.Random(seed)

    def scrambled(text: str) -> str:
        words = ("".join(chance.choices(string.ascii_lowercase, k=len(w))) for w in text.split())
        return " ".join(words).capitalize() + "?"

    return [replace(question, text=scrambled(question.text)) for question in pool]


def figures(labels: Labels, probabilities: Floats, threshold: float) -> dict[str, float | None]:
    said = probabilities >= threshold
    precision, recall, _, _ = precision_recall_fscore_support(
        labels, said, average="macro", zero_division=0
    )
    has_both = 0 < labels.sum() < len(labels)
    return {
        "macro_f1": macro_f1(labels, said),
        "accuracy": float((labels == said).mean()),
        "precision": float(precision),
        "recall": float(recall),
        "auc": float(roc_auc_score(labels, probabilities)) if has_both else None,
        "brier": float(brier_score_loss(labels, probabilities, labels=[False, True])),
        "calibration_error": _calibration_error(labels, probabilities),
    }


def summary(
    name: str, labels: Labels, splits: Sequence[Split], outcomes: Sequence[Outcome]
) -> dict[str, Any]:
    """Each figure is the mean over folds."""
    found = [
        figures(labels[split.test], np.array(outcome.probabilities), outcome.threshold)
        for split, outcome in zip(splits, outcomes, strict=True)
    ]
    columns = {key: [v for fold in found if (v := fold[key]) is not None] for key in found[0]}
    folds = [
        {"fold": s.name, "pairs": len(s.test), **fold, "settings": o.settings}
        | {"threshold": o.threshold, "questions": len(o.questions or ())}
        for s, fold, o in zip(splits, found, outcomes, strict=True)
    ]
    means = {key: float(np.mean(values)) if values else None for key, values in columns.items()}
    return {
        "method": name,
        **means,
        "macro_f1_sd": float(np.std(columns["macro_f1"])),
        "folds": folds,
    }


def _calibration_error(labels: Labels, probabilities: Floats) -> float:
    """The expected error, over ten bins of equal width."""
    bins = np.minimum(9, probabilities * 10).astype(int)
    return float(np.abs(np.bincount(bins, labels - probabilities)).sum() / len(labels))
