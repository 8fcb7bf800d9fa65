import errno
import gzip
import io
import random
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lexray import listing
from lexray.containers import Columns, open_container
from lexray.errors import StorageFault, UsageError

MEMBERS = [(f"./2020/{name}.txt", f"Appeal {name} fails.".encode()) for name in "abc"]


@pytest.mark.parametrize("kind", ["", "gz", "xz", "bz2"])
def test_tars(load, tmp_path, make_tar, kind):
    name = f"c.tar.{kind}".rstrip(".")
    path = make_tar(tmp_path / name, MEMBERS, f"w:{kind}")
    assert load(path) == {f"{name}/2020/{x}.txt": f"Appeal {x} fails." for x in "abc"}


def test_hard_links_in_a_tar_are_read(load, tmp_path):
    (tmp_path / "a.txt").write_text("Dismissed.")
    (tmp_path / "b.txt").hardlink_to(tmp_path / "a.txt")
    with tarfile.open(tmp_path / "c.tar", "w") as tar:
        for name in ("a.txt", "b.txt"):
            tar.add(tmp_path / name, name)
    assert load(tmp_path / "c.tar") == {"c.tar/a.txt": "Dismissed.", "c.tar/b.txt": "Dismissed."}


@pytest.mark.parametrize(("place", "readable"), [(0, "bc"), (1024, "ac")])
def test_a_damaged_header_costs_one_member_and_is_reported(
    load, tmp_path, make_tar, place, readable
):
    path = make_tar(tmp_path / "c.tar", MEMBERS)
    content = bytearray(path.read_bytes())
    content[place : place + 200] = b"x" * 200
    path.write_bytes(content)
    found = load(path)
    assert found.pop("c.tar")[0] == "failed"
    assert found == {f"c.tar/2020/{x}.txt": f"Appeal {x} fails." for x in readable}


@pytest.mark.parametrize("size", [1024, 1300, 1540])
def test_a_truncated_tar_is_reported(load, tmp_path, make_tar, size):
    path = make_tar(tmp_path / "c.tar", MEMBERS)
    path.write_bytes(path.read_bytes()[:size])
    found = load(path)
    assert found.pop("c.tar/2020/a.txt") == "Appeal a fails."
    assert "c.tar" in found
    assert {status for status, _ in found.values()} == {"failed"}


def test_a_truncated_compressed_tar_keeps_its_first_members(load, tmp_path, make_tar):
    noise = ("noise.bin", random.Random(0).randbytes(200_000))
    path = make_tar(tmp_path / "c.tgz", [*MEMBERS, noise], "w:gz")
    path.write_bytes(path.read_bytes()[:100_000])
    found = load(path)
    assert (found["c.tgz/2020/c.txt"], found["c.tgz"][0]) == ("Appeal c fails.", "failed")


def test_empty_and_false_tars(load, tmp_path, make_tar):
    assert load(make_tar(tmp_path / "a.tar", []))["a.tar"][0] == "empty"
    (tmp_path / "b.tar").write_text("Not found")
    assert load(tmp_path / "b.tar")["b.tar"][0] == "failed"


def test_containers_nest_on_any_storage(load, storage, tmp_path, make_tar, make_zip):
    table = gzip.compress(b'{"id": 7, "text": "Allowed."}')
    inner = make_zip(io.BytesIO(), [("é\\a.TXT", b"Quashed."), ("t.jsonl.gz", table)]).getvalue()
    outer = make_tar(tmp_path / "c", [MEMBERS[0], ("in.ZIP", inner), MEMBERS[1]], "w:xz")
    (storage / "c.tar.xz").publish(outer.read_bytes())
    expected = {
        "c.tar.xz/2020/a.txt": "Appeal a fails.",
        "c.tar.xz/in.ZIP/é/a.TXT": "Quashed.",
        "c.tar.xz/in.ZIP/t.jsonl.gz/7": "Allowed.",
        "c.tar.xz/2020/b.txt": "Appeal b fails.",
    }
    assert load(storage / "c.tar.xz") == expected
    assert load(storage / "c.tar.xz", pick=slice(None, None, -1)) == expected


