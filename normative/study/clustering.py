"""Clustering one embedding's vectors in every way, and scoring the clusters by the labels."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from statistics import fmean, pstdev

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import DBSCAN, KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.metrics.cluster import contingency_matrix

from normative.features import Rows, unit
from normative.study.grid import Clusterer, Embedding, Grid, find_keyword

NOISE = -1
MAX_SENTENCES = 10_000
_STARTS = 10
_PAIRS = 45
Assignment = NDArray[np.intp]


@dataclass(frozen=True)
class Result:
    """Scores are means over the seeds. `stability` is the mean ARI between two seeds' clusters.

    `assignment` is from the first seed, which is not chosen for its score.
    """

    embedding: Embedding
    clusterer: Clusterer
    ari: float
    ari_sd: float
    stability: float
    awh: float
    clusters: int
    noise: int
    assignment: list[int]


def awh(labels: Sequence[str], assignment: Assignment) -> float:
    """The paper's average weighted homogeneity: purity over the count of clusters.

    DBSCAN's noise is one more cluster.
    """
    counts = contingency_matrix(labels, assignment)
    return float(counts.max(0).sum() / counts.sum() / counts.shape[1])


def ari(labels: Sequence[str], assignment: Assignment) -> float:
    """Each noise point is a cluster of its own, so being left out together earns nothing."""
    alone = np.where(assignment == NOISE, -1 - np.arange(len(assignment)), assignment)
    return float(adjusted_rand_score(labels, alone))


@dataclass(frozen=True)
class Sample:
    """One embedding's vectors of the labelled sentences."""

    embedding: Embedding
    vectors: Rows
    texts: list[str]
    labels: list[str]
    seeds: int

    @classmethod
    def of(
        cls, embedding: Embedding, vectors: Rows, texts: list[str], labels: list[str], grid: Grid
    ) -> "Sample":
        drops = embedding.routine == "keyword" and grid.no_keyword == "drop"
        kept = [i for i, text in enumerate(texts) if not drops or find_keyword(text, grid.keywords)]
        rows = unit(vectors[kept]) if grid.normalise else vectors[kept]
        return cls(embedding, rows, [texts[i] for i in kept], [labels[i] for i in kept], grid.seeds)

    def cluster(self, clusterers: Sequence[Clusterer]) -> list[Result]:
        @cache
        def scores(assignment: tuple[int, ...]) -> tuple[float, float]:
            """Most radii give the same clusters: all noise, or all one."""
            return ari(self.labels, np.array(assignment)), awh(self.labels, np.array(assignment))

        results = []
        for clusterer in clusterers:
            runs = self._runs(clusterer)
            aris, awhs = zip(*(scores(tuple(run.tolist())) for run in runs), strict=True)
            pairs = list(combinations(runs, 2))[:_PAIRS]
            first = runs[0].tolist()
            results.append(
                Result(
                    self.embedding,
                    clusterer,
                    ari=fmean(aris),
                    ari_sd=pstdev(aris),
                    stability=fmean([adjusted_rand_score(*pair) for pair in pairs] or [1]),
                    awh=fmean(awhs),
                    clusters=len(set(first) - {NOISE}),
                    noise=first.count(NOISE),
                    assignment=first,
                )
            )
        return results

    @cached_property
    def _distances(self) -> Rows:
        distances: Rows = pairwise_distances(self.vectors)
        return distances

    def _runs(self, clusterer: Clusterer) -> list[Assignment]:
        """DBSCAN draws no random numbers, so it runs once."""
        if clusterer.algorithm == "dbscan":
            model = DBSCAN(clusterer.eps, min_samples=clusterer.min_members, metric="precomputed")
            return [model.fit_predict(self._distances)]
        # It warns of fewer distinct points than clusters, which the result shows.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return [
                KMeans(clusterer.clusters, n_init=_STARTS, random_state=seed).fit_predict(
                    self.vectors
                )
                for seed in range(self.seeds)
            ]


def ranked(results: Sequence[Result]) -> list[Result]:
    """By ARI, since one cluster of everything has as high an AWH as a perfect clustering."""
    return sorted(results, key=lambda result: -round(result.ari, 9))
