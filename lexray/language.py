"""Whether a document is in the language that a vocabulary was learned from."""

from collections.abc import Sequence

from lexray.document import Status, Unreadable
from lexray.words import Vocabulary, spaced_words

_SAMPLE_SENTENCES = (6, 60)
_COMMONEST = 60
_MIN_BYTES = 60


def check_language(sentences: Sequence[str], vocabulary: Vocabulary) -> None:
    """Raises `Unreadable` for a text that has neither the language's small words nor its others.

    A list of parties lacks the first, and a technical passage may lack the second.
    """
    for count in _SAMPLE_SENTENCES:
        sample = [s[:2000] for s in sentences[:: len(sentences) // count + 1]]
        words = [w for w in spaced_words(sample).split() if len(w) > 1 and b"0" not in w]
        ranks = [vocabulary.rank(word) for word in words]
        common = sum(rank is not None and rank < _COMMONEST for rank in ranks)
        # Nearly every document is settled by the small sample.
        if words and common > 0.35 * len(words):
            return
    size = sum(map(len, words))
    known = sum(len(word) for word, rank in zip(words, ranks, strict=True) if rank is not None)
    if size >= _MIN_BYTES and common < 0.15 * len(words) and known < 0.6 * size:
        cause = f"not in the model's language: it knows {known / size:.0%} of the text"
        raise Unreadable(Status.UNSUPPORTED, cause)
