"""From the paths and patterns that a user names to the files under them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from lexray.characters import printable
from lexray.errors import UsageError
from lexray.source import File
from lexray.storage import Entry, Location, PathLike, locate

Pattern = tuple[str, ...]
_WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class Input:
    """A file or a folder. With `patterns`, only what they match in the folder."""

    location: Location
    entry: Entry
    patterns: tuple[Pattern, ...] = ()


def named_inputs(paths: Sequence[PathLike], anonymous: bool = False) -> dict[str, Input]:
    """Each input under its own name, which begins the ids of its documents."""
    named: dict[str, Input] = {}
    for path in paths:
        given = _input(path, anonymous)
        name = printable(given.location.name)
        if other := named.get(name):
            if not (other.location == given.location and other.patterns and given.patterns):
                raise UsageError(
                    f"Two inputs are named {name} ({other.location} and {given.location}), so "
                    "their ids would clash. Give the folder that holds both, or rename one."
                )
            given = replace(given, patterns=other.patterns + given.patterns)
        named[name] = given
    return named


def _input(path: PathLike, anonymous: bool) -> Input:
    location = locate(path, anonymous)
    if entry := location.stat():
        # On S3, one name can be both an object and a prefix.
        if entry.kind == "file" and str(path).endswith("/") and any(location.children()):
            entry = Entry(entry.name, "folder")
        return Input(location, entry)
    # A pattern is named after its last plain folder, so ids are those that the folder would give.
    parts = str(path).rstrip("/").split("/")
    # The deepest comes first, since a folder's own name may have brackets.
    for place, part in reversed(list(enumerate(parts))):
        if _WILDCARD.search(part):
            folder = locate("/".join([*parts[:place], ""]) or ".", anonymous)
            if (entry := folder.stat()) and entry.kind == "folder":
                given = Input(folder, entry, (tuple(parts[place:]),))
                if any(_matching(folder, (), given.patterns, None)):
                    return given
                raise UsageError(f"Nothing matches {path}. Check the pattern.")
    raise UsageError(f"{path} does not exist. Check the path.")


def list_files(inputs: dict[str, Input], skip: Location | None = None) -> Iterator[File]:
    """Every file, in a fixed order. `skip` is a folder to stay out of."""
    for name, given in inputs.items():
        folder = given.location
        if given.entry.kind != "folder":
            yield File(name, folder, given.entry)
            continue
        for entry in _matching(folder, (), given.patterns or (("**",),), skip):
            doc_id = f"{name}/{printable(entry.name)}" if entry.name else name
            yield File(doc_id, folder / entry.name if entry.name else folder, entry)


def _matching(
    folder: Location, above: Pattern, patterns: Sequence[Pattern], skip: Location | None
) -> Iterator[Entry]:
    """Goes down a level at a time for as long as that saves listing what cannot match."""
    live = [pattern for pattern in patterns if _matches(pattern, above, in_part=True)]
    if not live or (skip and folder.resolved() == skip.resolved()):
        return
    is_deep = any(len(p) <= len(above) or "**" in p[: len(above) + 1] for p in live)
    takes_all = ("**",) in live and not above
    for entry in folder.walk(skip) if is_deep else _children(folder):
        if takes_all:
            yield entry
            continue
        path = (*above, *filter(None, entry.name.split("/")))
        if entry.kind == "folder":
            yield from _matching(folder / entry.name, path, live, skip)
        # What cannot be read may be a folder of matches, which must not go missing in silence.
        elif any(_matches(pattern, path, entry.kind == "unreadable") for pattern in live):
            yield replace(entry, name="/".join([*above, entry.name]).rstrip("/"))


def _children(folder: Location) -> Iterator[Entry]:
    try:
        yield from folder.children()
    except PermissionError as error:
        yield Entry("", "unreadable", error=error.strerror)


def _matches(pattern: Pattern, path: Pattern, in_part: bool = False) -> bool:
    """A folder that matches brings all that is in it. `in_part` asks if something below may."""
    if not pattern or not path:
        return not pattern or in_part
    if pattern[0] == "**":
        return _matches(pattern[1:], path, in_part) or _matches(pattern, path[1:], in_part)
    return fnmatchcase(path[0], pattern[0]) and _matches(pattern[1:], path[1:], in_part)
