"""Arrays computed from sentences, kept by model and text in a folder that many workers can fill.

A segment is its arrays end to end in one `.npy` file, and an index, which is written last.
"""

import hashlib
import io
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lexray.storage import Location

FORMAT_VERSION = 1
SEGMENT_SENTENCES = 1024
_INDEX = np.dtype([("key", "V16"), ("length", "<i4")])
_INDEX_SUFFIX = ".index.npy"

Compute = Callable[[Sequence[str]], list[NDArray[Any]]]


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16]


class SentenceCache:
    def __init__(self, root: Location, model: str) -> None:
        """`model` is a hash of all that the arrays depend on, but for the text."""
        self.folder = root / f"v{FORMAT_VERSION}-{model[:24]}"
        self._places: dict[bytes, tuple[str, int, int]] = {}
        self._segments: dict[str, NDArray[Any] | None] = {}

    def missing(self, sentences: Iterable[str]) -> list[list[str]]:
        """The distinct sentences not yet held, as the segments to compute, longest first."""
        self._refresh()
        new = sorted(
            {s for s in sentences if _key(s) not in self._places}, key=lambda s: (-len(s), s)
        )
        return [new[i : i + SEGMENT_SENTENCES] for i in range(0, len(new), SEGMENT_SENTENCES)]

    def add(self, sentences: Sequence[str], arrays: Sequence[NDArray[Any]]) -> None:
        index = np.array(
            [(_key(s), len(a)) for s, a in zip(sentences, arrays, strict=True)], _INDEX
        )
        data = _npy(np.concatenate(arrays))
        name = f"{hashlib.sha256(index.tobytes()).hexdigest()[:24]}-{len(data)}"
        (self.folder / f"{name}.npy").publish(data)
        (self.folder / f"{name}{_INDEX_SUFFIX}").publish(_npy(index))

    def get(self, sentences: Sequence[str], compute: Compute) -> list[NDArray[Any]]:
        """Computes and adds what is missing. Local arrays are mapped, so workers share them."""
        keys = list(map(_key, sentences))
        if not all(key in self._places for key in keys):
            for segment in self.missing(sentences):
                self.add(segment, compute(segment))
            self._refresh()
        return [self._segment(name)[a:b] for name, a, b in (self._places[key] for key in keys)]

    def _segment(self, name: str) -> NDArray[Any]:
        if (found := self._segments[name]) is None:
            file = self.folder / f"{name}.npy"
            found = np.load(io.BytesIO(file.read())) if file.is_remote else np.load(str(file), "r")
            self._segments[name] = found = np.asarray(found)
        return found

    def _refresh(self) -> None:
        """A segment's name ends in its size, so one that was damaged is passed over."""
        sizes = {entry.name: entry.size for entry in self.folder.children()}
        for name in (n.removesuffix(_INDEX_SUFFIX) for n in sizes if n.endswith(_INDEX_SUFFIX)):
            if name not in self._segments and name.endswith(f"-{sizes.get(f'{name}.npy')}"):
                data = (self.folder / f"{name}{_INDEX_SUFFIX}").read()
                with suppress(ValueError, EOFError):
                    index = np.load(io.BytesIO(data))
                    ends = np.cumsum(index["length"]).tolist()
                    for (key, length), end in zip(index.tolist(), ends, strict=True):
                        self._places.setdefault(key, (name, end - length, end))
                    self._segments[name] = None


def _npy(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()
