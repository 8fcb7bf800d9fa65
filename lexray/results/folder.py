"""An output folder over its life: claiming it, finding what is left to do, and summing up."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import filelock

from lexray import __version__
from lexray.document import Status
from lexray.errors import UsageError
from lexray.results.shards import MANIFEST, SCRATCH, TABLES, ShardStore
from lexray.source import Source
from lexray.storage import publish
from lexray.tars import is_tar

FORMAT_VERSION = 1
_RUN, _LOCK, _SUMMARY = "run.json", "run.lock", "summary.json"


class ResultFolder:
    """`identity` is the model and settings that all its rows share."""

    def __init__(self, root: Path, identity: dict[str, Any]) -> None:
        self.root = root
        self.store = ShardStore(root)
        self.records = self.store.recover()
        self._identity = identity
        last = max((int(record.name.removeprefix("part-")) for record in self.records), default=-1)
        self._numbers = count(last + 1)

    @classmethod
    @contextmanager
    def claim(
        cls, root: Path, identity: dict[str, Any], inputs: dict[str, Path]
    ) -> Iterator["ResultFolder"]:
        """Hold the folder for one run. Refuses one that holds anything else, or another run."""
        if root.exists() and not _is_ours_or_empty(root):
            raise UsageError(f"{root} already holds something else. Give --out a new folder.")
        # Checked before the lock too, so that a refused run leaves no file behind.
        _updated_run(root, identity, inputs)
        root.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(root / _LOCK, blocking=False).acquire()
        except filelock.Timeout:
            raise UsageError(
                f"Another run is writing to {root}. Wait for it, or give --out another folder."
            ) from None
        with lock:
            (root / SCRATCH).mkdir(exist_ok=True)
            if run := _updated_run(root, identity, inputs):
                publish(root / _RUN, _json(run), root / SCRATCH)
            for name in (*TABLES, MANIFEST):
                (root / name).mkdir(exist_ok=True)
            yield cls(root, identity)

    def new_shard_name(self) -> str:
        return f"part-{next(self._numbers):07d}"

    def outstanding(self, sources: Sequence[Source]) -> list[Source]:
        """The sources that are new or have changed. Their old rows are removed.

        The rows of a file that has been deleted stay, since they may be its only copy. A tar that
        was replaced by a sound one loses the rows of the members that it no longer has.
        """
        stamps = {doc_id: stamp for r in self.records for doc_id, stamp in r.stamps.items()}
        todo = [source for source in sources if stamps.get(source.doc_id) != source.stamp]
        listed = {source.doc_id for source in sources}
        repacked = {_tar_of(s.doc_id) for s in todo if s.offset is not None} - listed
        stale = {source.doc_id for source in todo}
        stale.update(key for key in stamps if key not in listed and _tar_of(key) in repacked)
        if todo:
            (self.root / _SUMMARY).unlink(missing_ok=True)
        kept = [
            record
            if stale.isdisjoint(record.stamps)
            else self.store.drop(record, stale, self.new_shard_name())
            for record in self.records
        ]
        self.records = [record for record in kept if record]
        return todo

    def summarise(self, wall_seconds: float) -> dict[str, Any]:
        """Sum up all the rows. `summary.json` is rewritten only if they have changed."""
        statuses = Counter(status for r in self.records for status in r.statuses.values())
        roles: Counter[str] = Counter()
        seconds: Counter[str] = Counter()
        for record in self.records:
            roles.update(record.roles)
            seconds.update(record.seconds)
        summary = {
            "format_version": FORMAT_VERSION,
            "lexray_version": __version__,
            **self._identity,
            "documents": statuses.total(),
            "sentences": roles.total(),
            "truncated_sentences": sum(record.truncated for record in self.records),
            "statuses": {status.value: statuses[status] for status in Status},
            "roles": dict(roles.most_common()),
            "seconds": {k: round(v, 2) for k, v in {**seconds, "wall": wall_seconds}.items()},
        }
        if not (self.root / _SUMMARY).exists():
            publish(self.root / _SUMMARY, _json(summary), self.store.scratch)
        return summary


def _is_ours_or_empty(root: Path) -> bool:
    """A run that was killed as it began leaves only its lock and scratch folder."""
    names = {path.name for path in root.iterdir()}
    return _RUN in names or names in (set(), {_LOCK}, {_LOCK, SCRATCH})


def _tar_of(doc_id: str) -> str | None:
    parts = doc_id.split("/")
    return next(("/".join(parts[: i + 1]) for i, part in enumerate(parts) if is_tar(part)), None)


def _updated_run(
    root: Path, identity: dict[str, Any], inputs: dict[str, Path]
) -> dict[str, Any] | None:
    """What `run.json` must become, or None if it is right already. Raises on a conflict."""
    paths = {name: str(path) for name, path in inputs.items()}
    run = {"format_version": FORMAT_VERSION, **identity, "inputs": paths}
    if not (root / _RUN).exists():
        return run
    try:
        old = json.loads((root / _RUN).read_bytes())
        version, old_paths = old["format_version"], old["inputs"]
    except (ValueError, KeyError, TypeError):
        raise UsageError(f"{root} already holds something else. Give --out a new folder.") from None
    if version != FORMAT_VERSION:
        raise UsageError(f"{root} has output format {version}. Upgrade Lexray to add to it.")
    for key, value in identity.items():
        if old.get(key) != value:
            raise UsageError(
                f"{root} was labelled with other {key}: {json.dumps(old.get(key))}. "
                "Use the same again, or give --out a new folder."
            )
    for name, path in inputs.items():
        earlier = Path(old_paths.get(name, path))
        if earlier.resolve() != path.resolve():
            raise UsageError(
                f"{root} already has rows from {earlier}, and the ids of {path} would clash with "
                "them. Rename one, or give --out a new folder."
            )
    run["inputs"] = old_paths | paths
    return None if run == old else run


def _json(value: dict[str, Any]) -> bytes:
    return json.dumps(value, indent=2).encode() + b"\n"
