"""Skip-gram word vectors, learned from unlabelled text."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lexray.errors import UsageError
from lexray.model_folder import ModelFolder
from lexray.storage import PathLike
from lexray.words import RESERVED, Vocabulary, spaced_words

WORDS_KEY = "words"
VECTORS_KEY = "word_vectors"
EPOCHS = 4
_MIN_COUNT = 5


@dataclass(frozen=True)
class WordVectors:
    """`table[i]` is the vector of word id `i`. The reserved ids have zero vectors."""

    vocabulary: Vocabulary
    table: NDArray[np.float16]

    @classmethod
    def learn(
        cls,
        documents: Iterable[Sequence[str]],
        *,
        width: int = 128,
        max_words: int = 32_000,
        epochs: int = EPOCHS,
        threads: int = 1,
        seed: int = 0,
    ) -> "WordVectors":
        """Learn from documents given as their sentences. Repeatable with one thread."""
        from gensim.models import Word2Vec

        learner = Word2Vec(
            vector_size=width,
            sg=1,
            sample=1e-4,
            min_count=_MIN_COUNT,
            max_final_vocab=max_words,
            workers=threads,
            seed=seed,
        )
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
            learner.train(
                corpus_file=str(path), total_words=learner.corpus_total_words, epochs=epochs
            )
        vectors = learner.wv.vectors - learner.wv.vectors.mean(axis=0)
        vectors *= np.sqrt(width) / np.linalg.norm(vectors, axis=1, keepdims=True)
        table = np.pad(vectors, ((RESERVED, 0), (0, 0))).astype(np.float16)
        return cls(Vocabulary(learner.wv.index_to_key), table)

    def to_folder(self) -> ModelFolder:
        return ModelFolder("vectors", {WORDS_KEY: self.vocabulary.words}, {VECTORS_KEY: self.table})

    @classmethod
    def from_folder(cls, folder: ModelFolder) -> "WordVectors":
        return cls(Vocabulary(folder.settings[WORDS_KEY]), folder.arrays[VECTORS_KEY])

    def save(self, path: PathLike, replace: bool = False) -> None:
        self.to_folder().save(path, replace)

    @classmethod
    def load(cls, path: PathLike) -> "WordVectors":
        """Load saved vectors, or those inside a saved role model."""
        return cls.from_folder(ModelFolder.load(path, kinds=("vectors", "roles")))
