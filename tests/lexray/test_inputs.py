import errno
import gzip
import os

import pytest

from lexray.errors import UsageError


def test_ids_are_the_inputs_name_and_the_path_below(load, tmp_path):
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


def test_broken_links_and_pipes_get_rows(load, tmp_path):
    (tmp_path / "gone.txt").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe.txt")
    assert [status for status, _ in load(tmp_path).values()] == ["failed", "unsupported"]


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (["*.txt"], "a.txt b[1].txt"),
        (["**/c.*"], "2020/c.txt 2020/x/c.txt"),
        (["20*"], "2020/c.txt 2020/x/c.txt 2021/d.text"),
        (["*/*.t?xt", "202[01]/d*", "a*"], "2021/d.text a.txt"),
    ],
)
def test_a_glob_gives_the_ids_that_its_folder_would(load, storage, patterns, expected):
    for name in ("a.txt", "b[1].txt", "2020/c.txt", "2020/x/c.txt", "2021/d.text"):
        (storage / "court" / name).publish(b"Dismissed.")
    found = load(*(f"{storage}/court/{pattern}" for pattern in patterns))
    assert found == {f"court/{name}": "Dismissed." for name in expected.split()}
    assert list(load(f"{storage}/court/b[1].txt")) == ["b[1].txt"]


def test_a_glob_may_start_in_a_folder_with_brackets(load, storage):
    (storage / "Cases [2020]/a.txt").publish(b"Dismissed.")
    assert load(f"{storage}/Cases [2020]/*.txt") == {"Cases [2020]/a.txt": "Dismissed."}


@pytest.mark.parametrize("pattern", ["*/*.txt", "**/*.txt"])
def test_a_glob_reports_the_folders_that_it_cannot_enter(load, tmp_path, monkeypatch, pattern):
    def listdir(path, real=os.listdir):
        if path.endswith("sealed"):
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(path)

    (tmp_path / "court/sealed").mkdir(parents=True)
    (tmp_path / "court/unmounted").symlink_to("nowhere")
    monkeypatch.setattr(os, "listdir", listdir)
    found = {doc_id: status for doc_id, (status, _) in load(tmp_path / "court" / pattern).items()}
    assert found == {"court/sealed": "failed", "court/unmounted": "failed"}


def test_a_key_that_is_also_a_prefix(load, bucket):
    (bucket / "court/a.txt").publish(b"Dismissed.")
    (bucket / "court").publish(b"")
    assert list(load(f"{bucket}/court")) == list(load(f"{bucket}/court/*")) == ["court/a.txt"]
    (bucket / "court").publish(b"Allowed.")
    assert list(load(f"{bucket}/court")) == ["court"]
    assert list(load(f"{bucket}/court/")) == ["court/a.txt"]


def test_index_files_are_not_judgments(load, storage):
    files = {
        "README.txt": b"This folder holds the judgments of the court.",
        "SHA256SUMS": b"ab12  a.txt",
        "__MACOSX/._a.txt": b"Mac OS X",
        "data.index.json": b'{"files": ["a.txt"], "file_count": 1}',
        "out/manifest/listed-20200102T030405-ab12cd-0000001.txt": b"ab12",
        "metadata.csv": b"file,title\na.txt,Pell v. Board",
        "formats.csv": b"file,format\na.txt,text\nb.pdf,pdf",
        "metadata.jsonl": b'{"file": "a.txt"}',
    }
    for name, content in files.items():
        (storage / name).publish(content)
    assert [status for status, _ in load(storage).values()] == ["unsupported"] * len(files)


def test_a_compressed_file_is_read(load, tmp_path):
    (tmp_path / "a.txt.GZ").write_bytes(gzip.compress(b"Dismissed."))
    assert load(tmp_path / "a.txt.GZ") == {"a.txt.GZ": "Dismissed."}
