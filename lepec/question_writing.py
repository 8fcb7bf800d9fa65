"""Yes/no reasoning questions, written by a language model from pairs whose labels it never sees."""

import random
import re
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from lepec.list_writing import ListWriter, Request
from lepec.pairs import Pair
from lepec.pool import Question, distinct, plain

PER_PAIR = 5
PROMPT = (
    "Facts: {text}\n\nLegal issue: {issue}\n\n"
    f"Write {PER_PAIR} yes/no questions that a lawyer would ask "
    "to decide whether this issue is relevant to "
    "these facts. Make them general enough to ask of other cases: no names, dates or amounts. "
    'Write each on its own line, beginning with "Is", "Does", "Did" or "Was".'
)
_MAX_TOKENS = 256
_VERB = (
    "(?:is|are|was|were|do|does|did|has|have|had|can|could|would|will|should|must|may|might|shall)"
)
_OPENING = r"(?:(?:if|given|in|under|on|at|based|assuming|according|before|after)\b[^?]*?, )?"
_YES_NO = re.compile(rf"(?:^|(?<=[?:] ))[\"“]?({_OPENING}{_VERB} [^?]*\?)", re.I)
_NEGATION = re.compile(r"\b(?:no|not|never|none|nor|neither|without|cannot|un\w+|fail\w*)\b|n['’]t")
_BLOCK = 256


def sampled(pairs: Sequence[Pair], size: int | None = None, seed: int = 0) -> list[Pair]:
    """Distinct pairs. A larger sample begins with the smaller, so it can use the same replies."""
    unique = list({pair.key: pair for pair in pairs}.values())
    if size is not None:
        random.Random(seed).shuffle(unique)
    return unique[:size]


def write_questions(writer: ListWriter, pairs: Sequence[Pair]) -> list[Question]:
    """Each question names the cases that it was written from."""
    requests = [Request(PROMPT, pair.facts, pair.issue) for pair in pairs]
    lists = writer.lists(requests, _MAX_TOKENS, questions_in)
    return distinct(
        Question(text, sources=(pair.facts_key,))
        for pair, texts in zip(pairs, lists, strict=True)
        for text in texts
    )


def questions_in(line: str) -> list[str]:
    """Those that can be answered with yes or no, without any heading or answer around them."""
    found = [text for text in _YES_NO.findall(line) if len(text.split()) >= 3]
    return [text[0].upper() + text[1:] for text in found]


def without_near_duplicates(
    pool: Sequence[Question],
    encode: Callable[[Sequence[str]], NDArray[np.float32]],
    similarity: float,
) -> list[Question]:
    """Drops a question whose vector's cosine with an earlier one's is at least `similarity`.

    The one that stays gains no sources, or a fold could use a wording from its test cases alone.
    """
    from lexray.sentence_encoder import unit

    vectors = unit(encode([question.text for question in pool]))
    is_kept = np.zeros(len(pool), bool)
    for start in range(0, len(pool), _BLOCK):
        close = vectors[start : start + _BLOCK] @ vectors[: start + _BLOCK].T >= similarity
        for i, row in enumerate(close, start):
            earlier = np.flatnonzero(row & is_kept[: len(row)]).tolist()
            is_kept[i] = all(_may_differ(pool[i].text, pool[j].text) for j in earlier)
    return [question for question, kept in zip(pool, is_kept, strict=True) if kept]


def _may_differ(one: str, other: str) -> bool:
    """An encoder hardly notices a negation, or that two parties have changed places."""
    if _NEGATION.findall(one.casefold()) != _NEGATION.findall(other.casefold()):
        return True
    first, second = plain(one).split(), plain(other).split()
    return [word for word in first if word in second] != [word for word in second if word in first]
