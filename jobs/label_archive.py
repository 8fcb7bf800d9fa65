"""A command that labels an archive: plan the shards, run them here or on Ray, and report."""

import time
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, nullcontext
from dataclasses import asdict, dataclass
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from jobs.cluster import on_cluster
from jobs.label_crew import SHARDS_A_NEW_WORKER, Crew
from jobs.label_on_ray import label_on_ray
from jobs.label_worker import Annotator, Finished, LabelJob, Shard, ShardLabeller
from jobs.list_on_ray import RayLister
from jobs.runtime import running_ray
from jobs.terminal import progress, show, show_json
from lexray.containers import Columns
from lexray.errors import StorageFault, UsageError
from lexray.inputs import Input, list_files
from lexray.listing import check_named_tables
from lexray.loading import Reading
from lexray.results.folder import Export, ResultFolder
from lexray.results.plan import Plan
from lexray.results.tables import label_column
from lexray.sharding import SHARD, in_shards
from lexray.source import Source
from lexray.storage import locate

# In bytes of text. Below this, starting Ray takes longer than it saves.
_WORTH_RAY = 20 * 2**20
# A transformer is about 50 times slower. Less than that is allowed for: its workers take longer to
# start, it has every core even without Ray, and each shard is a pair of files.
_HEAVY_SCALE = 16
_AHEAD = 4
_EXAMPLES = 5


@dataclass(frozen=True)
class Task:
    """What sets one such command apart from another."""

    load: Callable[[], Annotator]
    schema: pa.Schema
    identity: dict[str, Any]
    """The `model` and `settings`, which all the rows of a folder must share."""
    is_heavy: bool
    describe: Callable[[dict[str, Any], str], list[str]]
    """From the summary and the folder's name to the report's lines on what it holds."""
    exports: tuple[Export, ...] = ()


def label_archive(args: Namespace, inputs: dict[str, Input], reading: Reading, task: Task) -> int:
    started, out = time.perf_counter(), locate(args.out)
    if any(given.location.resolved() == out.resolved() for given in inputs.values()):
        raise UsageError(
            f"{args.out} is an input. Give --out a new folder, which may be inside it."
        )
    check_named_tables(inputs, reading.columns)
    files = list_files(inputs, skip=out)
    if not (first := next(files, None)):
        raise UsageError(f"There are no files in {', '.join(args.inputs)}. Check the path.")
    identity = task.identity | {"settings": task.identity["settings"] | _reading_settings(reading)}
    with ResultFolder.claim(out, identity, inputs) as folder:
        plan = Plan(folder, reading.columns, args.retry_failed, args.prune, RayLister())
        job = LabelJob(folder.store, task.load, task.schema, reading)
        _label(job, plan, plan.todo(inputs, chain([first], files)), args, task)
        summary = folder.finish(started, not plan.faults, label_column(task.schema), task.exports)
        if plan.faults:
            raise StorageFault(plan.faults[0])
        listed = folder.ledger.statuses(only_seen=True)
        failures = folder.ledger.failures(_EXAMPLES)

    if args.json:
        show_json(summary | {"already_done": plan.done})
    else:
        show(_report(summary, listed, plan.done, failures, task.describe(summary, args.out)))
    return int(not listed["ok"] or (args.strict and bool(failures)))


def _reading_settings(reading: Reading) -> dict[str, Any]:
    """The part of how documents are read that all the rows of a folder must share."""
    settings: dict[str, Any] = {"split": reading.split}
    if (columns := reading.columns) != Columns():
        settings["columns"] = asdict(columns) | {"keep": list(columns.keep)}
    return settings


def _label(job: LabelJob, plan: Plan, todo: Iterator[Source], args: Namespace, task: Task) -> None:
    scale = _HEAVY_SCALE if task.is_heavy else 1
    opening, cost = [], 0
    for source in todo:
        opening.append(source)
        if (cost := cost + scale * source.cost) >= _WORTH_RAY:
            break
    if not opening:
        return
    crew, folder = Crew.of(args.workers, task.is_heavy, cost >= _WORTH_RAY), plan.folder
    groups = in_shards(chain(opening, todo), crew.present, SHARD // scale)
    ahead = crew.workers * (_AHEAD if task.is_heavy else SHARDS_A_NEW_WORKER if on_cluster() else 1)
    first_groups = list(islice(groups, ahead))
    crew = crew.for_shards(len(first_groups))
    shards = (Shard(folder.new_shard(), g, folder.schema) for g in chain(first_groups, groups))
    is_one_book = task.is_heavy and _is_one_book(first_groups, ahead)
    repays_ray = (crew.workers > 1 or crew.gpus > 0) and not is_one_book
    on_ray = on_cluster() or bool(args.workers) or repays_ray
    with (
        running_ray(crew.cores, args.verbose, crew.gpus) if on_ray else nullcontext(),
        progress(plan.new, "documents") as bar,
    ):
        for finished in label_on_ray(job, shards, crew) if on_ray else _label_here(job, shards):
            if finished.record:
                folder.add(finished.record)
                bar.total = plan.new
                bar.update(len(finished.record.outcomes))
            for fault in finished.faults:
                plan.postpone(fault)


def _is_one_book(groups: list[list[Source]], asked: int) -> bool:
    """A worker has one core, so a job that is mostly one shard ends sooner here, on all of them."""
    costs = [sum(source.cost for source in group) for group in groups]
    return len(groups) < asked and max(costs) > 0.6 * sum(costs)


def _label_here(job: LabelJob, shards: Iterable[Shard]) -> Iterator[Finished]:
    with closing(ShardLabeller(job)) as labeller:
        yield from map(labeller.label, shards)


def _report(
    summary: dict[str, Any],
    statuses: dict[str, int],
    done_before: int,
    failures: list[tuple[str, str, str]],
    contents: list[str],
) -> str:
    listed = sum(statuses.values())
    before = f" ({done_before:,} done before)" if done_before else ""
    lines = [
        f"Labelled {statuses['ok']:,} of {listed:,} documents{before} "
        f"in {summary['seconds']['wall']:.1f} s.",
        *contents,
    ]
    if summary["documents"] > listed:
        lines.append(f"  It keeps the rows of {summary['documents'] - listed:,} earlier documents.")
    if failures:
        counts = ", ".join(f"{n:,} {name}" for name, n in statuses.items() if n and name != "ok")
        lines.append(
            f"{listed - statuses['ok']:,} not labelled ({counts}); "
            "the `documents` table gives every cause."
        )
        lines += [f"  {doc_id}: {status}, {cause}" for doc_id, status, cause in failures]
    return "\n".join(lines)
