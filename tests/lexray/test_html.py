import textwrap

import pytest

from lexray.document import Status, Unreadable
from lexray.readers import read_bytes, read_string

SENTENCES = [
    "The appellant was employed by the Water Board as a clerk from 1961 until he was sacked.",
    "He was given no hearing, and the complaint that had been made was never put to him.",
    "The Industrial Tribunal ordered that he be reinstated with the whole of his lost wages.",
]
BODY = "".join(f"<p>{sentence}</p>" for sentence in SENTENCES)
LINES = textwrap.wrap(" ".join(SENTENCES), 50)
MENU = '<a href="/">Home</a> | <a href="/s">Search</a> | <a href="/h">Help</a>'


def read(html):
    return read_bytes("a.html", html.encode()).sentences


@pytest.mark.parametrize(
    "furniture",
    [
        "<script>go('<p>Now.</p>')</script><style>p {}</style><noscript>Enable it.</noscript>",
        f"<nav>You are here: {MENU}</nav>",
        f"<div>[{MENU}]</div>",
        f"<header><h1>Law Online</h1>{MENU}</header>",
        '<div id="footer">© 2020 Law Online. All rights reserved.</div>',
        '<div class="cookie-banner">We use cookies.</div><aside>Try our new service.</aside>',
        '<p hidden>No.</p><p style="display: none">No.</p><span class="sr-only">No.</span>',
        "<style>.x { display: none }</style><p class=x>No.</p><!-- No. -->",
        "<form><select><option>Any court</select><button>Go</button></form>",
        '<p><a href="#top">Back to top</a></p>',
    ],
)
def test_the_sites_parts_go(furniture):
    assert read(f"<html><title>Law Online</title>{furniture}{BODY}{furniture}</html>") == SENTENCES


@pytest.mark.parametrize(
    "page",
    [
        "<form>{}</form>",
        f"<table><tr><td>{MENU}</td><td>{{}}</td></tr></table>",
        '<div class="sidebar-layout">{}</div>',
        f"<nav><p>{MENU}</p>{{}}",
        "<title>Pell v Board<body>{}",
        "<head><script>go()</head>{}",
        "<!-- never closed <div>{}",
        '<a href="/x"><b><i>{}',
        "<html><body></body></html>{}",
        '<body style="display:none">{}</body>',
        "<style>@media print {{ .x {{ display: none }} }}</style><div class=x>{}</div>",
        '<script src="a.js"/>{}',
        "<div>" * 5000 + "{}",
    ],
    ids=lambda page: page[:30],
)
def test_the_judgment_survives_its_wrapping(page):
    found = read(page.format(BODY))
    assert found[-3:] == SENTENCES and len(found) <= 3 + ("never" in page)


@pytest.mark.parametrize("wrapper", ["article", "div"])
def test_the_judgments_own_header_and_notes_stay(wrapper):
    page = f"""<header>{MENU}</header><{wrapper}><header>Pell v Water Board</header>{BODY}
        <p><a href="/1">Hay v Hay</a></p><p><a href="/2">[1990] 1 AC 5</a></p>
        <footer><p><sup>1</sup>See above.</p></footer></{wrapper}><footer>Contact us</footer>"""
    cited = ["Hay v Hay", "[1990] 1 AC 5"]
    assert read(page) == ["Pell v Water Board", *SENTENCES, *cited, "¹ See above."]


def test_a_section_named_like_a_sites_part_stays():
    section = '<section id="rights-of-navigation"><p>The river is tidal.</p></section>'
    assert read(f"<main>{BODY}{section}</main>") == [*SENTENCES, "The river is tidal."]


def test_a_page_that_breaks_off_has_a_warning():
    assert "truncated" in read_string(f"<html><body>{BODY[:-20]}").warning


