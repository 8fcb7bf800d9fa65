"""Asking a language model for a list about a text, and reading the list out of its reply."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from lepec.text_parts import halves
from lexray.language_models import TOO_LONG, LanguageModel, NoAnswer, Unfinished, quoted

IN_PARTS = "the text was too long for one prompt, and was read in parts"
UNFINISHED = "the reply reached its length limit, so its list may be incomplete"
NOTHING = "the reply listed nothing of the kind asked for"
_MAX_ITEM = 2000
_THOUGHT = re.compile(r"\A.*</think>|<think>.*", re.S)
_MARKER = re.compile(
    r"^(?:[-•·–—>#+]+ ?|\(?(?:\d{1,3}|[a-z]|[ivx]{1,4})[.):] |\d{1,3}[.)](?=[A-Z])"
    r"|(?:q|question|issue|fact) ?\d{0,3} ?[.:)] )+",
    re.I,
)
_NEXT_NUMBER = re.compile(r"(?<=[.?]) (?=\d{1,2}[.)] [A-Z])")


@dataclass(frozen=True)
class Request:
    """`prompt` has `{text}` in it, and `{issue}` if one is given.

    If `text` is too long, `shorter` or else its halves take its place.
    """

    prompt: str
    text: str
    issue: str = ""
    shorter: str = ""

    def filled(self) -> str:
        return self.prompt.format(text=quoted(self.text), issue=quoted(self.issue))


@dataclass
class ListWriter:
    model: LanguageModel
    on_request: Callable[[int], object] = int
    """Called with 1 as each request is done."""
    problems: Counter[str] = field(default_factory=Counter)
    """How many prompts met each. A problem holds none of the user's text."""

    def lists(
        self, requests: Sequence[Request], max_tokens: int, pick: Callable[[str], list[str]]
    ) -> Iterator[list[str]]:
        """Each request's items. `pick` finds those in one line of a reply."""
        replies = self.model.generate((request.filled() for request in requests), max_tokens)
        for request, reply in zip(requests, replies, strict=True):
            items = self._items(request, reply, max_tokens, pick)
            self.problems.update([IN_PARTS] * (reply == TOO_LONG and items is not None))
            self.on_request(1)
            yield items or []

    def _items(
        self,
        request: Request,
        reply: str | NoAnswer,
        max_tokens: int,
        pick: Callable[[str], list[str]],
    ) -> list[str] | None:
        """None if no part of the text is short enough."""
        if isinstance(reply, str):
            items = [item for line in reply_lines(reply) for item in pick(line)]
            if isinstance(reply, Unfinished):
                self.problems[UNFINISHED] += 1
            elif not items:
                self.problems[NOTHING] += 1
            return items
        parts = [request.shorter] if request.shorter else halves(request.text)
        if reply != TOO_LONG or not parts:
            self.problems[reply.reason] += 1
            return None if reply == TOO_LONG else []
        items = []
        for part in (Request(request.prompt, text, request.issue) for text in parts):
            (reply,) = self.model.generate([part.filled()], max_tokens)
            if (found := self._items(part, reply, max_tokens, pick)) is None:
                return None
            items += found
        return items


def reply_lines(reply: str) -> list[str]:
    """Without numbers, bullets and emphasis, and without a last line that was cut short."""
    text = _THOUGHT.sub("", reply.encode(errors="replace").decode())
    lines = _json_strings(text) or [
        part for line in text.splitlines() for part in _NEXT_NUMBER.split(line)
    ]
    if isinstance(reply, Unfinished) and not text.rstrip().endswith(("?", "]", "}")):
        lines = lines[:-1]
    cleaned = []
    for line in lines:
        line = _MARKER.sub("", " ".join(re.sub(r"[*`\x00-\x08\x0e-\x1b\x7f]", "", line).split()))
        if found := re.fullmatch(r"[\"“](.*)[\"”],?", line):
            line = found[1].strip()
        if re.search(r"\w", line) and len(line) <= _MAX_ITEM:
            cleaned.append(line)
    return cleaned


def _json_strings(text: str) -> list[str]:
    def strings(value: object) -> list[str]:
        if isinstance(value, dict | list):
            inner = value.values() if isinstance(value, dict) else value
            return [string for item in inner for string in strings(item)]
        return [value.encode(errors="replace").decode()] if isinstance(value, str) else []

    with suppress(ValueError, RecursionError):
        return strings(json.loads(text.strip().strip("`").removeprefix("json")))
    return []
