"""Lexray's encoding against `SentenceTransformer.encode` at its defaults, on a GPU if there is one.

    python benchmarks/gpu.py DATA [--encoder NAME] [--sentences N]

A classifier of roles is fitted to the library's vectors of half the sentences. It then labels the
other half from each side's vectors, which shows whether the cheaper floats change any label.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression

from lexray.sentence_encoder import SentenceEncoder, unit
from marro.corpus import read_corpus


def best_of_three(encode, sentences: list[str]) -> tuple[float, np.ndarray]:
    """Both sides return arrays on the host, so the GPU has finished when they do."""
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        vectors = encode(sentences)
        seconds.append(time.perf_counter() - started)
    return min(seconds), unit(vectors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds roles/")
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--sentences", type=int, help="by default all 18,155 of the UK corpus")
    args = parser.parse_args()
    documents = read_corpus(args.data / "roles/uk").documents
    sentences = [s for document in documents for s in document.sentences][: args.sentences]
    roles = np.array([role for document in documents for role in document.labels])
    half, device = len(sentences) // 2, "a CPU"
    if torch.cuda.is_available():
        device = torch.cuda.get_device_name()

    theirs, reference = best_of_three(SentenceTransformer(args.encoder).encode, sentences)
    classifier = LogisticRegression(max_iter=1000).fit(reference[:half], roles[:half])
    expected = classifier.predict(reference[half:])
    print(f"{len(sentences):,} sentences on {device}: encode takes {theirs:.2f} s")
    for name, is_mixed in (("by default", True), ("in float32", False)):
        ours, vectors = best_of_three(SentenceEncoder(args.encoder, is_mixed).encode, sentences)
        changed = (classifier.predict(vectors[half:]) != expected).sum()
        cosine = (vectors * reference).sum(1).min()
        print(
            f"Lexray {name}: {ours:.2f} s, {theirs / ours:.2f} times as fast; {changed} of "
            f"{len(expected):,} labels differ; least cosine {cosine:.5f}"
        )


if __name__ == "__main__":
    main()
