"""`lexray roles tune`: a search on Ray Tune.

Tune's own restore loads pickle. Instead each trial keeps its scores in the workspace, and on a
rerun reports them again, which gives the scheduler back what it knew.
"""

import json
from argparse import Namespace
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from jobs.embed_on_ray import plan_embedding, ray_with_embeddings
from jobs.options.recipe import corpora_of, fold_numbers, optional, recipe_of
from jobs.resources import Share
from jobs.terminal import show, show_json
from jobs.tune_on_ray import run_trials
from lexray.errors import JobFailed, UsageError
from lexray.search_space import draw_trials
from lexray.settings_file import read_settings_file
from lexray.storage import Location, locate
from lexray.workspace import check_own_folder, workspace
from marro.folds import fold_count
from marro.tuning import STAGES, Trial, inner_fits

_BEST, _TRIALS = "best.json", "trials.json"
_FIRST_CUT = 3
_SHOWN = 10


def run(args: Namespace) -> int:
    corpora, base, out = corpora_of(args), recipe_of(args), locate(args.out)
    drawn = draw_trials(read_settings_file(args.space), args.trials, base.config.seed, args.space)
    changes = {base.config.changed(change, args.space): change for change in drawn}
    recipes = [replace(base, config=config) for config in changes]
    count = fold_count(corpora, args.folds)
    (test_fold,) = fold_numbers([args.test_fold], count)
    fits = inner_fits(corpora, base, count, test_fold, args.inner_folds)
    search = f"{fits[0].key}-{len(fits)}"
    _check_folder(out, search)

    with workspace(out, optional(args.cache), keep_results=True) as work:
        trials = [Trial([replace(fit, recipe=r) for fit in fits], work) for r in recipes]
        if any(_ending(trial) is None for trial in trials):
            is_heavy = any(config.is_transformer for config in changes)
            share = Share.of(args.workers, len(trials), is_heavy)
            plans = plan_embedding(recipes, fits[0].documents, work.cache)
            with ray_with_embeddings(plans, share, args.verbose) as scratch:
                _search(trials, share, scratch)
        rows: list[dict[str, Any]] = [
            {"settings": change, "scores": trial.history(), "ending": _ending(trial)}
            for change, trial in zip(changes.values(), trials, strict=True)
        ]
        rows.sort(key=_rank, reverse=True)
        if len(rows[0]["scores"]) < STAGES:
            raise JobFailed(f"No trial reached its end: {rows[0]['ending']}")
        best = asdict(base.config.changed(rows[0]["settings"], args.space))
        report = {"search": search, "test_fold": args.test_fold, "best": best, "trials": rows}
        (out / _TRIALS).publish(json.dumps(report, indent=2).encode() + b"\n")
        (out / _BEST).publish(json.dumps(best, indent=2).encode() + b"\n")
    if args.json:
        show_json(report)
    else:
        show(_report(rows, f"{args.out.rstrip('/')}/{_BEST}", args.test_fold))
    return 0


def _check_folder(out: Location, search: str) -> None:
    check_own_folder(out, (_BEST, _TRIALS))
    if (out / _TRIALS).stat() and read_settings_file(out / _TRIALS).get("search") != search:
        raise UsageError(f"{out} has a search of other data or settings. Give --out a new folder.")


def _rank(row: dict[str, Any]) -> tuple[int, list[float]]:
    return len(row["scores"]), row["scores"][-1:]


def _ending(trial: Trial) -> str | None:
    ending: str | None = trial.work.result(f"{trial.key}-ending")
    return ending


def _end(trial: Trial, ending: str) -> None:
    if _ending(trial) is None:
        trial.work.add_result(f"{trial.key}-ending", ending)
    for checkpoint in trial.checkpoints:
        checkpoint.remove()


def _run_trial(number: int, shared: tuple[list[Trial], int]) -> None:
    import torch
    from ray import tune

    trials, threads = shared
    torch.set_num_threads(threads)
    trial = trials[number]
    try:
        for stage, score in enumerate(trial.history() if _ending(trial) else trial.scores(), 1):
            tune.report({"stage": stage, "score": score})
    except UsageError as error:
        _end(trial, str(error))


def _search(trials: list[Trial], share: Share, scratch: Path) -> None:
    from ray.tune.schedulers import ASHAScheduler

    def on_end(number: int, _: dict[str, Any]) -> None:
        trial = trials[number]
        _end(trial, "finished" if len(trial.history()) == STAGES else "stopped early")

    scheduler = ASHAScheduler("stage", "score", "max", STAGES, _FIRST_CUT, 2)
    run_trials(_run_trial, (trials, share.threads), len(trials), share, scratch, on_end, scheduler)


def _report(rows: list[dict[str, Any]], best: str, test_fold: int) -> str:
    lines = [f"Macro-F1 on inner folds, best of {len(rows)} trials first:"]
    for row in rows[:_SHOWN]:
        settings = ", ".join(
            f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
            for name, value in row["settings"].items()
        )
        score = f"{row['scores'][-1]:.3f}" if row["scores"] else "    -"
        lines.append(f"  {score}  {settings} ({row['ending']})")
    return "\n".join(
        [
            *lines,
            f"Train with `--config {best}`. For a fair score, add `--only-fold {test_fold}` to "
            "`roles cv`: the search saw every other fold.",
        ]
    )
