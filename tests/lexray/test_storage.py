"""One contract for a local disk and for S3, and what is particular to each."""

import builtins
import errno
import json

import pytest

from lexray.errors import StorageFault, UsageError
from lexray.storage import lease, locate
from lexray.storage.location import Changed, Locked


def test_files_and_folders(storage):
    assert (storage / "a").stat() is None
    assert list((storage / "a").children()) == []
    for name in ("a/x", "a/_é +%20/y", "a/out/z", "ab"):
        (storage / name).publish(b"12345")
    folder = storage / "a"
    assert (folder.stat().kind, (folder / "x").stat().size) == ("folder", 5)
    assert {e.name: e.kind for e in folder.children()} == {
        "x": "file",
        "_é +%20": "folder",
        "out": "folder",
    }
    assert [e.name for e in folder.walk(skip=folder / "out")] == ["_é +%20/y", "x"]
    assert (folder / "x").read(1, 3) == b"234"
    assert locate(f"{folder}/") == folder
    for _ in range(2):
        (folder / "x").remove()
    with pytest.raises(FileNotFoundError):
        (folder / "x").read()


def test_a_stream_is_of_one_version(storage):
    file = storage / "a"
    file.publish(bytes(range(200)))
    (entry,) = storage.children()
    assert entry.version == file.stat().version
    stream = file.open(entry, 16)
    stream.seek(-3, 2)
    assert stream.read() == bytes([197, 198, 199])
    file.publish(bytes(300))
    with pytest.raises(Changed):
        file.open(entry, 16).read(1)


def test_a_lock_has_one_holder(storage):
    with (storage / "lock").lock(), pytest.raises(Locked), (storage / "lock").lock():
        pass
    with (storage / "lock").lock():
        pass


def test_a_lock_from_another_machine_is_free_once_it_falls_silent(bucket, monkeypatch):
    monkeypatch.setattr(lease, "BEAT_SECONDS", 0.2)
    machines = iter(range(100))
    monkeypatch.setattr(lease, "_machine", lambda: next(machines))
    lock = bucket / "lock"
    with lock.lock():
        left_behind = lock.read()
        with pytest.raises(Locked), lock.lock():
            pass
    lock.publish(left_behind)
    with lock.lock():
        assert json.loads(lock.read())["token"] != json.loads(left_behind)["token"]


def test_a_listing_is_read_to_its_last_page(bucket, monkeypatch):
    monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "3")
    names = [f"{number:02}.txt" for number in range(10)]
    for name in ["marker/", *names]:
        (bucket / name).publish(b"")
    assert [entry.name for entry in bucket.walk()] == names


@pytest.mark.parametrize("fault", [500, 503, "cut"])
def test_passing_faults_of_s3_are_retried(bucket, s3_server, impatient, fault):
    (bucket / "a").publish(b"12345")
    faults = [fault] * 5
    s3_server.fault = lambda *_: faults and faults.pop()
    assert ((bucket / "a").read(), faults) == (b"12345", [])
    s3_server.fault = lambda *_: fault
    with pytest.raises(StorageFault):
        (bucket / "a").read()


def test_passing_faults_of_a_disk_are_retried(tmp_path, impatient, monkeypatch):
    (tmp_path / "a").write_bytes(b"12345")
    faults, real = [errno.EIO, errno.ESTALE], open

    def flaky(*args):
        if faults:
            raise OSError(faults.pop(), "fault")
        return real(*args)

    monkeypatch.setattr(builtins, "open", flaky)
    assert locate(tmp_path / "a").read() == b"12345"


def test_a_missing_bucket_is_named(bucket):
    with pytest.raises(UsageError, match="no bucket nowhere"):
        locate("s3://nowhere/a").stat()
