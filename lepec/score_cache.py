"""Answers kept by verifier, question and pair, in a folder that many workers can fill.

A file holds a block of pairs by questions: their hashes, and the answers that did not fail.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from lepec.pairs import Pair
from lepec.verifiers.verifier import Answers
from lexray.storage import Location
from lexray.workspace import digest

FORMAT_VERSION = 1
_SUFFIX = ".safetensors"
_KEY_BYTES = 12


class ScoreCache:
    def __init__(self, root: Location, verifier: str) -> None:
        """`verifier` is its fingerprint."""
        self._folder = root / f"answers-v{FORMAT_VERSION}-{digest(verifier)}"
        # So that a long run, which asks in parts, does not read every file for each part.
        self._pairs_in: dict[str, set[bytes]] = {}

    def get(self, pairs: Sequence[Pair], questions: Sequence[str]) -> Answers:
        """[pairs, questions], with NaN where nothing is held. Neither may have repeats."""
        answers = np.full((len(pairs), len(questions)), np.nan, np.float32)
        wanted = [{key.tobytes(): n for n, key in enumerate(k)} for k in _keys(pairs, questions)]
        for entry in self._folder.children():
            known = self._pairs_in.get(entry.name)
            if not entry.name.endswith(_SUFFIX) or (known and wanted[0].keys().isdisjoint(known)):
                continue
            data = (self._folder / entry.name).read()
            # A damaged file is passed over, and its answers are asked for again.
            if entry.name != _name(data):
                continue
            block = safetensors.numpy.load(data)
            self._pairs_in[entry.name] = {key.tobytes() for key in block["pairs"]}
            rows, columns = (
                np.array([places.get(key.tobytes(), -1) for key in block[side]])
                for places, side in zip(wanted, ("pairs", "questions"), strict=True)
            )
            held = np.full((len(rows), len(columns)), np.nan, np.float32)
            held[block["answered"]] = block["answers"]
            ours = np.ix_(rows[rows >= 0], columns[columns >= 0])
            answers[ours] = np.fmax(answers[ours], held[np.ix_(rows >= 0, columns >= 0)])
        return answers

    def add(self, pairs: Sequence[Pair], questions: Sequence[str], answers: Answers) -> None:
        if (answered := np.isfinite(answers)).any():
            block = dict(zip(("pairs", "questions"), _keys(pairs, questions), strict=True))
            data = safetensors.numpy.save(
                {**block, "answered": answered, "answers": answers[answered]}
            )
            (self._folder / _name(data)).publish(data)


def _name(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24] + _SUFFIX


def _keys(pairs: Sequence[Pair], questions: Sequence[str]) -> list[NDArray[np.uint8]]:
    sides = [pair.key for pair in pairs], list(map(digest, questions))
    return [
        np.frombuffer(bytes.fromhex("".join(keys)), np.uint8).reshape(-1, _KEY_BYTES)
        for keys in sides
    ]
