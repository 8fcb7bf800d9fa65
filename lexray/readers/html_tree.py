"""HTML parsed into a light tree that knows how much text and how many links each part holds.

libxml2's own tree stops at 2,048 levels and at `</html>`, and drops the rest without raising.
A page that never closes its `<font>` tags is soon that deep. Its events have neither fault.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lxml import etree

from lexray.readers import limits

MAX_DEPTH = 100_000
# The parser looks through all open elements at each stray end tag, so the product is bounded.
_MAX_DEPTH_BY_END_TAGS = 4 * 10**9
# A longer link was never closed.
_LINK_LENGTH = 300
UNSEEN = frozenset({"script", "style", "title", "noframes", "noembed", "iframe", "textarea"})
_RAW_TEXT = re.compile(rf"<(/?)({'|'.join(sorted(UNSEEN))})\b", re.I)
_NEXT_TAG = re.compile(r"<(?:/head|body|p|div|pre|h\d|table|main|article)[\s>]", re.I)
_CITES = re.compile(r"\d\]|\d [A-Z]|\b[Vv]s?\b|§|\bAct\b")


@dataclass(slots=True, eq=False)
class Node:
    """The counts are of everything within the node. Spaces around text are not counted."""

    tag: str
    attributes: Mapping[str, str]
    names: list[str]
    """Its classes, id and role, in lower case."""
    first: int
    last: int = 0
    """Its text is `Page.texts[first:last]`."""
    children: list["Node | str"] = field(default_factory=list)
    length: int = 0
    links: int = 0
    """Links to other pages."""
    linked: int = 0
    menu: int = 0
    """Characters in links that cite no case or statute."""

    @property
    def unlinked(self) -> int:
        return self.length - self.linked


class Page:
    """Also the parser's target: it calls `start`, `data`, `end` and `close`."""

    def __init__(self, text: str) -> None:
        self.root = Node("", {}, [], 0)
        self.nodes: list[Node] = []
        self.texts: list[str] = []
        self._open = [self.root]
        self._max_depth = min(MAX_DEPTH, _MAX_DEPTH_BY_END_TAGS // (text.count("</") + 1))
        limits.check_count(text.count("<") - text.count("</"), limits.MAX_ELEMENTS, "tags")
        target: Any = self
        parser = etree.HTMLParser(target=target, encoding="utf-8", huge_tree=True, no_network=True)
        etree.fromstring(_repaired(text).encode(errors="replace") or b" ", parser)

    def text_of(self, node: Node, limit: int = 2000) -> str:
        """The opening of its text, for telling what it is."""
        texts = self.texts[node.first : min(node.last, node.first + limit // 5)]
        return " ".join("".join([text[:limit] for text in texts]).split())[:limit]

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        names = []
        if attributes:
            get = attributes.get
            names = f"{get('class', '')} {get('id', '')} {get('role', '')}".lower().split()
        node = Node(tag, attributes, names, len(self.texts))
        self._open[-1].children.append(node)
        self._open.append(node)
        self.nodes.append(node)
        if tag in ("br", "p", "div", "td", "li"):
            self.texts.append(" ")
        if len(self._open) > self._max_depth:
            limits.check_count(len(self._open), self._max_depth, "nested or unclosed tags")

    def data(self, text: str) -> None:
        node = self._open[-1]
        node.children.append(text)
        if node.tag not in UNSEEN:
            self.texts.append(text)
            node.length += len(text.strip())

    def end(self, tag: str) -> None:
        if len(self._open) == 1:
            return
        node = self._open.pop()
        node.last = len(self.texts)
        if node.tag == "a" and 0 < node.length <= _LINK_LENGTH:
            target = node.attributes.get("href")
            if target is not None and (target == "#" or not target.startswith("#")):
                node.links, node.linked = 1, node.length
                cites = "citation" in node.names or _CITES.search(self.text_of(node))
                node.menu = 0 if cites else node.length
        parent = self._open[-1]
        parent.length += node.length
        if node.links:
            parent.links += node.links
            parent.linked += node.linked
            parent.menu += node.menu

    def close(self) -> None:
        while len(self._open) > 1:
            self.end("")


def _repaired(text: str) -> str:
    """Close what would otherwise swallow the rest of the page."""
    text = text.replace("\0", "")
    start = text.rfind("-->") + 1
    if "<!--" in text[start:]:
        text = text[:start] + text[start:].replace("<!--", "")
    marks = {m[2].lower(): m for m in _RAW_TEXT.finditer(text)}
    for mark in sorted(marks.values(), key=lambda m: -m.start()):
        if not mark[1] and (following := _NEXT_TAG.search(text, mark.end())):
            text = f"{text[: following.start()]}</{mark[2]}>{text[following.start() :]}"
    return text
