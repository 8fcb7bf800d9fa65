"""The paper's two kinds of figure, and a map."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from lexray.figures import new_figure, png_bytes
from normative.study.clustering import NOISE, Result, Sample

# The paper's colours, where it has them.
_FILLS = {"sbert": "#5aae61", "keyword": "#d6604d", "mean": "#f2d04b", "classical": "#74add1"}
_FRAMES = {"kmeans": "black", "dbscan": "#8e2fb0"}
_MARKERS = "os^DvP*<>"
_TOP, _CLUSTERS_SHOWN = 20, 30


def name_of(result: Result) -> str:
    model = result.embedding.model.rstrip("/").rpartition("/")[2]
    return f"{model} ({result.embedding.routine}), {result.clusterer}"


def top_twenty(ranked: Sequence[Result]) -> bytes:
    best = ranked[:_TOP]
    figure = new_figure(9, 1.5 + 0.3 * len(best))
    left, right = figure.subplots(1, 2, sharey=True)
    style = {
        "color": [_FILLS[result.embedding.routine] for result in best],
        "edgecolor": [_FRAMES[result.clusterer.algorithm] for result in best],
        "linewidth": 1.5,
    }
    left.barh(range(len(best)), [r.ari for r in best], xerr=[r.ari_sd for r in best], **style)
    right.barh(range(len(best)), [r.awh for r in best], **style)
    left.set_yticks(range(len(best)), [_literal(name_of(result)) for result in best], size=8)
    left.invert_yaxis()
    left.set_xlabel("Adjusted Rand index, ± SD over seeds")
    right.set_xlabel("Average weighted homogeneity")
    keys = [right.barh(0, 0, color=colour) for colour in _FILLS.values()]
    keys += [right.barh(0, 0, color="white", edgecolor=colour) for colour in _FRAMES.values()]
    _legend(right, keys, [*_FILLS, "k-means", "DBSCAN"])
    return png_bytes(figure)


def make_up(shown: Sequence[tuple[Result, Sample]]) -> bytes:
    """Each cluster's members by label, with the largest clusters first."""
    figure = new_figure(6 * len(shown), 4)
    panels = figure.subplots(1, len(shown), squeeze=False)[0]
    labels = sorted({label for _, sample in shown for label in sample.labels})
    for axes, (result, sample) in zip(panels, shown, strict=True):
        clusters = [c for c, _ in Counter(result.assignment).most_common(_CLUSTERS_SHOWN)]
        members = Counter(zip(result.assignment, sample.labels, strict=True))
        counts = np.array([[members[c, label] for c in clusters] for label in labels])
        names = list(map(_cluster_name, clusters))
        bars = [
            axes.bar(names, row, bottom=top - row, color=_colour(number))
            for number, (row, top) in enumerate(zip(counts, counts.cumsum(0), strict=True))
        ]
        axes.set(xlabel="Cluster", ylabel="Sentences")
        axes.set_title(_title(result), size=9)
    _legend(panels[-1], bars, labels)
    return png_bytes(figure)


def map_of(result: Result, sample: Sample) -> bytes:
    """The first two principal components: a colour for each label, a shape for each cluster."""
    figure = new_figure(7, 6)
    axes = figure.subplots()
    # The padding allows for vectors of one number.
    with np.errstate(invalid="ignore"):
        points = PCA(2, random_state=0).fit_transform(np.pad(sample.vectors, ((0, 0), (0, 1))))
    labels, clusters = sorted(set(sample.labels)), sorted(set(result.assignment))
    colours = np.array([_colour(labels.index(label)) for label in sample.labels])
    shapes = {c: "x" if c == NOISE else _MARKERS[c % len(_MARKERS)] for c in clusters}
    for cluster, shape in shapes.items():
        inside = np.equal(result.assignment, cluster)
        axes.scatter(
            points[inside, 0], points[inside, 1], c=colours[inside], marker=shape, alpha=0.85
        )
    keys = [axes.scatter([], [], color=_colour(number)) for number in range(len(labels))]
    clusters = clusters[: len(_MARKERS)]
    keys += [axes.scatter([], [], color="grey", marker=shapes[c]) for c in clusters]
    _legend(axes, keys, [*labels, *(f"cluster {_cluster_name(c)}" for c in clusters)])
    axes.set(xlabel="First principal component", ylabel="Second", xticks=[], yticks=[])
    axes.set_title(_title(result), size=9)
    return png_bytes(figure)


def _title(result: Result) -> str:
    return f"{_literal(name_of(result))}\nARI {result.ari:.2f}, AWH {result.awh:.2f}"


def _cluster_name(cluster: int) -> str:
    return "noise" if cluster == NOISE else str(cluster)


def _colour(number: int) -> str:
    return f"C{number % 10}"


def _literal(text: str) -> str:
    """A user's dollar signs are not mathematics."""
    return text.replace("$", r"\$")


def _legend(axes: Any, keys: Sequence[Any], names: Sequence[str]) -> None:
    axes.legend(keys, list(map(_literal, names)), loc="upper left", bbox_to_anchor=(1, 1))
