"""The driver's time, memory and disk on a simulated archive like the Indian High Courts'.

    python benchmarks/planning.py [--documents 17800000]

The planner, ledger, sharder and result folder are the real ones. Listing tasks and workers are
stand-ins that send the bytes that real ones would, and their own time is not counted. A second
process then resumes the folder, with one tar added. Linux only; at full size it needs 7 GB of disk.
"""

import argparse
import base64
import json
import multiprocessing
import os
import pickle
import random
import resource
import tempfile
import time
import zlib
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path

from jobs.label_worker import Finished, Shard
from jobs.list_on_ray import MAX_AHEAD, unpacked
from lexray.containers import Columns, Member
from lexray.document import Status
from lexray.inputs import named_inputs
from lexray.listing_ahead import Lister, Parts
from lexray.results.folder import ResultFolder
from lexray.results.plan import Plan
from lexray.results.shards import MANIFEST, TABLES, Outcome, Record
from lexray.sharding import in_shards
from lexray.source import File, Source
from lexray.storage import Entry, locate

WORKERS = 500
_UNFINISHED = 4 * WORKERS
# 1.25 TiB over 17.8M documents is 77 KB each. A part of a listing holds about a shard's worth.
_MEAN_BYTES, _PART, _MOST_PARTS = 77_000, 250, 260
_PLACE = "year=YYYY/court=CC_C/bench=BBBBBBBB/data"
_ROLES = ("FAC", "RLC", "ARG", "STA", "PRE", "RATIO", "RPC")


class Simulation(Lister):
    """Tars of 250 to 65,000 PDFs, whose names come in no order. Each has an index beside it."""

    def __init__(self, scratch: Path, documents: int) -> None:
        self.scratch, self.seconds = scratch, 0.0
        chance = random.Random(0)
        lengths = (min(_MOST_PARTS, 1 + int(chance.expovariate(1 / 50))) for _ in range(10**5))
        ends = [end for end in accumulate(lengths) if end < documents // _PART]
        ends.append(documents // _PART)
        self._lengths = [end - start for start, end in zip([0, *ends], ends, strict=False)]
        self._parts: dict[str, int] = {}
        file = self._file(f"{_PLACE}.tar")
        self._pattern = [
            pickle.dumps([self._member(file, chance) for _ in range(_PART)])
            for _ in range(_MOST_PARTS)
        ]

    @contextmanager
    def uncounted(self) -> Iterator[None]:
        started = time.process_time()
        yield
        self.seconds += time.process_time() - started

    def files(self, added: int) -> Iterator[File]:
        for number, parts in enumerate(self._lengths + [1] * added):
            year, court = 1950 + number // 45, number % 45
            place = f"year={year}/court={court:02d}_1/bench=bench{court:03d}/data"
            yield self._file(f"{place}.index.json")
            self._parts[(tar := self._file(f"{place}.tar")).doc_id] = parts
            yield tar

    def ahead(self) -> int:
        return MAX_AHEAD

    def start(self, file: File, _: Columns) -> Parts:
        place = file.entry.name.removesuffix(".tar").encode()
        with self.uncounted():
            parts = self._pattern[: self._parts[file.doc_id]]
            held = [zlib.compress(part.replace(_PLACE.encode(), place), 1) for part in parts]
        return map(unpacked, held)

    def label(self, shard: Shard) -> bytes:
        """Commits a record and two empty files."""
        outcomes = [
            Outcome(s.doc_id, s.file.doc_id, s.stamp, Status.OK.value, None) for s in shard.sources
        ]
        columns = base64.b64encode(shard.schema.serialize()).decode()
        seconds = {"read": 2.0, "label": 1.0, "write": 0.1}
        record = Record(
            shard.name, outcomes, dict.fromkeys(_ROLES, 999), 0, [0, 0], columns, seconds
        )
        out = self.scratch / "out"
        for table in TABLES:
            (out / table / f"{shard.name}.parquet").touch()
        (out / MANIFEST / f"{shard.name}.json").write_text(json.dumps(vars(record)))
        return pickle.dumps(Finished(record, []))

    def _file(self, name: str) -> File:
        entry = Entry(name, "file", 2**30, '"0123456789abcdef0123456789abcdef-128"')
        return File(f"tar/{name}", locate(self.scratch / "tar" / name), entry)

    def _member(self, file: File, chance: random.Random) -> Source:
        name = f"HCXX01{chance.randrange(10**10):010d}_1_2020-03-{chance.randint(10, 28)}.pdf"
        member = Member(name, int(_MEAN_BYTES * chance.lognormvariate(-0.5, 1)), 2**29)
        stamp = f"{member.size}:{chance.getrandbits(64):016x}"
        return Source(f"{file.doc_id}/{name}", file, stamp, (member,))


def nameless_bytes() -> int:
    """Of this process's deleted files, which SQLite's temporary ones are."""
    total = 0
    for link in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            total += link.stat().st_size * os.readlink(link).endswith("(deleted)")
    return total


def run(scratch: Path, documents: int, added: int) -> dict[str, float]:
    """As `jobs.label_archive` does it. Times are the driver's CPU seconds since its start."""
    simulation, found = Simulation(scratch, documents), {}
    inputs, started = named_inputs([scratch / "tar"]), time.process_time()

    def now() -> float:
        return round(time.process_time() - started - simulation.seconds, 1)

    identity = {"model": {"name": "simulated"}, "settings": {}}
    with ResultFolder.claim(locate(scratch / "out"), identity, inputs) as folder:
        for name in (MANIFEST, *TABLES):
            (scratch / "out" / name).mkdir(exist_ok=True)
        found["opened at"] = now()
        plan = Plan(folder, Columns(), lister=simulation)
        unfinished: deque[bytes] = deque()
        for group in in_shards(plan.todo(inputs, simulation.files(added)), WORKERS):
            shard = Shard(folder.new_shard(), group, folder.schema)
            found.setdefault("first shard at", now())
            found.setdefault("listed by then", plan.new + plan.done)
            found["shards"] = found.get("shards", 0) + 1
            pickle.dumps(shard)
            with simulation.uncounted():
                unfinished.append(simulation.label(shard))
            if len(unfinished) >= _UNFINISHED:
                folder.add(pickle.loads(unfinished.popleft()).record)
        for finished in unfinished:
            folder.add(pickle.loads(finished).record)
        found["last record at"] = now()
        summary = folder.finish(time.perf_counter(), True, "role")
        listed = folder.ledger.statuses(only_seen=True)
        assert not folder.ledger.failures(5)
        assert summary["documents"] == listed["ok"] == plan.new + plan.done
        return found | {
            "ended at": now(),
            "new": plan.new,
            "done before": plan.done,
            "documents a second": round(summary["documents"] / max(now(), 0.1)),
            "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 // 10**6,
            "ledger MB": nameless_bytes() // 10**6,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=17_800_000)
    documents = parser.parse_args().documents
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "tar").mkdir()
        for added, name in enumerate(("fresh", "resumed")):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                found = process.submit(run, Path(scratch), documents, added).result()
            print(f"{name}:", "; ".join(f"{k} {v:,}" for k, v in found.items()), flush=True)


if __name__ == "__main__":
    main()
