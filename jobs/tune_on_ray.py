"""Trials on Ray Tune, with workers that are kept from one trial to the next."""

import os
import pickle
import traceback
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

from jobs.cluster import on_cluster
from jobs.resources import Share, restarts
from jobs.runtime import room_for
from jobs.terminal import progress
from lexray.errors import JobFailed, UsageError

Task = TypeVar("Task")
Shared = TypeVar("Shared")
Result = TypeVar("Result")

# Left to itself, Tune takes Ctrl-C for a wish to stop early, writes logs for other tools, and
# refuses a report that has an error in place of the scheduler's metric.
_SWITCHES = {
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
}
_ERROR = "lexray_error"


def run_trials(
    trial: Callable[[int, Shared], Any],
    shared: Shared,
    count: int,
    share: Share,
    scratch: Path,
    on_end: Callable[[int, dict[str, Any]], None],
    scheduler: Any = None,
) -> None:
    """Ray must be running. `on_end` is given each trial's number and its last report, here.

    A trial whose worker dies starts again. The first exception stops every trial and is raised
    here. Arrays in `shared` reach the workers read-only.
    """
    if not count:
        return
    from ray import tune
    from ray.exceptions import RayError
    from ray.tune.execution import class_cache

    errors: list[Exception] = []

    class Recorder(tune.Callback, tune.Stopper):  # type: ignore[misc]
        def on_trial_complete(self, trial: Any, **_: Any) -> None:
            if _ERROR in trial.last_result:
                errors.append(trial.last_result[_ERROR])
                return
            try:
                on_end(trial.config["number"], trial.last_result)
            except Exception as error:
                # Tune would turn it into the text of a traceback.
                errors.append(error)
            bar.update()

        def on_trial_error(self, trial: Any, **_: Any) -> None:
            errors.append(RayError(str(trial.get_pickled_error() or trial.get_error())))

        def __call__(self, *_: Any) -> bool:
            return False

        def stop_all(self) -> bool:
            return bool(errors)

        def __reduce__(self) -> tuple[type, tuple[()]]:
            """Tune saves its settings, and would take along all that `on_end` can reach."""
            return object, ()

    def run(config: dict[str, int], shared: Shared) -> Any:
        # Not raised, or Tune would start new workers to meet the same error.
        try:
            return trial(config["number"], shared)
        except (UsageError, JobFailed) as error:
            return {_ERROR: error}
        except Exception:
            return {_ERROR: RayError(traceback.format_exc())}

    function, recorder = tune.with_parameters(run, shared=shared), Recorder()
    tuner = tune.Tuner(
        tune.with_resources(function, {"CPU": share.threads, "GPU": share.gpu_each}),
        param_space={"number": tune.grid_search(list(range(count)))},
        tune_config=tune.TuneConfig(
            scheduler=scheduler,
            reuse_actors=True,
            # A private Ray has no more cores than it is to use.
            max_concurrent_trials=share.workers if on_cluster() else None,
        ),
        run_config=tune.RunConfig(
            name=uuid.uuid4().hex,
            # Trials save no checkpoint through Tune, so only the driver writes here.
            storage_path=str(scratch / "tune"),
            callbacks=[recorder],
            stop=recorder,
            failure_config=tune.FailureConfig(max_failures=restarts()),
            verbose=0,
        ),
    )
    # Tune would copy the driver's AWS keys into a runtime environment, which the dashboard holds.
    passed_on = {name for name in class_cache.ENV_VARS_TO_PROPAGATE if not name.startswith("AWS_")}
    with (
        progress(count, "trials") as bar,
        patch.dict(os.environ, _SWITCHES),
        patch.object(class_cache, "ENV_VARS_TO_PROPAGATE", passed_on),
        room_for(share.need),
    ):
        tuner.fit()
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
        from ray import cloudpickle

        # As bytes, or Tune would take a dictionary's items for metrics and write them as JSON.
        # The next protocol would keep an array read-only.
        return {"value": cloudpickle.dumps(work(given[0][number], given[1]), protocol=4)}

    def on_end(number: int, report: dict[str, Any]) -> None:
        # Tune keeps every last report to the end.
        on_result(number, pickle.loads(report.pop("value")))

    run_trials(trial, (tasks, shared), len(tasks), share, scratch, on_end)
