"""A long-lived worker that reads, labels and writes whole shards."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa

from lexray.document import Status, Unreadable
from lexray.loading import Loaded, Loader, Reading
from lexray.results.plan import MAX_FAULTS
from lexray.results.shards import Outcome, Record, ShardStore
from lexray.results.tables import Annotations, documents_table, sentences_table
from lexray.source import Source


class Annotator(Protocol):
    """A command's model, as a worker uses it."""

    def check(self, sentences: Sequence[str]) -> None:
        """Raises `Unreadable` for a document that the model must not label."""

    def annotate(self, documents: Sequence[Sequence[str]]) -> list[Annotations]: ...


@dataclass(frozen=True)
class LabelJob:
    """`load` is pickled, and called once in each worker. `schema` is that of `sentences`."""

    store: ShardStore
    load: Callable[[], Annotator]
    schema: pa.Schema
    reading: Reading


@dataclass(frozen=True)
class Shard:
    name: str
    sources: list[Source]
    schema: pa.Schema


@dataclass(frozen=True)
class Finished:
    """`faults` has the cause for each document that storage would not give. Those have no row."""

    record: Record | None
    faults: list[str]


@dataclass(frozen=True)
class ReadShard:
    shard: Shard
    loaded: list[Loaded]
    faults: list[str]
    seconds: float


def read_shard(shard: Shard, loader: Loader) -> ReadShard:
    started, loaded, faults = time.perf_counter(), [], []
    for item in loader.load(shard.sources):
        if item.fault:
            faults.append(str(item.fault))
            if len(faults) >= MAX_FAULTS:
                break
        else:
            loaded.append(item)
    return ReadShard(shard, loaded, faults, time.perf_counter() - started)


class ShardLabeller:
    def __init__(self, job: LabelJob, reads: bool = True) -> None:
        """One that does not read is given shards that others have."""
        self._job = job
        # First, so that its process starts while PyTorch loads.
        self._loader = Loader(job.reading) if reads else None
        self._model = job.load()

    def label(self, given: Shard | ReadShard) -> Finished:
        if isinstance(given, Shard):
            assert self._loader
            given = read_shard(given, self._loader)
        shard, loaded, faults = given.shard, given.loaded, given.faults
        if not loaded:
            return Finished(None, faults)
        started = time.perf_counter()
        for item in loaded:
            try:
                self._model.check(item.document.sentences)
            except Unreadable as error:
                item.reject(error.status, error.cause)
        read = time.perf_counter()
        predictions = self._predict(loaded)
        labelled = time.perf_counter()
        sentences = sentences_table(loaded, predictions, self._job.schema)
        documents = documents_table(loaded, [p.truncated for p in predictions], shard.schema)
        outcomes = [
            Outcome(i.source.doc_id, i.source.file.doc_id, i.stamp, i.status.value, i.error)
            for i in loaded
        ]
        seconds = {
            "read": given.seconds + read - started,
            "label": labelled - read,
            "write": time.perf_counter() - labelled,
        }
        record = self._job.store.commit(shard.name, sentences, documents, outcomes, seconds)
        return Finished(record, faults)

    def close(self) -> None:
        if self._loader:
            self._loader.close()

    def _predict(self, loaded: Sequence[Loaded]) -> list[Annotations]:
        try:
            return self._model.annotate([i.document.sentences for i in loaded])
        except (MemoryError, RuntimeError) as error:
            # PyTorch reports a want of memory as a RuntimeError.
            if len(loaded) == 1:
                loaded[0].reject(Status.FAILED, f"labelling it failed: {error!r}")
                return self._model.annotate([[]])
        return [prediction for item in loaded for prediction in self._predict([item])]
