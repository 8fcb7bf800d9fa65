"""The transformer preset's speed, and folds on Ray Train. Run on an idle machine.

python benchmarks/training.py DATA [training labelling folds] [--encoder NAME]
"""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path
from unittest.mock import patch

import torch

from jobs.local_ray import usable_cores
from jobs.train_on_ray import run_fits
from lexray.storage import locate
from lexray.workspace import workspace
from marro.corpus import read_corpus
from marro.encoders.encoder import Encoder
from marro.encoders.pretrained import PretrainedEncoder
from marro.evaluation import Fit, evaluate, fold_fits
from marro.model import RoleModel
from marro.presets import PRESETS
from marro.recipe import Recipe
from marro.training import Training


def timed(function, *args, **options):
    started = time.perf_counter()
    function(*args, **options)
    return time.perf_counter() - started


def whole_encoder(self, passages):
    """The paper's way: Hugging Face's own forward pass, a sentence at a time."""
    model = self.transformer.model
    states = [model(torch.from_numpy(ids)[None])[0][:, 0] for ids in chain(*passages)]
    return self.norm(torch.cat(states))


def one_at_a_time(self, passages):
    return self.norm(torch.cat([self.transformer([states]) for states in chain(*passages)]))


def training(data: Path, recipe: Recipe, scratch: Path) -> None:
    documents = read_corpus(data / "roles/india").documents[:3]
    plain = replace(recipe, config=replace(recipe.config, mixed_precision=False))
    papers = {"forward": whole_encoder, "prepare_to_train": Encoder.prepare_to_train}
    steps = [
        ("the paper's way", plain, papers),
        ("with caching", plain, {"forward": one_at_a_time}),
        ("and batching", plain, {}),
        ("and mixed precision", recipe, {}),
    ]
    print(f"{recipe.config.epochs} epochs of {sum(len(d.sentences) for d in documents)} sentences:")
    recipe.encoder()
    seconds = []
    for name, variant, methods in steps:
        with ExitStack() as patches:
            for method, function in methods.items():
                patches.enter_context(patch.object(PretrainedEncoder, method, function))
            started = time.perf_counter()
            fit = Training(documents, variant, locate(scratch / name))
            if methods is papers:
                fit.model.network.encoder.transformer.model.set_attn_implementation("sdpa")
            fit.finish()
        seconds.append(time.perf_counter() - started)
        step = seconds[-2:][0] / seconds[-1]
        print(f"  {name}: {seconds[-1]:.1f} s, {step:.2f}x, {seconds[0] / seconds[-1]:.2f}x in all")


def labelling(data: Path, recipe: Recipe, scratch: Path) -> None:
    from sentence_transformers import SentenceTransformer

    india, uk = (
        fold_fits([read_corpus(data / "roles" / n)], recipe, 5)[0] for n in ("india", "uk")
    )
    recipe = Recipe(replace(recipe.config, epochs=5))
    fast = Training(india.training, recipe, locate(scratch / "cache")).finish()
    fast.config, config = replace(fast.config, mixed_precision=False), fast.config
    fast.save(scratch / "float32")
    fast.config, plain = config, RoleModel.load(scratch / "float32")
    peer = SentenceTransformer(config.transformer)
    for (test,) in (india.tests, uk.tests):
        documents = [document.sentences for document in test.documents]
        sentences = list(chain(*documents))
        times = [(timed(peer.encode, sentences), timed(fast.predict, documents)) for _ in range(3)]
        theirs, ours = map(min, zip(*times, strict=True))
        f1 = [evaluate(model, test).macro_f1 for model in (fast, plain)]
        print(
            f"{test.name}, {len(sentences):,} sentences: encode {theirs:.2f} s, ours {ours:.2f} s, "
            f"{theirs / ours:.2f} times; in float32 {theirs / timed(plain.predict, documents):.2f} "
            f"times; macro-F1 {f1[0]:.4f}, in float32 {f1[1]:.4f}"
        )


def alone(fit: Fit, scratch: Path) -> tuple[float, float]:
    torch.set_num_threads(1)
    started = time.time()
    fit.run(locate(scratch))
    return started, time.time()


def folds(data: Path, _: Recipe, scratch: Path) -> None:
    cores, corpus = usable_cores(), replace(read_corpus(data / "roles/uk"), folds=None)
    fits = fold_fits([corpus], Recipe(replace(PRESETS["default"], epochs=10)), 2 * cores)

    def independent():
        with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as pool:
            return list(pool.map(alone, fits, repeat(scratch)))

    def on_ray():
        with workspace(None, None) as work:
            run_fits(fits, work, cores, verbose=False)
            return [work.result(fit.key)["span"] for fit in fits]

    working = []
    for side in (independent, on_ray):
        started = time.time()
        starts, ends = zip(*side(), strict=True)
        working.append(max(ends) - min(starts))
        rest = time.time() - started - working[-1]
        print(
            f"{len(fits)} folds, {side.__name__}: {working[-1]:.1f} s, and {rest:.1f} s around it"
        )
    print(f"Ray Train runs at {working[0] / working[1]:.0%} of the independent rate")


def main() -> None:
    parts = {part.__name__: part for part in (training, labelling, folds)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds roles/")
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    args = parser.parse_args()
    recipe = Recipe(replace(PRESETS["tf-marro"], transformer=args.encoder))
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.parts:
            parts[name](args.data, recipe, Path(scratch))


if __name__ == "__main__":
    main()
