"""`lexray issues tune`: a search over classifiers and settings, itself scored in nested folds."""

from argparse import Namespace
from dataclasses import replace

import numpy as np

from jobs.issues.choices import learning, note_unused
from jobs.issues.study_on_ray import bench, results_table, save_json
from jobs.terminal import show, show_json
from lepec.classifiers import CLASSIFIERS, LINEAR, Settings, check_settings
from lepec.folds import Split
from lepec.study import Method, Outcome, summary
from lexray.errors import UsageError
from lexray.search_space import draw_trials
from lexray.settings_file import read_settings_file
from lexray.storage import locate


def run(args: Namespace) -> int:
    space, given = _space(args), learning(args)
    methods = [
        Method(name, replace(given.design, classifier=name, settings=settings))
        for name, settings in space.items()
    ]
    everything = Split("all", np.arange(len(given.pairs)), np.arange(0))
    with bench(args, given, bool(given.design.measure_names)) as at:
        found = dict(zip(space, at.outcomes(methods, [*at.splits, everything]), strict=True))

    def loss(outcome: Outcome) -> float:
        return outcome.inner_log_loss or 0

    labels, linear = at.study.folds.labels, [name for name in space if name in LINEAR]
    rows = [summary(name, labels, at.splits, outcomes[:-1]) for name, outcomes in found.items()]
    chosen = [min((found[name][n] for name in linear), key=loss) for n in range(len(at.splits))]
    rows.append(summary("the search's own choice", labels, at.splits, chosen))
    winner = min(linear, key=lambda name: loss(found[name][-1]))
    best = {
        "classifier": winner,
        "settings": found[winner][-1].settings,
        "features": given.design.features,
        "max_questions": given.design.max_questions,
    }
    report = {"best": best, "methods": rows}
    save_json(locate(args.out), "trials.json", report)
    save_json(locate(args.out), "best.json", best)
    if args.json:
        show_json(report)
    else:
        show(
            f"{results_table(rows)}\nThe best linear model on the inner folds of all the pairs is "
            f"{winner} {best['settings']}.\n"
            f"Fit it with `--config {args.out.rstrip('/')}/best.json`."
        )
    return 0


def _space(args: Namespace) -> dict[str, tuple[Settings, ...]]:
    """A classifier with no settings under it gets its usual ones."""
    if args.space is None:
        note_unused(args, ["trials"], "without --space")
        return dict.fromkeys(LINEAR, ())
    space: dict[str, tuple[Settings, ...]] = {}
    for written, axes in read_settings_file(args.space).items():
        check_settings(name := str(written).lower(), {}, args.space)
        if axes and not isinstance(axes, dict):
            example = f"{name}: {{{CLASSIFIERS[name].setting}: [...]}}"
            raise UsageError(f"{args.space}: {name} must have settings by name, as in `{example}`.")
        where = f"{args.space}: {name}"
        space[name] = tuple(draw_trials(axes, args.trials, args.seed, where)) if axes else ()
        for settings in space[name]:
            check_settings(name, settings, args.space)
    if not set(space) & set(LINEAR):
        raise UsageError(
            f"{args.space} has nothing that `fit` takes. Add a linear one, such as lr."
        )
    return space
