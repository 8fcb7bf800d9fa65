"""Whether a document is in the language that a vocabulary was learned from."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from lexray.document import Status, Unreadable
from lexray.words import Vocabulary, spaced_words

_SAMPLE_SENTENCES = (6, 60)
_COMMONEST = 60
_MIN_BYTES = 24
_OWN_WORDS = 50_000
# The check goes by a language's commonest words. These are those of people's own accounts too.
_SMALL_WORDS = (
    "the of to and in that is be it by for as was not or on which this with an are at have from "
    "has but he his her she my me we our they them their you him had been were there if would "
    "will can do did dont im ive what when about because after out who how does any no so all"
)


def check_language(sentences: Sequence[str], vocabulary: Vocabulary) -> None:
    """Raises `Unreadable` for a text that has neither the language's small words nor its others.

    Capitalised words are left out, since names are no evidence of a language.
    """
    for count in _SAMPLE_SENTENCES:
        sample = " ".join([s[:2000] for s in sentences[:: len(sentences) // count + 1]])
        plain = " ".join([word for word in sample.split() if word == word.lower()])
        words = [w for w in spaced_words([plain]).split() if len(w) > 1 and b"0" not in w]
        ranks = [vocabulary.rank(word) for word in words]
        common = sum(rank is not None and rank < _COMMONEST for rank in ranks)
        # Nearly every document is settled by the small sample.
        if common > 0.4 * len(words):
            return
    size = sum(map(len, words))
    known = sum(len(word) for word, rank in zip(words, ranks, strict=True) if rank is not None)
    enough = 0.6 if common < 0.15 * len(words) else 0.45
    if size >= _MIN_BYTES and 10 * size > len(sample) and known < enough * size:
        cause = f"not in the model's language: it knows {known / size:.0%} of the words"
        raise Unreadable(Status.UNSUPPORTED, cause)


def vocabulary_for(documents: Sequence[Sequence[str]], usual: Vocabulary) -> Vocabulary:
    """`usual` if these documents are all in its language, and otherwise their own words."""
    try:
        for sentences in documents:
            check_language(sentences, usual)
    except Unreadable:
        counts = Counter(word for d in documents for word in spaced_words(d).decode().split())
        return Vocabulary(
            list(dict.fromkeys([*dict(counts.most_common(_OWN_WORDS)), *usual.words]))
        )
    return usual


@cache
def plain_english() -> Vocabulary:
    """For a model that brings no vocabulary of its own."""
    words = files("lexray.layout").joinpath("common_words.txt").read_text("ascii").split()
    return Vocabulary(list(dict.fromkeys([*_SMALL_WORDS.split(), *words])))
