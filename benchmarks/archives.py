"""Whole `lexray label` commands on archives of several shapes. Run on an idle machine.

    python benchmarks/archives.py DATA [pdf s3 many long kill]

S3 is moto's server on loopback, in a process of its own on the same cores.
"""

import argparse
import contextlib
import io
import json
import os
import random
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
import zlib
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import pypdfium2
from speed import LEXRAY, unpack_archive

from lexray.storage import Location, locate

CORES = len(os.sched_getaffinity(0))


@dataclass
class Run:
    seconds: float
    driver_mb: float
    summary: dict


def label(*args: object) -> Run:
    started, peak = time.perf_counter(), 0
    job = psutil.Popen(
        [LEXRAY, "label", *map(str, args), "--json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    while job.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, job.memory_info().rss)
        time.sleep(0.02)
    return Run(time.perf_counter() - started, peak / 1e6, json.load(job.stdout))


@contextlib.contextmanager
def bucket() -> Iterator[Location]:
    import boto3

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    os.environ.update(
        AWS_EC2_METADATA_DISABLED="true",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_ENDPOINT_URL_S3=f"http://127.0.0.1:{port}",
        AWS_ACCESS_KEY_ID="fictional",
        AWS_SECRET_ACCESS_KEY="fictional",
    )
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            time.sleep(3)
            boto3.client("s3").create_bucket(Bucket="bench")
            yield locate("s3://bench")
        finally:
            server.kill()


def upload(folder: Path, to: Location) -> None:
    def put(path: Path) -> None:
        (to / str(path.relative_to(folder))).publish(path.read_bytes())

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put, filter(Path.is_file, folder.rglob("*"))))


def bare_pages(path: Path, part: int) -> int:
    pages = 0
    with tarfile.open(path) as tar:
        for member in tar.getmembers()[part::CORES]:
            pdf = pypdfium2.PdfDocument(tar.extractfile(member).read())
            for page in pdf:
                page.get_textpage().get_text_range()
                pages += 1
            pdf.close()
    return pages


def pdf(data: Path, scratch: Path) -> None:
    for copies in (100, 300):
        path = scratch / f"{copies}.tar"
        files = sorted(data.glob("formats/pdf/*.pdf")) * copies
        random.Random(0).shuffle(files)
        with tarfile.open(path, "w") as tar:
            for number, file in enumerate(files):
                tar.add(file, f"{number}.pdf")
        started = time.perf_counter()
        with ProcessPoolExecutor(CORES) as pool:
            pages = sum(pool.map(bare_pages, [path] * CORES, range(CORES)))
        bare = time.perf_counter() - started
        run = label(path, "--out", scratch / f"pdf-{copies}")
        print(
            f"tar of {path.stat().st_size / 1e9:.1f} GB, {pages:,} pages: bare {bare:.1f} s, ours "
            f"{run.seconds:.1f} s, {bare / run.seconds:.2f} of its rate; {run.summary['seconds']}"
        )
        path.unlink()


def s3(data: Path, scratch: Path) -> None:
    with bucket() as remote:
        for local in (unpack_archive(data, scratch / "archive"), data / "archive"):
            name = "tars" if local.parent == data else "files"
            upload(local, remote / name)
            sides = {"disk": (local, scratch / name), "S3": (remote / name, remote / f"{name}-out")}
            first = {}
            for side, (source, out) in sides.items():
                first[side], again = (label(source, "--out", out).seconds for _ in range(2))
                print(f"{name}, {side}: {first[side]:.1f} s; rerun {again / first[side]:.1%} of it")
            print(f"{name}: S3 runs at {first['disk'] / first['S3']:.0%} of the disk's speed")


def lines(data: Path, scratch: Path) -> Iterator[str]:
    for path in sorted(unpack_archive(data, scratch / "archive").rglob("*.txt")):
        yield from (line for line in path.read_text().splitlines() if len(line) > 60)


