"""`lexray claims tune`: a search over encoders, gates and classifiers."""

import json
from argparse import Namespace
from dataclasses import asdict
from functools import partial
from typing import Any

from jobs.claims.setup import seeds_of, settings_of
from jobs.claims.trials import run_tasks
from jobs.terminal import note, progress, show, show_json
from lexray import __version__
from lexray.errors import UsageError
from lexray.search_space import draw_trials
from lexray.settings_file import read_settings_file
from lexray.storage import Location, locate
from lexray.workspace import check_own_folder, digest, workspace
from normative.classifier import texts_to_fit
from normative.features import Embedded
from normative.settings import Settings, model_version
from normative.tuning import SPACE, Outcome, Split, cross_validate, splits

_BEST, _TRIALS = "best.json", "trials.json"
_REPEATS, _SHOWN = 3, 10
# In trials times seeds. Below this, the search takes less time than Ray's start.
_WORTH_RAY = 4000

_Rows = dict[tuple[str, str, bool], Embedded]


def run(args: Namespace) -> int:
    seeds, base, out = seeds_of(args), settings_of(args), locate(args.out)
    if args.space is None:
        fixed = {name for name in ("encoder", "gate") if getattr(args, name)}
        space = {name: choices for name, choices in SPACE.items() if name not in fixed}
    else:
        space = read_settings_file(locate(args.space, args.s3_anonymous))
    drawn = draw_trials(space, args.trials, 0, args.space)
    trials = list(dict.fromkeys([base, *(base.changed(change, args.space) for change in drawn)]))
    repeats = [splits(seeds, seed) for seed in range(_REPEATS)]
    check_own_folder(out, (_BEST, _TRIALS))
    data = digest([__version__, [(seed.text, seed.label, seed.group) for seed in seeds]])
    keys = {t: digest([data, asdict(t), model_version(t.encoder)]) for t in trials}
    with workspace(out, None if args.cache is None else locate(args.cache), True) as work:
        todo = [trial for trial in trials if work.result(keys[trial]) is None]
        rows, failures = _embed(todo, texts_to_fit(seeds), work.cache)
        todo = [trial for trial in todo if trial.encoding in rows]

        def keep(number: int, outcome: Outcome) -> None:
            work.add_result(keys[todo[number]], asdict(outcome))

        run_tasks(_trial, todo, (repeats, rows), len(todo) * len(seeds) >= _WORTH_RAY, args, keep)
        done = {t: Outcome(**found) for t in trials if (found := work.result(keys[t]))}
        if not done:
            raise UsageError(next(iter(failures.values())))
        order = sorted(done, key=lambda trial: -done[trial].macro_f1)
        # The best of many noisy scores flatters, so it must win clearly.
        is_clear = (
            base not in done or done[order[0]].macro_f1 - done[base].macro_f1 > done[base].error
        )
        best = order[0] if is_clear else base
        listed = [{"settings": asdict(trial), **asdict(done[trial])} for trial in order]
        report: dict[str, Any] = {"best": asdict(best), "trials": listed, "failures": failures}
        for name, value in ((_TRIALS, report), (_BEST, report["best"])):
            (out / name).publish(json.dumps(value, indent=2).encode() + b"\n")
    if args.json:
        show_json(report)
    else:
        show(_report({trial: done[trial] for trial in order}, base, best, args.out))
    return 0


def _embed(
    trials: list[Settings], texts: list[str], cache: Location
) -> tuple[_Rows, dict[str, str]]:
    """Also gives the cause for each encoder that could not be had."""
    from normative.encoder import encoder_for

    rows: _Rows = {}
    failures: dict[str, str] = {}
    needed = {trial.encoding: trial for trial in trials}
    with progress(len(needed), "encoders") as bar:
        for encoding, trial in needed.items():
            try:
                if trial.encoder not in failures:
                    rows[encoding] = Embedded(
                        texts, partial(encoder_for(trial).cached, cache=cache)
                    )
            except UsageError as error:
                failures[trial.encoder] = str(error)
                note(f"Skipped: {error}")
            bar.update()
    return rows, failures


def _trial(settings: Settings, shared: tuple[list[list[Split]], _Rows]) -> Outcome:
    return cross_validate(settings, shared[0], shared[1][settings.encoding])


def _report(done: dict[Settings, Outcome], base: Settings, best: Settings, out: str) -> str:
    lines = [
        f"Cross-validated on the seeds, best of {len(done)} trials first:",
        "  macro-F1      gate F1  changes",
    ]
    for place, (trial, found) in enumerate(done.items()):
        if place < _SHOWN or trial == base:
            changes = ", ".join(
                f"{name} {value:.3g}" if isinstance(value, float) else f"{name} {value}"
                for name, value in asdict(trial).items()
                if value != getattr(base, name)
            )
            scores = f"{found.macro_f1:.3f} ±{found.error:.3f}  {found.gate_f1:7.3f}"
            lines.append(f"  {scores}  {changes or '(none)'}")
    if best == base:
        lines.append("No change wins by more than the standard error, so none is made.")
    return "\n".join([*lines, f"Mine with `--config {out.rstrip('/')}/{_BEST}`."])
