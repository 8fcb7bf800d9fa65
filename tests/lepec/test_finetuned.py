import numpy as np
import pytest

from lepec.finetuned import FineTunedEncoder
from lepec.pairs import Pair
from lexray.errors import UsageError

PAIRS = [Pair("the " * (1 + n % 5) + ("appeal" if n % 4 else "rent"), "court") for n in range(32)]
LABELS = np.array(["rent" in pair.facts for pair in PAIRS])


def test_it_learns_the_rare_class_and_counts_what_it_cuts(make_encoder):
    model = FineTunedEncoder(make_encoder(), epochs=12, learning_rate=3e-3).fit(PAIRS, LABELS)
    assert ((model.decision_function(PAIRS) > 0) == LABELS).all() and model.truncated == 0
    assert np.isfinite(model.decision_function([Pair("rent " * 200, "court")] * 2)).all()
    assert model.truncated == 1 and model.decision_function([]).shape == (0,)


def test_each_fit_starts_afresh_from_its_seed(make_encoder):
    model = FineTunedEncoder(make_encoder(), epochs=1)
    first, second = (model.fit(PAIRS, LABELS).decision_function(PAIRS) for _ in range(2))
    assert (first == second).all()


def test_mistakes_get_a_message(tmp_path):
    with pytest.raises(UsageError, match="both relevant and irrelevant"):
        FineTunedEncoder(str(tmp_path)).fit(PAIRS, [1] * 32)
    with pytest.raises(UsageError, match="cannot be loaded"):
        FineTunedEncoder(str(tmp_path)).fit(PAIRS, LABELS)
