"""Word vectors, and bigram vectors beside them, learned from unlabelled text."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lexray.errors import UsageError
from lexray.model_folder import ModelFolder
from lexray.storage import PathLike
from lexray.words import RESERVED, Vocabulary, spaced_words

WORDS_KEY = "words"
VECTORS_KEY, BIGRAMS_KEY = "word_vectors", "bigrams"
_MIN_COUNT = 5
_MAX_WORDS = 32_000
# No word holds this, so it can join two into one token.
_JOINER = "_"


@dataclass(frozen=True)
class Recipe:
    width: int
    skip_gram: bool
    window: int
    bigrams: int
    epochs: int


RECIPES = {
    "words": Recipe(width=128, skip_gram=True, window=5, bigrams=0, epochs=4),
    # As in sent2vec, a word is predicted from the mean of the words and bigrams around it.
    "sent2vec": Recipe(width=200, skip_gram=False, window=12, bigrams=60_000, epochs=3),
}


@dataclass(frozen=True)
class WordVectors:
    """`table[i]` is the vector of word id `i`. The reserved ids have zero vectors.

    The table's last rows are those of `bigrams`: pairs of word ids, as [pairs, 2].
    """

    vocabulary: Vocabulary
    table: NDArray[np.float16]
    bigrams: NDArray[np.int32] = field(default_factory=lambda: np.zeros((0, 2), np.int32))

    @classmethod
    def learn(
        cls,
        documents: Iterable[Sequence[str]],
        kind: str = "words",
        *,
        width: int | None = None,
        epochs: int | None = None,
        threads: int = 1,
        seed: int = 0,
    ) -> "WordVectors":
        """Learn from documents given as their sentences. Repeatable with one thread."""
        recipe = replace(RECIPES[kind], width=width or RECIPES[kind].width)
        learner = _learner(recipe, threads, seed)
        # From a file, gensim trains without Python's lock and with no text in memory.
        with tempfile.TemporaryDirectory(prefix="lexray-") as scratch:
            path = Path(scratch, "words.txt")
            with path.open("wb") as file:
                file.writelines(map(spaced_words, documents))
            learner.build_vocab(corpus_file=str(path))
            if len(learner.wv) < 2:
                raise UsageError(
                    f"Too little text to learn from: a word must occur {_MIN_COUNT} times. "
                    "Give more documents."
                )
            vocabulary = Vocabulary(learner.wv.index_to_key)
            if recipe.bigrams:
                path = _with_bigrams(path, vocabulary, recipe.bigrams, seed)
                learner = _learner(recipe, threads, seed, max_final_vocab=None, min_count=1)
                learner.build_vocab(corpus_file=str(path))
            learner.train(
                corpus_file=str(path),
                total_words=learner.corpus_total_words,
                epochs=epochs or recipe.epochs,
            )
        pairs = [token for token in learner.wv.index_to_key if _JOINER in token]
        vectors = learner.wv[vocabulary.words + pairs]
        vectors -= vectors.mean(axis=0)
        vectors *= np.sqrt(recipe.width) / np.linalg.norm(vectors, axis=1, keepdims=True)
        table = np.pad(vectors, ((RESERVED, 0), (0, 0))).astype(np.float16)
        ranks = [vocabulary.rank(w.encode()) for pair in pairs for w in pair.split(_JOINER)]
        return cls(vocabulary, table, np.array(ranks, np.int32).reshape(-1, 2) + RESERVED)

    def means(self, sentences: Sequence[str]) -> NDArray[np.float32]:
        """[sentences, width]: the mean of each one's known words, or zeros if it has none."""
        words, lengths = self.vocabulary.encode(sentences)
        known = (ids[ids >= RESERVED] for ids in np.split(words, np.cumsum(lengths)[:-1]))
        return np.array([self.table[ids].sum(0, np.float32) / max(1, len(ids)) for ids in known])

    def to_folder(self) -> ModelFolder:
        arrays: dict[str, NDArray[Any]] = {VECTORS_KEY: self.table}
        if len(self.bigrams):
            arrays[BIGRAMS_KEY] = self.bigrams
        return ModelFolder("vectors", {WORDS_KEY: self.vocabulary.words}, arrays)

    @classmethod
    def from_folder(cls, folder: ModelFolder) -> "WordVectors":
        arrays = (folder.arrays[key] for key in (VECTORS_KEY, BIGRAMS_KEY) if key in folder.arrays)
        return cls(Vocabulary(folder.settings[WORDS_KEY]), *arrays)

    def save(self, path: PathLike, replace: bool = False) -> None:
        self.to_folder().save(path, replace)

    @classmethod
    def load(cls, path: PathLike) -> "WordVectors":
        """Load saved vectors, or those inside a saved role model."""
        vectors = cls.from_folder(ModelFolder.load(path, kinds=("vectors", "roles")))
        if not vectors.table.size:
            raise UsageError(f"{path} has no word vectors. Give those from `roles pretrain`.")
        return vectors


