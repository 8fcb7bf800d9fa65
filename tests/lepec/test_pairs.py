import gzip
import json
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lepec.pairs import Pair, read_pairs
from lepec.pool import Question, distinct, read_given_answers, read_pool, starter_pool, write_pool
from lepec.ranking import read_candidates
from lexray.errors import UsageError
from lexray.storage import locate
from lexray.workspace import digest

EXPECTED = [
    Pair("The café closed. Rent was due.", "Is rent owed?", True, "7"),
    Pair("The café closed. Rent was due.", "Was there a will?", False, "7"),
]
CLEAN = "case_id,facts,issue,label\n" + "".join(
    f"7,{p.facts},{p.issue},{int(p.label)}\n" for p in EXPECTED
)


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace(",", ";").encode("utf-8-sig"),
        f"My pairs\n\n{CLEAN},,,\n".encode(),
        CLEAN.replace("case_id,facts,issue,label", "Case ID,FACTS,Issue,Label").encode(),
        CLEAN.replace(",1\n", ",Yes\n").replace(",0\n", ",NO\n").encode(),
        CLEAN.replace(",0\n", ",-1\n").encode(),
        CLEAN.replace(",1\n", ",1.0\n").replace(",0\n", ",Not relevant\n").encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, data):
    (tmp_path / "pairs.CSV").write_bytes(data)
    assert read_pairs(tmp_path / "pairs.CSV", labelled=True) == EXPECTED


def test_facts_may_be_a_list(tmp_path):
    facts = ["The café closed.", "Rent was due."]
    rows = [{"case_id": 7, "facts": facts, "issue": p.issue, "label": p.label} for p in EXPECTED]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "pairs.parquet")
    (tmp_path / "pairs.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for name in ("pairs.parquet", "pairs.jsonl"):
        assert read_pairs(tmp_path / name, labelled=True) == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",0\n", ",maybe\n", "line 3: the label 'maybe' is unknown"),
        (",1\n", ",-1\n", "line 2: the label '-1' is unknown"),
        (",0\n", ",\n", "line 3: the label is missing"),
        ("Was there a will?", " ", "line 3: `issue` has no text"),
        (",0\n", ",1\n", "line 2: this pair and all 1 after it are relevant"),
        ("facts", "story", "no `facts` column"),
    ],
)
def test_a_bad_row_is_named(tmp_path, old, new, message):
    (tmp_path / "pairs.csv").write_text(CLEAN.replace(old, new))
    with pytest.raises(UsageError, match=message):
        read_pairs(tmp_path / "pairs.csv", labelled=True)


def test_lics_files(tmp_path):
    issues = [{"issue": p.issue, "relevance_label": "?", "label": int(p.label)} for p in EXPECTED]
    case = {"case_id": 7, "case_name": "A v B", "facts": ["The café closed.", "Rent was due."]}
    (tmp_path / "LIC.json").write_text(json.dumps([case | {"issues": issues}]))
    (tmp_path / "LICU.json").write_text(json.dumps([case | {"issues": [{"issue": "Is it?"}]}]))
    questions = [{"id": n, "question": f"Is it {n}?", "explanation": "."} for n in (1, 2)]
    (tmp_path / "questions.json").write_text(json.dumps(questions))
    scores = [{"id": 2, "attached_scores": [0.25, 0.5]}, {"id": 1, "attached_scores": [1, 0]}]
    file = locate(tmp_path / "scores.json.gz")
    file.publish(gzip.compress(json.dumps(scores).encode()))

    assert read_pairs(tmp_path / "LIC.json", labelled=True) == EXPECTED
    assert [pair.issue for pair in read_pairs(tmp_path / "LICU.json")] == ["Is it?"]
    assert read_pool(tmp_path / "questions.json") == [Question("Is it 1?"), Question("Is it 2?")]
    pool, answers = read_given_answers(file, EXPECTED, locate(tmp_path / "questions.json"))
    assert [question.text for question in pool] == ["Is it 2?", "Is it 1?"]
    np.testing.assert_array_equal(answers, [[0.25, 1], [0.5, 0]])
    with pytest.raises(UsageError, match="question 1 has 2 scores for 1 pairs"):
        read_given_answers(file, EXPECTED[:1])
    with pytest.raises(UsageError, match="case 1, issue 1: the label is missing"):
        read_pairs(tmp_path / "LICU.json", labelled=True)


