import textwrap

import pytest

from lexray.document import Status, Unreadable
from lexray.readers import read_bytes
from lexray.readers.text import split_text

SENTENCES = [
    "The appellant was employed by the Northmarch Water Board as a clerk for eleven years.",
    "He was dismissed without a hearing, after a complaint by Mr. Orrin that he never saw.",
    "The Industrial Tribunal ordered that he be reinstated with the whole of his back wages.",
    "The Board says that the Tribunal had no power to do so under Section 11 of the Act.",
]
PROSE = " ".join(SENTENCES)
LINES = textwrap.wrap(PROSE, 60)


@pytest.mark.parametrize("width", [40, 55, 72, 100])
@pytest.mark.parametrize("newline", ["\n", "\n\n"])
def test_hard_wrapping_is_undone(width, newline):
    assert split_text(newline.join(textwrap.wrap(PROSE, width))).sentences == SENTENCES


def test_a_paragraph_a_line_keeps_its_headings():
    document = split_text(f"Background\n{PROSE}\nThe Law\n{PROSE}")
    assert document.sentences == ["Background", *SENTENCES, "The Law", *SENTENCES]
    assert document.paragraphs == [0, 1, 1, 1, 1, 2, 3, 3, 3, 3]


def test_a_number_on_its_own_line_joins_its_paragraph():
    assert split_text("1.\nThe appeal fails.\n2.\nNo costs.").sentences == [
        "1. The appeal fails.",
        "2. No costs.",
    ]


@pytest.mark.parametrize(
    ("broken", "rest", "whole"),
    [
        ("juris-\ndiction", "", "jurisdiction"),
        ("juris\xad\ndiction", "", "jurisdiction"),
        ("sub-\nsection", " That sub-section is clear.", "sub-section"),
        ("cross-\nexamination", "", "cross-examination"),
        ("Plaintiff-\nAppellant", "", "Plaintiff-Appellant"),
        ("third-\nparty", "", "third-party"),
        ("three-\nand four-day", "", "three- and four-day"),
        ("more-\nover", "", "moreover"),
        ("1989-\n90", "", "1989-90"),
    ],
)
def test_hyphens_at_line_ends(broken, rest, whole):
    text = f"The court below had much to say about the {broken} in its long judgment.{rest}"
    assert f" the {whole} in " in split_text(text).text


def test_the_documents_spelling_decides_however_many_hyphens_it_has():
    broken = "The court below had much to say about the sub-\nlease in its long judgment.\n"
    assert split_text(broken * 50 + "It was a sub-lease.").text.count("sub-lease") == 51
    assert split_text(broken * 50 + "It was a sublease.").text.count("sublease") == 51


@pytest.mark.parametrize("mark", ["Page 2 of 9", "- 2 -", "\n                 2\n"])
def test_a_page_number_is_not_spliced_in(mark):
    assert split_text("\n".join([*LINES[:2], mark, *LINES[2:]])).sentences == SENTENCES


def test_form_feeds_give_pages_and_running_heads_go():
    pages = [
        "\n".join(["PELL v. WATER BOARD", "", *LINES[start : start + 3], "", str(number)])
        for number, start in enumerate(range(0, len(LINES), 3), 1)
    ]
    document = split_text("\f".join(pages))
    assert document.sentences == SENTENCES
    assert document.pages == [1, 1, 2, 2]


@pytest.mark.parametrize("every", [1, 5])
def test_margin_line_numbers_go(every):
    lines = enumerate(textwrap.wrap(" ".join([PROSE] * 3), 60), 1)
    text = "\n".join(f"{'' if number % every else number:2}   {line}" for number, line in lines)
    assert split_text(text).sentences == SENTENCES * 3


@pytest.mark.parametrize(
    "text",
    [
        "Robbery:\n5 years.\nRape:\n10 years.\nAttempted murder:\n15 years.",
        "He must:\n" + "\n".join(f"{n} pay the sum that is due;" for n in range(1, 9)),
        "\n".join(f"{letter}\n{age} years" for age, letter in enumerate("ABCDEF")),
        "\f".join(f"Count {n}\nHe stole {n * 7} cars.\nVerdict: Guilty\n" for n in (1, 2, 3)),
        "He was fined.\n\nThe fine was reduced to\n250\n\fHe appeals.\nWe agree.",
        "The witness accepted this in the transcript at\npage 45\nand the judge relied on it.",
        "Digitally signed copies were exchanged.\nLocation: Leeds\nReason: illness",
    ],
)
def test_text_that_only_looks_like_furniture_stays(text):
    assert split_text(text).text.split() == text.split()


def test_a_heading_may_end_in_a_preposition():
    parts = ["He is a tenant.", "The decision appealed from", "2. The judge found against him."]
    assert split_text("\n\n".join(parts)).sentences == parts


def test_numbered_paragraphs_and_lists_of_numbers_stay():
    text = "\n".join(f"{number} {SENTENCES[number % 4]}" for number in range(1, 9))
    assert split_text(text).sentences == text.split("\n")
    assert "7 8 9" in " ".join(split_text("The plots were:\n7\n8\n9\nAll were sold.").sentences)


def test_a_signature_stamp_goes():
    stamp = ["Signature Not Verified", "Digitally signed by", "ANN PELL", "Date: 2021.08.21"]
    stamp += ["14:57:07 IST", "Reason:"]
    assert split_text("\n".join([*LINES[:2], *stamp, *LINES[2:]])).sentences == SENTENCES


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_endings(judgment, encoding, newline):
    text = judgment + "\nThe café’s “fee” of £5 under § 2 – paid.\n"
    data = text.replace("\n", newline).encode(encoding)
    assert read_bytes("a.txt", data) == split_text(text)


@pytest.mark.parametrize(
    ("name", "content", "status"),
    [
        ("a.txt", b"", Status.EMPTY),
        ("a.TXT", b" \r\n\t\n", Status.EMPTY),
        ("a.pdf", b"", Status.EMPTY),
        ("a.xlsx", b"PK", Status.UNSUPPORTED),
        ("a.txt", bytes(range(256)) * 20, Status.FAILED),
        ("a.txt", b"a" * (33 * 2**20), Status.TOO_LARGE),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_statuses(name, content, status):
    with pytest.raises(Unreadable) as error:
        read_bytes(name, content)
    assert error.value.status == status


def test_a_rare_name_does_not_change_the_encoding(examples):
    text = (examples / "fictional-bail-order.txt").read_text().replace("filed.", "filed. 慷岔奔按")
    assert "慷岔奔按" in read_bytes("a.txt", text.encode()).text


def test_latin_1_books(data):
    path = data / "claims/texts/mill-principles.txt"
    text = read_bytes(path.name, path.read_bytes(), "lines").text
    assert text.split() == path.read_text("cp1252").split()
