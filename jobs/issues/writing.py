"""What `issues generate` and `issues questions` share: a new file, and replies that are kept."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from jobs.issues.facts import note_problems
from jobs.terminal import note, progress
from lepec.list_writing import ListWriter
from lexray.errors import UsageError
from lexray.language_models import open_language_model
from lexray.language_models.saved_replies import SavedReplies
from lexray.storage import Location, locate
from lexray.workspace import workspace

if TYPE_CHECKING:
    from lexray.sentence_encoder import Vectors


def new_file(path: str, suffix: str) -> Location:
    """Check it again just before writing, since a run is long."""
    file = locate(path)
    if not file.name.lower().endswith(suffix):
        raise UsageError(f"{path} is not a {suffix} file. Give --out a name that ends in {suffix}.")
    if file.stat():
        raise UsageError(
            f"{path} exists already, and may have been edited. Move it, or give --out a new name."
        )
    return file


def encoding(name: str) -> Callable[[Sequence[str]], "Vectors"]:
    from lexray.sentence_encoder import SentenceEncoder, unit

    encoder = SentenceEncoder(name)
    return lambda texts: unit(encoder.encode(texts))


@contextmanager
def list_writer(args: Namespace, out: Location) -> Iterator[ListWriter]:
    """Its replies are kept beside `out` until the job has ended well."""
    model = open_language_model(args.llm, args.server, args.concurrency)
    folder = locate(f"{out}.replies")
    try:
        with workspace(folder, None) as work:
            if kept := len(work.finished()):
                note(f"{folder} holds {kept:,} replies, which will not be asked for again.")
            writer = ListWriter(SavedReplies(model, work))
            try:
                yield writer
            finally:
                note_problems(writer)
                if not out.stat() and work.finished():
                    note(f"The replies so far are kept in {folder}, for the same command.")
    finally:
        if not folder.is_remote:
            with suppress(OSError):
                os.rmdir(str(folder))


@contextmanager
def calls(writer: ListWriter, count: int, purpose: str) -> Iterator[None]:
    model = writer.model
    note(f"{purpose}: {count:,} calls to {model.server or model.name}, or more for long texts.")
    with progress(count, "calls") as bar:
        writer.on_request = bar.update
        yield
