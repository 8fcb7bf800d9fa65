import os
import random
import tarfile

import pytest

from lexray.errors import UsageError
from lexray.inputs import list_sources, named_inputs
from lexray.loading import Loader

MEMBERS = [(f"./2020/{name}.txt", f"Appeal {name} fails.".encode()) for name in "abc"]


def load(*paths):
    loader = Loader()
    loaded = [loader.load(source) for source in list_sources(named_inputs(paths))]
    loader.close()
    return {i.source.doc_id: i.document.text or (i.status.value, i.error) for i in loaded}


def test_ids_are_the_inputs_name_and_the_path_below(tmp_path):
    root = tmp_path / "court"
    names = [
        "a/x.txt",
        "b/x.txt",
        "_first.txt",
        "Pé ll.TXT",
        "Pell v. Board",
        os.fsdecode(b"\xe9.txt"),
    ]
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("Dismissed.")
    (root / "a/loop").symlink_to(root)
    expected = [*names[:-1], "\\xe9.txt"]
    assert load(f"{root}/") == {f"court/{name}": "Dismissed." for name in expected}
    assert load(root / "a/x.txt") == {"x.txt": "Dismissed."}
    with pytest.raises(UsageError, match=r"Two inputs are named x\.txt"):
        load(root / "a/x.txt", root / "b/x.txt")


def test_broken_links_and_pipes_get_rows(tmp_path):
    (tmp_path / "gone.txt").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe.txt")
    assert [status for status, _ in load(tmp_path).values()] == ["failed", "unsupported"]


@pytest.mark.parametrize("kind", ["", "gz", "xz", "bz2"])
def test_tars(tmp_path, make_tar, kind):
    name = f"c.tar.{kind}".rstrip(".")
    path = make_tar(tmp_path / name, [*MEMBERS, ("2020/a.txt", b"Again.")], f"w:{kind}")
    assert load(path) == {
        **{f"{name}/2020/{x}.txt": f"Appeal {x} fails." for x in "abc"},
        f"{name}/2020/a.txt#2": "Again.",
    }


def test_hard_links_in_a_tar_are_read(tmp_path):
    (tmp_path / "a.txt").write_text("Dismissed.")
    (tmp_path / "b.txt").hardlink_to(tmp_path / "a.txt")
    with tarfile.open(tmp_path / "c.tar", "w") as tar:
        for name in ("a.txt", "b.txt"):
            tar.add(tmp_path / name, name)
    assert load(tmp_path / "c.tar") == {"c.tar/a.txt": "Dismissed.", "c.tar/b.txt": "Dismissed."}


@pytest.mark.parametrize(("place", "readable"), [(0, "bc"), (1024, "ac")])
def test_a_damaged_header_costs_one_member_and_is_reported(tmp_path, make_tar, place, readable):
    path = make_tar(tmp_path / "c.tar", MEMBERS)
    content = bytearray(path.read_bytes())
    content[place : place + 200] = b"x" * 200
    path.write_bytes(content)
    found = load(path)
    assert found.pop("c.tar")[0] == "failed"
    assert found == {f"c.tar/2020/{x}.txt": f"Appeal {x} fails." for x in readable}


@pytest.mark.parametrize("size", [1024, 1300, 1540])
def test_a_truncated_tar_is_reported(tmp_path, make_tar, size):
    path = make_tar(tmp_path / "c.tar", MEMBERS)
    path.write_bytes(path.read_bytes()[:size])
    found = load(path)
    assert found.pop("c.tar/2020/a.txt") == "Appeal a fails."
    assert "c.tar" in found
    assert {status for status, _ in found.values()} == {"failed"}


def test_a_truncated_compressed_tar_keeps_its_first_members(tmp_path, make_tar):
    noise = ("noise.bin", random.Random(0).randbytes(200_000))
    path = make_tar(tmp_path / "c.tgz", [*MEMBERS, noise], "w:gz")
    path.write_bytes(path.read_bytes()[:100_000])
    found = load(path)
    assert (found["c.tgz/2020/c.txt"], found["c.tgz"][0]) == ("Appeal c fails.", "failed")


def test_empty_and_false_tars(tmp_path, make_tar):
    assert load(make_tar(tmp_path / "a.tar", []))["a.tar"][0] == "empty"
    (tmp_path / "b.tar").write_text("Not found")
    assert load(tmp_path / "b.tar")["b.tar"][0] == "failed"
