"""Whether one judgment reads alike in two formats, and how fast each reader is.

    python benchmarks/formats.py DATA

`formats/xml/testN` (Akoma Ntoso) and `formats/docx/testN` are the same judgment. Sentences match
if they are identical and in the same order; the share is of the longer of the two documents.
A reader's time includes decoding and finding sentences. Its bare parser only builds a tree.
"""

import argparse
import io
import json
import time
import zipfile
from collections.abc import Callable
from difflib import SequenceMatcher
from pathlib import Path

from lxml import etree

from lexray.readers import read_bytes
from marro import RoleModel


def agreement(model: RoleModel, xml: Path, docx: Path) -> tuple[int, int, int]:
    """Sentences, those that match, and those of them that get the same role."""
    a, b = (model.label_file(path).sentences for path in (xml, docx))
    matcher = SequenceMatcher(None, [s.text for s in a], [s.text for s in b], autojunk=False)
    pairs = [(a[i + k], b[j + k]) for i, j, n in matcher.get_matching_blocks() for k in range(n)]
    return max(len(a), len(b)), len(pairs), sum(x.role == y.role for x, y in pairs)


def judgment_pairs(folder: Path) -> list[tuple[Path, Path]]:
    return [(folder / f"xml/{docx.stem}.xml", docx) for docx in sorted(folder.glob("docx/*.docx"))]


def parse_docx(data: bytes) -> object:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return etree.fromstring(archive.read("word/document.xml"))


PARSERS: dict[str, tuple[str, Callable[[bytes], object]]] = {
    "HTML": ("html/*", etree.HTML),
    "DOCX": ("docx/*", parse_docx),
    "Akoma Ntoso": ("xml/test*", etree.fromstring),
    "CAP XML": ("xml/cap*", etree.fromstring),
    "CAP JSON": ("json/*", json.loads),
    "Text": ("txt/*", bytes.decode),
}


def speed(read: Callable[[bytes], object], files: list[bytes]) -> float:
    """MB of file for each second of processor time, at the best of five passes."""
    times = []
    for _ in range(5):
        start = time.process_time()
        for data in files:
            read(data)
        times.append(time.process_time() - start)
    return sum(map(len, files)) / 1e6 / min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data / "formats"

    print(f"{'MB/s':12} {'reader':>8} {'lines':>8} {'parser':>8}")
    for name, (pattern, bare) in PARSERS.items():
        files = [path.read_bytes() for path in sorted(folder.glob(pattern))]
        readers = (lambda d: read_bytes("", d), lambda d: read_bytes("", d, "lines"), bare)
        print(f"{name:12}", *(f"{speed(read, files):8.1f}" for read in readers))

    model = RoleModel.load()
    rows = {xml.stem: agreement(model, xml, docx) for xml, docx in judgment_pairs(folder)}
    totals = [sum(column) for column in zip(*rows.values(), strict=True)]
    print(f"\n{'':12} {'sentences':>9} {'match':>8} {'same role':>10}")
    for name, (count, matched, same) in [*rows.items(), ("pooled", totals)]:
        print(f"{name:12} {count:9,} {matched / count:8.1%} {same / matched:10.1%}")


if __name__ == "__main__":
    main()
