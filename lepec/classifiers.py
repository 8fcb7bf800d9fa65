"""The paper's classifiers, and the settings that are searched for each."""

import importlib
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lexray.errors import UsageError

Settings = Mapping[str, Any]
_BALANCED = {"class_weight": "balanced", "random_state": 0}


@dataclass(frozen=True)
class Classifier:
    make: Callable[[], Any]
    setting: str
    values: tuple[Any, ...]
    is_linear: bool = True

    @property
    def grid(self) -> tuple[Settings, ...]:
        return tuple({self.setting: value} for value in self.values)


def _sklearn(path: str, *args: Any, **settings: Any) -> Callable[[], Any]:
    """Imported when one is made: a fitted model needs none of them."""
    module, name = f"sklearn.{path}".rsplit(".", 1)
    return lambda: getattr(importlib.import_module(module), name)(*args, **settings)


def _transformer() -> Any:
    from lepec.feature_transformer import FeatureTransformer

    return FeatureTransformer()


_C = (0.01, 0.1, 0.3, 1, 3, 10, 30, 100)
_LR, _SVC = "linear_model.LogisticRegression", "svm.LinearSVC"
CLASSIFIERS = {
    "lr": Classifier(_sklearn(_LR, max_iter=300, **_BALANCED), "C", _C),
    "svc": Classifier(_sklearn(_SVC, dual=False, tol=1e-3, **_BALANCED), "C", _C[:-2]),
    "ridge": Classifier(_sklearn("linear_model.RidgeClassifier", **_BALANCED), "alpha", _C),
    "lda": Classifier(
        _sklearn("discriminant_analysis.LinearDiscriminantAnalysis", "lsqr", priors=[0.5, 0.5]),
        "shrinkage",
        (0.01, 0.1, 0.3, 0.7),
    ),
    "l1-lr": Classifier(
        _sklearn(_LR, l1_ratio=1, solver="liblinear", tol=1e-2, **_BALANCED),
        "C",
        (0.3, 1, 3, 10, 30),
    ),
    "l1-svc": Classifier(
        _sklearn(_SVC, "l1", dual=False, tol=1e-2, max_iter=200, **_BALANCED),
        "C",
        (0.1, 0.3, 1, 3),
    ),
    "tree": Classifier(
        _sklearn("tree.DecisionTreeClassifier", **_BALANCED), "max_depth", (4, 8), False
    ),
    "forest": Classifier(
        _sklearn("ensemble.RandomForestClassifier", **_BALANCED), "min_samples_leaf", (2, 8), False
    ),
    "knn": Classifier(
        _sklearn("neighbors.KNeighborsClassifier"), "n_neighbors", (7, 25, 75), False
    ),
    "ffn": Classifier(
        _sklearn(
            "neural_network.MLPClassifier",
            (64,),
            learning_rate_init=3e-3,
            max_iter=20,
            random_state=0,
        ),
        "alpha",
        (0.01, 0.3),
        False,
    ),
    "transformer": Classifier(_transformer, "epochs", (8,), False),
}
LINEAR = [name for name, classifier in CLASSIFIERS.items() if classifier.is_linear]


def check_settings(name: str, settings: Settings, where: object) -> None:
    """By fitting a few made-up rows, so that a mistake shows before any work is done."""
    if name not in CLASSIFIERS:
        raise UsageError(
            f"{where}: {name!r} is no classifier. Give one of {', '.join(CLASSIFIERS)}."
        )
    try:
        fitted(name, settings, np.eye(8, dtype=np.float32), np.arange(8) < 4)
    except (ValueError, TypeError) as error:
        cause = str(error).partition("Valid parameters")[0].strip().rstrip(".")
        raise UsageError(f"{where}: {name}: {cause}.") from None


def fitted(name: str, settings: Settings, rows: NDArray[Any], labels: NDArray[np.bool_]) -> Any:
    estimator = CLASSIFIERS[name].make().set_params(**settings)
    if name == "knn":
        estimator.n_neighbors = min(estimator.n_neighbors, len(rows))
    if name == "lda" and len(rows) == 2:
        # It refuses one row a class, which is all that a small set's inner fold may have.
        rows, labels = np.tile(rows, (2, 1)), np.tile(labels, 2)
    # A search tries settings that do not converge, and passes them over.
    with warnings.catch_warnings(action="ignore"):
        return estimator.fit(rows, labels)


def scores(estimator: Any, rows: NDArray[Any]) -> NDArray[np.float64]:
    """Higher for relevant, on the classifier's own scale."""
    if hasattr(estimator, "decision_function"):
        return np.asarray(estimator.decision_function(rows), np.float64)
    chance = estimator.predict_proba(rows)[:, 1].clip(0.01, 0.99)
    return np.asarray(np.log(chance / (1 - chance)), np.float64)
