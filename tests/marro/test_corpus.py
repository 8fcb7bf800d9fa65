import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lexray.errors import UsageError
from marro.corpus import Corpus, LabelledDocument, read_corpora, read_corpus
from marro.folds import assign_folds, split_folds
from marro.labels import OWN, in_order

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
    [("It fails.\tFCA", "line 3: label 'FCA' looks missp"), ("It fails.,FAC", "line 3: expected")],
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
        training, tests = split_folds([first, second], 3)[fold]
        assert training
        assert not {d.id for d in training} & {d.id for test in tests for d in test.documents}


def test_the_published_corpora(data):
    uk, india, build = (read_corpus(data / "roles" / name) for name in ("uk", "india", "build"))
    sizes = [sum(len(d.labels) for d in corpus.documents) for corpus in (uk, india, build)]
    assert sizes == [18_155, 9_380, 28_986]
    fold = dict(zip((d.id for d in build.documents), assign_folds(build, 5), strict=True))
    for copies in ("4176 4273", "4206 4266", "4086 4238", "4102 4119 4276"):
        assert len({fold[name] for name in copies.split()}) == 1


CASES = {
    "mill": (['"No," said José; he left.', "It fails."], ["Background", "Holding"]),
    "7": (["She sued."], ["Background"]),
}
ROWS = [
    {"doc_id": name, "index": index, "text": text, "role": label}
    for name, columns in CASES.items()
    for index, (text, label) in enumerate(zip(*columns, strict=True))
]
CSV = (
    'Document ID,Sentence,Label\nmill,"""No,"" said José; he left.",Background\n'
    "7,She sued.,Background\nmill,It fails.,Holding\n"
)
TSV = "\n".join("\t".join(map(str, row)) for row in [ROWS[0], *(r.values() for r in ROWS)])


def contents(corpus):
    return {d.id: (d.sentences, d.labels) for d in corpus.documents}


def with_labels(path, **counts):
    labels = [label for label, count in counts.items() for _ in range(count)]
    path.write_text("".join(f"Sentence {n}.\t{label}\n" for n, label in enumerate(labels)))
    return path


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.csv", CSV.encode()),
        ("c.CSV", f"Labels\n\n{CSV},,\n".replace("\n", "\r\n").encode("utf-16")),
        ("c.csv", CSV.replace("d.,Background", "d., BACK GROUND").encode("cp1252")),
        ("c.csv", CSV.replace("\n7,", "\nDocument ID,Sentence,Label\n7,").encode()),
        ("c.tsv", TSV.encode()),
        ("c.txt", TSV.encode("utf-16")),
        (
            "c.tsv",
            TSV.replace("It fails.", '"It\nfails."')
            .replace('"No," said José; he left.', '"""No,"" said José; he left."')
            .encode(),
        ),
        ("c.jsonl", "\n".join(map(json.dumps, ROWS[::-1])).encode()),
        (
            "c.jsonl",
            "\n".join(
                json.dumps({"id": name, "text": "All of it.", "sentences": texts, "labels": labels})
                for name, (texts, labels) in CASES.items()
            ).encode(),
        ),
    ],
)
def test_tables_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    corpus = read_corpus(tmp_path / name)
    assert (contents(corpus), corpus.label_set) == (CASES, OWN)
    assert [corpus.documents[0].labels_in(other) for other in ("marro", "build")] == [None, None]


def test_the_output_of_lexray_label_is_a_corpus(tmp_path):
    (tmp_path / "sentences").mkdir()
    (tmp_path / "summary.json").write_text("{}")
    for number, rows in enumerate([ROWS[1::-1], ROWS[2:]]):
        table = pa.Table.from_pylist([row | {"page": None, "confidence": 0.5} for row in rows])
        pq.write_table(table, tmp_path / "sentences" / f"{number}.parquet")
    assert contents(read_corpus(tmp_path)) == contents(read_corpus(tmp_path / "sentences")) == CASES