def pair_keys(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.int64]:
    keys: NDArray[np.int64] = first.astype(np.int64) << 32 | second
    return keys


def neighbour_keys(words: NDArray[np.int32], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each word, the key of its pair with the next. It is 0 at a sentence's end."""
    keys = pair_keys(words, np.roll(words, -1))
    keys[np.cumsum(lengths[lengths > 0]) - 1] = 0
    return keys


def _learner(recipe: Recipe, threads: int, seed: int, **changes: Any) -> Any:
    from gensim.models import Word2Vec

    return Word2Vec(
        vector_size=recipe.width,
        sg=recipe.skip_gram,
        window=recipe.window,
        alpha=0.025 if recipe.skip_gram else 0.05,
        sample=1e-4,
        workers=threads,
        seed=seed,
        **{"min_count": _MIN_COUNT, "max_final_vocab": _MAX_WORDS} | changes,
    )


def _with_bigrams(path: Path, vocabulary: Vocabulary, count: int, seed: int) -> Path:
    """Each sentence twice: as words, and with some of its common bigrams as one token each.

    A bigram takes its words' place, since beside them it would give them away.
    """

    def batches() -> Iterator[tuple[NDArray[np.int32], NDArray[np.int64]]]:
        with path.open(encoding="utf-8", newline="\n") as file:
            while lines := list(islice(file, 50_000)):
                yield vocabulary.encode(lines)

    keys = np.zeros(0, np.int64)
    counts: NDArray[Any] = np.zeros(0)
    for words, lengths in batches():
        new = neighbour_keys(words, lengths)[(words >= RESERVED) & (np.roll(words, -1) >= RESERVED)]
        keys, places = np.unique(np.concatenate([keys, new]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([counts, new > 0]))
        kept = np.argsort(-counts, kind="stable")[: 10 * count]
        keys, counts = keys[kept], counts[kept]
    keys = np.sort(keys[:count][counts[:count] >= _MIN_COUNT])

    tokens = [""] * RESERVED + vocabulary.words
    first_pair = len(tokens)
    tokens += [tokens[key >> 32] + _JOINER + tokens[key & 0xFFFFFFFF] for key in keys.tolist()]
    names, random = np.array(tokens, dtype=object), np.random.default_rng(seed)
    with (both := path.with_name("bigrams.txt")).open("w", encoding="utf-8") as file:
        for words, lengths in batches():
            pairs = neighbour_keys(words, lengths)
            odd = np.arange(len(words)) + np.repeat(random.integers(2, size=len(lengths)), lengths)
            (starts,) = np.nonzero(np.isin(pairs, keys) & (odd % 2 == 1))
            joined = words.copy()
            joined[starts], joined[starts + 1] = first_pair + keys.searchsorted(pairs[starts]), 0
            for ids in (words, joined):
                for sentence in np.split(names[ids], np.cumsum(lengths)[:-1]):
                    file.write(" ".join(sentence.tolist()) + "\n")
    return both
