"""A judgment with a role for each sentence."""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class LabelledSentence:
    """One row of the `sentences` table. `start` and `end` index the judgment's cleaned text."""

    index: int
    paragraph: int
    page: int | None
    start: int
    end: int
    text: str
    role: str
    confidence: float


@dataclass(frozen=True)
class LabelledText:
    text: str
    sentences: list[LabelledSentence]
    warning: str | None = None
    court: str | None = None
    date: str | None = None
    citation: str | None = None

    def __iter__(self) -> Iterator[LabelledSentence]:
        return iter(self.sentences)

    def __len__(self) -> int:
        return len(self.sentences)

    def __getitem__(self, index: int) -> LabelledSentence:
        return self.sentences[index]
