"""A labelled document cut into sentences as Lexray would cut it, for training on both."""

from itertools import groupby

from lexray.readers.text import split_text
from marro.corpus import LabelledDocument

_LONGEST_TITLE_LINES = 80


def resplit(document: LabelledDocument) -> LabelledDocument:
    """Split each run of one label afresh. A cause title goes line by line, as it does in a PDF.

    Annotators' spans may join a heading to its sentence, or part a number from its paragraph.
    """
    if document.raw is None:
        return document
    sentences, labels = [], []
    for label, run in groupby(
        zip(document.raw, document.labels, strict=True), lambda pair: pair[1]
    ):
        text = "".join(raw for raw, _ in run)
        is_title = (
            label == "PREAMBLE"
            and "HEADNOTE" not in text
            and text.count("\n") < _LONGEST_TITLE_LINES
        )
        found = split_text(text, "lines" if is_title else "auto").sentences
        sentences += [" ".join(sentence.split()) for sentence in found]
        labels += [label] * len(found)
    return (
        LabelledDocument(document.id, sentences, labels, document.label_set) if labels else document
    )
