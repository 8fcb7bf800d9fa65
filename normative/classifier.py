"""Finding normative claims (the gate) and sorting them by theory, from a few seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from normative.features import Blocks, Embed, Rows, unit
from normative.linear import CalibratedLinear, Scores
from normative.seeds import NONE, Seed, checked, respelled, starter_none, text_key
from normative.settings import Settings

NEAREST = 3
# Chosen on development data. docs/claims-benchmarks.md says which.
_OPENING, _CUES, _GATE_STRENGTH = 0.75, 0.75, 5
_MEANING_BESIDE_PROFILE = 0.7
_AT_ONCE = 1024
# Borrowed seeds know nothing of the user's texts, so they reject only what is plainly no claim.
_THRESHOLDS = {"learned": 0.5, "borrowed": 0.3, "centroid": 0.6, "off": 0.0}


@dataclass(frozen=True)
class Decisions:
    """A row for each sentence. The columns of `probabilities` are the classifier's `classes_`."""

    labels: list[str]
    confidence: Scores
    gate: Scores
    probabilities: Scores


class ClaimClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Without seeds labelled `none`, a learned gate borrows the starter seeds' own."""

    def __init__(self, settings: Settings | None = None, embed: Embed | None = None) -> None:
        """`embed` stands in for the settings' encoder, as with rows computed beforehand."""
        self.settings, self.embed = settings, embed

    def fit(self, texts: Sequence[str], labels: Sequence[str]) -> "ClaimClassifier":
        given = [Seed(text, str(label)) for text, label in zip(texts, labels, strict=True)]
        return self.fit_seeds(respelled(given, []))

    def fit_seeds(self, seeds: Sequence[Seed]) -> "ClaimClassifier":
        self.settings_ = settings = self.settings or Settings()
        # In a fixed order, so that the folds within do not follow the file's.
        self.seeds_ = sorted(checked(seeds), key=lambda seed: text_key(seed.text))
        self.theories_ = sorted({seed.label for seed in self.seeds_} - {NONE})
        self.classes_ = np.array([*self.theories_, NONE], object)
        every = [*self.seeds_, *borrowed_seeds(self.seeds_, settings)]
        usual = _THRESHOLDS["borrowed" if len(every) > len(self.seeds_) else settings.gate]
        self.threshold_ = usual if settings.threshold is None else settings.threshold
        rows = self.rows([seed.text for seed in every])
        numbers = {label: code for code, label in enumerate(self.classes_)}
        codes = np.array([numbers[seed.label] for seed in every])
        is_claim = codes < len(self.theories_)
        self._codes = codes[: len(self.seeds_)]
        self._centre = self._blocks(rows.mean(0, keepdims=True))
        self._claim_centre = self._blocks(rows[is_claim].mean(0, keepdims=True))
        self._directions = self._direction(rows[: len(self.seeds_)])
        if settings.gate == "learned":
            strength = _GATE_STRENGTH * settings.strength
            self._gate = CalibratedLinear(self._gate_views(rows), is_claim * 1, strength)
        if settings.classifier == "logistic" and len(self.theories_) > 1:
            names = None
            if settings.label_names:
                names = self._theory_views(self.rows(list(map(spoken, self.theories_))))[0]
            views = self._theory_views(rows[is_claim])
            self._sorter = CalibratedLinear(views, codes[is_claim], settings.strength, names)
        return self

    def predict(self, texts: Sequence[str]) -> NDArray[Any]:
        return np.array(self.decide(self.rows(texts)).labels, object)

    def predict_proba(self, texts: Sequence[str]) -> Scores:
        return self.decide(self.rows(texts)).probabilities

    def rows(self, texts: Sequence[str]) -> Rows:
        if self.embed:
            return self.embed(list(texts))
        from normative.encoder import encoder_for

        return encoder_for(self.settings_)(list(texts))

    def decide(self, rows: Rows) -> Decisions:
        """The gate decides first: a clear claim is not lost for lying between two theories."""
        gate, theories = self._gate_scores(rows), self._theory_probabilities(rows)
        passes = gate >= self.threshold_
        claim = gate if self.settings_.gate == "learned" else passes.astype(float)
        probabilities = np.column_stack([theories * claim[:, None], 1 - claim])
        codes = np.where(passes, theories.argmax(1), len(self.theories_))
        confidence = probabilities[np.arange(len(rows)), codes]
        return Decisions(self.classes_[codes].tolist(), confidence, gate, probabilities)

    def nearest(self, rows: Rows, labels: Sequence[str]) -> list[list[tuple[Seed, float]]]:
        """For a claim, the nearest seeds that are claims. For the rest, the nearest of all."""
        is_claim = np.array([label != NONE for label in labels], bool)
        places, near = self._neighbours(rows, NEAREST, is_claim)
        return [
            [(self.seeds_[place], value) for place, value in zip(*pair, strict=True)]
            for pair in zip(places.tolist(), near.tolist(), strict=True)
        ]

    def _blocks(self, rows: Rows) -> Blocks:
        return Blocks.of(rows, self.settings_.features)

    def _direction(self, rows: Rows) -> Rows:
        """Below the top layer, all vectors lean one way unless they are centred."""
        meaning = self._blocks(rows).meaning
        is_plain = self.settings_.features == "plain"
        return unit(meaning if is_plain else meaning - self._centre.meaning)

    def _gate_views(self, rows: Rows) -> list[Rows]:
        blocks = self._blocks(rows).around(self._centre)
        cues = _CUES * self.settings_.cues * blocks.cues
        return [np.hstack([blocks.meaning, _OPENING * blocks.opening, cues])]

    def _theory_views(self, rows: Rows) -> list[Rows]:
        """Theories differ in what they appeal to, and a user's topics in what they are about."""
        blocks = self._blocks(rows).around(self._claim_centre)
        if not blocks.profile.shape[1]:
            return [blocks.meaning]
        both = np.hstack([_MEANING_BESIDE_PROFILE * blocks.meaning, blocks.profile])
        return [both, blocks.meaning]

    def _gate_scores(self, rows: Rows) -> Scores:
        match self.settings_.gate:
            case "learned":
                return self._gate.probabilities(self._gate_views(rows))[:, 1]
            case "centroid":
                centroid = unit(self._claim_centre.meaning)[0]
                cosines: Scores = unit(self._blocks(rows).meaning) @ centroid
                return cosines
        return np.ones(len(rows))

    def _theory_probabilities(self, rows: Rows) -> Scores:
        count = len(self.theories_)
        if count == 1:
            return np.ones((len(rows), 1))
        if self.settings_.classifier == "logistic":
            return self._sorter.probabilities(self._theory_views(rows))
        wanted = min(self.settings_.neighbours, int((self._codes < count).sum()))
        places, _ = self._neighbours(rows, wanted, np.ones(len(rows), bool))
        # The nearest seed breaks a tie.
        votes = np.eye(count)[self._codes[places]] * (1 + 1e-6 / 2.0 ** np.arange(wanted))[:, None]
        shares: Scores = votes.sum(1) / votes.sum((1, 2))[:, None]
        return shares

    def _neighbours(
        self, rows: Rows, count: int, claims_only: NDArray[np.bool_]
    ) -> tuple[NDArray[np.intp], Scores]:
        places, values = np.zeros((len(rows), count), np.intp), np.zeros((len(rows), count))
        for start in range(0, len(rows), _AT_ONCE):
            part = slice(start, start + _AT_ONCE)
            near = self._direction(rows[part]) @ self._directions.T
            near[np.outer(claims_only[part], self._codes == len(self.theories_))] = -np.inf
            places[part] = np.argsort(-near, axis=1, kind="stable")[:, :count]
            values[part] = np.take_along_axis(near, places[part], 1)
        return places, values


def borrowed_seeds(seeds: Sequence[Seed], settings: Settings) -> list[Seed]:
    if settings.gate != "learned" or any(seed.label == NONE for seed in seeds):
        return []
    own = {text_key(seed.text) for seed in seeds}
    return [seed for seed in starter_none() if text_key(seed.text) not in own]


def spoken(label: str) -> str:
    return label.replace("_", " ").lower()


def texts_to_fit(seeds: Sequence[Seed]) -> list[str]:
    """All that a classifier may embed to learn from these seeds, under any settings."""
    return [seed.text for seed in (*seeds, *starter_none())] + [spoken(s.label) for s in seeds]
