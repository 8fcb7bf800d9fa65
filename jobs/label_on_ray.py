"""Labelling shards on Ray Data. The workers read and write for themselves.

Ray Data wants its input whole, and a listing may take an hour. So its source is one task that
draws from a queue, which the driver fills as it lists. With GPUs, reading is a stage of its own.
"""

import pickle
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from jobs.cluster.nodes import Need, on_node
from jobs.label_crew import Crew
from jobs.label_worker import Finished, LabelJob, Shard, ShardLabeller, read_shard
from jobs.local_ray import quiet_ray_data
from jobs.resources import restarts
from jobs.runtime import actor_pool, room_for
from lexray.errors import JobFailed, UsageError
from lexray.loading import Loader

# Ray Data's default is no limit, and a shard that kills its worker would loop for ever.
_RETRIES = 8
_WAITING_PER_WORKER = 4


class _Stage:
    """Errors with a message for the user go on as values, which Ray does not wrap."""

    def __init__(self, start: Callable[[], Callable[[Any], object]]) -> None:
        self._work: Callable[[Any], object] | Exception
        try:
            self._work = start()
        except (JobFailed, UsageError, OSError) as error:
            self._work = error

    def __call__(self, row: dict[str, Any]) -> dict[str, bytes]:
        try:
            if isinstance(given := pickle.loads(row["shard"]), Exception):
                raise given
            if isinstance(self._work, Exception):
                raise self._work
            result = self._work(given)
        except (JobFailed, UsageError, OSError) as error:
            result = error
        return {"shard": pickle.dumps(result)}


class _Labeller(_Stage):
    def __init__(self, job: LabelJob) -> None:
        super().__init__(lambda: ShardLabeller(job).label)


class _Reader(_Stage):
    def __init__(self, job: LabelJob) -> None:
        super().__init__(lambda: partial(read_shard, loader=Loader(job.reading)))


class _FedLabeller(_Stage):
    def __init__(self, job: LabelJob) -> None:
        super().__init__(lambda: ShardLabeller(job, reads=False).label)


def label_on_ray(job: LabelJob, shards: Iterable[Shard], crew: Crew) -> Iterator[Finished]:
    """Yields each shard's result once it is committed. Ray must be running."""
    with room_for(crew.need):
        yield from _feed(job, shards, crew)


def _feed(job: LabelJob, shards: Iterable[Shard], crew: Crew) -> Iterator[Finished]:
    from ray.util.queue import Queue

    waiting = Queue(actor_options=on_node())
    results: queue.SimpleQueue[Finished | BaseException] = queue.SimpleQueue()
    stream = threading.Thread(target=_run, args=(job, waiting, crew, results), daemon=True)
    stream.start()

    def result() -> Finished:
        if isinstance(found := results.get(), BaseException):
            raise found
        return found

    unfinished = workers = 0
    for shard in shards:
        waiting.put(pickle.dumps(shard))
        unfinished += 1
        # It never falls: a lost worker keeps its shards until there is room for it again.
        workers = max(workers, crew.present() + crew.readers)
        while unfinished >= _WAITING_PER_WORKER * workers or not results.empty():
            yield result()
            unfinished -= 1
    waiting.put(None)
    for _ in range(unfinished):
        yield result()
    stream.join()


def _run(job: LabelJob, waiting: Any, crew: Crew, results: queue.SimpleQueue[Any]) -> None:
    def draw(_: object) -> Iterator[dict[str, list[bytes]]]:
        while shard := waiting.get():
            yield {"shard": [shard]}

    def stage(rows: Any, actor: type, need: Need, workers: int, most: int | None) -> Any:
        pool = actor_pool(need, workers, most, queued=2)
        pool["max_task_retries"] = max(_RETRIES, restarts())
        return rows.map(actor, fn_constructor_args=(job,), **pool)

    try:
        data = quiet_ray_data()
        # Each shard is a block of its own, passed on at once.
        data.DataContext.get_current().target_max_block_size = 1
        shards = data.from_items([0]).map_batches(draw, batch_size=None, max_retries=0, **on_node())
        if crew.gpus:
            shards = stage(shards, _Reader, Need(1), crew.readers, None)
        finished = stage(
            shards, _FedLabeller if crew.gpus else _Labeller, crew.need, crew.workers, crew.most
        )
        for batch in finished.iter_batches(
            batch_size=None, batch_format="pyarrow", prefetch_batches=0
        ):
            for result in batch["shard"].to_pylist():
                results.put(pickle.loads(result))
        results.put(JobFailed("Ray ended before every shard was labelled. Run the command again."))
    except BaseException as error:
        results.put(error)
