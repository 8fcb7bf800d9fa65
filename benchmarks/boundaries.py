"""Sentence-boundary F1 on Savelka et al.'s US decisions and on BUILD's raw text.

    python benchmarks/boundaries.py DATA

A boundary is the count of letters and digits before a sentence's end, so that it survives cleaning.
It is matched exactly, and also within 2: BUILD often leaves a paragraph's number on the sentence
before it. The rules were developed on every third document; the rest are reported apart.
"""

import argparse
import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate
from pathlib import Path

import numpy as np
import nupunkt

from lexray.readers.text import split_text

Gold = tuple[str, list[int]]
_NOT_ALPHANUMERIC = re.compile(r"[^A-Za-z0-9]+")


def us_decisions(path: Path) -> Iterator[Gold]:
    for record in json.loads(path.read_bytes()).values():
        yield record["text"], [span["end"] for span in record["annotations"]]


def build_judgments(path: Path) -> Iterator[Gold]:
    for record in json.loads(path.read_bytes()):
        yield (
            record["data"]["text"],
            [r["value"]["end"] for r in record["annotations"][0]["result"]],
        )


def boundaries(text: str, ends: list[int]) -> set[int]:
    ends = sorted(ends)
    pieces = (text[a:b] for a, b in zip([0, *ends], ends, strict=False))
    return set(accumulate(len(_NOT_ALPHANUMERIC.sub("", piece)) for piece in pieces)) - {0}


def raw_places(raw: str, cleaned: str) -> np.ndarray:
    """For each count of letters and digits into the cleaned text, the count into the raw text."""
    source, target = (_NOT_ALPHANUMERIC.split(text) for text in (raw, cleaned))
    places = np.arange(sum(map(len, target)) + 1)
    if "".join(source) != "".join(target):
        at_source, at_target = ([0, *accumulate(map(len, words))] for words in (source, target))
        for a, b, _ in SequenceMatcher(None, source, target).get_matching_blocks():
            rest = slice(at_target[b] + 1, None)
            places[rest] = np.arange(len(places))[rest] + at_source[a] - at_target[b]
    return places


def our_boundaries(text: str) -> set[int]:
    document = split_text(text)
    places = raw_places(text, document.text)
    return {int(places[end]) for end in boundaries(document.text, document.ends)}


def nupunkt_boundaries(text: str) -> set[int]:
    return boundaries(text, [end for _, end in nupunkt.sent_spans(text)])


def f1(pairs: list[tuple[set[int], set[int]]], tolerance: int) -> float:
    """Pooled over documents. Each gold boundary can be matched once."""
    right = 0
    for found, gold in pairs:
        unmatched = set(gold)
        for place in sorted(found):
            if near := unmatched.intersection(range(place - tolerance, place + tolerance + 1)):
                unmatched.remove(min(near))
                right += 1
    return 2 * right / sum(len(found) + len(gold) for found, gold in pairs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds sentences/ and roles/")
    parser.add_argument("--development", action="store_true", help="score only that third")
    args = parser.parse_args()
    sets = {path.stem: us_decisions(path) for path in sorted(args.data.glob("sentences/*.json"))}
    sets["build"] = build_judgments(args.data / "roles/build/train.json")
    parts = {"development": {0}} if args.development else {"all": {0, 1, 2}, "held out": {1, 2}}
    print(f"{'set':23}{'part':13}{'splitter':9}exact  within 2")
    for name, records in sets.items():
        documents = [(i % 3, text, ends) for i, (text, ends) in enumerate(records) if ends]
        for splitter, split in (("lexray", our_boundaries), ("nupunkt", nupunkt_boundaries)):
            rows = [
                (third, (split(text), boundaries(text, ends))) for third, text, ends in documents
            ]
            for part, thirds in parts.items():
                pairs = [pair for third, pair in rows if third in thirds]
                print(f"{name:23}{part:13}{splitter:9}{f1(pairs, 0):.3f}  {f1(pairs, 2):.3f}")


if __name__ == "__main__":
    main()
