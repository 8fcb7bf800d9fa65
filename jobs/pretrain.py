"""`lexray roles pretrain`."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from itertools import chain

from jobs.local_ray import usable_cores
from jobs.reading_options import reading_options
from jobs.terminal import note, progress, show, show_json
from lexray.inputs import list_files, named_inputs
from lexray.listing import check_named_tables, list_sources
from lexray.loading import Loader
from lexray.model_folder import check_destination
from lexray.sharding import in_shards
from lexray.storage import locate
from lexray.vectors import EPOCHS, WordVectors


def run(args: Namespace) -> int:
    out, reading = locate(args.out), reading_options(args)
    check_destination(out, args.replace)
    inputs = named_inputs(args.inputs, args.s3_anonymous)
    check_named_tables(inputs, reading.columns)
    sources = (s for file in list_files(inputs) for s in list_sources(file, reading.columns))
    read, unread = 0, []

    def documents() -> Iterator[list[str]]:
        nonlocal read
        with closing(Loader(reading)) as loader, progress(None, "documents") as bar:
            for loaded in chain.from_iterable(map(loader.load, in_shards(sources))):
                bar.update()
                if loaded.fault:
                    raise loaded.fault
                if loaded.error:
                    unread.append(f"{loaded.source.doc_id}: {loaded.error}")
                read += not loaded.error
                yield loaded.document.sentences
        if unread:
            note(f"{len(unread):,} files were not read, such as {unread[0]}.")
        note("Learning word vectors.")

    vectors = WordVectors.learn(
        documents(),
        epochs=args.epochs or EPOCHS,
        threads=args.workers or usable_cores(),
        seed=args.seed,
    )
    vectors.save(out, args.replace)
    words = len(vectors.vocabulary.words)
    if args.json:
        show_json({"out": str(out), "words": words, "documents": read, "not_read": len(unread)})
    else:
        show(f"Saved vectors for {words:,} words from {read:,} documents to {args.out}.")
    return 0
