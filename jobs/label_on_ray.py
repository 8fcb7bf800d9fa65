"""Labelling shards on Ray Data. The workers read and write for themselves."""

from collections.abc import Iterator, Sequence
from typing import Any

from jobs.label_worker import LabelJob, Shard, ShardLabeller


class _Actor:
    def __init__(self, job: LabelJob, labeller: type[ShardLabeller]) -> None:
        self._labeller = labeller(job)

    def __call__(self, row: dict[str, Any]) -> dict[str, str]:
        import ray.cloudpickle

        shard = ray.cloudpickle.loads(row["shard"])
        self._labeller.label(shard)
        return {"name": shard.name}


def label_on_ray(
    job: LabelJob,
    shards: Sequence[Shard],
    workers: int,
    labeller: type[ShardLabeller] = ShardLabeller,
) -> Iterator[str]:
    """Yields each shard's name once it is committed. Ray must be running."""
    import ray.cloudpickle
    import ray.data

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    rows = [{"shard": ray.cloudpickle.dumps(shard)} for shard in shards]
    finished = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
        _Actor,
        fn_constructor_args=(job, labeller),
        compute=ray.data.ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=2),
        num_cpus=1,
    )
    for batch in finished.iter_batches(batch_size=None, prefetch_batches=0):
        yield from batch["name"]
