"""The two speed rows of benchmarks/claims.py. Lexray's side is the whole command's wall time."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import yaml

from jobs.local_ray import local_ray
from jobs.resources import Share
from jobs.tune_on_ray import map_on_tune
from lexray.readers import read_document
from lexray.storage import locate
from normative.classifier import ClaimClassifier
from normative.seeds import NONE, seeds_csv, starter_seeds
from normative.settings import PAPER_ENCODER, Settings
from normative.study.clustering import Sample
from normative.study.grid import Grid, preset_path
from normative.study.vectors import cache_of

LEXRAY = str(Path(sys.executable).with_name("lexray"))
BOOKS = ("bastiat-the-law.txt", "hobhouse-liberalism.txt", "spooner-trial-by-jury.txt")
BASELINE_SENTENCES, CHECKED_SENTENCES = 768, 1024


def timed(*arguments: object) -> float:
    started = time.perf_counter()
    subprocess.run([LEXRAY, "claims", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def study(args: argparse.Namespace) -> None:
    """Clustering takes as long on any vectors, so seeded ones stand in for the 22 models'."""
    theories = [seed for seed in starter_seeds() if seed.label != NONE]
    names = sorted({seed.label for seed in theories})
    seeds = [s for name in names for s in [t for t in theories if t.label == name][:10]]
    texts, labels = [seed.text for seed in seeds], [seed.label for seed in seeds]
    with tempfile.TemporaryDirectory() as folder:
        root, path = Path(folder), preset_path("paper")
        if args.quick:
            settings = yaml.safe_load(path.read_text()) | {"embeddings": {"sbert": ["a", "b"]}}
            (path := root / "grid.yaml").write_text(yaml.dump(settings))
        grid, samples, numbers = Grid.read(path, 4), [], np.random.default_rng(0)
        for embedding in grid.embeddings:
            held = cache_of(embedding, grid, locate(root / "cache"))
            centres = numbers.normal(0, 0.03, (4, 2, 768))[[names.index(name) for name in labels]]
            drawn = (centres + numbers.normal(0, 0.1, centres.shape)).astype(np.float32)
            if held.missing(texts):
                held.add(texts, list(drawn))
            rows = np.stack(held.get(texts, None))[:, -1 if embedding.routine == "mean" else 0]
            samples.append(Sample.of(embedding, rows, texts, labels, grid))
        (root / "seeds.csv").write_bytes(seeds_csv(seeds))
        places = ["--grid", path, "--cache", root / "cache", "--out", root / "out"]
        ours = timed("cluster", root / "seeds.csv", *places)
        reported = json.loads((root / "out/study.json").read_text())["results"]

    # Nested, so that it reaches the workers by value: they cannot import this file.
    def one(task: tuple, samples: list[Sample]) -> object:
        return samples[task[0]].cluster([task[1]])[0]

    tasks, found = [(n, c) for n in range(len(samples)) for c in grid.clusterers], {}
    started, share = time.perf_counter(), Share.of(None, len(tasks), is_heavy=False)
    with local_ray(share.cores) as scratch:
        map_on_tune(one, tasks, samples, share, scratch, found.__setitem__)
    theirs = time.perf_counter() - started
    keys = ("routine", "model", "algorithm", "clusters", "eps", "min_members", "ari", "awh")
    expected = {
        (*vars(r.embedding).values(), *vars(r.clusterer).values(), round(r.ari, 6), round(r.awh, 6))
        for r in found.values()
    }
    same = len(expected & {tuple(row[key] for key in keys) for row in reported})
    print(f"{len(tasks)} configurations on cached vectors, {same} with the same scores")
    print(f"  a trial each {theirs:.1f} s, the command {ours:.1f} s: {theirs / ours:.1f} times")


def mining(args: argparse.Namespace) -> None:
    """The baseline is timed on a sample, after loading and warm-up, and scaled by its tokens.

    It sorts by length, and a sample would pad more than the whole. So the sample is whole batches
    of the sorted sentences.
    """
    books = [args.data / "claims/texts" / name for name in BOOKS]
    with tempfile.TemporaryDirectory() as folder:
        if args.quick:
            (short := Path(folder, "short.txt")).write_text(read_document(books[0]).text[:15_000])
            books = [short]
        ours = timed("mine", *books, "--out", Path(folder, "out"))
        hits = pq.read_table(Path(folder, "out/sentences"), columns=["text", "label"]).to_pydict()
        texts = [text for book in books for text in read_document(book).sentences]

    from sentence_transformers import SentenceTransformer

    model, ordered = SentenceTransformer(PAPER_ENCODER), sorted(texts, key=len, reverse=True)
    batches = [ordered[start : start + 32] for start in range(0, len(ordered), 32)]
    sample = batches[:: max(1, len(ordered) // BASELINE_SENTENCES)]

    def tokens(part: list[list[str]]) -> int:
        cut = {"truncation": True, "max_length": model.max_seq_length}
        return sum(len(b) * max(map(len, model.tokenizer(b, **cut)["input_ids"])) for b in part)

    model.encode(batches[-1])
    started = time.perf_counter()
    model.encode([text for batch in sample for text in batch])
    theirs = (time.perf_counter() - started) * tokens(batches) / tokens(sample)
    print(f"Mining {len(texts):,} sentences")
    print(f"  encode alone {theirs:.1f} s, the command {ours:.1f} s: {theirs / ours:.1f} times")

    checked = random.Random(0).sample(sorted(set(texts)), min(CHECKED_SENTENCES, len(set(texts))))
    exact = ClaimClassifier(replace(Settings(), mixed_precision=False)).fit_seeds(starter_seeds())
    claims = {pair for pair in zip(checked, exact.predict(checked), strict=True) if pair[1] != NONE}
    found = set(zip(hits["text"], hits["label"], strict=True))
    print(
        f"  of float32's {len(claims)} claims among {len(checked):,} sentences, it finds "
        f"{len(claims & found) / len(claims):.1%} with the same label"
    )
