"""Questions with known answers, which show whether a verifier's answers mean yes and no."""

import json
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from sklearn.metrics import roc_auc_score

from lepec.pairs import Pair
from lepec.pool import STARTER
from lepec.scoring import Scorer

TRUSTED_AUC = 0.8


@dataclass(frozen=True)
class Check:
    questions: int
    auc: float
    accuracy: float
    auc_by_kind: dict[str, float]

    @property
    def is_passed(self) -> bool:
        """A model may rank well and still say yes to everything, hence the accuracy."""
        return self.auc >= TRUSTED_AUC and self.accuracy >= 0.7


def check_verifier(scorer: Scorer) -> Check:
    """On fictional, model-labelled cases. A failed answer counts as 0.5."""
    rows = list(map(json.loads, (STARTER / "checks.jsonl").read_text("utf-8").splitlines()))
    parts = [
        scorer.answers([Pair(*case)], [row["question"] for row in asked])[0]
        for case, asked in groupby(rows, lambda row: (row["facts"], row["issue"]))
    ]
    found = np.nan_to_num(np.concatenate(parts), nan=0.5)
    truth, kinds = (np.array([row[name] for row in rows]) for name in ("answer", "kind"))
    by_kind = {
        str(kind): float(roc_auc_score(truth[kinds == kind], found[kinds == kind]))
        for kind in np.unique(kinds)
    }
    accuracy = float(((found > 0.5) == truth).mean())
    return Check(len(rows), float(roc_auc_score(truth, found)), accuracy, by_kind)
