import json

import pytest

from lexray.errors import UsageError
from marro.corpus import Corpus, LabelledDocument, read_corpus
from marro.folds import assign_folds, split_fold

CLEAN = 'He said "no\tFAC\nThe café must close.\tRatio\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\t\r\n\t\r\n").encode("cp1252"),
        f"Fictional case\n\nSentence\tLabel\n{CLEAN}".encode("utf-8-sig"),
        CLEAN.replace("FAC", " facts ").replace("Ratio", "Ratio of the decision").encode(),
        CLEAN.replace('He said "no', '"He said ""no"').encode(),
    ],
)
def test_tab_separated_files_as_people_save_them(tmp_path, content):
    (tmp_path / "a.TSV").write_bytes(content)
    (document,) = read_corpus(tmp_path).documents
    assert document.sentences == ['He said "no', "The café must close."]
    assert (document.labels, document.label_set) == (["FAC", "RATIO"], "marro")


@pytest.mark.parametrize(
    ("line", "message"),
    [("It fails.\tFCA", "line 3: unknown label 'FCA'"), ("It fails.,FAC", "line 3: expected")],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    (tmp_path / "a.txt").write_text(CLEAN + line)
    with pytest.raises(UsageError, match=message):
        read_corpus(tmp_path)


def test_build_json(tmp_path):
    spans = [(9, "\nIt\nfails.", "RPC"), (0, "JUDGMENT", "PREAMBLE")]
    result = [{"value": {"start": s, "text": text, "labels": [role]}} for s, text, role in spans]
    records = [{"id": i, "annotations": [{"result": r}]} for i, r in enumerate([result, []])]
    (tmp_path / "train.json").write_text(json.dumps(records))
    (document,) = read_corpus(tmp_path / "train.json").documents
    assert document.sentences == ["JUDGMENT", "It fails."]
    assert document.labels_in("build") == ["PREAMBLE", "RPC"]
    assert document.labels_in("marro") == ["NONE", "RPC"]
    (tmp_path / "train.json").write_text('{"id": 1}')
    with pytest.raises(UsageError, match="not in BUILD's format"):
        read_corpus(tmp_path)


def test_among_the_seven_roles_none_is_only_for_titles():
    sentences = ["Mr. Pell appeared for the appellant.", "He sued.", "ANALYSIS"]
    sentences += ["We have heard both the parties.", "He must win.", "Sd/-"]
    labels = ["NONE", "FAC", "NONE", "NONE", "ANALYSIS", "NONE"]
    document = LabelledDocument("a", sentences, labels, "build")
    assert document.labels_in("marro") == ["NONE", "FAC", "NONE", "RATIO", "RATIO", "NONE"]


def test_given_folds_are_used_and_checked(corpus_folder):
    folds = [["farm", "shop", "house"], ["lorry", "mill", "ship"]]
    (corpus_folder / "folds.json").write_text(json.dumps(folds))
    assert assign_folds(read_corpus(corpus_folder), 2) == [0, 0, 1, 1, 1, 0]
    (corpus_folder / "ship.txt").unlink()
    with pytest.raises(UsageError, match="see ship"):
        assign_folds(read_corpus(corpus_folder), 2)


def test_a_copy_of_a_test_document_is_never_trained_on(corpus_folder):
    first = read_corpus(corpus_folder)
    second = Corpus("copies", first.documents[1:])
    for fold in range(3):
        training, tests = split_fold([first, second], fold, 3)
        assert training
        assert not {d.id for d in training} & {d.id for test in tests for d in test.documents}


def test_the_published_corpora(data):
    uk, india, build = (read_corpus(data / "roles" / name) for name in ("uk", "india", "build"))
    sizes = [sum(len(d.labels) for d in corpus.documents) for corpus in (uk, india, build)]
    assert sizes == [18_155, 9_380, 28_986]
    fold = dict(zip((d.id for d in build.documents), assign_folds(build, 5), strict=True))
    for copies in ("4176 4273", "4206 4266", "4086 4238", "4102 4119 4276"):
        assert len({fold[name] for name in copies.split()}) == 1
