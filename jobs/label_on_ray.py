"""Labelling shards on Ray Data. The workers read and write for themselves.

Ray Data wants its input whole, and a listing may take an hour. So its source is one task that
draws from a queue, which the driver fills as it lists.
"""

import pickle
import queue
import threading
from collections.abc import Iterable, Iterator
from typing import Any

from jobs.label_worker import Finished, LabelJob, Shard, ShardLabeller
from jobs.local_ray import quiet_ray_data
from lexray.errors import JobFailed, UsageError

# Ray Data's default is no limit, and a shard that kills its worker would loop for ever.
_RETRIES = 8
_WAITING_PER_WORKER = 4


class _Actor:
    def __init__(self, job: LabelJob) -> None:
        self._job = job
        self._labeller: ShardLabeller | Exception
        try:
            self._labeller = ShardLabeller(job)
        except (JobFailed, UsageError, OSError) as error:
            self._labeller = error

    def __call__(self, row: dict[str, Any]) -> dict[str, bytes]:
        """Errors with a message for the user go back as values, which Ray does not wrap."""
        result: Finished | Exception
        try:
            if isinstance(self._labeller, Exception):
                raise self._labeller
            result = self._labeller.label(pickle.loads(row["shard"]))
        except (JobFailed, UsageError, OSError) as error:
            result = error
        return {"result": pickle.dumps(result)}


def label_on_ray(job: LabelJob, shards: Iterable[Shard], workers: int) -> Iterator[Finished]:
    """Yields each shard's result once it is committed. Ray must be running."""
    from ray.util.queue import Queue

    waiting = Queue(actor_options={"num_cpus": 0})
    results: queue.SimpleQueue[Finished | BaseException] = queue.SimpleQueue()
    stream = threading.Thread(target=_run, args=(job, waiting, workers, results), daemon=True)
    stream.start()

    def result() -> Finished:
        if isinstance(found := results.get(), BaseException):
            raise found
        return found

    unfinished = 0
    for shard in shards:
        waiting.put(pickle.dumps(shard))
        unfinished += 1
        while unfinished >= _WAITING_PER_WORKER * workers or not results.empty():
            yield result()
            unfinished -= 1
    waiting.put(None)
    for _ in range(unfinished):
        yield result()
    stream.join()


def _run(job: LabelJob, waiting: Any, workers: int, results: queue.SimpleQueue[Any]) -> None:
    def draw(_: object) -> Iterator[dict[str, list[bytes]]]:
        while shard := waiting.get():
            yield {"shard": [shard]}

    try:
        data = quiet_ray_data()
        # Each shard is a block of its own, passed on at once.
        data.DataContext.get_current().target_max_block_size = 1
        shards = data.from_items([0]).map_batches(draw, batch_size=None, num_cpus=0, max_retries=0)
        finished = shards.map(
            _Actor,
            fn_constructor_args=(job,),
            compute=data.ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=2),
            num_cpus=1,
            max_task_retries=_RETRIES,
        )
        for batch in finished.iter_batches(
            batch_size=None, batch_format="pyarrow", prefetch_batches=0
        ):
            for result in batch["result"].to_pylist():
                results.put(pickle.loads(result))
        results.put(JobFailed("Ray ended before every shard was labelled. Run the command again."))
    except BaseException as error:
        results.put(error)