def test_a_cap_page():
    document = read_string("""<section class="casebody">
        <p class="parties">PELL,<br> v.<br> BOARD</p><p class="court">Court of Appeals of Ames.</p>
        <p class="decisiondate">Argued May 1, 2014.<br> Decided Sept. 30, 2014.</p>
        <p class="citation">1 Ames 5</p>
        <p>He was <a class="page-label" href="#p6">*6</a>sacked.<a class="footnotemark">1</a> See
        <a class="citation" href="/c">2 Ames 9</a> at *3.</p>
        <aside class="footnote"><a href="#ref_footnote_1">1</a><p>Twice.</p></aside></section>""")
    assert document.sentences[0] == "PELL, v. BOARD"
    assert document.sentences[-3:] == ["He was sacked.¹", "See 2 Ames 9 at *3.", "¹ Twice."]
    assert document.court == "Court of Appeals of Ames"
    assert (document.date, document.citation) == ("2014-09-30", "1 Ames 5")


@pytest.mark.parametrize(
    ("stated", "date"),
    [
        ("3rd March, 1961", "1961-03-03"),
        ("March 1961.", "1961-03"),
        ("1961", "1961"),
        ("May 1, 1961. Rehearing denied June 2, 1961.", "1961-05-01"),
        ("Argued May 1, 1961.", None),
        ("February 30, 1961", None),
        ("01/02/1961", None),
        ("31.10.1961", "1961-10-31"),
        ("10/31/1961", "1961-10-31"),
        ("1961/10/31", "1961-10-31"),
    ],
)
def test_dates(stated, date):
    assert read_string(f'<p class="decisiondate">{stated}</p>').date == date


def test_a_pages_date_and_a_town_are_not_taken_for_the_courts():
    document = read_string(f'<meta name="date" content="2020-01-02"><p class=court>(Ames.{BODY}')
    assert (document.court, document.date) == (None, None)


@pytest.mark.parametrize(
    "page",
    [
        "<pre>{}</pre>".format("\r\n".join(LINES)),
        "<pre>{}</pre>\n<pre>{}</pre>".format("\n".join(LINES[:3]), "\n".join(LINES[3:])),
        '<div style="white-space: pre-wrap">{}</div>'.format("\n".join(LINES)),
        "<br>\n".join(LINES),
        "<br><br>".join(SENTENCES),
        "".join(f"<p>{line}</p>" for line in LINES),
    ],
)
def test_wrapped_lines_are_joined(page):
    assert read(page) == SENTENCES


def test_numbers_stay_with_their_sentences():
    page = """<ol start=4><li><p>He left.<ol type=a><li>By car.<li>At night.</ol>
        <li value=9>No.</ol>
        <div><span class=num>10</span><p>She stayed.</p></div>
        <table><tr><td>11<td><p>It failed.<p>Badly.<tr><td>Rent<td>£5</table>"""
    assert read(page) == [
        *("4. He left.", "a. By car.", "b. At night.", "9. No.", "10 She stayed."),
        *("11 It failed.", "Badly.", "Rent £5"),
    ]


def test_a_declared_charset_is_honoured():
    page = '<meta charset="iso-8859-2"><p>Mr Dvořák left Łódź.</p>'
    assert read_bytes("a.html", page.encode("iso-8859-2")).sentences == ["Mr Dvořák left Łódź."]


@pytest.mark.parametrize(
    "page",
    [
        '<title>Index of /2020</title><pre><a href="a.pdf">a.pdf</a> 01-Jan-2020 12K</pre>',
        "<h1>Judgments</h1><p>Choose a case.</p>"
        + '<li><a href="/1">Pell v Hay [2020] UKSC 1</a> (1 May 2020)' * 20,
        f"<h1>Law Online</h1><p>{MENU}</p>",
        "<title>404 Not Found</title><p>The page was not found on this server.</p>",
    ],
    ids=["listing", "cases", "menu", "error"],
)
def test_other_pages_are_unsupported(page):
    with pytest.raises(Unreadable) as caught:
        read(page)
    assert caught.value.status == Status.UNSUPPORTED


def test_a_short_order_among_links_is_read():
    order = "The appeal is dismissed."
    assert read(f"<nav>{MENU * 9}</nav><p>{order}</p>") == [order]


def test_unclosed_tags_lose_nothing_up_to_the_limit():
    assert len(read("<p><font size=2>It failed." * 5000)) == 5000
    with pytest.raises(Unreadable, match="nested") as caught:
        read("<div>" * 100_001)
    assert caught.value.status == Status.TOO_LARGE
