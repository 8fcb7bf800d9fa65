"""Which parts of a web page are the site's and not the judgment's. In doubt, a part stays."""

import re
from functools import lru_cache

from lexray.readers.html_tree import UNSEEN, Node, Page

_CONTROLS = frozenset("noscript template svg select button dialog video audio canvas del".split())
_LISTS = frozenset("div p ul ol td table center section header footer aside small".split())
_HEADINGS = frozenset("h1 h2 h3 h4 h5 h6".split())
_SITE = re.compile(
    r"(?!(?:has|with|no)[-_])(?:.*[-_])?"
    r"(?:nav|navbar|navigation|topnav|menu|menubar|breadcrumbs?|sidebar|toolbar|masthead|banner"
    r"|cookies?|advert|advertisement|ads|social|sharing|skip-?link|contentinfo|pager"
    r"|(?:site|global)[-_]?(?:header|footer))(?:[-_].*)?"
    r"|search(?:[-_]?(?:form|box|bar))?|share(?:[-_](?:buttons|links|bar))?|related[-_].*"
)
_EDGE = re.compile(r"(?:page[-_]?)?(?:header|footer)")
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|mso-hide\s*:\s*all", re.I)
_HIDDEN_NAMES = frozenset(
    "hidden sr-only visually-hidden visuallyhidden govuk-visually-hidden screen-reader-text".split()
)
_SIMPLE_SELECTOR = re.compile(r"\s*(?:div|span|p)?[.#]([\w-]+)\s*")
_NOTE_NAME = re.compile(r"(?:foot|end)-?note|^fn|^ftn|^notes?$")
_CAUSE_TITLE = re.compile(
    r"\s(?:[Vv][Ss]?\.?|(?i:versus))\s|\[\d{4}\] [A-Z]|\bNos?[.:] ?\w*\d|\bIN THE\b"
    r"|\b(?:In re|Between|BETWEEN|Before|JUDGMENT|OPINION|ORDER)\b|(?i:appellant|petitioner)"
)
_NOTE_OR_SIGNATURE = re.compile(r"^\W?\d{1,3}(?!\d)|^[*†¹²³]|\b(?:L?J\.|Judge\b|Dated\b|Signed\b)")
_SITE_NOTICE = re.compile(r"©|copyright|all rights reserved|privacy|cookies", re.I)
_PROMPT = re.compile(
    r"\W*(?:(?:skip|back|return|go) to .{1,30}|home|top|print|back|[↩↑^]\W*)", re.I
)


class Furniture:
    def __init__(self, page: Page) -> None:
        self._page = page
        marked = [
            node
            for node in page.nodes
            if node.tag in ("main", "article") or {"main", "casebody", "judgment"} & {*node.names}
        ]
        main = max(marked, key=lambda node: node.unlinked, default=None)
        # A small one is a teaser for some other page.
        self._main = main if main and main.unlinked > page.root.unlinked / 10 else None
        self._hidden = _HIDDEN_NAMES.union(*(_hidden_by(n) for n in page.nodes if n.tag == "style"))
        self._notes = [0] * (len(page.texts) + 1)
        starts = {node.first for node in page.nodes if any(map(_is_note_name, node.names))}
        for place in range(len(page.texts)):
            self._notes[place + 1] = self._notes[place] + (place in starts)

    def holds(self, node: Node) -> bool:
        """Whether this node is the site's, or is not shown."""
        if node.tag in UNSEEN:
            return True
        if node.tag in _CONTROLS or (node.attributes and self._is_hidden(node)):
            return not self._wraps_judgment(node, 0.9)
        if node.tag == "nav" or any(map(_is_site_name, node.names)):
            return not (
                self._wraps_judgment(node, 0.5) or self._has_notes(node) or self._is_topic(node)
            )
        if node.tag in ("header", "footer", "aside") or any(map(_EDGE.fullmatch, node.names)):
            return not self._wraps_judgment(node, 0.5) and not self._is_judgments_edge(node)
        if node.tag == "a" and node.length < 40 and "href" in node.attributes:
            return not node.menu and bool(_PROMPT.fullmatch(self._page.text_of(node)))
        return False

    def is_menu(self, node: Node) -> bool:
        """Links with next to nothing between them. A list of the cases cited is no menu."""
        if node.tag not in _LISTS or not node.menu or node.length - node.menu > 5 * node.links:
            return False
        if self._has_notes(node) or self._wraps_judgment(node, 0.5):
            return False
        return node.links > 1 or bool(_PROMPT.fullmatch(self._page.text_of(node)))

    def _is_hidden(self, node: Node) -> bool:
        return (
            "hidden" in node.attributes
            or not self._hidden.isdisjoint(node.names)
            or bool(_HIDING.search(node.attributes.get("style", "")))
        )

    def _wraps_judgment(self, node: Node, share: float) -> bool:
        """A tag left open, or a wrapper named for the sidebar next to it, holds the whole text."""
        main = self._main
        if main and node.first <= main.first and main.last <= node.last:
            return True
        if main and not self._is_in_main(node):
            return False
        return node.unlinked > max(share * self._page.root.unlinked, 5 * node.links)

    def _is_topic(self, node: Node) -> bool:
        """A section's id may be its heading: `social-security`, `rights-of-navigation`."""
        if node.tag == "nav" or any("cookie" in name for name in node.names):
            return False
        is_within = self._is_in_main(node) if self._main else node.length > 500
        return node.linked < node.length / 4 and (is_within or node.tag in _HEADINGS)

    def _is_in_main(self, node: Node) -> bool:
        main = self._main
        return main is not None and main.first <= node.first and node.last <= main.last

    def _has_notes(self, node: Node) -> bool:
        return self._notes[node.last] > self._notes[node.first]

    def _is_judgments_edge(self, node: Node) -> bool:
        """Whether a header, footer or aside is the judgment's own."""
        if self._has_notes(node):
            return True
        text = self._page.text_of(node)
        if node.tag == "header" or any(name.endswith("header") for name in node.names):
            is_plain = self._main is None and not node.links and "court" in text.lower()
            return self._is_in_main(node) or is_plain or bool(_CAUSE_TITLE.search(text))
        if self._is_in_main(node):
            return True
        return bool(_NOTE_OR_SIGNATURE.search(text)) and not _SITE_NOTICE.search(text)


@lru_cache(maxsize=4096)
def _is_site_name(name: str) -> bool:
    return len(name) < 100 and bool(_SITE.fullmatch(name))


@lru_cache(maxsize=4096)
def _is_note_name(name: str) -> bool:
    return bool(_NOTE_NAME.search(name))


def _hidden_by(style: Node) -> set[str]:
    """Classes and ids that a style sheet hides outright, and not only in print or on a phone."""
    sheet = "".join([child for child in style.children if isinstance(child, str)])
    if style.attributes.get("media", "all") not in ("all", "screen"):
        return set()
    hidden, blocks = set(), []
    pieces = re.split("([{}])", re.sub(r"/\*.*?(?:\*/|\Z)|<!--|-->", "", sheet, flags=re.S))
    for text, brace in zip(pieces[::2], pieces[1::2], strict=False):
        if brace == "{":
            blocks.append(text)
        elif blocks:
            selectors = blocks.pop().split(",")
            if not blocks and _HIDING.search(text):
                hidden |= {m[1].lower() for s in selectors if (m := _SIMPLE_SELECTOR.fullmatch(s))}
    return hidden
