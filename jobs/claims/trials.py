"""Running a search's tasks: on Ray Tune, or here when they are too few to repay its start."""

from argparse import Namespace
from collections.abc import Callable, Sequence

from jobs.resources import Share
from jobs.runtime import running_ray
from jobs.terminal import progress
from jobs.tune_on_ray import Result, Shared, Task, map_on_tune


def run_tasks(
    work: Callable[[Task, Shared], Result],
    tasks: Sequence[Task],
    shared: Shared,
    is_large: bool,
    args: Namespace,
    on_result: Callable[[int, Result], None],
) -> None:
    if tasks and (is_large or args.workers):
        share = Share.of(args.workers, len(tasks), is_heavy=False)
        with running_ray(share.cores, args.verbose, share.gpus) as scratch:
            map_on_tune(work, tasks, shared, share, scratch, on_result)
        return
    with progress(len(tasks), "trials") as bar:
        for number, task in enumerate(tasks):
            on_result(number, work(task, shared))
            bar.update()
