import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexray.errors import UsageError
from lexray.vectors import WordVectors
from lexray.words import UNKNOWN, Vocabulary, spaced_words


def test_habits_of_a_corpus_do_not_change_the_words():
    spellings = ["The father’s “co-owner” paid 12.", "the fathers co owner paid 97"]
    first, second = (spaced_words([spelling]).split() for spelling in spellings)
    assert first == second == [b"the", b"fathers", b"co", b"owner", b"paid", b"00"]


def test_ids_and_lengths():
    ids, lengths = Vocabulary(["the", ",", "café"]).encode(["The CAFÉ, sir", "...", "the|\nthe"])
    assert (ids.tolist(), lengths.tolist()) == ([2, 4, 3, UNKNOWN, 2, 2], [4, 0, 2])


@given(st.lists(st.text(), max_size=5))
def test_sentences_encode_alike_alone_and_together(sentences):
    vocabulary = Vocabulary(["a", "0"])
    ids, lengths = vocabulary.encode(sentences)
    alone = [vocabulary.encode([sentence])[0].tolist() for sentence in sentences]
    assert lengths.tolist() == [len(part) for part in alone]
    assert ids.tolist() == [i for part in alone for i in part]


def test_vectors_are_repeatable_and_survive_saving(tmp_path, judgment):
    documents = [judgment.splitlines()] * 5
    WordVectors.learn(documents, width=8).save(tmp_path / "v")
    loaded, again = WordVectors.load(tmp_path / "v"), WordVectors.learn(documents, width=8)
    assert loaded.vocabulary.words[0] == "the"
    assert np.array_equal(loaded.table, again.table)
    with pytest.raises(UsageError, match="Too little text"):
        WordVectors.learn([["Dismissed."]])
