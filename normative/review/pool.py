"""The unlabelled sentences that a review draws on."""

import hashlib
import heapq
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from lexray.readers import read_string
from lexray.storage import Location
from normative.mined import hits, tables
from normative.seeds import text_key

# Shorter ones are headings and numbers, and longer ones are tables.
_CHARACTERS = range(12, 2001)
_HIT_ODDS = 4


class Candidate(NamedTuple):
    text: str
    before: str
    doc_id: str


def sentence_id(text: str) -> str:
    """It begins with a letter, so that no spreadsheet takes it for a number."""
    return "s" + hashlib.sha256(text_key(text).encode(errors="replace")).hexdigest()[:12]


def sample(
    documents: Iterable[tuple[str, Sequence[str]]], size: int, favoured: Collection[str] = ()
) -> list[Candidate]:
    """Distinct sentences, drawn by their hashes. The ids in `favoured` have better odds."""
    heap: list[tuple[float, str]] = []
    held: dict[str, Candidate] = {}
    for doc_id, sentences in documents:
        for place, text in enumerate(sentences):
            if len(text) not in _CHARACTERS or (key := sentence_id(text)) in held:
                continue
            before = sentences[place - 1][-_CHARACTERS.stop :] if place else ""
            held[key] = Candidate(text, before, doc_id)
            heapq.heappush(heap, (-int(key[1:], 16) / (_HIT_ODDS if key in favoured else 1), key))
            if len(heap) > size:
                del held[heapq.heappop(heap)[1]]
    return [held[key] for key in sorted(held)]


def sample_mined(folder: Location, split: str, size: int) -> list[Candidate]:
    """The folder may hold only the hits, so the rest come from the documents' text."""

    def documents() -> Iterator[tuple[str, Sequence[str]]]:
        for table in tables(folder, "documents", ["doc_id", "text"]):
            for doc_id, text in zip(*table.to_pydict().values(), strict=True):
                if text:
                    yield (
                        doc_id,
                        read_string(text, "lines" if split == "lines" else "auto").sentences,
                    )

    found = (
        text for table in hits(folder, ["text", "label"]) for text in table["text"].to_pylist()
    )
    return sample(documents(), size, set(map(sentence_id, found)))
