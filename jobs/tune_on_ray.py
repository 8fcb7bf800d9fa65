"""Trials on Ray Tune, with workers that are kept from one trial to the next."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

from jobs.resources import RESTARTS, Share
from jobs.terminal import progress

Task = TypeVar("Task")
Shared = TypeVar("Shared")
Result = TypeVar("Result")

# Left to itself, Tune takes Ctrl-C for a wish to stop early, and writes logs for other tools.
_QUIET = {"TUNE_DISABLE_SIGINT_HANDLER": "1", "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1"}


def run_trials(
    trial: Callable[[int, Shared], Any],
    shared: Shared,
    count: int,
    share: Share,
    scratch: Path,
    on_end: Callable[[int, dict[str, Any]], None],
    scheduler: Any = None,
) -> None:
    """Ray must be running. `on_end` is given each trial's number and its last report, here."""
    from ray import tune

    class Recorder(tune.Callback):  # type: ignore[misc]
        def on_trial_complete(self, trial: Any, **_: Any) -> None:
            on_end(trial.config["number"], trial.last_result)
            bar.update()

    def run(config: dict[str, int], shared: Shared) -> Any:
        return trial(config["number"], shared)

    function = tune.with_parameters(run, shared=shared)
    tuner = tune.Tuner(
        tune.with_resources(function, {"CPU": share.threads, "GPU": share.gpu_each}),
        param_space={"number": tune.grid_search(list(range(count)))},
        tune_config=tune.TuneConfig(scheduler=scheduler, reuse_actors=True),
        run_config=tune.RunConfig(
            name="lexray",
            storage_path=str(scratch / "tune"),
            callbacks=[Recorder()],
            failure_config=tune.FailureConfig(max_failures=RESTARTS),
            verbose=0,
        ),
    )
    with progress(count, "trials") as bar, patch.dict(os.environ, _QUIET):
        errors = tuner.fit().errors
    if errors:
        raise errors[0]


def map_on_tune(
    work: Callable[[Task, Shared], Result],
    tasks: Sequence[Task],
    shared: Shared,
    share: Share,
    scratch: Path,
    on_result: Callable[[int, Result], None],
) -> None:
    """A trial for each task. Each costs about 0.1 s, so put many cheap fits into one task."""

    def trial(number: int, given: tuple[Sequence[Task], Shared]) -> dict[str, Any]:
        # In a list, or Tune would take a dictionary's items for metrics of their own.
        return {"value": [work(given[0][number], given[1])]}

    def on_end(number: int, report: dict[str, Any]) -> None:
        on_result(number, report["value"][0])

    run_trials(trial, (tasks, shared), len(tasks), share, scratch, on_end)
