import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexray.readers.text import split_text


@pytest.mark.parametrize(
    "sentence",
    [
        "For the reasons, see clauses (c) and (d) below.",
        "This is Crl.A. No. 12 of 2001 from the High Court.",
        "He was fined Rs. 5,000/- by the magistrate.",
        "It is reported in A.I.R. 1961 S.C. 5 and elsewhere.",
        "Smith J. held otherwise.",
        "Mr. R. N. Sachthey appeared for M/s. Pell & Co. in the suit.",
        "The order dated 26. 10. 1982 was shown to PW. 10 at the trial.",
        'The section reads: "4. Trial of offences under the Code."',
        "See Dorrick v. The State, 569 U. S. 614, at p. 620.",
        "It arises out of S.L.P. (Crl.) No. 107 of 2019.",
        "Cf. In re Dorrick, 387 U.S. 1, 20.",
        "It is styled John PELL, Appellant. v. UNITED STATES, Appellee.",
    ],
)
def test_no_break_inside(sentence):
    text = f"That is settled. {sentence} We agree."
    assert split_text(text).sentences == ["That is settled.", sentence, "We agree."]


@pytest.mark.parametrize(
    "sentences",
    [
        ["14. The appeal fails.", "15. No costs."],
        ["He was jailed for one month.", "For the second offence he was fined."],
        ["They pay no tax.", "Wealth grows."],
        ["He was refused bail.", "Counsel appealed."],
        ["So it was held.²", "The point is closed."],
        ["So it was held.[12]", "The point is closed."],
        ["He said “it is ‘mine.’ ”", "We disagree."],
        ["The answer is no.", "Mr Pell never served it."],
        ["I agree with Aske LJ.", "Permission is refused."],
        ["That was said by Aske J.", "I agree."],
        ["It was granted in 1995.", "20 years later it expired."],
        ["It was delivered by PELL, J.-", "These appeals fail."],
        ["iv. The rent was paid.", "v. The notice was bad."],
        ["Was it paid?", "It was not."],
        ["He was convicted under the I.P.C.", "The appeal followed."],
    ],
)
def test_breaks(sentences):
    assert split_text(" ".join(sentences)).sentences == sentences


def test_a_repeated_sentence_has_its_own_offsets():
    document = split_text("No costs. No costs.")
    assert (document.starts, document.ends) == ([0, 10], [9, 19])


@pytest.mark.parametrize(
    "unit",
    [
        ".",
        ". ",
        "(",
        "1.",
        "1. ",
        "<a ",
        "word ",
        "a",
        "a-\n",
        "?!",
        "!",
        ".)",
        ".”",
        "a. ",
        "1 \n",
        "\xad",
    ],
)
def test_long_runs_lose_nothing(unit):
    """At this size, anything quadratic would not finish."""
    text = f"It fails. So {unit * (200_000 // len(unit))} end. The end."
    found = "".join(split_text(text).sentences)
    assert sum(map(str.isalnum, found)) == sum(map(str.isalnum, text))


PIECES = "The|court|Mr.|v.|No.|14.|(a)|A.I.R.|it.|“|”|’|)|…|?|re-|\xad|²|é|J.|is|:".split("|")
GAPS = [" ", " ", " ", "", "\n", "\n\n", "\r\n", "\t", "\n          "]


@given(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from(GAPS)), max_size=80))
def test_sentences_tile_the_cleaned_text_and_keep_every_letter(pieces):
    text = "".join(piece + gap for piece, gap in pieces)
    document = split_text(text)
    assert "".join("".join(document.sentences).split()) == "".join(document.text.split())
    assert all(sentence and sentence == sentence.strip() for sentence in document.sentences)
    assert all(a <= b for a, b in zip(document.ends, document.starts[1:], strict=False))
    assert list(filter(str.isalpha, document.text)) == list(filter(str.isalpha, text))


@given(st.text(), st.sampled_from(["auto", "lines"]))
def test_any_text_is_split(text, split):
    document = split_text(text, split)
    assert all(sentence.strip() for sentence in document.sentences)
    assert len(document.pages) == len(document.paragraphs) == len(document.sentences)


def test_lines_are_taken_as_they_stand():
    document = split_text("One. Two.\r\n  12 \n\nPage 3 of 4\nhalf a-\nline", "lines")
    assert document.sentences == ["One. Two.", "12", "Page 3 of 4", "half a-", "line"]
    assert document.paragraphs == [0, 0, 1, 1, 1]
    assert document.pages == [None] * 5
