"""Resuming and topping up, on a local disk and on S3."""

import datetime
import io
import json
import os
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lexray.errors import JobFailed
from lexray.results.shards import ShardStore
from lexray.storage import locate
from marro import RoleModel


@pytest.fixture
def court(storage, examples):
    for path in examples.glob("*.txt"):
        (storage / "court" / path.name).publish(path.read_bytes())
    return storage / "court"


@pytest.fixture
def out(storage):
    return storage / "out"


@pytest.fixture
def label(lexray, court, out):
    def label(*options):
        result = lexray("label", court, "--out", out, "--json", *options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return label


@pytest.fixture
def texts(rows, out):
    """Of the documents that a test added."""
    return lambda: [
        (row["doc_id"].removeprefix("court/"), row["text"] or row["status"])
        for row in rows(out, "documents")
        if "fictional" not in row["doc_id"]
    ]


def snapshot(folder):
    return {entry for entry in folder.walk() if not entry.name.endswith(".lock")}


def jsonl(**texts):
    return "\n".join(json.dumps({"id": key, "text": text}) for key, text in texts.items()).encode()


def test_a_rerun_labels_only_what_is_new_or_changed(lexray, label, court, rows):
    out = court / "out"
    label("--out", out)
    files, before = snapshot(out), rows(out, "sentences")
    assert label("--out", out)["already_done"] == 3
    assert snapshot(out) == files

    (court / "fictional-bail-order.txt").publish(b"The petition is dismissed.")
    (court / "new.txt").publish(b"Leave granted.")
    (court / "fictional-licensing-appeal.txt").remove()
    summary = label("--out", out)
    assert (summary["already_done"], summary["documents"]) == (1, 4)
    first, *others, last = rows(out, "sentences")
    assert (first["text"], last["text"]) == ("The petition is dismissed.", "Leave granted.")
    assert others == [row for row in before if "bail" not in row["doc_id"]]

    assert label("--out", out, "--prune")["documents"] == 3
    assert not [row for row in rows(out, "sentences") if "licensing" in row["doc_id"]]
    assert json.loads((out / "summary.json").read())["documents"] == 3
    # The first output folder lies in the input, and its tables are not judgments.
    assert label()["statuses"]["ok"] == 3


@pytest.mark.parametrize("name", ["c.tgz", "c.zip", "c.jsonl"])
def test_a_changed_container_costs_only_its_changed_members(
    label, court, texts, tmp_path, make_tar, make_zip, name, monkeypatch
):
    def put(**members):
        make = make_zip if name == "c.zip" else make_tar
        path = make(tmp_path / name, [(key, text.encode()) for key, text in members.items()])
        (court / name).publish(jsonl(**members) if name == "c.jsonl" else path.read_bytes())

    put(a="Allowed.", b="Refused.", c="Quashed.")
    label()
    put(d="Stayed.", a="Allowed.", b="Granted.")
    assert label()["already_done"] == 4
    assert texts() == [
        (f"{name}/a", "Allowed."),
        (f"{name}/b", "Granted."),
        (f"{name}/d", "Stayed."),
    ]
    monkeypatch.delattr("lexray.listing.open_container")
    assert label()["already_done"] == 6


def test_a_mended_tar_leaves_no_stale_rows(label, court, texts, tmp_path, make_tar):
    content = make_tar(tmp_path / "c", [("a.txt", b"Allowed."), ("a.txt", b"Again.")]).read_bytes()
    (court / "c.tar").publish(content[:1024])
    label()
    assert texts() == [("c.tar", "failed"), ("c.tar/a.txt", "Allowed.")]
    (court / "c.tar").publish(content)
    label()
    assert texts() == [("c.tar/a.txt", "Allowed."), ("c.tar/a.txt#2", "Again.")]


def test_only_failures_are_retried(label, court):
    (court / "cut.pdf").publish(b"%PDF-1.4 cut short")
    (court / "c.jsonl").publish(jsonl(a="Allowed.", b="") + b"\n{")
    assert label()["statuses"]["failed"] == 2
    assert label()["already_done"] == 7
    summary = label("--retry-failed")
    assert (summary["already_done"], summary["documents"]) == (5, 7)


def test_a_later_column_reaches_every_file(label, court, out, rows):
    def put(name, **columns):
        buffer = io.BytesIO()
        pq.write_table(pa.table({"text": ["Allowed."], **columns}), buffer)
        (court / name).publish(buffer.getvalue())

    day, options = datetime.date(2020, 1, 2), ("--keep-columns", "Source,heard,pages,date")
    put("a.parquet", heard=[None], pages=[3])
    label(*options)
    put("year=2020/court=High%20Court/b.parquet", heard=[day], source=["web"], date=[day])
    (court / "z.csv").publish(b"text,pages\nAllowed.,n/a")
    label(*options)
    columns = ("year", "court", "input_source", "heard", "pages", "date")
    found = [tuple(row[name] for name in columns) for row in rows(out, "documents")]
    assert found == [
        (None, None, None, None, "3", None),
        *[(None,) * 6] * 3,
        ("2020", "High Court", "web", day, None, "2020-01-02"),
        (None, None, None, None, "n/a", None),
    ]


def test_a_folder_fills_a_kept_column_that_its_table_lacks(label, court, out, rows):
    (court / "year=2020/a.jsonl").publish(jsonl(a="Allowed."))
    label("--keep-columns", "year")
    assert rows(out, "documents")[-1]["year"] == "2020"


@pytest.mark.parametrize("lost", ["manifest", "sentences"])
@pytest.mark.parametrize("damage", [lambda file: file.remove(), lambda file: file.publish(b"")])
def test_a_rerun_repairs_an_unfinished_shard(label, out, rows, lost, damage):
    label()
    before = rows(out, "sentences")
    damage(out / lost / next((out / lost).children()).name)
    label()
    assert rows(out, "sentences") == before


def test_a_top_up_may_stop_at_any_write(lexray, tmp_path, rows, monkeypatch):
    court, out = locate(tmp_path / "court"), tmp_path / "out"
    left = [-1]

    def stopping(method):
        def call(*args):
            left[0] -= 1
            # Once stopped it writes nothing more, as if killed.
            if -1000 < left[0] < -1:
                raise KeyboardInterrupt
            return method(*args)

        return call

    for name in ("publish", "remove"):
        monkeypatch.setattr(type(court), name, stopping(getattr(type(court), name)))
    for writes in range(100):
        left[0] = -1000
        new = {"a": "Allowed.", "b": f"Appeal {writes} fails.", f"c{writes:02}": "Refused."}
        (court / "c.jsonl").publish(jsonl(**new))
        left[0] = writes - 1 if writes else -1000
        status = lexray("label", court, "--out", out).returncode
        left[0] = -1000
        assert lexray("label", court, "--out", out).returncode == 0
        for table in ("documents", "sentences"):
            assert [row["text"] for row in rows(out, table)] == list(new.values())
        if writes and status == 0:
            break
    assert 10 < writes < 99


def test_a_worker_of_an_earlier_run_cannot_write(label, out):
    earlier = ShardStore(out, "earlier")
    label()
    earlier.begin()
    label()
    with pytest.raises(JobFailed, match="taken over"):
        earlier.sweep(keep=())


def test_a_file_that_comes_back_loses_its_failed_row(lexray, tmp_path, rows):
    (tmp_path / "court").mkdir()
    os.symlink(tmp_path / "mount", tmp_path / "court" / "link")
    lexray("label", tmp_path / "court", "--out", tmp_path / "out")
    assert [row["status"] for row in rows(tmp_path / "out", "documents")] == ["failed"]
    locate(tmp_path / "mount" / "a.txt").publish(b"Allowed.")
    lexray("label", tmp_path / "court", "--out", tmp_path / "out")
    assert [row["doc_id"] for row in rows(tmp_path / "out", "documents")] == ["court/link/a.txt"]


@pytest.mark.parametrize("pattern", ["", "**/*.txt"])
def test_rows_outlast_a_disk_that_is_unmounted(lexray, tmp_path, rows, pattern):
    court, mount, out = tmp_path / "court", tmp_path / "mount", tmp_path / "out"
    locate(mount / "a.txt").publish(b"Allowed.")
    court.mkdir()
    os.symlink(mount, court / "folder")
    os.symlink(mount / "a.txt", court / "file.txt")
    lexray("label", court / pattern, "--out", out)
    before = rows(out, "sentences")
    mount.rename(tmp_path / "elsewhere")
    lexray("label", court / pattern, "--out", out, "--prune")
    assert (len(before), rows(out, "sentences")) == (2, before)


def test_a_folder_is_never_mixed_or_overwritten(lexray, label, court, out, storage):
    other = RoleModel.load()
    other.config = replace(other.config, prior_weight_marro=1.0)
    other.save(storage / "model")
    label()
    namesake = storage / "other" / "court"
    (namesake / "a.txt").publish(b"Allowed.")
    files = snapshot(storage)
    for args, cause in [
        ((court, "--out", out, "--labels", "build"), "other settings"),
        ((court, "--out", out, "--text-column", "body"), "other settings"),
        ((court, "--out", out, "--model", storage / "model"), "other model"),
        ((namesake, "--out", out), "would clash"),
        ((court, "--out", court), "is an input"),
        ((court, "--out", namesake), "something else"),
        ((court, "--out", namesake / "a.txt"), "something else"),
    ]:
        result = lexray("label", *args)
        assert (result.returncode, cause in result.stderr) == (2, True)
    with (out / "run.lock").lock():
        assert "Another run" in lexray("label", court, "--out", out).stderr
    assert snapshot(storage) == files
