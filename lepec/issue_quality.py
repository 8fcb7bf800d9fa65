"""The paper's measures of generated issues: how varied they are, and how near to reference ones."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from lepec.pool import plain

Vectors = NDArray[np.float32]
Grams = Counter[tuple[str, ...]]
MAX_MOVED = 300
_ORDER = 4


def measures(
    cases: Sequence[Sequence[str]],
    references: Sequence[str] = (),
    encode: Callable[[Sequence[str]], Vectors] | None = None,
) -> dict[str, float | None]:
    """Variety is measured within each case and averaged. Distances are over all the issues.

    A measure is None where there are too few issues for it.
    """
    several = [issues for issues in cases if len(issues) > 1]
    found: dict[str, float | None] = dict.fromkeys(
        ["self_bleu", "distinct_1", "distinct_2", "fbd", "embd"]
    )
    if several:
        found["self_bleu"] = fmean(map(self_bleu, several))
        found |= {f"distinct_{n}": fmean(distinct_n(c, n) for c in several) for n in (1, 2)}
    issues = [issue for case in cases for issue in case]
    if encode and min(len(issues), len(references)) > 1:
        ours, theirs = encode(issues), encode(references)
        found |= {"fbd": frechet_distance(ours, theirs), "embd": movers_distance(ours, theirs)}
    return found


def distinct_n(texts: Sequence[str], n: int) -> float:
    """The share of the texts' runs of `n` words that are distinct."""
    grams: Grams = Counter()
    for text in texts:
        grams.update(_grams(plain(text).split(), n))
    return len(grams) / max(1, grams.total())


def self_bleu(texts: Sequence[str]) -> float:
    """The mean BLEU-4 of each text against the others. An order with no match counts 0.1 of one."""
    sentences = [plain(text).split() for text in texts]
    logs = [0.0] * len(sentences)
    for n in range(1, _ORDER + 1):
        counted = [_grams(words, n) for words in sentences]
        # With a run's two highest counts, the highest among any text's others is known.
        top: dict[tuple[str, ...], list[int]] = defaultdict(lambda: [0, 0])
        for grams in counted:
            for gram, count in grams.items():
                top[gram] = sorted([*top[gram], count], reverse=True)[:2]
        for i, grams in enumerate(counted):
            matches = sum(min(count, top[g][count == top[g][0]]) for g, count in grams.items())
            if n == 1 and not matches:
                logs[i] = -math.inf
            logs[i] += math.log((matches or 0.1) / max(1, grams.total())) / _ORDER
    lengths = Counter(map(len, sentences))
    scores = []
    for words, log in zip(sentences, logs, strict=True):
        others = lengths - Counter([len(words)])
        nearest = min((abs(length - len(words)), length) for length in others)[1]
        scores.append(math.exp(log + min(0, 1 - nearest / max(1, len(words)))))
    return fmean(scores)


def frechet_distance(ours: Vectors, theirs: Vectors) -> float:
    """FBD: between the Gaussians fitted to two sets of vectors. It is not squared."""
    # With covariances A'A and B'B, the trace of their product's root is the sum of the singular
    # values of AB'. That holds with fewer vectors than dimensions, where a matrix root is unstable.
    a, b = (
        np.asarray(np.linalg.qr((v - v.mean(0, np.float64)) / math.sqrt(len(v) - 1), mode="r"))
        for v in (ours, theirs)
    )
    spread = (a**2).sum() + (b**2).sum() - 2 * np.linalg.norm(a @ b.T, "nuc")
    return math.sqrt(max(0, ((ours.mean(0) - theirs.mean(0)) ** 2).sum() + spread))


def movers_distance(ours: Vectors, theirs: Vectors) -> float:
    """EMBD: the earth mover's distance, between seeded samples where a set is large."""
    from scipy.stats import wasserstein_distance_nd

    a, b = (v[np.random.default_rng(0).permutation(len(v))[:MAX_MOVED]] for v in (ours, theirs))
    return max(0.0, float(wasserstein_distance_nd(a, b)))


def _grams(words: Sequence[str], n: int) -> Grams:
    return Counter(tuple(words[i : i + n]) for i in range(len(words) - n + 1))