def test_a_pool_survives_its_file_and_holds_no_formula(storage):
    pool = [Question("=Is it owed?", "debt", ("123e45678901",)), Question("Is it late?")]
    write_pool(pool, storage / "pool.csv")
    assert b",'=Is it" in (storage / "pool.csv").read()
    assert read_pool(storage / "pool.csv") == pool


def test_repeated_questions_merge_with_their_sources():
    twice = [Question("Is it due?", "", ("a",)), Question("is it  DUE", "", ("b",))]
    assert distinct(twice) == [Question("Is it due?", "", ("a", "b"))]
    assert distinct([*twice, Question("Is it due?")]) == [Question("Is it due?")]


def test_the_starter_lists(tmp_path):
    assert len(starter_pool()) > len(starter_pool(subjects_only=True)) > 800
    assert len(read_candidates()) > 100
    (tmp_path / "mine.txt").write_text("Is rent owed?\n\nIS RENT OWED\n---\nWas notice given?\n")
    assert read_candidates(tmp_path / "mine.txt") == ["Is rent owed?", "Was notice given?"]


ISSUES = ["Is rent owed?", "S. 21: was notice given?"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "Issues:\n_____\n1. {}\n(b) {}\n"),
        ("a.md", "# My list\n- {}\n* {}\n"),
        ("a.json", '["{}", "{}"]'),
        ("a.json", '{{"issues": [{{"Issue": "{}"}}, "{}"]}}'),
        ("a.json", '[{{"facts": ["It leaked."], "issues": [{{"issue": "{}"}}, "{}"]}}]'),
        ("a.docx", "<p><r><t>1. {}</t></r></p><p><r><t>2. {}</t></r></p>"),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, name, text):
    (file := tmp_path / name).write_text(text := text.format(*ISSUES))
    if name == "a.docx":
        space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        with zipfile.ZipFile(file, "w") as word:
            xml = f'<document xmlns="{space}"><body>{text}</body></document>'
            word.writestr("word/document.xml", xml)
    assert read_candidates(file) == ISSUES


@pytest.mark.parametrize(
    ("name", "message"), [("a.pdf", "Give a .txt or .docx"), ("a.json", "issue 1 has no `issue`")]
)
def test_another_kind_of_list_gets_a_message(tmp_path, name, message):
    (tmp_path / name).write_text('[{"text": "Is rent owed?"}]')
    with pytest.raises(UsageError, match=message):
        read_candidates(tmp_path / name)


@pytest.mark.parametrize(
    "scores",
    [
        {"model": "m", "scores": [{"question": "Is it due?", "attached_scores": [0.25, 1]}]},
        {"Is it due?": {"attached_scores": [0.25, 1]}},
        {"Is it due?": [0.25, 1]},
    ],
)
def test_scores_in_other_layouts_and_already_unpacked(tmp_path, scores):
    (tmp_path / "s.json.gz").write_text(json.dumps(scores))
    pool, answers = read_given_answers(locate(tmp_path / "s.json.gz"), EXPECTED)
    assert pool == [Question("Is it due?")] and answers.tolist() == [[0.25], [1]]


def test_a_pool_chooses_among_given_scores_and_lends_its_sources(tmp_path):
    (tmp_path / "s.json").write_text(json.dumps({"Is it 1?": [0, 0], "Is it 2?": [1, 0]}))
    write_pool(wanted := [Question("Is it 2?", "debt", ("123e45678901",))], tmp_path / "pool.csv")
    scores, questions = locate(tmp_path / "s.json"), locate(tmp_path / "pool.csv")
    pool, answers = read_given_answers(scores, EXPECTED, questions)
    assert pool == wanted and answers.tolist() == [[1], [0]]


def test_a_cases_pairs_share_their_facts_and_keep_their_keys():
    pairs = [Pair('The "café"  closed.', f"Is it {n}\\?") for n in range(9)]
    assert len({id(pair.facts) for pair in pairs}) == 1
    assert [pair.key for pair in pairs] == [digest([pair.facts, pair.issue]) for pair in pairs]
