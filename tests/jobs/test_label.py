import hashlib
import json
import shutil
import subprocess
import sys
from collections import Counter

import pyarrow.parquet as pq
import pytest

from lexray.results.tables import SENTENCES
from marro.labels import LABEL_SETS


@pytest.fixture
def court(tmp_path, examples):
    return shutil.copytree(examples, tmp_path / "court", ignore=lambda *_: ["claims", "issues"])


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_every_input_gets_one_row(lexray, court, out, rows, make_pdf, make_tar, judgment, model):
    pdf = make_pdf([(72, 700, 12, "The appeal is dismissed.")])
    make_tar(
        court / "cases.tar",
        [("a.pdf", pdf), ("cut.pdf", pdf[:300]), ("index.json", b'{"files": []}')],
    )
    (court / "blank.txt").write_text("\n")
    (court / "hindi.txt").write_text("अपील खारिज की जाती है। " * 9)
    result = lexray("label", court, "--out", out)
    assert (result.returncode, result.stderr) == (0, "")
    assert "Labelled 4 of 8 documents" in result.stdout

    documents = {row["doc_id"]: row for row in rows(out, "documents")}
    assert {key: row["status"] for key, row in documents.items() if row["error"]} == {
        "court/blank.txt": "empty",
        "court/cases.tar/cut.pdf": "failed",
        "court/cases.tar/index.json": "unsupported",
        "court/hindi.txt": "unsupported",
    }
    member = documents["court/cases.tar/a.pdf"]
    assert member["source"] == f"{court}/cases.tar/a.pdf"
    assert member["sha256"] == hashlib.sha256(pdf).hexdigest()

    sentences = rows(out, "sentences")
    for row in sentences:
        assert documents[row["doc_id"]]["text"][row["start"] : row["end"]] == row["text"]
        assert row["page"] == (1 if row["doc_id"].endswith(".pdf") else None)
    tenancy = [(r["index"], r["text"], r["role"]) for r in sentences if "tenancy" in r["doc_id"]]
    assert tenancy == [(s.index, s.text, s.role) for s in model.label(judgment)]

    summary = json.loads((out / "summary.json").read_text())
    assert summary["roles"] == Counter(row["role"] for row in sentences)
    assert summary["statuses"]["ok"] == 4
    assert set(summary["seconds"]) == {"read", "label", "write", "wall"}
    assert lexray("label", court, "--out", out, "--strict").returncode == 1


def test_nothing_labelled_exits_1_with_readable_tables(lexray, tmp_path, out):
    (tmp_path / "a.txt").touch()
    assert lexray("label", tmp_path / "a.txt", "--out", out).returncode == 1
    assert pq.read_table(out / "sentences").schema == SENTENCES


def test_a_sentence_too_long_to_read_is_kept_whole_and_counted(lexray, tmp_path, out, rows):
    text = "the appeal and " * 5000 + "costs"
    (tmp_path / "a.txt").write_text(text)
    summary = json.loads(lexray("label", tmp_path / "a.txt", "--out", out, "--json").stdout)
    assert [row["text"] for row in rows(out, "sentences")] == [text]
    assert summary["truncated_sentences"] == 1


def test_build_labels_and_lines(lexray, court, out, rows):
    path = court / "fictional-bail-order.txt"
    lexray("label", path, "--out", out, "--labels", "build", "--split", "lines")
    found = rows(out, "sentences")
    assert [row["text"] for row in found] == list(filter(None, path.read_text().splitlines()))
    assert {"PREAMBLE"} < {row["role"] for row in found} <= set(LABEL_SETS["build"])


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("label nowhere.txt", "does not exist"),
        ("label court", "Add --out"),
        ("label court --out o --labels x", "invalid choice"),
        ("label court --out o --workers 0", "1 or more"),
        ("label court --out o --model court", "not a Lexray model"),
        ("label court --out court/fictional-bail-order.txt/o", "Not a directory"),
        ("label gs://bucket/a --out o", "neither a local path"),
        ("label court/*.pdf --out o", "Nothing matches"),
        ("label", "required"),
        ("roles train court --out o", "line 1"),
        ("roles cv nowhere", "does not exist"),
    ],
)
def test_a_mistake_gets_one_line(lexray, court, monkeypatch, args, cause):
    monkeypatch.chdir(court.parent)
    result = lexray(*args.split())
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr
    assert not (court.parent / "o").exists()


def test_one_file_prints_in_colour_and_its_text_stays_text(lexray, tmp_path, monkeypatch):
    path = tmp_path / "a.txt"
    path.write_text("The appeal is \x1b[2J dismissed.")
    plain = lexray("label", path, "--split", "lines").stdout
    assert "\x1b" not in plain
    assert "dismissed." in plain
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert lexray("label", path).stdout.startswith("\x1b[")
    assert json.loads(lexray("label", path, "--json").stdout)["sentences"][0]["index"] == 0


def test_a_small_job_never_imports_ray(court, out):
    script = (
        "import sys; from jobs.cli import main; main(sys.argv[1:]); sys.exit('ray' in sys.modules)"
    )
    for args in ([court / "fictional-bail-order.txt"], [court, "--out", out]):
        result = subprocess.run([sys.executable, "-c", script, "label", *args], capture_output=True)
        assert (result.returncode, result.stderr) == (0, b"")
