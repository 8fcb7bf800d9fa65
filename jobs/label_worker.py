"""A long-lived worker that reads, labels and writes whole shards."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lexray.document import Status, Unreadable
from lexray.language import check_language
from lexray.loading import Loaded, Loader
from lexray.results.shards import ShardStore
from lexray.results.tables import documents_table, sentences_table
from lexray.sentences import Split
from lexray.source import Source

_TRIES = 2
_MAX_CRASHES_ELSEWHERE = 4
_ELSEWHERE = -1


@dataclass(frozen=True)
class LabelJob:
    out: Path
    model: Path | None
    labels: str
    split: Split


@dataclass(frozen=True)
class Shard:
    name: str
    sources: list[Source]


class ShardLabeller:
    def __init__(self, job: LabelJob) -> None:
        # PyTorch keeps an LSTM kernel for each batch shape. Shapes hardly recur, so it only grows.
        os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "0")
        os.environ.setdefault("LRU_CACHE_CAPACITY", "1")
        from marro import RoleModel

        self._job = job
        self._model = RoleModel.load(job.model)
        self._loader = Loader(job.split)
        self._store = ShardStore(job.out)

    def label(self, shard: Shard) -> None:
        started = time.perf_counter()
        trail = self._store.scratch / f"{shard.name}.trail"
        loaded = list(self._read(shard, trail))
        read = time.perf_counter()
        predictions = self._model.predict([i.document.sentences for i in loaded], self._job.labels)
        labelled = time.perf_counter()
        roles, confidence = [p.roles for p in predictions], [p.confidence for p in predictions]
        sentences = sentences_table(loaded, roles, confidence)
        documents = documents_table(loaded, [prediction.truncated for prediction in predictions])
        stamps = {i.source.doc_id: "" if i.retry else i.source.stamp for i in loaded}
        seconds = {
            "read": read - started,
            "label": labelled - read,
            "write": time.perf_counter() - labelled,
        }
        self._store.commit(shard.name, sentences, documents, stamps, seconds)
        trail.unlink()

    def close(self) -> None:
        self._loader.close()

    def _read(self, shard: Shard, trail: Path) -> Iterator[Loaded]:
        """Ray retries a crashed worker for ever, so each try leaves a line on how far it got."""
        tries = trail.read_text().splitlines() if trail.exists() else []
        crashes = Counter(int(line.split()[-1]) for line in tries if line.strip())
        if crashes[_ELSEWHERE] >= _MAX_CRASHES_ELSEWHERE:
            raise MemoryError(f"workers keep dying while labelling from {shard.sources[0].doc_id}")
        with trail.open("ab", buffering=0) as file:
            file.write(b"\n")
            for place, source in enumerate(shard.sources):
                if crashes[place] >= _TRIES:
                    yield Loaded(source).reject(
                        Status.FAILED, "reading it crashed the worker twice"
                    )
                else:
                    file.write(b" %d" % place)
                    yield self._load(source)
            file.write(b" %d" % _ELSEWHERE)

    def _load(self, source: Source) -> Loaded:
        loaded = self._loader.load(source)
        try:
            check_language(loaded.document.sentences, self._model.vectors.vocabulary)
        except Unreadable as error:
            loaded.reject(error.status, error.cause)
        return loaded
