"""Web pages and fragments of HTML, among them CAP's and CourtListener's."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from lexray.document import Document, Status, Unreadable
from lexray.punctuation import ends_with_stop, last_word
from lexray.readers.flow import Flow, raised
from lexray.readers.html_furniture import Furniture
from lexray.readers.html_metadata import with_metadata
from lexray.readers.html_tree import Node, Page
from lexray.readers.numerals import integer, numeral
from lexray.sentences import Split

_BLOCKS = frozenset(
    """
    address article aside blockquote body caption center dd details div dl dt fieldset figcaption
    figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend main nav p section summary table
    author opinion parties docketnumber court decisiondate attorneys judges headnotes footnote
    """.split()
)
_PAGE_LABEL_NAMES = frozenset(
    "page-label star-pagination page-number pagenumber pagenum page-break pagebreak gsl_pagenum"
    " gsl_pagenum2 doc-pagebreak".split()
)
_PAGE_LABEL = re.compile(r"\s*(?:\[?\*+ ?\d+\]?)")
_NUMBER_NAMES = frozenset({"num", "paranum", "para-num", "judgment-body__number"})
_NOTE_LINK = re.compile(r"#.{0,40}?(?:fn|ftn|edn|note)", re.I)
_RAISED = re.compile(r"vertical-align\s*:\s*super", re.I)
_PREFORMATTED = re.compile(r"white-space\s*:\s*pre", re.I)
_UNNUMBERED = re.compile(r"list-style(?:-type)?\s*:\s*none", re.I)
_NUMERALS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_NOT_A_JUDGMENT = re.compile(
    r"index of /|directory listing|(?:error )?[45]\d\d\W+(?:not found|forbidden|bad |unauth|intern"
    r"|service|gateway|too many)|(?:page )?not found$|access denied$|just a moment",
    re.I,
)
_PAGE_START = re.compile(r'<html|class="casebody"', re.I)
_PAGE_END = re.compile(r"</html>|</body>|[>.]$", re.I)
# Longer than this, a page label, a number or a note's call is a tag left open.
_LABEL_LENGTH = 16


def read_html(text: str, split: Split) -> Document:
    page = Page(text)
    for node in page.nodes:
        if node.tag == "title" or (node.tag == "h1" and page.root.length < 500):
            title = " ".join("".join([c for c in node.children if isinstance(c, str)]).split())
            if _NOT_A_JUDGMENT.match(title):
                cause = f"a listing or an error page, not a judgment: {title[:80]}"
                raise Unreadable(Status.UNSUPPORTED, cause)
    bodies = [node for node in page.nodes if "casebody" in node.names]
    writer = _Writer(page)
    writer.write(bodies[0] if len(bodies) == 1 else page.root)
    document = writer.flow.document(split)
    if not bodies and _is_page_of_links(document, page, page.root.linked - writer.site_links):
        raise Unreadable(Status.UNSUPPORTED, "a page of links, not a judgment")
    if _PAGE_START.search(text, 0, 2000) and not _PAGE_END.search(text[-2000:].rstrip()):
        document = replace(document, warning="the page breaks off, and may be truncated")
    return with_metadata(document, page)


def _is_page_of_links(document: Document, page: Page, linked: int) -> bool:
    """Whether links outweigh finished sentences. `linked` leaves out the site's navigation."""
    if page.root.links < 3:
        return False
    if linked < len(document.text) / 10 and len(document.text) > 500:
        return False
    ending = (
        line
        for line in document.sentences
        if ends_with_stop(line) and (last_word(line)[0].islower() or len(line) > 120)
    )
    return sum(map(len, ending)) <= linked


@dataclass(slots=True)
class _List:
    numerals: str | None
    count: int