def many(data: Path, scratch: Path) -> None:
    text, seconds = cycle(islice(lines(data, scratch), 300_000)), []
    for count in (20_000, 200_000):
        for number in range(count):
            path = scratch / f"many-{count}" / str(number // 1000) / f"{number}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("\n".join(islice(text, 5)))
        args = (scratch / f"many-{count}", "--out", scratch / f"many-{count}-out")
        run, again = label(*args), label(*args)
        seconds.append(run.seconds)
        print(
            f"{count:,} files: {run.seconds:.1f} s, driver {run.driver_mb:.0f} MB; rerun "
            f"{again.seconds / run.seconds:.1%} of it; {run.summary['seconds']}"
        )
    print(f"{seconds[1] / seconds[0]:.1f} times")


def long(data: Path, scratch: Path) -> None:
    for count in (2_000, 20_000, 90_000):
        path = scratch / f"{count}.txt"
        path.write_text("\n".join(islice(lines(data, scratch), count)))
        run = label(path, "--out", scratch / f"long-{count}")
        print(
            f"{run.summary['sentences']:,} sentences: {run.seconds:.1f} s, "
            f"{run.driver_mb:.0f} MB; {run.summary['seconds']}"
        )


def contents(out: Location) -> list[list[tuple]]:
    """Every row but for `source`, and `confidence`, whose last digits vary with the batch."""
    found = []
    for table, columns in (
        ("documents", ["doc_id", "sha256", "status", "text"]),
        ("sentences", ["doc_id", "index", "start", "end", "role"]),
    ):
        files = [(out / table / entry.name).read() for entry in (out / table).children()]
        parts = [pq.read_table(io.BytesIO(file), columns=columns).to_pydict() for file in files]
        found.append(sorted(row for part in parts for row in zip(*part.values(), strict=True)))
    return found


def kill(data: Path, scratch: Path) -> None:
    """Each job is killed at a random moment, and the same command carries on from there."""
    court = scratch / "court"
    court.mkdir()
    texts = sorted(unpack_archive(data, scratch / "archive").rglob("*.txt"))
    for path in [*data.glob("formats/*/*"), *texts[::40]]:
        (court / f"{zlib.crc32(bytes(path))}{path.suffix}").symlink_to(path)
    with tarfile.open(court / "more.tar.gz", "w:gz", compresslevel=1) as tar:
        for path in texts[1::20]:
            tar.add(path, path.name)
    stages = label(court, "--out", scratch / "clean", "--workers", 2).summary["seconds"]
    working = 1 + (stages["read"] + stages["label"]) / 2
    clean, chance = contents(locate(scratch / "clean")), random.Random(0)
    with bucket() as remote:
        upload(court, remote / "court")
        for root in (locate(scratch), remote):
            kills, rounds = {"driver": 0, "worker": 0, "reader": 0}, 0
            while sum(kills.values()) < 20:
                out = root / f"killed-{(rounds := rounds + 1)}"
                args = [str(root / "court"), "--out", str(out)]
                while sum(kills.values()) < 20:
                    job = psutil.Popen(
                        [LEXRAY, "label", *args, "--workers", "2"],
                        stdout=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL,
                    )
                    if not kill_once(job, chance, working, kills):
                        break
                label(*args)
                assert contents(out) == clean, out
            print(f"{root.name}: kills {kills}; all {rounds} folders hold the clean run's rows")


def kill_once(job: psutil.Popen, chance: random.Random, working: float, kills: dict) -> bool:
    """Kills a worker or its reader, and later the driver. False if the job ends first."""

    def running(kind: str) -> list[psutil.Process]:
        mark = {"worker": "MapWorker", "reader": "lexray.sandbox"}[kind]
        with contextlib.suppress(psutil.Error):
            return [p for p in job.children(True) if mark in " ".join(p.cmdline())]
        return []

    # Left to chance alone, most kills would come before any work.
    is_early = chance.random() < 0.2
    while not is_early and job.poll() is None and not running("reader"):
        time.sleep(0.1)
    for kind in (chance.choice(["worker", "worker", "reader"]), "driver"):
        time.sleep(chance.uniform(0, working / 2))
        if job.poll() is not None:
            assert job.returncode == 0
            return False
        with contextlib.suppress(psutil.Error, IndexError):
            (job if kind == "driver" else chance.choice(running(kind))).kill()
            kills[kind] += 1
    job.wait()
    return True


def main() -> None:
    parts = {part.__name__: part for part in (pdf, s3, many, long, kill)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds archive/ and formats/")
    parser.add_argument("parts", nargs="*", default=list(parts))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.parts:
            parts[name](args.data.resolve(), Path(scratch))


if __name__ == "__main__":
    main()
