"""A long-lived worker that reads, labels and writes whole shards."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

from lexray.document import Status, Unreadable
from lexray.loading import Loaded, Loader, Reading
from lexray.results.plan import MAX_FAULTS
from lexray.results.shards import Outcome, Record, ShardStore
from lexray.results.tables import documents_table, sentences_table
from lexray.source import Source
from lexray.storage import Location

if TYPE_CHECKING:
    from marro.model import Prediction


@dataclass(frozen=True)
class LabelJob:
    store: ShardStore
    model: Location | None
    labels: str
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


class ShardLabeller:
    def __init__(self, job: LabelJob) -> None:
        self._job = job
        # First, so that its process starts while PyTorch loads.
        self._loader = Loader(job.reading)
        from marro import RoleModel

        self._model = RoleModel.load(job.model)

    def label(self, shard: Shard) -> Finished:
        started = time.perf_counter()
        loaded, faults = self._read(shard)
        if not loaded:
            return Finished(None, faults)
        read = time.perf_counter()
        predictions = self._predict(loaded)
        labelled = time.perf_counter()
        roles, confidence = [p.roles for p in predictions], [p.confidence for p in predictions]
        sentences = sentences_table(loaded, roles, confidence)
        documents = documents_table(loaded, [p.truncated for p in predictions], shard.schema)
        outcomes = [
            Outcome(i.source.doc_id, i.source.file.doc_id, i.stamp, i.status.value, i.error)
            for i in loaded
        ]
        seconds = {
            "read": read - started,
            "label": labelled - read,
            "write": time.perf_counter() - labelled,
        }
        record = self._job.store.commit(shard.name, sentences, documents, outcomes, seconds)
        return Finished(record, faults)

    def close(self) -> None:
        self._loader.close()

    def _read(self, shard: Shard) -> tuple[list[Loaded], list[str]]:
        from lexray.language import check_language

        loaded, faults = [], []
        for item in self._loader.load(shard.sources):
            if item.fault:
                faults.append(str(item.fault))
                if len(faults) >= MAX_FAULTS:
                    break
                continue
            try:
                check_language(item.document.sentences, self._model.vectors.vocabulary)
            except Unreadable as error:
                item.reject(error.status, error.cause)
            loaded.append(item)
        return loaded, faults

    def _predict(self, loaded: Sequence[Loaded]) -> list["Prediction"]:
        try:
            return self._model.predict([i.document.sentences for i in loaded], self._job.labels)
        except (MemoryError, RuntimeError) as error:
            # PyTorch reports a want of memory as a RuntimeError.
            if len(loaded) == 1:
                loaded[0].reject(Status.FAILED, f"labelling it failed: {error!r}")
                return self._model.predict([[]], self._job.labels)
        return [prediction for item in loaded for prediction in self._predict([item])]
