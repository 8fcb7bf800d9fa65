"""A lock on S3: an object that its holder keeps rewriting, and that is free once that stops."""

import json
import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from lexray.errors import StorageFault
from lexray.storage.location import Changed, Locked

if TYPE_CHECKING:
    from lexray.storage.s3 import S3Location

BEAT_SECONDS = 3.0
SILENT_BEATS = 7


@contextmanager
def hold(lock: "S3Location") -> Iterator[None]:
    me = {"token": uuid.uuid4().hex, "machine": _machine(), "pid": os.getpid()}
    me["started"] = psutil.Process().create_time()
    beats, done = count(), threading.Event()

    def write(version: str | None) -> str:
        condition = {"IfMatch": version} if version else {"IfNoneMatch": "*"}
        try:
            return lock.put(json.dumps(me | {"beat": next(beats)}).encode(), **condition)
        except (Changed, FileNotFoundError):
            # The write may have landed, and been repeated because its answer was lost.
            holder, version = _holder(lock)
            if version and holder.get("token") == me["token"]:
                return version
            raise Locked from None

    def keep(version: str) -> None:
        with suppress(Exception):
            while not done.wait(BEAT_SECONDS):
                with suppress(StorageFault):
                    version = write(version)

    heart = threading.Thread(target=keep, args=[write(_abandoned(lock))], daemon=True)
    heart.start()
    try:
        yield
    finally:
        done.set()
        heart.join()
        with suppress(StorageFault):
            if _holder(lock)[0].get("token") == me["token"]:
                lock.remove()


def _machine() -> str:
    """The same for processes that can see each other's ids."""
    place = [socket.gethostname()]
    with suppress(OSError):
        place += [Path("/proc/sys/kernel/random/boot_id").read_text()]
        place += [os.readlink("/proc/self/ns/pid")]
    return uuid.uuid5(uuid.NAMESPACE_OID, " ".join(place)).hex


def _holder(lock: "S3Location") -> tuple[dict[str, Any], str | None]:
    try:
        data, version = lock.get()
    except FileNotFoundError:
        return {}, None
    with suppress(ValueError, TypeError):
        return dict(json.loads(data)), version
    return {}, version


def _abandoned(lock: "S3Location") -> str | None:
    """The version of a lock whose holder is gone, or None if there is no lock."""
    holder, version = _holder(lock)
    if holder.get("machine") == _machine():
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(holder["pid"])
            is_same = abs(process.create_time() - holder["started"]) < 2
            if is_same and process.status() != psutil.STATUS_ZOMBIE:
                raise Locked
        return version
    # Two machines' clocks may differ, so the lock is watched instead of dated.
    for _ in range(SILENT_BEATS if version else 0):
        time.sleep(BEAT_SECONDS)
        if (latest := _holder(lock)[1]) != version:
            if latest:
                raise Locked
            return None
    return version
