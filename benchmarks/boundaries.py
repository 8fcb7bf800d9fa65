"""Sentence-boundary F1 on Savelka et al.'s US decisions and on BUILD's raw text.

    python benchmarks/boundaries.py DATA

A boundary is the count of letters and digits before a sentence's end, so that it survives cleaning.
The rules were developed on every third document; the other two thirds are reported apart.
"""

import argparse
import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate
from pathlib import Path

import numpy as np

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


def counts(text: str, ends: list[int]) -> tuple[int, int, int]:
    document = split_text(text)
    gold = boundaries(text, ends)
    places = raw_places(text, document.text)
    found = {int(places[end]) for end in boundaries(document.text, document.ends)}
    return len(gold & found), len(found), len(gold)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds sentences/ and roles/")
    parser.add_argument("--development", action="store_true", help="score only that third")
    args = parser.parse_args()
    sets = {path.stem: us_decisions(path) for path in sorted(args.data.glob("sentences/*.json"))}
    sets["build"] = build_judgments(args.data / "roles/build/train.json")
    print(f"{'set':24}{'part':13}precision  recall      F1")
    for name, documents in sets.items():
        rows = [(i % 3 == 0, counts(*gold)) for i, gold in enumerate(documents) if gold[1]]
        parts = {"all": (True, False), "held out": (False,)}
        for part, kept in ({"development": (True,)} if args.development else parts).items():
            right, found, gold = np.sum([row for seen, row in rows if seen in kept], axis=0)
            scores = right / found, right / gold, 2 * right / (found + gold)
            print(f"{name:24}{part:14}" + "".join(f"{score:8.3f}" for score in scores))


if __name__ == "__main__":
    main()
