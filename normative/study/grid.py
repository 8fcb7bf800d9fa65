"""The configurations to try, as a user writes them in YAML."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lexray.errors import UsageError
from lexray.settings_file import read_settings_file
from lexray.storage import PathLike

ROUTINES = ("keyword", "mean", "sbert", "classical")
PAPER_KEYWORDS = "taxation tax* VAT revenue-raising redistribution income reward pay".split()
MAX_CONFIGURATIONS, _MAX_SEEDS = 100_000, 1000
_KEYS = ("embeddings", "kmeans", "dbscan", "keywords", "no_keyword", "normalise", "seeds")


def preset_path(name: str) -> Path:
    return Path(__file__).parent.parent / "data" / f"{name}_grid.yaml"


@dataclass(frozen=True)
class Embedding:
    routine: str
    model: str


@dataclass(frozen=True)
class Clusterer:
    algorithm: str
    clusters: int | None = None
    eps: float | None = None
    min_members: int | None = None

    def __str__(self) -> str:
        if self.algorithm == "kmeans":
            return f"k-means, k={self.clusters}"
        return f"DBSCAN, eps={self.eps:g}, min={self.min_members}"


@dataclass(frozen=True)
class Grid:
    embeddings: list[Embedding]
    clusterers: list[Clusterer]
    keywords: list[str]
    no_keyword: str
    normalise: bool
    seeds: int

    def __len__(self) -> int:
        return len(self.embeddings) * len(self.clusterers)

    @classmethod
    def read(cls, path: PathLike, labels: int) -> "Grid":
        """`labels` is how many the sentences have."""
        top = _Section(read_settings_file(path), _KEYS, str(path))
        models = top.section("embeddings", ROUTINES)
        embeddings = [
            Embedding(routine, model)
            for routine in ROUTINES
            for model in models.several(routine, [], _is_text, "a model's name or folder")
        ]
        clusterers, whole = [], "a whole number of 1 or more"
        if "kmeans" in top.values:
            kmeans = top.section("kmeans", ["clusters"])
            counts = kmeans.several("clusters", [labels, labels + 1], _is_count, whole)
            clusterers += [Clusterer("kmeans", count) for count in counts]
        if "dbscan" in top.values:
            dbscan = top.section("dbscan", ["eps", "min_members"])
            radii = dbscan.several("eps", None, _is_distance, "a number above 0")
            sizes = dbscan.several("min_members", [3], _is_count, whole)
            if len(embeddings) * len(radii) * len(sizes) > MAX_CONFIGURATIONS:
                raise UsageError(
                    f"{path} has over {MAX_CONFIGURATIONS:,} configurations. Split it."
                )
            clusterers += [Clusterer("dbscan", None, eps, n) for eps in radii for n in sizes]
        if not embeddings or not clusterers:
            raise UsageError(f"{path} needs a model under `embeddings`, and `kmeans` or `dbscan`.")
        return cls(
            embeddings,
            clusterers,
            top.several("keywords", PAPER_KEYWORDS, _is_text, "a word"),
            top.one("no_keyword", "mean", ("mean", "drop").__contains__, "mean or drop"),
            top.one("normalise", False, lambda v: isinstance(v, bool), "true or false"),
            top.one("seeds", 5, lambda v: _is_count(v) and v <= _MAX_SEEDS, f"1 to {_MAX_SEEDS}"),
        )


def find_keyword(text: str, keywords: Sequence[str]) -> tuple[int, int] | None:
    """The span of the first-listed key word that the text has. `*` stands for any ending."""
    for keyword in keywords:
        pattern = re.escape(keyword).replace(r"\*", r"\w*")
        if found := re.search(rf"(?<!\w){pattern}(?!\w)", text, re.IGNORECASE):
            return found.span()
    return None


class _Section:
    def __init__(self, values: Any, known: Collection[str], where: str) -> None:
        self.values, self._where = {} if values is None else values, where
        if not isinstance(self.values, dict):
            raise UsageError(f"{where} must hold settings by name: {', '.join(known)}.")
        if unknown := [name for name in self.values if name not in known]:
            raise UsageError(f"{where}: {unknown[0]!r} is no setting. Use {', '.join(known)}.")

    def section(self, name: str, known: Collection[str]) -> "_Section":
        return _Section(self.values.get(name), known, f"{self._where}: {name}")

    def one(self, name: str, default: Any, is_valid: Callable[[Any], bool], wanted: str) -> Any:
        if not is_valid(value := self.values.get(name, default)):
            raise UsageError(f"{self._where}: {name} is {str(value)[:60]}. Give {wanted}.")
        return value

    def several(
        self, name: str, default: Any, is_valid: Callable[[Any], bool], wanted: str
    ) -> list[Any]:
        def are_valid(value: Any) -> bool:
            return all(map(is_valid, value)) if isinstance(value, list) else is_valid(value)

        found = self.one(name, default, are_valid, f"{wanted}, or a list of them")
        return list(dict.fromkeys(found)) if isinstance(found, list) else [found]


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip("* "))


def _is_count(value: Any) -> bool:
    return type(value) is int and value > 0


def _is_distance(value: Any) -> bool:
    return type(value) in (int, float) and 0 < value < math.inf
