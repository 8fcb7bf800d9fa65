"""Questions with known answers, which show whether a verifier's answers mean yes and no."""

import json
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from scipy.special import expit, logit

from lepec.fitting import Calibration
from lepec.pairs import Pair
from lepec.pool import STARTER
from lepec.scoring import Scorer, answer_here

TRUSTED_AUC = 0.8
QUESTIONS = 200


@dataclass(frozen=True)
class Check:
    """A model may rank well and still lean to yes or to no, which `slope` and `shift` correct."""

    questions: int
    auc: float
    auc_by_kind: dict[str, float]
    slope: float
    shift: float

    @property
    def is_passed(self) -> bool:
        return self.auc >= TRUSTED_AUC

    def chance_of_yes(self, answer: float) -> float:
        return float(expit(self.slope * _log_odds(answer) + self.shift))


def check_verifier(scorer: Scorer) -> Check:
    """On fictional, model-labelled cases. A failed answer counts as 0.5."""
    from sklearn.metrics import roc_auc_score

    rows = list(map(json.loads, (STARTER / "checks.jsonl").read_text("utf-8").splitlines()))
    parts = [
        scorer.answers([Pair(*case)], [row["question"] for row in asked], answer_here)[0]
        for case, asked in groupby(rows, lambda row: (row["facts"], row["issue"]))
    ]
    found = np.nan_to_num(np.concatenate(parts), nan=0.5)
    truth, kinds = (np.array([row[name] for row in rows]) for name in ("answer", "kind"))
    by_kind = {
        str(kind): float(roc_auc_score(truth[kinds == kind], found[kinds == kind]))
        for kind in np.unique(kinds)
    }
    line = Calibration.of(_log_odds(found), truth)
    return Check(len(rows), float(roc_auc_score(truth, found)), by_kind, line.slope, line.shift)


def _log_odds(answers: Any) -> Any:
    return logit(np.clip(np.float64(answers), 1e-6, 1 - 1e-6))
