import csv
import io
import json

import pytest
from pytest import approx

from marro.corpus import read_corpus

ROLES = {"F": "FAC", "A": "ARG", "R": "RATIO", "D": "Dissent"}


@pytest.fixture
def annotator(tmp_path):
    """A folder with a file for each document, whose labels are given by their initials."""

    def write(name, text="Sentence {}.", **documents):
        (tmp_path / name).mkdir(parents=True)
        for document, initials in documents.items():
            lines = (f"{text.format(n)}\t{ROLES[i]}\n" for n, i in enumerate(initials))
            (tmp_path / name / f"{document}.txt").write_text("".join(lines))
        return tmp_path / name

    return write


@pytest.fixture
def report(lexray):
    def run(*args):
        done = lexray("roles", "agreement", *args, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_figures_worked_by_hand(annotator, report):
    found = report(
        annotator("asha", mill="FFAR", ship="FR"),
        annotator("ben", mill="FAAR", ship="FR"),
        annotator("chen", mill="FRAR", ship="RR"),
    )
    # Asha and Ben agree on 3 of 4 and on 2 of 2. They give F, A, R 3, 1, 2 and 2, 2, 2 times,
    # so chance is 12/36, and kappa (5/6 - 1/3) / (2/3).
    pair = found["pairs"][0]
    assert (pair["f_score"], pair["kappa"]) == approx((7 / 8, 3 / 4))
    # FAC: 2 shared of 3 and 2. Against the rest, 5/6 agree and chance is (3*2 + 3*4)/36.
    assert pair["roles"]["FAC"] == approx({"f_score": 4 / 5, "kappa": 2 / 3})
    assert found["f_score"] == approx((7 / 8 + 5 / 8 + 5 / 8) / 3)
    # By sentence, 1, 0, 1, 1, 1/3 and 1 of the pairs agree. F, A, R have 6, 4, 8 of 18 votes.
    assert found["kappa"] == approx((13 / 18 - 29 / 81) / (1 - 29 / 81))
    # ARG against the rest: only the second sentence is split, 1 to 2.
    assert found["roles"]["ARG"] == approx({"f_score": 7 / 9, "kappa": 19 / 28})
    (tie,) = found["ties"]
    assert (tie["doc_id"], tie["index"]) == ("mill", 1)
    assert tie["votes"] == {"asha": "FAC", "ben": "ARG", "chen": "RATIO"}


def test_documents_that_only_some_labelled(annotator, report, lexray):
    paths = [
        annotator("asha", mill="FA", ship="FA"),
        annotator("ben", mill="FA", ship="FF"),
        annotator("chen", mill="FA", farm="RRR"),
    ]
    found = report(*paths)
    assert found["partly_labelled"] == {"ship": ["asha", "ben"], "farm": ["chen"]}
    assert [pair["documents"] for pair in found["pairs"]] == [2, 1, 1]
    # 3 of 4 sentences agree. FAC's shares are 1, 0, 1 and 1/2, so chance is (25 + 9)/64.
    assert (found["sentences"], found["kappa"]) == (4, approx(7 / 15))
    assert found["gold_sentences"] == 6
    shown = lexray("roles", "agreement", *paths).stdout
    assert "farm: chen" in shown and "ship, index 1: ARG, FAC" in shown


def test_gold_is_a_corpus_and_settled_ties_join_it(annotator, report, lexray, storage):
    text = "=SUM({}) was José’s."
    paths = annotator("asha", text, mill="FAR"), annotator("ben", text, mill="FDR")
    report(*paths, "--out", storage)
    gold = read_corpus(storage)
    assert (gold.label_set, gold.documents[0].labels) == ("own", ["FAC", "RATIO"])
    ties = (storage / "ties.csv").read().decode("utf-8-sig")
    _, row = csv.reader(io.StringIO(ties))
    assert row == ["mill", "1", "'=SUM(1) was José’s.", "", "ARG", "Dissent"]

    (storage / "docs" / "ties.csv").publish(ties.replace(",,", ",dissent,").encode())
    (document,) = read_corpus(storage).documents
    assert document.sentences == [text.format(n) for n in range(3)]
    assert document.labels == ["FAC", "Dissent", "RATIO"]

    again = lexray("roles", "agreement", *paths, "--out", storage)
    assert (again.returncode, "not an empty folder" in again.stderr) == (2, True)


def test_annotators_of_one_file_each(annotator, report):
    first = annotator("a", "It’s  {}.", asha="FF") / "asha.txt"
    found = report(first, annotator("b", "It's {}.", ben="FF") / "ben.txt")
    assert (found["annotators"], found["f_score"], found["kappa"]) == (["asha", "ben"], 1, None)
    found = report(first, annotator("c", "It's {}.", asha="FA") / "asha.txt")
    assert found["annotators"] == ["a/asha.txt", "c/asha.txt"]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"mill": "F"}, "'mill' does not line up at sentence 2: asha has 'Sentence 1.'"),
        ({"mill": "FA", "text": "Line {}."}, "and ben has 'Line 0.'"),
        ({"ship": "FA"}, "asha has 'mill'; ben has 'ship'"),
    ],
)
def test_corpora_that_do_not_line_up(annotator, lexray, tmp_path, second, message):
    paths = annotator("asha", mill="FA"), annotator("ben", **second)
    done = lexray("roles", "agreement", *paths, "--out", tmp_path / "gold")
    assert (done.returncode, message in done.stderr) == (2, True)
    assert not (tmp_path / "gold").exists()


def test_one_annotator_is_not_enough(annotator, lexray):
    path = annotator("asha", mill="FA")
    assert "two annotators or more" in lexray("roles", "agreement", path).stderr
    assert "given twice" in lexray("roles", "agreement", path, path).stderr
