"""A fitted model of issue relevance."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lepec.classifiers import CLASSIFIERS, LINEAR
from lepec.design import Columns, Design
from lepec.english import is_english
from lepec.evidence import Evidence
from lepec.explanation import Explainer, Prediction, Reading
from lepec.fitting import fit
from lepec.folds import Folds
from lepec.measures import Measures
from lepec.pairs import Pair
from lepec.pool import STARTER, Question, starter_pool
from lepec.scoring import Scorer
from lepec.verifiers.check import check_verifier
from lepec.verifiers.choice import VerifierChoice
from lepec.verifiers.verifier import Answers
from lepec.wording import Rarity
from lexray.errors import UsageError
from lexray.model_folder import ModelFolder
from lexray.storage import PathLike

KIND = "issues"
_ANSWERS_AT_ONCE = 2**23
# With more than this share of its pairs in other languages, a model is taken to be meant for them.
_FOREIGN_SHARE = 0.1
_PROBE = "Whether the tenant may recover the deposit."


@dataclass(frozen=True)
class IssueModel:
    """The log-odds of relevance are `intercept` plus `weights` times the columns.

    It holds only the questions that have weight, and so asks no others.
    """

    verifier: VerifierChoice
    pool: list[Question]
    columns: Columns
    weights: NDArray[np.float64]
    intercept: float
    threshold: float
    reading: Reading
    about: dict[str, Any] = field(default_factory=dict)
    """How it was fitted."""
    probe: NDArray[np.float32] | None = None
    """The encoder's vector for a fixed text, by which a changed encoder is noticed."""

    @classmethod
    def fit(
        cls,
        pairs: Sequence[Pair],
        pool: Sequence[Question] | None = None,
        design: Design | None = None,
        scorer: Scorer | None = None,
        answers: Answers | None = None,
        seed: int = 0,
    ) -> "IssueModel":
        """By default, on the starter pool with the fast verifier.

        Given `answers`, as [pairs, pool], are taken for those of the scorer's language model.
        """
        design, scorer = design or Design(), scorer or Scorer(VerifierChoice())
        if not CLASSIFIERS[design.classifier].is_linear:
            raise UsageError(
                f"{design.classifier} cannot give reasons that add up, so it is for `evaluate` "
                f"alone. Fit one of {', '.join(LINEAR)}."
            )
        folds, rows = Folds(pairs, seed=seed), np.arange(len(pairs))
        folds.inner(rows)
        pool = starter_pool(scorer.choice.kind == "fast") if pool is None else pool
        pool = pool if design.has_questions else []
        evidence = Evidence.gather(scorer, pairs, pool, bool(design.measure_names), answers)
        found = fit(design, evidence, folds, rows)
        calibration, columns = found.best.calibration, found.columns
        weights = calibration.slope * found.weights
        count = len(columns.questions)
        used = np.flatnonzero(weights[:count])
        about = {
            "pairs": len(pairs),
            "relevant": int(folds.labels.sum()),
            "classifier": design.classifier,
            "settings": dict(found.best.settings),
            "inner_macro_f1": found.best.macro_f1,
        }
        reading = Reading.LIKENESS if evidence.is_likeness else Reading.SCORE
        if answers is None and reading is Reading.SCORE and len(used):
            check = check_verifier(scorer)
            about["verifier_check"] = asdict(check)
            reading = Reading.ANSWER if check.is_passed else reading
        has_encoder = evidence.is_likeness or design.measure_names
        if has_encoder and np.mean([not is_english(p.facts) for p in pairs]) > _FOREIGN_SHARE:
            about["other_languages"] = True
        return cls(
            scorer.choice,
            [Question(pool[n].text, pool[n].area) for n in columns.questions[used]],
            replace(columns, questions=np.arange(len(used)), usual=columns.usual[used]),
            np.concatenate([weights[used], weights[count:]]),
            float(calibration.slope * np.ravel(found.estimator.intercept_)[0] + calibration.shift),
            calibration.threshold,
            reading,
            about,
            scorer.encoder.vectors([_PROBE])[0] if has_encoder else None,
        )

    def predict(self, pairs: Sequence[Pair]) -> NDArray[np.bool_]:
        return self.predict_proba(pairs)[:, 1] >= self.threshold

    def predict_proba(
        self, pairs: Sequence[Pair], scorer: Scorer | None = None, answers: Answers | None = None
    ) -> NDArray[Any]:
        """[pairs, 2]: of irrelevant and of relevant. It raises if an answer fails."""
        scorer, chances = scorer or self.scorer, []
        for pair, found in zip(pairs, self.explain(pairs, 0, scorer, answers), strict=True):
            if found is None:
                raise scorer.failure(pair)
            chances.append([1 - found.probability, found.probability])
        return np.array(chances).reshape(-1, 2)

    def explain(
        self,
        pairs: Sequence[Pair],
        factors: int | None = 10,
        scorer: Scorer | None = None,
        answers: Answers | None = None,
    ) -> Iterator[Prediction | None]:
        """In order, naming up to `factors` questions each. None where an answer failed."""
        scorer, questions = scorer or self.scorer, [question.text for question in self.pool]
        if self.probe is not None:
            now = scorer.encoder.vectors([_PROBE])[0]
            if now.shape != self.probe.shape or now @ self.probe < 0.995:
                raise UsageError(
                    f"{scorer.choice.encoder} is not the encoder that this model was fitted with. "
                    "Name that one with --encoder, or fit the model again."
                )
        model = self
        if answers is None and self.reading is not Reading.LIKENESS:
            # Not in parts, so that the count of calls that comes first is the whole count.
            answers = scorer.answers(pairs, questions)
        elif self.reading is Reading.ANSWER:
            # It was the model's own verifier that passed the check.
            model = replace(self, reading=Reading.SCORE)
        explainer = Explainer(model, factors)
        step = max(1, _ANSWERS_AT_ONCE // max(len(questions), 512))
        for start in range(0, len(pairs), step):
            part = pairs[start : start + step]
            found = scorer.answers(part, questions) if answers is None else answers[start:][:step]
            evidence = Evidence(part, self.pool, found)
            if self.columns.design.measure_names:
                evidence = replace(evidence, measures=Measures(part, scorer.encoder.encode(part)))
            alike = None
            if self.reading is Reading.LIKENESS and factors != 0:
                alike = scorer.fast.likenesses(part, questions)
            yield from explainer.predictions(evidence, alike)

    @cached_property
    def scorer(self) -> Scorer:
        self.check_reachable()
        return Scorer(self.verifier)

    def check_reachable(self) -> None:
        if not self.pool:
            return
        if self.reading is not Reading.LIKENESS and self.verifier.llm is None:
            raise UsageError(
                "This model was fitted on given scores. Give --scores for these pairs, or --llm "
                "with the language model that gave them."
            )
        if self.about.get("needs_server") and self.verifier.server is None:
            raise UsageError(
                f"This model asks {self.verifier.llm} on a server. Name that with --server."
            )

    def save(self, path: PathLike, replace: bool = False) -> None:
        """The server is not saved: text goes only to one that the model's user names."""
        columns, rarity = self.columns, self.columns.rarity
        settings = {
            "encoder": self.verifier.encoder,
            "llm": self.verifier.llm,
            "reading": self.reading.value,
            "features": columns.design.features,
            "binary": columns.design.binary,
            "intercept": self.intercept,
            "threshold": self.threshold,
            "texts": rarity.texts if rarity else 0,
            "about": {"needs_server": self.verifier.server is not None} | self.about,
            "questions": [[question.text, question.area] for question in self.pool],
        }
        arrays: dict[str, NDArray[Any] | None] = {
            "weights": self.weights,
            "usual": columns.usual,
            "scaling": columns.scaling,
            "words": rarity.words if rarity else None,
            "counts": rarity.counts if rarity else None,
            "probe": self.probe,
        }
        held = {name: array for name, array in arrays.items() if array is not None}
        ModelFolder(KIND, settings, held).save(path, replace)

    @classmethod
    def load(cls, path: PathLike | None = None, server: str | None = None) -> "IssueModel":
        """By default the starter model, which was fitted on fictional, model-labelled pairs."""
        folder = ModelFolder.load(STARTER / "model" if path is None else path, (KIND,))
        saved, arrays = folder.settings, folder.arrays
        pool = [Question(text, area) for text, area in saved["questions"]]
        rarity = (
            Rarity(arrays["words"], arrays["counts"], saved["texts"]) if saved["texts"] else None
        )
        design = Design(saved["about"]["classifier"], saved["features"], binary=saved["binary"])
        return cls(
            VerifierChoice(saved["encoder"], saved["llm"], server),
            pool,
            Columns(design, np.arange(len(pool)), arrays["usual"], rarity, arrays.get("scaling")),
            arrays["weights"],
            saved["intercept"],
            saved["threshold"],
            Reading(saved["reading"]),
            saved["about"],
            arrays.get("probe"),
        )
