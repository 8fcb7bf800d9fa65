"""Listing containers in Ray tasks. To list a tar is to read all of it, which one machine cannot do
as fast as a cluster labels.
"""

import pickle
import sys
import time
import zlib
from collections.abc import Iterator
from itertools import count
from typing import Any

from lexray.containers import Columns
from lexray.errors import JobFailed, StorageFault, UsageError
from lexray.listing_ahead import Lister, Parts, list_in_parts
from lexray.source import File, Source

# At 80 MB a second, one stream from S3 lists PDFs for about eight workers. Twice as many are kept
# under way, since some have finished and wait for their turn.
_CORES_A_CONTAINER = 4
MAX_AHEAD = 128
# About 5 GB of PDFs. A task that is this far ahead of the driver waits.
MAX_PARTS_AHEAD = 256
# On one machine with fewer, the driver lists faster than the workers label.
_CORES_WORTH_IT = 16
_TRIES = 8
_NODES_FRESH_SECONDS = 2


class RayLister(Lister):
    """Lists in this process until Ray runs, and for as long as Ray is a few cores of this machine.

    Its tasks reserve no CPU: the labelling workers hold them all, and wait for what is listed.
    """

    def __init__(self) -> None:
        self._cores: dict[str, float] = {}
        self._looked = -float("inf")
        self._turns = count()
        self._task: Any = None

    def ahead(self) -> int:
        cores = sum(self._nodes().values())
        return min(MAX_AHEAD, max(1, int(cores) // _CORES_A_CONTAINER)) if cores else 0

    def start(self, file: File, columns: Columns) -> Parts:
        if not self._nodes():
            return super().start(file, columns)
        return self._received(self._submit(file, columns), file, columns)

    def _nodes(self) -> dict[str, float]:
        """The cores of each node that is to list."""
        if not ((ray := sys.modules.get("ray")) and ray.is_initialized()):
            return {}
        if time.monotonic() > self._looked + _NODES_FRESH_SECONDS:
            alive = (node for node in ray.nodes() if node["Alive"])
            cores = {n["NodeID"]: cpus for n in alive if (cpus := n["Resources"].get("CPU"))}
            is_here = set(cores) == {ray.get_runtime_context().get_node_id()}
            self._cores = {} if is_here and sum(cores.values()) < _CORES_WORTH_IT else cores
            self._looked = time.monotonic()
        return self._cores

    def _submit(self, file: File, columns: Columns) -> Any:
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        self._task = self._task or ray.remote(_list)
        options: dict[str, Any] = {"_generator_backpressure_num_objects": MAX_PARTS_AHEAD}
        # Ray would put a task that needs nothing on the head.
        if nodes := list(self._nodes()):
            node = nodes[next(self._turns) % len(nodes)]
            options["scheduling_strategy"] = NodeAffinitySchedulingStrategy(node, soft=True)
        return self._task.options(num_cpus=0, max_retries=0, **options).remote(file, columns)

    def _received(self, stream: Any, file: File, columns: Columns) -> Parts:
        """A task that is lost is run again, and what it had given already is passed over."""
        import ray

        given: list[tuple[str, str]] = []
        for attempt in range(_TRIES):
            stream = self._submit(file, columns) if attempt else stream
            try:
                for number, reference in enumerate(stream):
                    part = unpacked(ray.get(reference))
                    mark = part[-1].doc_id, part[-1].stamp
                    if number == len(given):
                        given.append(mark)
                        yield part
                    elif given[number] != mark:
                        # As when it can no longer be opened. Its other members are not gone.
                        raise StorageFault(f"{file.location} changed while it was being listed")
                return
            except ray.exceptions.RayTaskError:
                raise
            except ray.exceptions.RayError:
                self._looked = -float("inf")
        raise StorageFault(f"{file.location}: {_TRIES} workers were lost while they listed it")


def packed(part: list[Source] | Exception) -> bytes:
    """Small, since Ray keeps small results in the driver's memory until their turn."""
    return zlib.compress(pickle.dumps(part), 1)


def unpacked(data: bytes) -> list[Source]:
    found: list[Source] | Exception = pickle.loads(zlib.decompress(data))
    if isinstance(found, Exception):
        raise found
    return found


def _list(file: File, columns: Columns) -> Iterator[bytes]:
    """Errors with a message for the user go back as values, which Ray does not wrap."""
    try:
        for part in list_in_parts(file, columns):
            yield packed(part)
    except (JobFailed, UsageError) as error:
        yield packed(error)
