"""A temporary folder on the driver's disk that every worker can use, through an actor."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from jobs.cluster.nodes import on_node
from lexray.storage import Entry, Location, locate


class _Keeper:
    def call(self, path: str, method: str, *args: Any) -> Any:
        try:
            found = getattr(locate(path), method)(*args)
            return list(found) if isinstance(found, Iterator) else found
        except Exception as error:
            return error


@dataclass(frozen=True, slots=True)
class DriverLocation(Location):
    keeper: Any
    path: str
    is_remote = True

    @classmethod
    def serving(cls, path: str) -> "DriverLocation":
        import ray

        return cls(ray.remote(_Keeper).options(max_concurrency=8, **on_node()).remote(), path)

    def __str__(self) -> str:
        return self.path

    def __truediv__(self, name: str) -> "DriverLocation":
        return replace(self, path=f"{self.path}/{name}")

    def stat(self) -> Entry | None:
        found: Entry | None = self._call("stat")
        return found

    def children(self) -> Iterator[Entry]:
        yield from self._call("children")

    def walk(self, skip: Location | None = None) -> Iterator[Entry]:
        yield from self._call("walk", skip and locate(str(skip)))

    def read(self, start: int = 0, size: int | None = None, version: str | None = None) -> bytes:
        return bytes(self._call("read", start, size, version))

    def publish(self, data: bytes, scratch: Location | None = None) -> None:
        self._call("publish", data)

    def remove(self) -> None:
        self._call("remove")

    def lock(self) -> AbstractContextManager[object]:
        """No other run knows of the folder."""
        return nullcontext()

    def _call(self, method: str, *args: Any) -> Any:
        import ray

        found = ray.get(self.keeper.call.remote(self.path, method, *args))
        if isinstance(found, Exception):
            raise found
        return found
