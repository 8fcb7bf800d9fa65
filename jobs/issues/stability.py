"""`lexray issues stability`."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

from jobs.issues.choices import learning
from jobs.issues.study_on_ray import bench, save_json
from jobs.terminal import show, show_json
from lepec.stability import stability, stability_plot
from lepec.study import Method
from lexray.errors import UsageError
from lexray.storage import locate

_SPARSE = ("l1-lr", "l1-svc")
_SHOWN = 10


def run(args: Namespace) -> int:
    given = learning(args)
    if not given.design.has_questions:
        raise UsageError("There are no questions to select. Leave out --features measures.")
    methods = [Method(name, replace(given.design, classifier=name)) for name in _SPARSE]
    with bench(args, given, bool(given.design.measure_names)) as at:
        found = at.outcomes(methods)
    selections = [[set(outcome.questions or ()) for outcome in outcomes] for outcomes in found]
    report = stability(dict(zip(_SPARSE, selections, strict=True)), given.pool)
    if args.out is not None:
        save_json(locate(args.out), "stability.json", report)
        (locate(args.out) / "stability.png").publish(stability_plot(report))
    if args.json:
        show_json(report)
    else:
        where = f"The plot is {args.out.rstrip('/')}/stability.png." if args.out else ""
        show(f"{_text(report)}\n{where or 'Add --out DIR for a plot.'}")
    return 0


def _text(report: dict[str, Any]) -> str:
    def share(value: float | None) -> str:
        return "none selected" if value is None else f"{value:.0%}"

    lines = []
    for name, found in report["classifiers"].items():
        counts, always = found["selected_by_fold"], found["in_every_fold"]
        lines += [
            f"{name} selects {min(counts)} to {max(counts)} of {report['pool']:,} questions. "
            f"Overlap between folds: {share(found['overlap_between_folds'])}.",
            f"  {len(always)} ({found['share_of_pool_in_every_fold']:.1%}) are in every fold"
            + (", among them:" if always else "."),
            *(f"    {question}" for question in always[:_SHOWN]),
        ]
    between = report["overlap_between_classifiers"].items()
    return "\n".join([*lines, *(f"Overlap of {pair}: {share(value)}." for pair, value in between)])
