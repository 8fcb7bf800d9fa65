"""What every corpus format is read into, before its labels are checked."""

from dataclasses import dataclass

from lexray.errors import UsageError


@dataclass(frozen=True, slots=True)
class Line:
    """A sentence, and its label as it is spelt. `where` names the file and line for a message."""

    text: str
    label: str
    where: str
    index: float | None = None
    fold: str | None = None
    raw: str | None = None


@dataclass(frozen=True)
class Part:
    """The lines that one file has for one document."""

    id: str
    lines: list[Line]


def joined(parts: list[Part]) -> list[Part]:
    """One part for each document, in the order of its index where it has one."""
    documents: dict[str, list[Line]] = {}
    for part in parts:
        lines = documents.setdefault(part.id, [])
        if lines and None in (lines[0].index, part.lines[0].index):
            raise UsageError(
                f"{part.lines[0].where}: document {part.id!r} is also at {lines[0].where}. "
                "Give each document its own id."
            )
        lines += part.lines
    return [Part(name, _by_index(name, lines)) for name, lines in documents.items()]


def _by_index(name: str, lines: list[Line]) -> list[Line]:
    if all(line.index is None for line in lines):
        return lines
    by_index: dict[float, Line] = {}
    for line in lines:
        if line.index is None:
            raise UsageError(
                f"{line.where}: the index is missing, though other sentences of {name!r} have "
                "one. Fill it in."
            )
        if (other := by_index.setdefault(line.index, line)) is not line:
            raise UsageError(
                f"{line.where}: document {name!r} already has a sentence {line.index:g}, at "
                f"{other.where}. Keep one row for each sentence."
            )
    return [by_index[index] for index in sorted(by_index)]
