import json
import random

import pytest

from marro import RoleModel


@pytest.fixture
def court(bucket, tmp_path, make_tar):
    for name in "abc":
        (bucket / f"court/{name}.txt").publish(f"Appeal {name} fails.".encode())
    tar = make_tar(tmp_path / "d.tar", [("e.txt", b"Allowed.")])
    (bucket / "court/d.tar").publish(tar.read_bytes())
    return bucket / "court"


def statuses(rows, out):
    return {row["doc_id"][6:]: row["status"] for row in rows(out, "documents")}


ALL_OK = dict.fromkeys(["a.txt", "b.txt", "c.txt", "d.tar/e.txt"], "ok")


def test_corpora_models_and_single_files(lexray, bucket, court, corpus_folder):
    for path in corpus_folder.iterdir():
        (bucket / "corpus" / path.name).publish(path.read_bytes())
    model = bucket / "model"
    assert (
        lexray("roles", "train", bucket / "corpus", "--out", model, "--epochs", 1).returncode == 0
    )
    printed = json.loads(lexray("label", court / "a.txt", "--model", model, "--json").stdout)
    (sentence,) = RoleModel.load(str(model)).label_file(str(court / "a.txt"))
    assert (printed["text"], printed["sentences"][0]["role"]) == ("Appeal a fails.", sentence.role)


def test_a_public_bucket_at_another_endpoint(
    lexray, bucket, s3_server, tmp_path, rows, monkeypatch
):
    for key, access in (("open.txt", "public-read"), ("private.txt", "private")):
        s3_server.client.put_object(Bucket=bucket.bucket, Key=key, Body=b"Allowed.", ACL=access)
    monkeypatch.delenv("AWS_ENDPOINT_URL_S3")
    args = ("label", bucket, "--out", tmp_path / "out", "--s3-endpoint", s3_server.url)
    lexray(*args, "--s3-anonymous")
    found = [(row["source"], row["status"]) for row in rows(tmp_path / "out", "documents")]
    assert found == [(f"{bucket}/open.txt", "ok"), (f"{bucket}/private.txt", "failed")]
    # Being refused says nothing of the document, so a run with credentials reads it.
    assert lexray(*args, "--strict").returncode == 0


def test_a_flaky_server_costs_nothing(lexray, bucket, court, s3_server, rows, impatient):
    chance = random.Random(0)
    s3_server.fault = lambda method, _: chance.choice(
        [None, None, None, None, 500, 503, "cut" if method == "GET" else None]
    )
    assert lexray("label", court, "--out", bucket / "out").returncode == 0
    s3_server.fault = None
    assert statuses(rows, bucket / "out") == ALL_OK


@pytest.mark.parametrize("name", ["b.txt", "d.tar"])
def test_a_lasting_fault_is_no_bad_document(
    lexray, bucket, court, s3_server, rows, impatient, name
):
    out = bucket / "out"
    s3_server.fault = lambda _, path: (path.endswith(name) and 503) or None
    result = lexray("label", court, "--out", out)
    assert (result.returncode, name in result.stderr) == (1, True)
    assert statuses(rows, out) == {key: "ok" for key in ALL_OK if not key.startswith(name)}
    assert not (out / "summary.json").stat()
    s3_server.fault = None
    assert json.loads(lexray("label", court, "--out", out, "--json").stdout)["already_done"] == 3
    assert statuses(rows, out) == ALL_OK


def test_a_top_up_that_storage_cuts_short_leaves_no_summary(
    lexray, bucket, court, s3_server, impatient
):
    lexray("label", court, "--out", bucket / "out")
    (court / "new.csv").publish(b"text\nAllowed.")
    s3_server.fault = lambda _, path: (path.endswith("new.csv") and 503) or None
    assert lexray("label", court, "--out", bucket / "out").returncode == 1
    assert not (bucket / "out/summary.json").stat()
