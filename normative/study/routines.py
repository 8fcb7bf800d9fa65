"""The paper's four ways from a sentence to a vector. None of them scales it to length 1."""

import os
from collections.abc import Sequence

import numpy as np

from lexray.hugging_face import load_tokenizer, loading
from lexray.model_folder import is_saved
from lexray.storage import locate
from normative.features import Rows
from normative.study.grid import find_keyword

_REMEDY = "Check its name in the grid."
_MAX_TOKENS = 512
_AT_ONCE = 256


def word_vectors(model: str, texts: Sequence[str], keywords: Sequence[str]) -> Rows:
    """[texts, 2, width]: the key word's vector and the mean of all the words', in one pass.

    A text with no key word among the tokens that the model reads has the mean in its place.
    """
    from lexray.precision import best_device
    from lexray.transformer import Transformer

    transformer = Transformer.pretrained(model, 0, _MAX_TOKENS).to(best_device())
    tokenizer, rows = load_tokenizer(model), []
    for first in range(0, len(texts), _AT_ONCE):
        part = list(texts[first : first + _AT_ONCE])
        tokens = tokenizer(
            part, truncation=True, max_length=transformer.max_tokens, return_offsets_mapping=True
        )
        found = transformer.frozen_states([np.array(ids) for ids in tokens["input_ids"]])
        for text, states, offsets in zip(part, found, tokens["offset_mapping"], strict=True):
            starts, ends = np.array(offsets).T
            start, end = find_keyword(text, keywords) or (0, 0)
            is_word = ends > starts
            words = states[is_word] if is_word.any() else states
            key = states[is_word & (starts < end) & (ends > start)]
            rows.append([s.mean(0, np.float32) for s in (key if len(key) else words, words)])
    return np.array(rows)


def sbert_vectors(model: str, texts: Sequence[str]) -> Rows:
    from lexray.sentence_encoder import SentenceEncoder

    # DBSCAN's radii are absolute, so the vectors must not depend on the machine's floats.
    return SentenceEncoder(model, mixed_precision=False).encode(texts)


def classical_vectors(model: str, texts: Sequence[str]) -> Rows:
    """The mean of static vectors: from `roles pretrain`, a word2vec or GloVe file, or the Hub."""
    if (os.path.isdir(model) or "://" in model) and is_saved(locate(model)):
        from lexray.vectors import WordVectors

        return WordVectors.load(model).means(texts)
    with loading(f"The word vectors {model}", _REMEDY):
        if os.path.isfile(model):
            return _from_file(model, texts)
        from sentence_transformers import SentenceTransformer

        found = SentenceTransformer(model, device="cpu").encode(texts, show_progress_bar=False)
    return np.asarray(found, np.float32)


def _from_file(path: str, texts: Sequence[str]) -> Rows:
    from gensim.models import KeyedVectors
    from gensim.utils import tokenize

    with open(path, "rb") as file:
        has_header = len(file.readline(100).split()) == 2
    try:
        table = KeyedVectors.load_word2vec_format(
            path, binary=path.endswith(".bin"), no_header=not has_header
        )
    except (EOFError, TypeError, UnboundLocalError):
        raise ValueError("it is not a whole word2vec or GloVe file") from None
    words = ([w if w in table else w.lower() for w in tokenize(text)] or [""] for text in texts)
    return np.array([table.get_mean_vector(w, pre_normalize=False) for w in words], np.float32)
