"""What every reader must do, whatever its format."""

import gzip
import json
import subprocess
import sys
from html import escape
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.formats import agreement, judgment_pairs
from lexray.document import Status, Unreadable
from lexray.errors import UsageError
from lexray.readers import check_readable, limits, read_bytes, read_document, read_string

PARAGRAPHS = [
    ["1. Mr. Pell ran the Café Rouge.", "He paid Rs. 5,000 to Hay & Co."],
    ["2. The judge called it “a sham”.", "We agree."],
    ["3. The appeal fails.", "We agree."],
]
TEXTS = [" ".join(paragraph) for paragraph in PARAGRAPHS]
SENTENCES = [sentence for paragraph in PARAGRAPHS for sentence in paragraph]


def tagged(texts, start="<p>", end="</p>"):
    return "".join(f"{start}{escape(text)}{end}\n" for text in texts)


def casebody(texts):
    return f"<casebody><opinion>{tagged(texts)}</opinion></casebody>"


def case(body):
    return json.dumps({"id": 1, "casebody": body}, ensure_ascii=False, indent=1)


def opinions(texts):
    return {"head_matter": "", "opinions": [{"text": "\n".join(texts)}]}


WRITERS = {
    "a.txt": "\n\n".join,
    "a.html": lambda t: f"<!DOCTYPE html>\n<html><body>{tagged(t)}</body></html>",
    "a.xhtml": lambda t: f'<?xml version="1.0"?>\n<html><body>{tagged(t)}</body></html>',
    "a.akn": lambda t: f"<akomaNtoso><judgment>{tagged(t)}</judgment></akomaNtoso>",
    "casebody.xml": lambda t: f'<?xml version="1.0" encoding="utf-8"?>\n{casebody(t)}',
    "mets.xml": lambda t: f"<mets><note>Scanned.</note><xmlData>{casebody(t)}</xmlData></mets>",
    "static.json": lambda t: case(opinions(t)),
    "bulk.json": lambda t: case({"status": "ok", "data": opinions(t)}),
    "bulk-xml.json": lambda t: case({"data": casebody(t)}),
    "bulk-html.json": lambda t: case({"data": f'<section class="casebody">{tagged(t)}</section>'}),
}
NAMES = [*WRITERS, "a.docx", "a.pdf"]
every_format = pytest.mark.parametrize("name", NAMES)


@pytest.fixture(scope="module")
def write(make_docx, make_pdf):
    def write(name, texts=TEXTS):
        if name == "a.docx":
            return make_docx(tagged(texts, "<w:p><w:r><w:t>", "</w:t></w:r></w:p>"))
        if name == "a.pdf":
            lines = [(40, 700 - 60 * (row % 10), 9, text) for row, text in enumerate(texts)]
            return make_pdf(*[lines[row : row + 10] for row in range(0, len(lines) or 1, 10)])
        return WRITERS[name](texts).encode()

    return write


def refusal(name, data):
    with pytest.raises(Unreadable) as caught:
        read_bytes(name, data)
    assert caught.value.cause
    return caught.value


@every_format
def test_sentences_and_their_places(write, name):
    document = read_bytes(name, write(name))
    assert document.sentences == SENTENCES
    assert document.paragraphs == [0, 0, 1, 1, 2, 2]
    assert all(end < start for end, start in zip(document.ends, document.starts[1:], strict=False))
    assert set(document.pages) == {1 if name == "a.pdf" else None}
    assert (document.court, document.date, document.citation, document.warning) == (None,) * 4


@every_format
def test_a_line_is_a_sentence_on_request(write, name):
    assert read_bytes(name, write(name), "lines").sentences == TEXTS
    with pytest.raises(UsageError):
        read_bytes(name, write(name), "words")


@every_format
def test_any_file_may_be_compressed(write, name, tmp_path):
    (tmp_path / f"{name}.GZ").write_bytes(gzip.compress(write(name)))
    assert read_document(tmp_path / f"{name}.GZ").sentences == SENTENCES


