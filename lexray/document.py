"""A document as cleaned text and the places of its sentences."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property


class Status(StrEnum):
    OK = "ok"
    EMPTY = "empty"
    NEEDS_OCR = "needs_ocr"
    UNSUPPORTED = "unsupported"
    TOO_LARGE = "too_large"
    FAILED = "failed"


class Unreadable(Exception):
    """A document that cannot be labelled, with its status and the cause."""

    def __init__(self, status: Status, cause: str) -> None:
        super().__init__(status, cause)
        self.status, self.cause = status, cause

    def __str__(self) -> str:
        return self.cause


@dataclass(slots=True)
class Paragraph:
    """`pages` pairs each page that the text touches with the offset where that page begins."""

    text: str
    pages: list[tuple[int, int]] | None = None
    is_title: bool = False
    """A block of names and numbers, whose full stops end no sentence."""


@dataclass(frozen=True)
class Document:
    """Sentence `i` is `text[starts[i]:ends[i]]`. Paragraphs count from 0 and pages from 1."""

    text: str = ""
    starts: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    paragraphs: list[int] = field(default_factory=list)
    pages: list[int | None] = field(default_factory=list)
    warning: str | None = None
    court: str | None = None
    date: str | None = None
    """The date of decision: YYYY-MM-DD, or as much of that as the file states."""
    citation: str | None = None

    @cached_property
    def sentences(self) -> list[str]:
        return [self.text[start:end] for start, end in zip(self.starts, self.ends, strict=True)]
