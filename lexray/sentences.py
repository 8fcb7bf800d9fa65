"""Paragraphs to sentences: nupunkt, with rules for the citations and numbering that it misses."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from operator import itemgetter
from typing import Literal

import nupunkt

from lexray.characters import SUPERSCRIPTS, unix_newlines
from lexray.document import Document, Paragraph
from lexray.punctuation import CLOSERS, ONLY_MARKERS, last_word

Split = Literal["auto", "lines"]
PARAGRAPH_BREAK = "\n\n"
_OFFSET = itemgetter(1)

# Abbreviations that come before a name or a number, so almost never end a sentence.
_LEADING = frozenset(
    """
    mr mrs ms dr prof messrs m/s smt shri sri sh kum km adv addl asst asstt dy sr st lt col capt v
    vs viz cf e.g i.e no nos rs re s ss sec secs sub-s sub-sec sub-ss u/s u/ss art arts cl cls
    sub-cl r rr reg regs sch para paras p pp vol ex exh exhs ext exts exs dt dtd sl sy crl cri cr
    civ misc spl supp suppl govt dist distt tq hon'ble ld pvt w.e.f r/w pw pws dw dws p.w d.w tah
    secy sub.s thr mohd no(s) s/o d/o w/o r/o c/o v/s mst sm prl sub-r sub-rr appln mis ch sq
    shrimati kumari
    """.split()
)
# Abbreviations that may also end a sentence. nupunkt decides, by the word that follows.
_OTHER = """
    anr ors c.j l.j ltd bros ibid cr.p.c crpc i.p.c c.p.c a.i.r s.c s.c.c s.c.r
    i.t.r i.l.r w.l.r a.c q.b k.b cal bom mad pat ker guj raj del punj kar hyd nag lah ori
    commr corpn assn edn deptt admn
    """.split()
# These are words, or a judge's title, when an ordinary word follows.
_ALSO_WORDS = frozenset({"no.", "No.", "art.", "arts.", "ex.", "MR."})
_OPENERS = frozenset(
    """
    The This That These Those It He She They We There In On At As By For If But However When While
    After Although Thus Therefore Accordingly Hence Moreover Further Since According His Her Their
    What Learned Being Such Under So Now Here Both Nothing Neither Each Any Some Then Yet Nor
    Whether Where Because Finally Instead Indeed
    """.split()
)
# nupunkt takes these for abbreviations, which in lower case they are not.
_SHORT_WORDS = """
    add ago aims all axe bail bank barn bat bed bets bold bond book bull bus call can cap car cent
    coal code cold cow day dig dyes fish fist flag free hall hand hard hay hemp hers how ill just
    lack lead leg life lock low luck mass memo mess met oils ore park pen pens pet pick port rash
    raw rest rich rob roll row ruin sand saw sect sent sick sum sun tale tax ten vain walk wall
    wash wave week west will win wool yard
    """.split()

_CLOSE = f"[{re.escape(CLOSERS)}]*"
_OPENER = f"(?:{'|'.join(sorted(_OPENERS))})\\b"
_AFTER_SHORT_WORD = "|".join(
    rf"(?<= (?:{'|'.join(word for word in _SHORT_WORDS if len(word) == size)})\.)"
    for size in (3, 4)
)
_ANY_INNER_STOP = re.compile(rf"[.?!…](?:{_CLOSE}(?:\[\d+\]|\d{{1,3}})? |[A-Z][a-z]|[-—–])")
_FOOTNOTE_CALL = re.compile(rf"([.?!][\"'”’)]*)([{SUPERSCRIPTS}]+|\[\d{{1,3}}\])(?= )")
# Ends that nupunkt passes over: it takes `month.` and `Port.` for abbreviations, and needs a space.
_PLAIN_END = re.compile(
    rf"\.(?:(?<=[a-z]{{3}}\.)[\"”]?(?:\d{{1,3}}(?= {_OPENER})|(?= ?{_OPENER}))"
    rf"|(?<=[a-z]{{5}}\.)[\"”]?(?= [A-Z][a-z])|{_CLOSE}(?= (?:{_OPENER}|I [a-z]))"
    # The dash after a judge's name or a heading: `PELL, J.-These are`, `Arrears.- (1) No`.
    r"|(?:(?<=[ .]J\.)|(?<=[a-z]{3}\.))[-—–]{1,2}(?= ?[A-Z][a-z]| ?\(1\))"
    r"|(?<=[a-z]{3}\.)(?= A [a-z])"
    rf"|(?= [A-Z][a-z])(?:{_AFTER_SHORT_WORD})"
    r"|(?:(?<= no\.)|(?<= art\.)|(?<= MR\.)|(?<=LJ\.)|(?<=\d{4}\.))(?= [A-Z][a-z]| \d+ [a-z]))"
)
# The commonest of those.
_SETTLED = re.compile(rf"\.(?:(?<=[a-z]{{5}}\.)(?= [A-Z][a-z])|(?<=[a-z]{{3}}\.)(?= {_OPENER}))")
_INITIALS = re.compile(r"(?:[A-Z][a-z]?\.){1,6}|[A-Z][a-z]{0,3}\.[A-Za-z.]{1,12}\.")
_NEXT_WORD = re.compile(r"[\"'“‘(\[]*([^\s,;:]{0,30})")
_JOINED_TITLE = re.compile(r"[-./\d](?:nos?|mrs?|dr|smt|sh?ri)\.$")
_PLAIN_WORD = re.compile(r"[A-Z][a-z]")
_FIRST_PERSON = re.compile(r"I (?!(?:of|to|and|in|is)\b)[a-z]")
# nupunkt takes quadratic time over a long run of marks with no space.
_LONG_TOKEN = re.compile(" [^ ]{200,}")
_NUMBERED = re.compile(r"\d{1,3}\. [A-Z]")
_AFTERTHOUGHT = re.compile(r"[(\[]sic[)\]]|&|\W+$")
_PARTY = re.compile(
    r"(?:appellant|applicant|petitioner|respondent|plaintiff|defendant|accused)\W*s?\W*", re.I
)
_SPACED_CLOSERS = re.compile(r"(?: [”’)]+(?= ))*")
# A quoted provision's number: `reads thus: "4. Trial of offences`.
_QUOTED_NUMBER = re.compile(r"(?:[:\"“‘]|:-|—) ?[\"'“‘]?\(?\d{1,3}[A-Z]?\)?\.$")


@cache
def _splitter() -> nupunkt.PunktSentenceTokenizer:
    # A copy of our own: nupunkt.load() shares its instance with the rest of the program.
    splitter = nupunkt.load_default_model()
    splitter.add_abbreviations(_OTHER)
    return splitter


def leads_on(word: str) -> bool:
    """Whether this is an abbreviation such as `Mr.`, `Rs.` or `Crl.A.No.`."""
    stem = word.lstrip("\"'“‘([").lower()
    return stem.endswith(".") and (stem[:-1] in _LEADING or bool(_JOINED_TITLE.search(stem)))


def is_false_stop(before: str, after: str) -> bool:
    """Whether a sentence runs on past a stop. `before` ends at the stop, and `after` follows."""
    if after[:1] in (",", ";", ":") or (after[:1].islower() and not ONLY_MARKERS.match(after)):
        return True
    word = last_word(before).lstrip("\"'“‘([")
    # After a name, `v.` is versus and not a list's fifth item.
    if _AFTERTHOUGHT.match(after) or (after.startswith("v. ") and word[:1].isupper()):
        return True
    if _PARTY.fullmatch(after) and (word.isupper() or word.endswith(("…", "….", ".."))):
        return True
    if word.endswith(".)") and word[:-1].istitle() and after.startswith("No"):
        return True
    if not word.endswith("."):
        return False
    if not word[-2:-1].islower() and _QUOTED_NUMBER.search(before):
        return True
    following = _NEXT_WORD.match(after)
    if (following and following[1] in _OPENERS) or _FIRST_PERSON.match(after):
        return word.lower() in ("v.", "vs.", "v/s.", "viz.", "cf.", "i.e.", "e.g.", "m/s.")
    if word in _ALSO_WORDS and _PLAIN_WORD.match(after):
        return False
    if leads_on(word) or (
        word[0].isupper() and len(word) < 7 and after.startswith(("No.", "Nos."))
    ):
        return True
    if after[:1].isdigit():
        is_short = word[0].isupper() and len(word) < 5
        return not _NUMBERED.match(after) and (
            is_short or (word[:-1].isdigit() and len(word) < 4) or "." in word[:-1]
        )
    return bool(_INITIALS.fullmatch(word)) and word != "Id."


def _has_words(text: str) -> bool:
    """A paragraph number or a row of dots is no sentence."""
    marker = ONLY_MARKERS.match(text)
    return any(map(str.isalnum, text[marker.end() if marker else 0 :]))


def _blanked(token: re.Match[str]) -> str:
    return " " + "x" * (len(token[0]) - 6) + token[0][-5:]


def _possible_ends(plain: str) -> list[int]:
    ends = {match.end() for match in _PLAIN_END.finditer(plain)}
    # nupunkt is slow at each stop, so it is not shown those that are settled already.
    unsettled = _SETTLED.sub(",", plain)
    if _ANY_INNER_STOP.search(unsettled):
        spans = _splitter().span_tokenize(unsettled)
        ends.update(end for _, end in spans if plain[end : end + 1] == " ")
    return sorted(ends)


def sentence_spans(paragraph: str) -> Iterator[tuple[int, int]]:
    """Spans that cover all of a paragraph but the spaces between them."""
    start = 0
    if _ANY_INNER_STOP.search(paragraph):
        # Blank out footnote calls, which hide the stop before them.
        plain = _FOOTNOTE_CALL.sub(lambda call: call[1] + ")" * len(call[2]), paragraph)
        if len(plain) > 1000:
            plain = _LONG_TOKEN.sub(_blanked, f" {plain}")[1:]
        for end in _possible_ends(plain):
            if closers := _SPACED_CLOSERS.match(paragraph, end):
                end = closers.end()
            before = paragraph[max(start, end - 40) : end]
            if end - start < 40 and not _has_words(before):
                continue
            following = end + (paragraph[end] == " ")
            if not is_false_stop(before, paragraph[following : following + 40]):
                yield start, end
                start = following
    yield start, len(paragraph)


def split_paragraphs(paragraphs: Sequence[Paragraph]) -> Document:
    """Each paragraph must be non-empty, with single spaces between its words."""
    document = Document(PARAGRAPH_BREAK.join([paragraph.text for paragraph in paragraphs]))
    offset = 0
    for number, paragraph in enumerate(paragraphs):
        pages = paragraph.pages
        spans = [(0, len(paragraph.text))] if paragraph.is_title else sentence_spans(paragraph.text)
        for start, end in spans:
            document.starts.append(offset + start)
            document.ends.append(offset + end)
            document.paragraphs.append(number)
            document.pages.append(
                pages[bisect_right(pages, start, key=_OFFSET) - 1][0] if pages else None
            )
        offset += len(paragraph.text) + len(PARAGRAPH_BREAK)
    return document


def split_lines(pages: Sequence[str], paged: bool) -> Document:
    """Each non-empty line as one sentence, whatever it holds. Blank lines part paragraphs."""
    # JSON can hold half of a surrogate pair, and Parquet cannot.
    texts = [unix_newlines(page).encode(errors="replace").decode() for page in pages]
    document = Document("\n".join(texts))
    offset, paragraph, after_blank = 0, -1, True
    for page, text in enumerate(texts, 1):
        for line in text.split("\n"):
            if sentence := line.strip():
                paragraph += after_blank
                document.starts.append(offset + len(line) - len(line.lstrip()))
                document.ends.append(document.starts[-1] + len(sentence))
                document.paragraphs.append(paragraph)
                document.pages.append(page if paged else None)
            after_blank = not sentence
            offset += len(line) + 1
    return document