@every_format
def test_content_outranks_the_name(write, name):
    others = ["", "Pell v. Hay", name.upper(), "b.txt", "b.html"]
    if name != "a.txt":
        others += ["b.doc", "b.docx", "b.xml", "b.json", "b.pdf"]
    for other in others:
        assert read_bytes(other, write(name)).sentences == SENTENCES


@every_format
def test_blank_is_empty(write, name):
    for data in (b"", b" \r\n", write(name, []), write(name, [" "])):
        assert refusal(name, data).status == Status.EMPTY


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_encodings_and_line_endings(name, encoding, ending):
    data = WRITERS[name](TEXTS).replace("\n", ending).encode(encoding)
    assert read_bytes(name, data).sentences == SENTENCES


@every_format
def test_damage_fails(write, name):
    assert refusal(name, bytes(range(256)) * 9 + bytes(999)).status == Status.FAILED
    if not name.endswith(("txt", "html")):
        assert refusal(name, write(name)[:-40]).status == Status.FAILED


@every_format
@settings(max_examples=40)
@given(place=st.floats(0, 1), cut=st.integers(0, 9), junk=st.binary(max_size=4))
def test_any_damage_is_read_or_refused(write, name, place, cut, junk):
    data = write(name)
    start = int(place * len(data))
    try:
        document = read_bytes(name, data[:start] + junk + data[start + cut :])
    except Unreadable:
        return
    assert all(document.sentences)


@every_format
def test_limits(write, name, monkeypatch):
    with pytest.raises(Unreadable, match="the limit") as caught:
        check_readable(name, 2**30)
    assert caught.value.status == Status.TOO_LARGE
    for limit, value in (("MAX_SENTENCES", 5), ("MAX_CHARACTERS", 100)):
        with monkeypatch.context() as patch:
            patch.setattr(limits, limit, value)
            assert refusal(name, write(name)).status == Status.TOO_LARGE


@pytest.mark.parametrize("name", ["a.html", "a.akn", "a.docx"])
def test_a_node_beyond_libxml2s_usual_limit_is_whole(write, name):
    text = "word " * 2_100_000 + "end"
    assert read_bytes(name, write(name, [text]), "lines").sentences == [text]


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith("json")])
def test_strings(name):
    assert read_string(WRITERS[name](TEXTS)).sentences == SENTENCES


@pytest.mark.parametrize("split", ["auto", "lines"])
def test_half_a_surrogate_pair_never_reaches_the_text(split):
    assert read_string("Allowed.\ud83d", split).text.encode().startswith(b"Allowed.")


def test_a_string_is_text_unless_plainly_markup():
    for text in ("<The witness nods> He agreed.", "It held that a <p> tag is code.", '{"a": 1}'):
        assert read_string(text).sentences == [text]
    with pytest.raises(Unreadable, match="no text"):
        read_string(" ")


def test_parsers_are_imported_only_when_needed():
    code = "import sys, lexray.readers as r; r.read_string('A.'); sys.exit('lxml' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_real_samples(data):
    for folder in ("html", "xml", "json", "docx"):
        for path in (data / "formats" / folder).iterdir():
            document = read_document(path)
            assert len(document.sentences) > 40
            assert all(a < b for a, b in pairwise(document.starts))
            if folder in ("xml", "json"):
                assert document.court and document.citation and len(document.date) == 10


def test_real_cap_cases_read_alike_as_html_and_json(data):
    for path in (data / "formats/html").glob("capstatic_*"):
        twin = data / "formats/json" / f"{path.stem.replace('static', '')}.json"
        html, other = read_document(path), read_document(twin)
        assert (html.sentences, html.date) == (other.sentences, other.date)


def test_real_judgments_are_labelled_alike_as_xml_and_docx(data, model):
    for xml, docx in judgment_pairs(data / "formats"):
        count, matched, same = agreement(model, xml, docx)
        assert matched >= 0.9 * count and same >= 0.9 * matched
