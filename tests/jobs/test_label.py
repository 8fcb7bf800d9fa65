import hashlib
import json
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import filelock
import pyarrow.parquet as pq
import pytest

from lexray.results.shards import ShardStore
from lexray.results.tables import SENTENCES
from marro import RoleModel
from marro.labels import LABEL_SETS


@pytest.fixture
def court(tmp_path, examples):
    return shutil.copytree(examples, tmp_path / "court")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def snapshot(folder):
    return {p: p.read_bytes() for p in folder.rglob("*") if p.is_file() and p.suffix != ".lock"}


def test_every_input_gets_one_row(lexray, court, out, rows, make_pdf, make_tar, judgment, model):
    pdf = make_pdf([(72, 700, 12, "The appeal is dismissed.")])
    make_tar(court / "cases.tar", [("a.pdf", pdf), ("cut.pdf", pdf[:300]), ("index.json", b"{}")])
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


def test_a_rerun_labels_only_what_is_new_or_changed(lexray, court, rows):
    out = court / "out"
    lexray("label", court, "--out", out)
    files, before = snapshot(out), rows(out, "sentences")
    assert json.loads(lexray("label", court, "--out", out, "--json").stdout)["already_done"] == 3
    assert snapshot(out) == files

    (court / "fictional-bail-order.txt").write_text("The petition is dismissed.")
    (court / "new.txt").write_text("Leave granted.")
    (court / "fictional-licensing-appeal.txt").unlink()
    summary = json.loads(lexray("label", court, "--out", out, "--json").stdout)
    assert (summary["already_done"], summary["documents"]) == (1, 4)
    first, *others, last = rows(out, "sentences")
    assert (first["text"], last["text"]) == ("The petition is dismissed.", "Leave granted.")
    assert others == [row for row in before if "bail" not in row["doc_id"]]


def test_a_mended_tar_leaves_no_stale_rows(lexray, tmp_path, out, rows, make_tar):
    path = make_tar(tmp_path / "c.tar", [("a.txt", b"Allowed."), ("b.txt", b"Refused.")])
    path.write_bytes(path.read_bytes()[:2048])
    lexray("label", path, "--out", out)
    make_tar(path, [("a.txt", b"Quashed.")])
    lexray("label", path, "--out", out)
    assert [(r["doc_id"], r["text"]) for r in rows(out, "documents")] == [
        ("c.tar/a.txt", "Quashed.")
    ]


@pytest.mark.parametrize("lost", ["manifest", "sentences"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_rerun_repairs_an_unfinished_shard(lexray, court, out, rows, lost, damage):
    lexray("label", court, "--out", out)
    before = rows(out, "sentences")
    damage(next((out / lost).iterdir()))
    lexray("label", court, "--out", out)
    assert rows(out, "sentences") == before


def test_an_interrupted_top_up_doubles_no_row(lexray, court, out, rows, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    lexray("label", court, "--out", out)
    before = rows(out, "documents")
    (court / "fictional-bail-order.txt").touch()
    with monkeypatch.context() as patch:
        patch.setattr(ShardStore, "_remove", interrupt)
        assert lexray("label", court, "--out", out).returncode == 130
    lexray("label", court, "--out", out)
    assert rows(out, "documents") == before


def test_the_same_weights_with_another_prior_are_another_model(lexray, court, out, tmp_path):
    other = RoleModel.load()
    other.config = replace(other.config, prior_weight_marro=1.0)
    other.save(tmp_path / "other")
    lexray("label", court, "--out", out)
    result = lexray("label", court, "--out", out, "--model", tmp_path / "other")
    assert (result.returncode, "other model" in result.stderr) == (2, True)


def test_a_folder_is_never_mixed_or_overwritten(lexray, court, out, tmp_path):
    lexray("label", court, "--out", out)
    namesake = shutil.copytree(court, tmp_path / "other" / "court")
    files = snapshot(tmp_path)
    for args, cause in [
        ((court, "--out", out, "--labels", "build"), "other settings"),
        ((namesake, "--out", out), "would clash"),
        ((court, "--out", namesake), "something else"),
    ]:
        result = lexray("label", *args)
        assert (result.returncode, cause in result.stderr) == (2, True)
    with filelock.FileLock(out / "run.lock"):
        assert "Another run" in lexray("label", court, "--out", out).stderr
    assert snapshot(tmp_path) == files


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("label nowhere.txt", "does not exist"),
        ("label court", "Add --out"),
        ("label court --out o --labels x", "invalid choice"),
        ("label court --out o --workers 0", "1 or more"),
        ("label court --out o --model court", "not a Lexray model"),
        ("label court --out court/fictional-bail-order.txt/o", "Not a directory"),
        ("label s3://bucket/a --out o", "not a local path"),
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