class _Writer:
    def __init__(self, page: Page) -> None:
        self.flow = Flow()
        self.site_links = 0
        self._page = page
        self._furniture = Furniture(page)
        self._lists: list[_List] = []
        self._preformatted = 0
        self._in_parties = False
        # One `<pre>` may follow another in mid-sentence: at a page's end, or around a link.
        self._after_pre = False

    def write(self, root: Node) -> None:
        # A stack and not recursion, since unclosed tags nest without end.
        stack: list[tuple[Iterator[Node | str], Callable[[], None] | None]] = [(iter([root]), None)]
        while stack:
            children, end = stack[-1]
            for child in children:
                if isinstance(child, str):
                    self._text(child)
                elif self._is_entered(child):
                    stack.append((iter(child.children), self._start(child)))
                    break
            else:
                stack.pop()
                if end:
                    end()

    def _text(self, text: str) -> None:
        if self._preformatted:
            self.flow.add_preformatted(text)
        elif not self._after_pre or not text.isspace():
            self._leave_pre()
            self.flow.add(text)

    def _leave_pre(self) -> None:
        if self._after_pre:
            self._after_pre = False
            self.flow.end_paragraph()

    def _is_entered(self, node: Node) -> bool:
        """Deal with a node that is left out or written whole, or else return True."""
        is_site = self._furniture.holds(node)
        if is_site or self._furniture.is_menu(node):
            self.site_links += node.linked * is_site
            if node.tag in _BLOCKS and not self._preformatted:
                self.flow.add(" ")
            return False
        if node.tag == "page-number" or not _PAGE_LABEL_NAMES.isdisjoint(node.names):
            if node.length <= _LABEL_LENGTH:
                return False
            if isinstance(node.children[0], str) and (label := _PAGE_LABEL.match(node.children[0])):
                node.children[0] = node.children[0][label.end() :]
        if not 0 < node.length <= _LABEL_LENGTH:
            return True
        if _is_raised(node):
            text = self._page.text_of(node)
            if raised(text) != text:
                self._leave_pre()
                self.flow.add_raised(text + " " * self._page.texts[node.last - 1][-1:].isspace())
                return False
        elif not _NUMBER_NAMES.isdisjoint(node.names) and self.flow.is_between_paragraphs:
            self.flow.number(self._page.text_of(node))
            return False
        return True

    def _start(self, node: Node) -> Callable[[], None] | None:
        """Open a node, and give what closes it."""
        flow, tag = self.flow, node.tag
        if tag == "br":
            flow.add(" ") if self._in_parties else flow.break_line()
        elif tag == "pre" or _PREFORMATTED.search(node.attributes.get("style", "")):
            return self._start_pre(node)
        elif tag == "tr":
            flow.start_row()
            return flow.end_row
        elif tag in ("td", "th"):
            flow.start_cell()
            return flow.end_paragraph
        elif tag in ("ol", "ul"):
            flow.end_paragraph()
            numerals = _NUMERALS.get(node.attributes.get("type", ""), "decimal")
            is_plain = tag == "ul" or _UNNUMBERED.search(node.attributes.get("style", ""))
            start = integer(node.attributes.get("start"), 1)
            self._lists.append(_List(None if is_plain else numerals, start - 1))
            return self._end_list
        elif tag == "li":
            flow.end_paragraph()
            self._number_item(node)
            return flow.end_item
        elif tag in _BLOCKS:
            if self._preformatted:
                flow.break_line()
                return flow.break_line
            if tag != "hr" or not self._after_pre:
                self._end_block()
            self._in_parties = "parties" in node.names and node.length < 2000
            return None if tag == "hr" else self._end_block
        return None

    def _end_block(self) -> None:
        self._in_parties = self._after_pre = False
        self.flow.end_paragraph()

    def _start_pre(self, node: Node) -> Callable[[], None]:
        is_inline = "inline" in node.names or node.tag not in ("pre", *_BLOCKS)
        if self._after_pre and node.tag == "pre":
            self.flow.break_line()
        elif not is_inline and not self._preformatted:
            self.flow.end_paragraph()
        self._after_pre = False
        self._preformatted += 1

        def end() -> None:
            self._preformatted -= 1
            if not is_inline and not self._preformatted:
                self._after_pre = True

        return end

    def _end_list(self) -> None:
        self._lists.pop()
        self.flow.end_paragraph()

    def _number_item(self, node: Node) -> None:
        own = self._lists[-1] if self._lists else _List(None, 0)
        own.count = integer(node.attributes.get("value"), own.count + 1)
        numerals = own.numerals or ("decimal" if "value" in node.attributes else None)
        if numerals and not _UNNUMBERED.search(node.attributes.get("style", "")):
            label = f"{numeral(own.count, numerals)}."
            # A style sheet may hide the list's numbers because the items have their own.
            if not self._page.text_of(node, 40).lstrip("([").startswith(_typed(label)):
                self.flow.number(label)


def _typed(label: str) -> tuple[str, ...]:
    return tuple(label[:-1] + mark for mark in (". ", ")", "]"))


def _is_raised(node: Node) -> bool:
    attributes = node.attributes
    return (
        node.tag in ("sup", "footnotemark")
        or "footnotemark" in node.names
        or bool(_NOTE_LINK.match(attributes.get("href", "")))
        or bool(_RAISED.search(attributes.get("style", "")))
    )
