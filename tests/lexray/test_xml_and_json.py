import json

import pytest

from lexray.document import Status, Unreadable
from lexray.readers import read_bytes

META = """<meta><identification><FRBRWork><FRBRdate date="{}" name="{}"/><FRBRauthor href="#c"/>
    </FRBRWork></identification><references><TLCOrganization eId="c" showAs="Ames Court"/>
    </references><notes><note eId="n"><p>Or so.</p></note></notes>
    <proprietary><cite>[2020] AC 1</cite></proprietary></meta>"""


def akn(body, doctype=""):
    namespace = "http://docs.oasis-open.org/legaldocml/ns/akn/3.0"
    xml = f'{doctype}<akomaNtoso xmlns="{namespace}"><judgment>{body}</judgment></akomaNtoso>'
    return read_bytes("a.xml", xml.encode())


def test_akoma_ntoso():
    document = akn(
        META.format("2020-03-04", "judgment")
        + """<coverPage><p class="Header">Draft</p></coverPage><level><heading>Facts</heading>
        <paragraph><num>1.</num><subparagraph><num>(a)</num><content><p>He <i>left</i><!-- c -->
        early.<authorialNote marker="1"><p>At six.</p></authorialNote> She<marker name="tab"/>stayed
        a week.<noteRef href="#n" marker="2"/></p></content></subparagraph></paragraph></level>"""
    )
    assert document.sentences == [
        *("Facts", "1. (a) He left early.¹", "She stayed a week.²", "¹ At six.", "² Or so.")
    ]
    assert (document.court, document.citation) == ("Ames Court", "[2020] AC 1")
    assert document.date == "2020-03-04"
    assert akn(META.format("1000-01-01", "dummy") + "<p>No.</p>").date is None


def test_entities_are_not_expanded_and_the_text_around_them_stays(tmp_path):
    (tmp_path / "other.txt").write_text("elsewhere")
    (tmp_path / "a.dtd").write_text('<!ENTITY far "elsewhere">')
    doctype = f"""<!DOCTYPE akomaNtoso SYSTEM "{tmp_path.as_uri()}/a.dtd" [<!ENTITY own "inside">
        <!ENTITY file SYSTEM "{tmp_path.as_uri()}/other.txt">]>"""
    document = akn("<p>One &own; two &file; three &far; four&nbsp;five.</p>", doctype)
    assert document.sentences == ["One &own; two &file; three &far; four five."]


def test_entities_that_multiply_are_refused():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    with pytest.raises(Unreadable) as caught:
        akn("<p>&e9;</p>", f'<!DOCTYPE akomaNtoso [<!ENTITY e0 "ha">{entities}]>')
    assert caught.value.status == Status.TOO_LARGE


def test_depth():
    assert akn("<level>" * 2000 + "<p>Deep.</p>" + "</level>" * 2000).sentences == ["Deep."]
    with pytest.raises(Unreadable, match="nested"):
        akn("<level>" * 3000 + "</level>" * 3000)
    with pytest.raises(Unreadable, match="nested"):
        read_bytes("a.json", b"[" * 100_000)


@pytest.mark.parametrize("repeat", ["1 ", ""])
def test_cap_xml(repeat):
    xml = f"""<mets><xmlData><case><court>Ames Court</court><decisiondate>1887-05</decisiondate>
        <citation category="parallel">9 N.E. 2</citation><citation category="official">1 Ames 5
        </citation></case></xmlData><casebody><parties>Pell v. Hay</parties><opinion>
        <p>The judg\xadment <page-number>*6</page-number>stands.<footnotemark>1</footnotemark></p>
        <footnote label="1"><p>{repeat}In part.</p></footnote></opinion></casebody></mets>"""
    document = read_bytes("a.xml", xml.encode())
    assert document.sentences == ["Pell v. Hay", "The judgment stands.¹", "¹ In part."]
    assert (document.court, document.date) == ("Ames Court", "1887-05")
    assert document.citation == "1 Ames 5"


def test_cap_json():
    case = {
        "decision_date": "1887",
        "court": {"name": "Ames Court"},
        "citations": [{"cite": "9 N.E. 2"}, {"type": "official", "cite": "1 Ames 5"}],
        "casebody": {
            "parties": ["Pell v. Hay"],
            "head_matter": "Pell v. Hay",
            "opinions": [{"text": "We affirm."}, {"text": "I dissent."}],
        },
    }
    for value in (case, [case], {"results": [case]}):
        document = read_bytes("a.json", json.dumps(value).encode())
        assert document.sentences == ["Pell v. Hay", "We affirm.", "I dissent."]
        assert (document.court, document.date) == ("Ames Court", "1887")
        assert document.citation == "1 Ames 5"


@pytest.mark.parametrize(
    ("name", "content", "status"),
    [
        ("a.json", "{}", "unsupported"),
        ("a.json", "[1]", "unsupported"),
        ("index", '{"files": ["a.pdf"]}', "unsupported"),
        ("a.json", '[{"id": 1, "name": "Pell v. Hay"}]', "unsupported"),
        ("a.json", '{"casebody": {"status": "error_auth_required", "data": null}}', "unsupported"),
        ("a.json", '[{"casebody": "One."}, {"casebody": "Two."}]', "unsupported"),
        ("a.json", '{"casebody": "One."}\n{"casebody": "Two."}', "unsupported"),
        ("a.json", '{"casebody": {"opinions": [3]}}', "failed"),
        ("a.xml", '<alto><String CONTENT="Pell"/></alto>', "unsupported"),
        ("map", '<?xml version="1.0"?><urlset><loc>a.html</loc></urlset>', "unsupported"),
        ("a.xml", "<mets><note>A volume.</note></mets>", "unsupported"),
        ("a.xml", "<akomaNtoso><act><p>Be it enacted.</p></act></akomaNtoso>", "unsupported"),
    ],
)
def test_what_is_not_a_judgment(name, content, status):
    with pytest.raises(Unreadable) as caught:
        read_bytes(name, content.encode())
    assert caught.value.status == status
