"""`lexray label` against the yardstick, with its memory and its cold start. Run on an idle machine.

    python benchmarks/speed.py DATA

The yardstick is a BERT of LEGAL-BERT-small's shape in float32 on all cores, over a random 1,024 of
the same sentences in length-sorted batches of 32. Lexray's side is the whole command's wall time.
"""

import argparse
import contextlib
import json
import random
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import psutil
import pyarrow.parquet as pq

LEXRAY = str(Path(sys.executable).with_name("lexray"))
SAMPLE, BATCH = 1024, 32


def yardstick(sentences: list[str]) -> float:
    """Sentences a second, after a warm-up batch and without start-up."""
    import torch
    from transformers import AutoTokenizer, BertConfig, BertModel

    tokenizer = AutoTokenizer.from_pretrained("google-bert/bert-base-uncased")
    shape = BertConfig(
        num_hidden_layers=6, hidden_size=512, num_attention_heads=8, intermediate_size=2048
    )
    encoder = BertModel(shape).eval()
    ordered = sorted(
        sentences, key=lambda sentence: len(tokenizer(sentence, truncation=True)["input_ids"])
    )

    @torch.inference_mode()
    def encode(batch: list[str]) -> None:
        encoder(**tokenizer(batch, padding=True, truncation=True, return_tensors="pt"))

    encode(ordered[:BATCH])
    started = time.perf_counter()
    for start in range(0, len(ordered), BATCH):
        encode(ordered[start : start + BATCH])
    return len(ordered) / (time.perf_counter() - started)


def unpack_archive(data: Path, folder: Path) -> Path:
    for path in [] if folder.exists() else sorted(data.glob("archive/*.tar*")):
        with tarfile.open(path) as tar:
            tar.extractall(folder, filter="data")
    return folder


def wall_time(*command: str | Path) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def peak_worker_bytes(*command: str | Path) -> int:
    """The largest resident size that any Ray Data worker is seen to reach."""
    job = psutil.Popen(command, stdout=subprocess.DEVNULL)
    peak, workers = 0, []
    while job.poll() is None:
        with contextlib.suppress(psutil.Error):
            workers = [p for p in job.children(True) if "MapWorker" in " ".join(p.cmdline())]
        for _ in range(50):
            with contextlib.suppress(psutil.Error):
                peak = max([peak, *(worker.memory_info().rss for worker in workers)])
            time.sleep(0.01)
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds archive/ and formats/")
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        whole, tenth, out = scratch / "whole", scratch / "tenth", scratch / "out"
        unpack_archive(data, whole)
        tenth.mkdir()
        for path in sorted(whole.rglob("*.txt"))[::10]:
            shutil.copy(path, tenth)

        seconds = wall_time(LEXRAY, "label", whole, "--out", out)
        summary = json.loads((out / "summary.json").read_text())
        texts = pq.read_table(out / "sentences", columns=["text"])["text"]
        baseline = yardstick(
            texts.take(random.Random(0).sample(range(len(texts)), SAMPLE)).to_pylist()
        )
        rate = len(texts) / seconds
        print(f"{summary['documents']:,} documents, {len(texts):,} sentences: {seconds:.1f} s")
        print(f"  worker seconds by stage: {summary['seconds']}")
        print(f"  {rate:,.0f} sentences/s; yardstick {baseline:.1f}/s; {rate / baseline:.0f} times")

        cores = str(psutil.cpu_count())
        for folder in (tenth, whole):
            command = [LEXRAY, "label", folder, "--out", f"{folder}-out", "--workers", cores]
            print(f"peak worker memory, {folder.name}: {peak_worker_bytes(*command) / 1e6:.0f} MB")

    for sample in ("txt/sample_judgment1.txt", "pdf/insc_1.pdf"):
        commands = (
            [sys.executable, "-c", "import torch"],
            [LEXRAY, "label", data / "formats" / sample],
        )
        times = [[wall_time(*command) for command in commands] for _ in range(7)]
        torch_alone, ours = map(statistics.median, zip(*times, strict=True))
        print(f"cold {sample}: {ours:.2f} s, {ours / torch_alone:.2f} times `import torch`")


if __name__ == "__main__":
    main()
