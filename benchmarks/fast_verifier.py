"""The fast verifier against embedding the same pairs. Run on an idle machine.

python benchmarks/fast_verifier.py PAIRS... [--pairs N]
"""

import argparse
import time
from itertools import islice, product

from sentence_transformers import SentenceTransformer

from lepec import Scorer, VerifierChoice, read_pairs
from lepec.pool import starter_pool

_QUESTIONS = 2500


def timed(function, *args):
    started = time.perf_counter()
    function(*args)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--pairs", type=int, default=1500)
    args = parser.parse_args()
    choice = VerifierChoice()
    starts = product(("", "In this case: ", "On these facts: "), starter_pool())
    questions = [start + question.text for start, question in islice(starts, _QUESTIONS)]
    peer = SentenceTransformer(choice.encoder)
    for file in args.files:
        pairs = read_pairs(file)[: args.pairs]
        texts = list({text: None for pair in pairs for text in (pair.facts, pair.issue)})
        scorer = Scorer(choice)
        assert scorer.verifier.fingerprint
        theirs = timed(peer.encode, texts)
        plain = timed(scorer.encoder.vectors, texts)
        ours = timed(scorer.answers, pairs, questions)
        print(
            f"{file}: {len(pairs):,} pairs by {len(questions):,} questions in {ours:.1f} s. That "
            f"is {ours / theirs:.2f} of SentenceTransformer.encode on their {len(texts):,} texts, "
            f"which it cuts short, and {ours / plain:.2f} of our own embedding of them."
        )


if __name__ == "__main__":
    main()
