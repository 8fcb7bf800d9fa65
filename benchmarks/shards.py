"""How soon 500 simulated workers finish the real sharder's shards, against the ideal.

    python benchmarks/shards.py DATA

The sharder sees only names and sizes. A document takes the CPU time that it took here to read and
label, so the sharder's guesses of cost are as wrong as they are in a real run.
"""

import argparse
import heapq
import random
import tarfile
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from lexray.sharding import in_shards
from lexray.source import File, Source
from lexray.storage import Entry, locate

WORKERS = 500
IN_FLIGHT = 2
ORDERS = ("shuffled", "rising", "falling", "bursty")

Sample = tuple[Source, float]
"""A document and its seconds."""


def sample(name: str, size: int, seconds: float) -> Sample:
    return Source(name, File(name, locate(name), Entry(name, "file", size)), ""), seconds


def finish_time(shards: Iterable[float], workers: int) -> float:
    """As Ray Data deals them: each to the worker with the fewest, once that is under IN_FLIGHT."""
    ends = [0.0] * workers
    free = [(0.0, place, worker) for place in range(IN_FLIGHT) for worker in range(workers)]
    for seconds in shards:
        worker = free[0][2]
        ends[worker] += seconds
        heapq.heapreplace(free, (ends[worker], IN_FLIGHT, worker))
    return max(ends)


def arranged(samples: Sequence[Sample], count: int, order: str, seed: int = 0) -> list[Sample]:
    chance = random.Random(seed)
    drawn = chance.choices(samples, k=count)
    if order != "shuffled":
        drawn.sort(key=lambda found: found[0].file.entry.size, reverse=order == "falling")
    if order == "bursty":
        # Runs of documents of one size, as from one court or one year.
        cuts = sorted([0, count, *chance.sample(range(count), 49)])
        runs = list(map(slice, cuts, cuts[1:]))
        drawn = [found for run in chance.sample(runs, len(runs)) for found in drawn[run]]
    return drawn


def against_ideal(
    documents: Sequence[Sample], workers: int = WORKERS, each_shard: float = 0
) -> tuple[float, float]:
    """The time taken as a multiple of the ideal, and the ideal.

    That is an even share of the documents' work, or the longest document, and one shard's overhead.
    """
    seconds = {source.doc_id: taken for source, taken in documents}
    shards = in_shards((source for source, _ in documents), workers)
    taken = (each_shard + sum(seconds[source.doc_id] for source in shard) for shard in shards)
    even = sum(taken for _, taken in documents) / workers
    ideal = max(even, *seconds.values()) + each_shard
    return finish_time(taken, workers) / ideal, ideal


def measured(data: Path) -> dict[str, list[Sample]]:
    """Every PDF is timed. Texts are timed in runs of like size, and interpolated between those."""
    from lexray.document import Unreadable
    from lexray.readers import read_bytes
    from marro import RoleModel

    model = RoleModel.load()

    def timed(name: str, contents: list[bytes]) -> float:
        started, documents = time.process_time(), []
        for content in contents:
            with suppress(Unreadable):
                documents.append(read_bytes(name, content).sentences)
        model.predict(documents)
        return (time.process_time() - started) / len(contents)

    texts = []
    for path in sorted(data.glob("archive/*.tar.xz")):
        with tarfile.open(path) as tar:
            texts += [tar.extractfile(member).read() for member in tar if member.isfile()]
    texts.sort(key=len)
    pdfs = [path.read_bytes() for path in sorted(data.glob("formats/pdf/*.pdf"))]
    timed("a.txt", texts[-1:]), timed("a.pdf", pdfs[:2])
    runs = [*(texts[start : start + 12] for start in range(0, len(texts), 300)), texts[-1:]]
    sizes, means = list(map(len, texts)), [np.mean(list(map(len, run))) for run in runs]
    seconds = np.interp(sizes, means, [timed("a.txt", run) for run in runs])
    return {
        "texts": [sample(f"{n}.txt", size, float(seconds[n])) for n, size in enumerate(sizes)],
        "PDFs": [sample(f"{n}.pdf", len(p), timed("a.pdf", [p])) for n, p in enumerate(pdfs)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds archive/ and formats/")
    parser.add_argument("--documents", type=int, nargs="+", default=[7_430, 10**5, 10**6])
    parser.add_argument("--each-shard", type=float, default=0.02, help="seconds of overhead")
    args = parser.parse_args()
    kinds = measured(args.data)
    for kind, samples in kinds.items():
        size, seconds = np.sum([(source.size, taken) for source, taken in samples], axis=0)
        print(f"{kind}: {size / seconds / 1e6:.2f} MB and {len(samples) / seconds:.1f} a second")
    kinds["both"] = kinds["texts"] + kinds["PDFs"] * (len(kinds["texts"]) // len(kinds["PDFs"]))
    for kind, samples in kinds.items():
        for count in args.documents:
            found = {
                order: against_ideal(arranged(samples, count, order), WORKERS, args.each_shard)
                for order in ORDERS
            }
            ratios = ", ".join(f"{order} {ratio:.2f}" for order, (ratio, _) in found.items())
            print(f"{count:,} of {kind}, ideal {found[ORDERS[0]][1]:.1f} s: {ratios}")


if __name__ == "__main__":
    main()
