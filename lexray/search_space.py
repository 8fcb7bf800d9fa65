"""A space of settings to search, as a user writes it in YAML."""

from collections.abc import Mapping
from typing import Any

from lexray.errors import UsageError

_DEFAULT_TRIALS = 16
_RANGES = ("uniform", "loguniform", "randint")


def draw_trials(
    space: Mapping[str, Any], count: int | None, seed: int, where: object
) -> list[dict[str, Any]]:
    """A list is a choice, `{uniform: [low, high]}` and the like a range, and all else is fixed.

    With choices alone and no `count`, every combination is a trial.
    """
    from sklearn.model_selection import ParameterGrid, ParameterSampler

    axes = {str(name): _axis(value, f"{where}: {name}") for name, value in space.items()}
    if not axes:
        raise UsageError(f"{where} names no setting. Give some, such as `dropout: [0.2, 0.4]`.")
    if all(isinstance(axis, list) for axis in axes.values()):
        size = len(ParameterGrid(axes))
        count = min(count or size, size)
    drawn = ParameterSampler(axes, count or _DEFAULT_TRIALS, random_state=seed)
    return [{k: v.item() if hasattr(v, "item") else v for k, v in d.items()} for d in drawn]


def _axis(value: Any, where: str) -> Any:
    from scipy import stats

    match list(value.items()) if isinstance(value, dict) else None:
        case None if value != []:
            return value if isinstance(value, list) else [value]
        case [("choice", [_, *_] as choices)]:
            return choices
        case [("uniform", [int() | float() as low, int() | float() as high])] if low < high:
            return stats.uniform(low, high - low)
        case [("loguniform", [int() | float() as low, int() | float() as high])] if 0 < low < high:
            return stats.loguniform(low, high)
        case [("randint", [int() as low, int() as high])] if low < high:
            return stats.randint(low, high + 1)
    raise UsageError(
        f"{where} is {value!r}. Give a value, a list of choices, or a range such as "
        f"{{uniform: [low, high]}}: one of {', '.join(_RANGES)}."
    )