def test_a_fold_column_and_numbers_for_labels(tmp_path):
    (tmp_path / "c.csv").write_text("doc,text,label,fold\na,A.,0,10\nb,B.,1.0,2\nc,C.,-1,10.0\n")
    corpus = read_corpus(tmp_path)
    assert corpus.folds == [["b"], ["a", "c"]]
    assert [d.labels for d in corpus.documents] == [["0"], ["1"], ["-1"]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.csv", 'Title\n\ndoc,text,label\na,"A\nB.",FAC\n\na,C.,\n', "line 7: the label is miss"),
        ("c.csv", "doc,text,label\na,A.,FAC\na,B, C.,FAC\n", "line 3: the row has 4 cells"),
        ("c.csv", "doc,text,label\na,A.,FAC\n,B.,FAC\n", "line 3: `doc` is empty"),
        ("c.csv", "doc,index,text,label\na,1,A.,FAC\na,1,B.,FAC\n", "line 3: .* already has"),
        ("c.csv", "doc,index,text,label\na,1,A.,FAC\na,,B.,FAC\n", "line 3: the index is miss"),
        ("c.csv", "doc,text,label,fold\na,A.,FAC,1\na,B.,FAC,2\n", "line 3: the fold is 2"),
        ("c.csv", "matter,text,label\na,A.,FAC\n", "no `doc_id` column .*matter"),
        ("c.csv", "id,text,label\n1,A.,FAC\n2,B.,FAC\n", "does not name documents"),
        ("c.csv", "doc,text,role,label\na,A.,FAC,ARG\n", "both `label` and `role`"),
        ("c.tsv", "a\tA.\tFAC\na\tB.\tFAC\n", "more than two columns"),
        ("c.jsonl", '\n{"text": "A.", "label": "FAC"}\n\n{"text"', "line 4: .* not valid JSON"),
        ("c.jsonl", '{"sentences": ["A.", "B."], "labels": [1]}', "line 1: 2 sentences but 1"),
        ("c.jsonl", '{"text": "A.", "labels": ["FAC", "ARG"]}', "line 1: expected one"),
        ("c.csv", "doc,text,label\nmill,A.,FAC\nMill,B.,FAC\n", "line 3: .* is spelt 'mill'"),
        ("c.txt", "FAC\tHe sued the mill.\n", "line 1: .* other way round"),
        ("c.jsonl", '[{"text": "A.", "label": "FAC"}]', "one JSON object on each line"),
        ("c.parquet", "PAR1", "damaged"),
        ("c.xlsx", "PK", "Save its sheet as CSV"),
    ],
)
def test_a_bad_table_is_explained(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(UsageError, match=f"{name}.*{message}"):
        read_corpus(tmp_path / name)


def test_two_files_do_not_share_a_document_by_accident(tmp_path):
    for name in ("dev.csv", "train.csv"):
        (tmp_path / name).write_text("doc,text,label\n1,A.,FAC\n")
    with pytest.raises(UsageError, match=r"train.csv, line 2: document '1' is also at .*dev.csv"):
        read_corpus(tmp_path)


@pytest.mark.parametrize(
    "counts",
    [
        {"FAC": 9, "ARG": 9, "ISSUE": 5, "RPC": 1},
        {"Facts": 9, "Ratio": 9, "Dissent": 3},
        {"Fact": 9, "Reasoning": 9, "Conclusion": 3},
        {"PRE_RELIED": 20, "PRE_NOT_RELIED": 1, "Order": 2},
        dict.fromkeys([*"0123456", "L10", "L11", "A", "B"], 3),
    ],
)
def test_own_label_sets_keep_their_spelling(tmp_path, counts):
    corpus = read_corpus(with_labels(tmp_path / "a.txt", **counts))
    assert (corpus.label_set, set(corpus.documents[0].labels)) == (OWN, set(counts))


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ({"Holding": 5, "Order": 4, "Holdnig": 3}, "line 10: .*Did you mean 'Holding'"),
        ({"FAC": 5, "RPC": 4, "Precedant": 9}, "line 10: .*Did you mean 'PRE'"),
        ({"Facts": 4, "Ratio": 5, "Fact": 6}, "line 10: .*Did you mean 'Facts'"),
        ({"ARG-P": 5, "ARG-R": 4}, "line 6: .*Did you mean 'ARG-P'"),
        ({"Holding": 30, "Dissent": 1}, "line 31: .*only 1 of 31"),
        ({"ARG": 30, "ISSUE": 1}, "line 31: .*only 1 of 31"),
        ({"ARG": 3, "ARG_PETITIONER": 2}, "line 4: .*mix BUILD's"),
        ({"FAC": 3, "?": 3}, "line 4: .*a gap"),
        ({"FAC": 3, "ARG": 3, "FAC/ARG": 2}, "line 7: .*several labels"),
    ],
)
def test_a_doubtful_label_must_be_listed(tmp_path, counts, message):
    path = with_labels(tmp_path / "a.txt", **counts)
    with pytest.raises(UsageError, match=f"(?s)a.txt, {message}.*--label-names.*labels.txt"):
        read_corpus(path)
    listed = read_corpus(path, list(counts))
    assert set(listed.documents[0].labels) == set(counts)
    (tmp_path / "labels.txt").write_text("\n".join(counts), "utf-8-sig")
    assert read_corpus(path).documents == read_corpus(tmp_path).documents == listed.documents


def test_listed_labels_are_the_only_ones_and_decide_the_set(tmp_path):
    path = with_labels(tmp_path / "a.txt", facts=2, Ratio=2)
    with pytest.raises(UsageError, match=r"line 3: .* not in --label-names. Did you mean 'Ratios'"):
        read_corpus(path, ["Facts", "Ratios"])
    corpus = read_corpus(path, ["FACTS", "Ratio", "Dissent"])
    assert (corpus.label_set, corpus.documents[0].labels[0]) == (OWN, "FACTS")


def test_own_corpora_share_their_labels_and_others_keep_theirs(tmp_path, corpus_folder):
    first = with_labels(tmp_path / "a.txt", Lower_court=30, Order=1)
    second = with_labels(tmp_path / "b.txt", **{"lower court": 2, "ORDER": 3})
    a, b, published = read_corpora([first, second, corpus_folder])
    assert set(a.documents[0].labels) == set(b.documents[0].labels) == {"Lower_court", "ORDER"}
    assert published.label_set == "marro"
    assert read_corpora([first, corpus_folder], ["Lower court", "Order"])[1] == published


def test_a_corpus_and_its_labels_on_any_storage(storage):
    (storage / "c.csv").publish(CSV.encode())
    assert contents(read_corpus(storage / "c.csv")) == CASES
    (storage / "labels.txt").publish(b"BACKGROUND, HOLDING\n")
    assert read_corpus(storage / "c.csv").documents[1].labels == ["BACKGROUND"]


def test_labels_have_a_fixed_order():
    assert in_order("marro", ["RPC", "FAC", "RPC"]) == ["FAC", "RPC"]
    assert in_order(OWN, ["10", "b", "2", "A", "C"]) == ["2", "10", "A", "b", "C"]
