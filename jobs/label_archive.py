"""`lexray label --out`: plan the shards, run them here or on Ray, and report."""

import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import closing, nullcontext
from itertools import chain, islice
from typing import Any

from jobs.label_on_ray import label_on_ray
from jobs.label_worker import Finished, LabelJob, Shard, ShardLabeller
from jobs.local_ray import affordable_workers, local_ray
from jobs.terminal import progress, show, show_json
from lexray.errors import StorageFault, UsageError
from lexray.inputs import Input, list_files
from lexray.listing import check_named_tables
from lexray.loading import Reading
from lexray.results.folder import ResultFolder
from lexray.results.plan import Plan
from lexray.sharding import SHARD, in_shards
from lexray.source import Source
from lexray.storage import Location, locate

# In bytes of text. Below this, starting Ray takes longer than it saves.
_WORTH_RAY = 20 * 2**20
# A transformer is about 50 times slower. Less than that is allowed for: its workers take longer to
# start, it has every core even without Ray, and each shard is a pair of files.
_HEAVY_SCALE = 16
_EXAMPLES = 5


def label_archive(
    args: Namespace,
    inputs: dict[str, Input],
    model: Location | None,
    reading: Reading,
    identity: dict[str, Any],
    is_heavy: bool,
) -> int:
    started, out = time.perf_counter(), locate(args.out)
    if any(given.location.resolved() == out.resolved() for given in inputs.values()):
        raise UsageError(
            f"{args.out} is an input. Give --out a new folder, which may be inside it."
        )
    check_named_tables(inputs, reading.columns)
    files = list_files(inputs, skip=out)
    if not (first := next(files, None)):
        raise UsageError(f"There are no files in {', '.join(args.inputs)}. Check the path.")
    with ResultFolder.claim(out, identity, inputs) as folder:
        plan = Plan(folder, reading.columns, args.retry_failed, args.prune)
        job = LabelJob(folder.store, model, args.labels, reading)
        _label(job, plan, plan.todo(inputs, chain([first], files)), args, is_heavy)
        summary = folder.finish(started, is_whole=not plan.faults)
        if plan.faults:
            raise StorageFault(plan.faults[0])
        listed = folder.ledger.statuses(only_seen=True)
        failures = folder.ledger.failures(_EXAMPLES)

    if args.json:
        show_json(summary | {"already_done": plan.done})
    else:
        show(_report(summary, listed, plan.done, failures, args.out))
    return int(not listed["ok"] or (args.strict and bool(failures)))


def _label(
    job: LabelJob, plan: Plan, todo: Iterator[Source], args: Namespace, is_heavy: bool
) -> None:
    scale = _HEAVY_SCALE if is_heavy else 1
    opening, cost = [], 0
    for source in todo:
        opening.append(source)
        if (cost := cost + scale * source.cost) >= _WORTH_RAY:
            break
    if not opening:
        return
    most = affordable_workers((2 if is_heavy else 1) * 2**30) if cost >= _WORTH_RAY else 1
    workers = args.workers or most
    groups = in_shards(chain(opening, todo), workers, SHARD // scale)
    first_groups = list(islice(groups, workers))
    workers, folder = len(first_groups), plan.folder
    shards = (Shard(folder.new_shard(), g, folder.schema) for g in chain(first_groups, groups))
    on_ray = bool(args.workers) or workers > 1
    with (
        local_ray(workers, args.verbose) if on_ray else nullcontext(),
        progress(plan.new, "documents") as bar,
    ):
        for finished in label_on_ray(job, shards, workers) if on_ray else _label_here(job, shards):
            if finished.record:
                folder.add(finished.record)
                bar.total = plan.new
                bar.update(len(finished.record.outcomes))
            for fault in finished.faults:
                plan.postpone(fault)


def _label_here(job: LabelJob, shards: Iterable[Shard]) -> Iterator[Finished]:
    with closing(ShardLabeller(job)) as labeller:
        yield from map(labeller.label, shards)


def _report(
    summary: dict[str, Any],
    statuses: dict[str, int],
    done_before: int,
    failures: list[tuple[str, str, str]],
    out: str,
) -> str:
    listed = sum(statuses.values())
    before = f" ({done_before:,} done before)" if done_before else ""
    lines = [
        f"Labelled {statuses['ok']:,} of {listed:,} documents{before} "
        f"in {summary['seconds']['wall']:.1f} s.",
        f"{out} holds {summary['sentences']:,} sentences.",
    ]
    if summary["roles"]:
        shares = (f"{role} {n / summary['sentences']:.0%}" for role, n in summary["roles"].items())
        lines.append("  " + ", ".join(shares))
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
