"""Reading every document of some inputs in this process, for a job that keeps no accounts."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain

from jobs.terminal import note, progress
from lexray.inputs import Input, list_files
from lexray.listing import check_named_tables, list_sources
from lexray.loading import Loaded, Loader, Reading
from lexray.sharding import in_shards
from lexray.storage import Location


def read_documents(
    inputs: dict[str, Input], reading: Reading, skip: Location | None = None
) -> Iterator[Loaded]:
    """One that cannot be read has an `error` and no sentences, and is reported at the end."""
    check_named_tables(inputs, reading.columns)
    sources = (s for file in list_files(inputs, skip) for s in list_sources(file, reading.columns))
    unread = []
    with closing(Loader(reading)) as loader, progress(None, "documents") as bar:
        for loaded in chain.from_iterable(map(loader.load, in_shards(sources))):
            bar.update()
            if loaded.fault:
                raise loaded.fault
            if loaded.error:
                unread.append(f"{loaded.source.doc_id}: {loaded.error}")
            yield loaded
    if unread:
        note(f"{len(unread):,} files were not read, such as {unread[0]}.")
