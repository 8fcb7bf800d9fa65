import random
import textwrap

import pytest
from PIL import Image

from lexray.document import Status, Unreadable
from lexray.readers import read_bytes, read_document

SENTENCES = [
    "1. The appellant was employed by the Water Board as a clerk from 1961 until he was sacked.",
    "He was given no hearing, and the complaint that had been made was never put to him.",
    "The Industrial Tribunal ordered that he be reinstated with the whole of his lost wages.",
    "The Board now says that the Tribunal had no power to make any such order under the Act.",
    "That argument was not raised before the High Court, and we see no reason to allow it now.",
]
LINES = textwrap.wrap(" ".join(SENTENCES), 60)
CHARACTER = 7.2


def body(lines, top=700):
    return [(72, top - 18 * row, 12, line) for row, line in enumerate(lines)]


def three_pages(*extras):
    return [body(LINES[3 * page : 3 * page + 3]) + list(extra) for page, extra in enumerate(extras)]


def test_sentences_run_over_pages_past_heads_and_numbers(make_pdf):
    furniture = [
        [(72, 780, 9, "Pell v. Water Board"), (300, 40, 9, f"Appeal 4 of 2020 Page {n}")]
        for n in (1, 2, 3)
    ]
    document = read_bytes("a.PDF", make_pdf(*three_pages(*furniture)))
    assert document.sentences == SENTENCES
    assert document.pages == [1, 1, 1, 2, 3]


@pytest.mark.parametrize("label", ["raised", "plain"])
def test_a_footnote_follows_its_paragraph_and_its_call_stays_raised(make_pdf, label):
    pages = three_pages([], [], [])
    head, tail = LINES[1].split("1961")
    x = 72 + CHARACTER * len(head + "1961")
    pages[0][1:2] = [(72, 682, 12, head + "1961"), (x, 687, 7, "2"), (x + 4.2, 682, 12, tail)]
    note = "The year is disputed."
    raised = [(72, 84, 6, "2"), (80, 80, 9, note)]
    pages[0] += raised if label == "raised" else [(72, 80, 9, f"2 {note}")]
    document = read_bytes("a.pdf", make_pdf(*pages))
    assert document.sentences == [
        SENTENCES[0].replace("1961", "1961²"),
        *SENTENCES[1:],
        f"² {note}",
    ]
    assert document.pages[-1] == 1


@pytest.mark.parametrize(("marks", "pitch"), [("12345678", 18), ("ABC", 54)])
def test_margin_numbers_and_letters_go(make_pdf, marks, pitch):
    page = [(40, 700 - pitch * row, 12, mark) for row, mark in enumerate(marks)] + body(LINES)
    for drawn in (page, sorted(page, key=lambda item: -item[1])):
        assert read_bytes("a.pdf", make_pdf(drawn)).sentences == SENTENCES


def test_a_watermark_is_not_read(make_pdf):
    def page(canvas):
        canvas.setFont("Courier", 12)
        for row, line in enumerate(LINES):
            canvas.drawString(72, 700 - 18 * row, line)
            if row == 2:
                canvas.saveState()
                canvas.rotate(45)
                canvas.drawString(400, 100, "CERTIFIED COPY")
                canvas.restoreState()

    assert read_bytes("a.pdf", make_pdf(page)).sentences == SENTENCES


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_turned_page(make_pdf, angle):
    def page(canvas):
        canvas.translate(300, 420)
        canvas.rotate(angle)
        canvas.setFont("Courier", 12)
        for row, line in enumerate(LINES):
            canvas.drawString(-220, 100 - 18 * row, line)

    document = read_bytes("a.pdf", make_pdf(page))
    assert (document.sentences, set(document.paragraphs)) == (SENTENCES, {0})


def test_pages_that_repeat_their_wording_keep_it(make_pdf):
    assert read_bytes("a.pdf", make_pdf(*[body(LINES)] * 5)).sentences == SENTENCES * 5


def scan(stamp=""):
    def page(canvas):
        canvas.drawInlineImage(Image.new("L", (20, 20), 200), 0, 0, 595, 842)
        canvas.drawString(72, 800, stamp)

    return page


def test_pages_without_usable_text_need_ocr(make_pdf):
    shifted = ["".join(chr(ord(c) - 29) if c.isalpha() else c for c in line) for line in LINES]
    stamps = [[(72, 800, 9, f"Case 1:20-cv-1 Filed 01/02/20 Page {n} of 3")] for n in (1, 2, 3)]
    for pages in ([scan()], [scan("Filed 2 May 2020")] * 2, stamps, [body(shifted)]):
        with pytest.raises(Unreadable) as error:
            read_bytes("a.pdf", make_pdf(*pages))
        assert error.value.status == Status.NEEDS_OCR


def test_a_scan_is_read_once_ocr_has_found_even_a_few_words(make_pdf):
    def page(canvas):
        scan()(canvas)
        canvas.drawString(72, 700, "Appeal dismissed.", mode=3)

    document = read_bytes("a.pdf", make_pdf(page))
    assert (document.sentences, document.warning) == (["Appeal dismissed."], None)


def test_a_few_scanned_pages_are_reported(make_pdf):
    document = read_bytes("a.pdf", make_pdf(*three_pages([], [], []), scan()))
    assert document.sentences == SENTENCES
    assert document.warning == "scanned pages were not read: 4"


def test_a_seal_is_not_a_scan(make_pdf):
    def seal(canvas):
        canvas.drawInlineImage(Image.new("L", (20, 20)), 250, 600, 80, 80)

    document = read_bytes("a.pdf", make_pdf(body(LINES), seal))
    assert (document.sentences, document.warning) == (SENTENCES, None)


def test_broken_files_fail_with_the_cause(make_pdf):
    for content, cause in [
        (make_pdf(body(LINES))[:500], "truncated"),
        (make_pdf(body(LINES), encrypt="secret"), "password"),
        (make_pdf(body(LINES)).replace(b"/Count 1", b"/Count 2"), "Failed to load page"),
        (random.Random(0).randbytes(3000), "damaged"),
    ]:
        with pytest.raises(Unreadable, match=cause) as error:
            read_bytes("a.pdf", content)
        assert error.value.status == Status.FAILED


def test_a_blank_page_is_empty_and_a_one_line_order_is_not(make_pdf):
    assert read_bytes("a.pdf", make_pdf(body(["Dismissed."]))).sentences == ["Dismissed."]
    with pytest.raises(Unreadable) as error:
        read_bytes("a.pdf", make_pdf([]))
    assert error.value.status == Status.EMPTY


@pytest.mark.parametrize(
    ("name", "kept", "gone"),
    [
        ("insc_12", "FACTUAL ASPECTS\n\n1. The appellant", "Page 3 of 7"),
        ("insc_24", "government securities into the following", "Page 2 of 45"),
        ("insc_3", "thirty-three persons", "SLP(C) 9202"),
        ("insc_28", "(Determination of Value) Rules", "Determination 2"),
        ("cl_opinion_pdf_text_based", "flows into Louisiana, where", "Cite as:"),
        ("cl_opinion_tax", "section 6662(a)² for both", "[*3]"),
    ],
)
def test_real_pdfs(data, name, kept, gone):
    text = read_document(data / f"formats/pdf/{name}.pdf").text
    assert kept in text
    assert gone not in text
