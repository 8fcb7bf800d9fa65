"""`lexray label --out`: plan the shards, run them here or on Ray, and report."""

import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

from jobs.label_on_ray import label_on_ray
from jobs.label_worker import LabelJob, Shard, ShardLabeller
from jobs.local_ray import affordable_workers, local_ray
from jobs.terminal import progress, show, show_json
from lexray.errors import UsageError
from lexray.inputs import in_shards, list_sources, local_path
from lexray.results.folder import ResultFolder
from lexray.source import Source

# Both in bytes of text. Below the first, starting Ray takes longer than it saves.
_WORTH_RAY = 20 * 2**20
_SHARD = 4 * 2**20
_EXAMPLES = 5


def label_archive(
    args: Namespace, inputs: dict[str, Path], model: Path | None, identity: dict[str, Any]
) -> int:
    started = time.perf_counter()
    job = LabelJob(local_path(args.out), model, args.labels, args.split)
    sources = list(list_sources(inputs, skip=job.out))
    if not sources:
        raise UsageError(f"There are no files in {', '.join(args.inputs)}. Check the path.")
    with ResultFolder.claim(job.out, identity, inputs) as folder:
        todo = folder.outstanding(sources)
        if todo:
            _label(job, todo, folder, args)
        summary = folder.summarise(time.perf_counter() - started)

    listed = {source.doc_id for source in sources}
    failures = [
        f"{doc_id}: {record.statuses[doc_id]}, {cause}"
        for record in folder.records
        for doc_id, cause in record.errors.items()
        if doc_id in listed
    ]
    if args.json:
        show_json(summary | {"already_done": len(sources) - len(todo)})
    else:
        show(_report(summary, len(sources), len(todo), sorted(failures), args.out))
    return int(len(failures) == len(sources) or (args.strict and bool(failures)))


def _label(job: LabelJob, todo: Sequence[Source], folder: ResultFolder, args: Namespace) -> None:
    cost = sum(source.cost for source in todo)
    workers = args.workers or (affordable_workers() if cost >= _WORTH_RAY else 1)
    size = min(_SHARD, cost // workers + 1)
    shards = [Shard(folder.new_shard_name(), sources) for sources in in_shards(todo, size)]
    workers = min(workers, len(shards))
    on_ray = bool(args.workers) or workers > 1
    with (
        local_ray(workers, args.verbose) if on_ray else nullcontext(),
        progress(len(todo), "documents") as bar,
    ):
        for name in label_on_ray(job, shards, workers) if on_ray else _label_here(job, shards):
            folder.records.append(folder.store.record(name))
            bar.update(len(folder.records[-1].stamps))


def _label_here(job: LabelJob, shards: Sequence[Shard]) -> Iterator[str]:
    with closing(ShardLabeller(job)) as labeller:
        for shard in shards:
            labeller.label(shard)
            yield shard.name


def _report(summary: dict[str, Any], listed: int, new: int, failures: list[str], out: str) -> str:
    done_before = f" ({listed - new:,} done before)" if new < listed else ""
    lines = [
        f"Labelled {listed - len(failures):,} of {listed:,} documents{done_before} "
        f"in {summary['seconds']['wall']:.1f} s.",
        f"{out} holds {summary['sentences']:,} sentences.",
    ]
    if summary["roles"]:
        shares = (f"{role} {n / summary['sentences']:.0%}" for role, n in summary["roles"].items())
        lines.append("  " + ", ".join(shares))
    if summary["documents"] > listed:
        lines.append(f"  It keeps the rows of {summary['documents'] - listed:,} earlier documents.")
    if failures:
        lines.append(f"{len(failures):,} not labelled; the `documents` table gives every cause.")
        lines += [f"  {failure}" for failure in failures[:_EXAMPLES]]
    return "\n".join(lines)