def test_a_damaged_member_of_a_zip_costs_that_member(load, tmp_path, make_zip):
    path = make_zip(tmp_path / "c.zip", MEMBERS)
    content = bytearray(path.read_bytes())
    content[45] ^= 0xFF
    path.write_bytes(content)
    first, *others = load(path).values()
    assert (first[0], others) == ("failed", ["Appeal b fails.", "Appeal c fails."])
    path.write_bytes(content[:-40])
    assert load(path)["c.zip"][0] == "failed"


def test_nesting_has_a_limit(load, tmp_path, make_zip):
    name, content = MEMBERS[0]
    for depth in range(1, listing.MAX_DEPTH + 2):
        name, content = f"{depth}.zip", make_zip(io.BytesIO(), [(name, content)]).getvalue()
        (tmp_path / name).write_bytes(content)
    assert list(load(tmp_path / f"{depth - 1}.zip").values()) == ["Appeal a fails."]
    assert [status for status, _ in load(tmp_path / name).values()] == ["too_large"]


def test_unpacked_size_has_a_limit(load, tmp_path, make_tar, make_zip, monkeypatch):
    monkeypatch.setattr(listing, "ALWAYS_ALLOWED", 2**21)
    members = [MEMBERS[0], ("b.txt", b" " * 2**22), MEMBERS[2]]
    (tmp_path / "c.csv.gz").write_bytes(gzip.compress(b"text\nAllowed." + b"\n" * 2**22))
    make_zip(tmp_path / "c.zip", members)
    make_tar(tmp_path / "c.tgz", members, "w:gz")
    for name in ("c.zip", "c.tgz", "c.csv.gz"):
        found = load(tmp_path / name)
        assert (len(found), found[name][0]) == (2, "too_large")


@pytest.mark.parametrize("name", ["c.tar", "c.tgz", "c.zip", "c.parquet", "c.csv", "c.jsonl.gz"])
def test_any_damage_gives_rows_and_no_error(load, tmp_path, make_tar, make_zip, name):
    path, chance = tmp_path / name, random.Random(0)
    pq.write_table(pa.table({"text": ["Allowed.", "Refused."]}), tmp_path / "c.parquet")
    make_tar(tmp_path / "c.tar", MEMBERS)
    make_tar(tmp_path / "c.tgz", MEMBERS, "w:gz")
    make_zip(tmp_path / "c.zip", MEMBERS)
    (tmp_path / "c.csv").write_text('id,text\n1,"Allowed, in part."\n2,Refused.\n')
    (tmp_path / "c.jsonl.gz").write_bytes(gzip.compress(b'{"text": "Allowed."}\n' * 3))
    sound = path.read_bytes()
    for _ in range(150):
        content = bytearray(sound)
        for _ in range(chance.randint(1, 3)):
            content[chance.randrange(len(content))] = chance.randrange(256)
        path.write_bytes(content[: chance.choice([None, chance.randrange(len(content))])])
        assert load(path)


@pytest.mark.parametrize("error", [UsageError, StorageFault])
@pytest.mark.parametrize("name", ["c.tar", "c.zip", "c.parquet"])
def test_what_storage_raises_is_not_damage(tmp_path, make_tar, make_zip, name, error):
    class Expiring(io.BytesIO):
        def read(self, size=-1):
            # The first look is for a compressor's mark.
            if size != 6:
                raise error("ExpiredToken")
            return super().read(size)

    pq.write_table(pa.table({"text": ["Allowed."]}), tmp_path / "c.parquet")
    make_tar(tmp_path / "c.tar", MEMBERS)
    make_zip(tmp_path / "c.zip", MEMBERS)
    stream = Expiring((tmp_path / name).read_bytes())
    with pytest.raises(error, match="ExpiredToken"):
        list(open_container(name, stream, Columns(), 2**30).members())


def test_a_full_temporary_folder_is_not_damage(load, tmp_path, make_zip, monkeypatch):
    def write(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = make_zip(tmp_path / "c.zip", [("t.csv", b"text\nAllowed.")])
    monkeypatch.setattr("tempfile.SpooledTemporaryFile.write", write)
    with pytest.raises(StorageFault, match="No space"):
        load(path)
