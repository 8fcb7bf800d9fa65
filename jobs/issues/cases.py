"""Reading cases: documents of any format, or the output of `lexray label`."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from jobs.options.reading import reading_options
from jobs.terminal import note
from lexray.document import Unreadable
from lexray.errors import UsageError
from lexray.inputs import list_files, named_inputs
from lexray.listing import check_named_tables, list_sources
from lexray.loading import Loader
from lexray.results.run_file import RUN
from lexray.results.shards import MANIFEST, ShardStore
from lexray.storage import Location, PathLike


@dataclass(frozen=True)
class Case:
    """A document's sentences and their roles, or else the `problem` that kept it from use."""

    name: str
    sentences: Sequence[str] = ()
    roles: Sequence[str] = ()
    is_from_results: bool = False
    problem: str = ""


def read_cases(args: Namespace, paths: Sequence[PathLike]) -> Iterator[Case]:
    inputs, reading = named_inputs(paths, args.s3_anonymous), reading_options(args)
    for name, given in list(inputs.items()):
        folder, is_folder = given.location, given.entry.kind == "folder" and not given.patterns
        if is_folder and (folder / RUN).stat() and (folder / MANIFEST).stat():
            yield from _labelled_cases(folder)
            del inputs[name]
    if not inputs:
        return
    check_named_tables(inputs, reading.columns)
    with closing(Loader(reading)) as loader:
        from marro import RoleModel

        model = RoleModel.load()
        for file in list_files(inputs):
            for loaded in loader.load(list(list_sources(file, reading.columns))):
                if loaded.fault:
                    raise loaded.fault
                name = loaded.source.doc_id
                try:
                    if loaded.error:
                        raise Unreadable(loaded.status, loaded.error)
                    labelled = model.label_document(loaded.document)
                except Unreadable as error:
                    yield Case(name, problem=f"{error.cause} ({error.status})")
                    continue
                if labelled.warning:
                    note(f"{name}: {labelled.warning}.")
                yield Case(name, loaded.document.sentences, [s.role for s in labelled])


def _labelled_cases(folder: Location) -> Iterator[Case]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if not (folder / "summary.json").stat():
        note(f"{folder} is unfinished. Only the documents labelled so far are read.")
    seen: set[str] = set()
    for record in ShardStore(folder, "").records():
        data = (folder / "sentences" / f"{record.name}.parquet").read()
        table = pq.read_table(pa.BufferReader(data))
        if "role" not in table.column_names:
            raise UsageError(f"{folder} has no roles. Give the output of `lexray label`.")
        rows = defaultdict(list)
        for row in table.select(["doc_id", "text", "role"]).to_pylist():
            rows[row["doc_id"]].append(row)
        # A run that was killed while it replaced a shard leaves both. The newer comes first.
        for outcome in (o for o in record.outcomes if o.doc_id not in seen):
            seen.add(outcome.doc_id)
            if own := rows[outcome.doc_id]:
                yield Case(outcome.doc_id, [r["text"] for r in own], [r["role"] for r in own], True)
            else:
                yield Case(outcome.doc_id, problem=f"{outcome.error} ({outcome.status})")
