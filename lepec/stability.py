"""Whether L1 picks the same questions from fold to fold, and from one classifier to another."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from lepec.pool import Question
from lexray.figures import new_figure, png_bytes

Selections = Mapping[str, Sequence[set[int]]]
"""For each classifier, the questions with weight in each fold."""


def stability(selections: Selections, pool: Sequence[Question]) -> dict[str, Any]:
    methods = {}
    for name, folds in selections.items():
        times = Counter(question for chosen in folds for question in sorted(chosen))
        always = [pool[question].text for question, n in times.items() if n == len(folds)]
        methods[name] = {
            "selected_by_fold": list(map(len, folds)),
            "questions_by_times_selected": [
                [*times.values()].count(n) for n in range(1, len(folds) + 1)
            ],
            "share_of_pool_in_every_fold": len(always) / len(pool),
            "overlap_between_folds": _overlap(list(combinations(folds, 2))),
            "in_every_fold": always,
        }
    between = {
        f"{a} and {b}": _overlap(list(zip(selections[a], selections[b], strict=True)))
        for a, b in combinations(selections, 2)
    }
    return {"pool": len(pool), "classifiers": methods, "overlap_between_classifiers": between}


def _overlap(pairs: Sequence[tuple[set[int], set[int]]]) -> float | None:
    """The mean Jaccard index. Two empty choices say nothing."""
    shares = [len(a & b) / len(a | b) for a, b in pairs if a | b]
    return float(np.mean(shares)) if shares else None


def stability_plot(report: dict[str, Any]) -> bytes:
    """A PNG."""
    figure = new_figure(9, 3.6)
    figure.set_layout_engine("constrained")
    counts, overlaps = figure.subplots(1, 2, width_ratios=(3, 2))
    methods = report["classifiers"]
    width = 0.8 / len(methods)
    for number, (name, found) in enumerate(methods.items()):
        heights = found["questions_by_times_selected"]
        places = np.arange(1, len(heights) + 1)
        shift = (number - (len(methods) - 1) / 2) * width
        counts.bar_label(counts.bar(places + shift, heights, width, label=name), fontsize=8)
        counts.set_xticks(places)
    counts.set(xlabel="Folds that selected it", ylabel=f"Questions, of {report['pool']:,}")
    counts.legend(frameon=False)
    bars = {f"{name}, between folds": m["overlap_between_folds"] for name, m in methods.items()}
    bars |= report["overlap_between_classifiers"]
    drawn = overlaps.barh(list(bars), [value or 0 for value in bars.values()], color="0.45")
    overlaps.bar_label(drawn, fmt="%.2f", padding=3)
    overlaps.set(xlim=(0, 1.15), xlabel="Overlap (Jaccard)")
    overlaps.invert_yaxis()
    for axes in (counts, overlaps):
        axes.spines[["top", "right"]].set_visible(False)
    return png_bytes(figure)
