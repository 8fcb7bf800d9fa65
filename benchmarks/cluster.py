"""Labelling on two one-core worker nodes, against one and against two independent processes.

    python -m benchmarks.cluster DATA [--megabytes N]

Run it on an idle machine. The head and the S3 server share the cores with the workers.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.speed import unpack_archive
from tests.cluster import Cluster, wait_for


def timed(cluster: Cluster, name: str, start) -> tuple[float, float]:
    """Seconds in all, and until the first document is asked for. The rest is work."""
    reads = len(cluster.requests("GET", "/cases/"))
    started = time.perf_counter()
    finish = start(f"{cluster.bucket}/{name}")
    wait_for(lambda: len(cluster.requests("GET", "/cases/")) > reads)
    start_up = time.perf_counter() - started
    for done in finish():
        assert done.returncode == 0, done
    whole = time.perf_counter() - started
    with tempfile.TemporaryDirectory() as folder:
        summaries = [key for key in cluster.keys(f"{name}/") if key.endswith("/summary.json")]
        found = cluster.download(name, folder)
        count = sum(
            json.loads((found / key.removeprefix(f"{name}/")).read_text())["sentences"]
            for key in summaries
        )
    print(f"{name:12} {count:9,} sentences in {whole:5.1f} s, of which start-up {start_up:4.1f} s")
    return whole, whole - start_up


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds archive/")
    parser.add_argument("--megabytes", type=float, default=80, help="of text (default: 80)")
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as scratch, Cluster(workers=1) as cluster:
        texts = sorted(unpack_archive(args.data, Path(scratch, "archive")).rglob("*.txt"))
        size = number = 0
        while size < args.megabytes * 2**20 / 2:
            text = texts[number % len(texts)]
            # Two equal halves, so that neither independent process waits for the other.
            for half in "ab":
                cluster.upload(text, f"cases/{half}/{number}.txt")
            size, number = size + text.stat().st_size, number + 1
        cases = f"{cluster.bucket}/cases"

        def on_nodes(out: str):
            job = cluster.submit("label", cases, "--out", out)
            return lambda: [job.wait()]

        def independent(out: str):
            label = [sys.executable, "-m", "jobs", "label", "--s3-endpoint", cluster.endpoint]
            # With one core to use, each labels in its own process, without Ray.
            one_core = {"LOKY_MAX_CPU_COUNT": "1"}
            started = [
                cluster.spawn([*label, f"{cases}/{half}", "--out", f"{out}/{half}"], one_core)
                for half in "ab"
            ]
            return lambda: [cluster.finish(number) for number in started]

        # A cluster's first job also uploads the code, and starts actors that later jobs share.
        warm_up = cluster.submit("label", f"{cases}/a/0.txt", "--out", f"{cluster.bucket}/warm")
        assert warm_up.wait().returncode == 0, warm_up.logs()
        one = timed(cluster, "one-node", on_nodes)
        cluster.add_node()
        two = timed(cluster, "two-nodes", on_nodes)
        apart = timed(cluster, "independent", independent)
    for index, title in enumerate(("With start-up", "Without start-up")):
        print(
            f"{title}: two nodes are {one[index] / two[index]:.2f} times as fast as one, and reach "
            f"{apart[index] / two[index]:.0%} of two independent processes."
        )


if __name__ == "__main__":
    main()
