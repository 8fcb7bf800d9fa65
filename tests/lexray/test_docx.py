import io
import zipfile

import pytest

from lexray.document import Status, Unreadable
from lexray.readers import limits, read_bytes

OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504)


def w(tag, *content, **attributes):
    written = "".join(f' w:{name}="{value}"' for name, value in attributes.items())
    return f"<w:{tag}{written}>{''.join(content)}</w:{tag}>"


def run(text, *looks):
    return w("r", w("rPr", *looks), w("t", text))


def paragraph(text, *properties):
    return w("p", w("pPr", *properties), run(text))


def numbered(number, depth=0):
    return w("numPr", w("ilvl", val=depth), w("numId", val=number))


def level(depth, numerals, pattern, *more):
    rules = w("start", val=1), w("numFmt", val=numerals), w("lvlText", val=pattern)
    return w("lvl", *rules, *more, ilvl=depth)


def field(code, *result):
    begin, separate, end = (
        w("r", w("fldChar", fldCharType=mark)) for mark in ("begin", "separate", "end")
    )
    return "".join([begin, code, separate, *result, end])


@pytest.fixture
def read(make_docx):
    return lambda *body, **parts: read_bytes("a.docx", make_docx("".join(body), **parts)).sentences


def test_tracked_changes_are_accepted(read):
    assert read(
        w("p", run("It is "), w("del", w("r", w("delText", "not "))), w("ins", run("allowed."))),
        w("p", w("pPr", w("rPr", w("del"))), w("moveFrom", run("Today ")), run("Costs ")),
        w("p", run("follow"), w("moveTo", run(" today")), run(".")),
        w("tbl", w("tr", w("trPr", w("del")), w("tc", paragraph("Gone.")))),
    ) == ["It is allowed.", "Costs follow today."]


def test_automatic_numbers(read):
    levels = (
        level(0, "decimal", "%1."),
        level(1, "lowerLetter", "(%2)", w("pStyle", val="Sub")),
        level(2, "lowerRoman", "%1.%2.%3", w("isLgl")),
        level(3, "lowerRoman", "(%4)", w("lvlRestart", val=0)),
    )
    uses = w("abstractNumId", val=0)
    numbering = [
        w("abstractNum", w("styleLink", val="List"), *levels, abstractNumId=0),
        w("abstractNum", w("numStyleLink", val="List"), abstractNumId=1),
        w("num", uses, numId=1),
        w("num", uses, w("lvlOverride", w("startOverride", val=7), ilvl=0), numId=2),
        w("num", uses, w("lvlOverride", level(0, "upperRoman", "%1."), ilvl=0), numId=3),
        w("num", w("abstractNumId", val=1), numId=4),
    ]
    styles = [
        w("style", w("pPr", w("numPr", w("numId", val=1))), styleId="Main"),
        w("style", w("basedOn", val="Main"), styleId="Sub"),
        w("style", w("basedOn", val="Loop"), styleId="Loop"),
    ]
    main, sub = w("pStyle", val="Main"), w("pStyle", val="Sub")
    cases = [
        *((main, "1. "), (sub, "(a) "), (sub, "(b) "), (numbered(1, 2), "1.2.1 ")),
        *((numbered(1, 3), "(i) "), (main + numbered(0), ""), (main, "2. "), (sub, "(a) ")),
        *((numbered(1, 3), "(ii) "), (numbered(2), "7. "), (numbered(2), "8. ")),
        *((numbered(3), "IX. "), (numbered(4), "10. "), (w("pStyle", val="Loop"), "")),
    ]
    deleted = w("p", w("pPr", main, w("rPr", w("del"))), w("del", run("Gone.")))
    body = [paragraph("He left.", properties) for properties, _ in cases]
    found = read(deleted, *body, numbering="".join(numbering), styles="".join(styles))
    assert found == [f"{label}He left." for _, label in cases]


def test_what_is_shown_is_read_once(read):
    box = w("pict", w("txbxContent", paragraph("In a box.")))
    both = f"<mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
    code = w("r", w("instrText", "IF ")) + field(w("r", w("instrText", "REF a")), run("9"))
    assert read(
        w(
            "p",
            w("hyperlink", run("See ")),
            w("r", f"<mc:AlternateContent>{both}</mc:AlternateContent>"),
            w("sdt", w("sdtContent", run("paragraph "))),
            field(code, run("4")),
            run(" secretly", w("vanish")),
            run(" secretly", w("rStyle", val="Hidden")),
            w("r", w("noBreakHyphen"), w("t", "5"), w("tab"), w("t", "above.")),
        ),
        w("sdt", w("sdtPr", w("showingPlcHdr")), w("sdtContent", paragraph("Click here."))),
        w("tbl", w("tr", w("tc", paragraph("Rent")), w("tc", paragraph("£5")))),
        styles=w("style", w("rPr", w("vanish")), styleId="Hidden"),
        header1=paragraph("Approved judgment"),
        comments=w("comment", paragraph("Check this.")),
    ) == ["See paragraph 4-5 above.", "In a box.", "Rent £5"]


def test_notes_follow_their_paragraph(read):
    def call(kind):
        return w("r", w(f"{kind}Reference", id=5))

    assert read(
        w("p", run("He left."), call("footnote"), run(" She stayed."), call("endnote")),
        w("p", run("It was 9 m"), run("2", w("vertAlign", val="superscript")), run(" in all.")),
        footnotes=w("footnote", w("p", w("r", w("footnoteRef")), run(" At six.")), id=5),
        endnotes=w("endnote", paragraph("A week."), id=5),
    ) == ["He left.¹", "She stayed.¹", "¹ At six.", "¹ A week.", "It was 9 m² in all."]


def zipped(name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, "<a/>")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "status", "cause"),
    [
        ("a.docx", OLE + "EncryptedPackage".encode("utf-16-le"), "failed", "password"),
        ("a.doc", OLE, "unsupported", "save the file as .docx"),
        ("a.docx", OLE, "unsupported", "save the file as .docx"),
        ("a.doc", rb"{\rtf1 He left.}", "unsupported", "save the file as .docx"),
        ("a.docx", zipped("xl/workbook.xml"), "unsupported", "not a Word"),
        ("a.docx", zipped("word/styles.xml"), "failed", "damaged"),
    ],
    ids=["password", "doc", "renamed doc", "rtf", "workbook", "no body"],
)
def test_refusals(name, content, status, cause):
    with pytest.raises(Unreadable, match=cause) as caught:
        read_bytes(name, content)
    assert caught.value.status == status


def test_the_unpacked_size_is_limited(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(Unreadable, match="unpacked") as caught:
        read(" " * 2**21)
    assert caught.value.status == Status.TOO_LARGE
