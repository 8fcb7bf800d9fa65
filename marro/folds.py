"""Folds for cross-validation, with copies of a judgment kept on one side."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, combinations

from lexray.errors import UsageError
from lexray.words import spaced_words
from marro.corpus import Corpus, LabelledDocument

DEFAULT_FOLDS = 5
_OVERLAP = 0.2
_MIN_WORDS = 8
# A sentence found in more documents than this is a stock phrase or a much-quoted statute.
_MAX_HOLDERS = 20


def copy_groups(documents: Sequence[LabelledDocument]) -> list[int]:
    """A number for each document, shared where a fifth of the shorter's sentences are shared."""
    from scipy.cluster.hierarchy import DisjointSet

    holders = defaultdict(list)
    sizes = []
    for index, document in enumerate(documents):
        lines = (tuple(line.split()) for line in spaced_words(document.sentences).splitlines())
        distinct = {words for words in lines if len(words) >= _MIN_WORDS}
        sizes.append(len(distinct))
        for words in distinct:
            holders[words].append(index)
    shared = Counter(
        pair for h in holders.values() if len(h) <= _MAX_HOLDERS for pair in combinations(h, 2)
    )
    groups = DisjointSet(range(len(documents)))
    for (a, b), count in shared.items():
        if count >= _OVERLAP * min(sizes[a], sizes[b]):
            groups.merge(a, b)
    return [min(groups.subset(index)) for index in range(len(documents))]


def assign_folds(corpus: Corpus, count: int) -> list[int]:
    """Each document's fold: as given with the corpus, or else dealt out by its id."""
    if corpus.folds is not None:
        return _given_folds(corpus, corpus.folds, count)
    groups = copy_groups(corpus.documents)
    order = sorted(
        set(groups), key=lambda g: (hashlib.sha256(corpus.documents[g].id.encode()).digest(), g)
    )
    if len(order) < count:
        raise UsageError(
            f"{corpus.name} has {len(order)} distinct documents, too few for {count} folds. "
            "Add documents or lower --folds."
        )
    fold_of = {group: position % count for position, group in enumerate(order)}
    return [fold_of[group] for group in groups]


def _given_folds(corpus: Corpus, folds: list[list[str]], count: int) -> list[int]:
    if len(folds) != count:
        raise UsageError(
            f"{corpus.name} comes with {len(folds)} folds, not {count}. Use --folds {len(folds)}."
        )
    listed = Counter(name for fold in folds for name in fold)
    present = Counter(document.id for document in corpus.documents)
    if odd := (listed - present) + (present - listed):
        raise UsageError(
            f"The folds.json of {corpus.name} must name each of its documents once: see {min(odd)}."
        )
    if not all(folds):
        raise UsageError(f"The folds.json of {corpus.name} has an empty fold. Remove it.")
    fold_of = {name: number for number, fold in enumerate(folds) for name in fold}
    return [fold_of[document.id] for document in corpus.documents]


def fold_count(corpora: Sequence[Corpus], asked: int | None = None) -> int:
    return asked or next((len(corpus.folds) for corpus in corpora if corpus.folds), DEFAULT_FOLDS)


def split_folds(
    corpora: Sequence[Corpus], count: int
) -> list[tuple[list[LabelledDocument], list[Corpus]]]:
    """For each fold, its training documents and each corpus's test part.

    A training document that overlaps a test document, in any corpus, is left out.
    """
    assigned = [assign_folds(corpus, count) for corpus in corpora]
    documents = [document for corpus in corpora for document in corpus.documents]
    groups = copy_groups(documents)
    splits = []
    for fold in range(count):
        tests = [
            Corpus(c.name, [d for d, f in zip(c.documents, folds, strict=True) if f == fold])
            for c, folds in zip(corpora, assigned, strict=True)
        ]
        tested = {g for g, f in zip(groups, chain(*assigned), strict=True) if f == fold}
        training = [d for d, group in zip(documents, groups, strict=True) if group not in tested]
        splits.append((training, tests))
    return splits
