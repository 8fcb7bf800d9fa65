import csv
import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexray.compression import unpacked
from lexray.tables import open_table

TEXTS = {"a": "José’s appeal fails; so, too, his “claim”.", "b": 'He said "no".\n\nAllowed.'}


def as_csv(rows, separator=","):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows(rows)
    return buffer.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t|")
def test_a_csv_as_people_save_it(load, tmp_path, encoding, separator):
    first, second = TEXTS.items()
    rows = [["Judgments, 2020"], [], ["ID", " Text ", ""], first, ["", ""], second, []]
    (tmp_path / "c.CSV").write_bytes(as_csv(rows, separator).encode(encoding))
    assert load(tmp_path / "c.CSV") == {f"c.CSV/{key}": text for key, text in TEXTS.items()}


def test_a_bad_row_costs_that_row(load, tmp_path):
    (tmp_path / "c.csv").write_text('id,text\n1,Allowed, in part.\n2,Refused.\n3,\n4,"Cut sho')
    lines = ['{"id": 1, "text"', '{"ID": 2.0, "text": "Refused."}', "", '{"id": 3}', "[]"]
    (tmp_path / "c.jsonl").write_text("\n".join(lines))
    for name in ("c.csv", "c.jsonl"):
        found = load(tmp_path / name)
        assert found.pop(f"{name}/2") == "Refused."
        assert [status for status, _ in found.values()] == ["failed", "empty", "failed"]


def test_a_space_may_follow_the_separator(load, tmp_path):
    (tmp_path / "c.csv").write_text('id, text\n1, "Allowed, in part."\n')
    assert load(tmp_path / "c.csv") == {"c.csv/1": "Allowed, in part."}


def test_an_unclosed_quote_says_how_many_lines_it_cost(load, tmp_path):
    (tmp_path / "c.csv").write_text('id,text\n1,Allowed.\n2,"Refused.\n3,Quashed.\n4,Stayed.\n')
    assert "3 lines were not read" in load(tmp_path / "c.csv")["c.csv/row-2"][1]


def test_an_id_stored_as_bytes_is_text(load, tmp_path):
    pq.write_table(pa.table({"id": ["é1".encode()], "text": ["Allowed."]}), tmp_path / "c.parquet")
    assert load(tmp_path / "c.parquet") == {"c.parquet/é1": "Allowed."}


def test_a_table_on_s3_is_fetched_in_large_ranges(bucket, s3_server):
    file, requests = bucket / "c.csv", []
    file.publish(as_csv([["text"], *[["x" * 1000]] * 3000]).encode())
    stream = file.open(file.stat(), 2**20)
    s3_server.fault = lambda *request: requests.append(request)
    assert len(list(open_table("c.csv", stream, "text", ["text"]).rows())) == 3000
    assert len(requests) < 6


def test_skipping_rows_does_not_restart_a_compressed_table(monkeypatch):
    content = gzip.compress(as_csv([["text"], *[["x" * 1000]] * 3000]).encode())
    first, second = (
        open_table("c.csv", unpacked(io.BytesIO(content), 2**30), "text", ["text"]) for _ in "12"
    )
    rows, restarts, real = list(first.rows())[::2], [], gzip.GzipFile.seek
    monkeypatch.setattr(
        gzip.GzipFile, "seek", lambda file, *to: restarts.append(to) or real(file, *to)
    )
    assert [second.row(row.position) for row in rows] == rows
    assert len(restarts) < 6


def test_columns_are_chosen_by_name(load, tmp_path, make_pdf):
    path = tmp_path / "c.parquet"
    pdf = make_pdf([(72, 700, 12, "The appeal is dismissed.")])
    pq.write_table(pa.table({"Case No": [5, None], "body": [pdf, b"Allowed."]}), path)
    assert load(path, text="body", id="case_no") == {
        "c.parquet/5": "The appeal is dismissed.",
        "c.parquet/row-2": "Allowed.",
    }
    assert list(load(path, text="body")) == ["c.parquet/1", "c.parquet/2"]
    status, cause = load(path)["c.parquet"]
    assert (status, "Case No, body" in cause) == ("unsupported", True)


def test_jsonl_of_the_caselaw_access_project(load, tmp_path):
    case = {"id": 9, "casebody": {"opinions": [{"text": "The judgment is affirmed."}]}}
    (tmp_path / "c.jsonl").write_text(json.dumps(case))
    assert load(tmp_path / "c.jsonl") == {"c.jsonl/9": "The judgment is affirmed."}


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.parquet"])
@given(st.lists(st.text('ab é,"\r\n\u2028').map("x{}".format), min_size=1, max_size=80), st.data())
def test_a_row_is_found_again_in_any_order(name, texts, data):
    stream = io.BytesIO()
    if name == "t.parquet":
        pq.write_table(pa.table({"text": texts}), stream, row_group_size=40)
    else:
        lines = "\n".join(json.dumps({"text": text}, ensure_ascii=False) for text in texts)
        content = lines if name == "t.jsonl" else as_csv([[text] for text in ["text", *texts]])
        stream.write(content.encode(data.draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))))
    first, second = (
        open_table(name, io.BytesIO(stream.getvalue()), "text", ["text"]) for _ in "12"
    )
    rows = list(first.rows())
    assert [row.values["text"] for row in rows] == texts
    for row in data.draw(st.lists(st.sampled_from(rows))):
        assert second.row(row.position) == row
