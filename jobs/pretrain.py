"""`lexray roles pretrain`."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing

from jobs.local_ray import usable_cores
from jobs.terminal import note, progress, show, show_json
from lexray.inputs import list_sources, local_path, named_inputs
from lexray.loading import Loader
from lexray.model_folder import check_destination
from lexray.vectors import EPOCHS, WordVectors


def run(args: Namespace) -> int:
    out = local_path(args.out)
    check_destination(out, args.replace)
    sources = list(list_sources(named_inputs(args.inputs)))
    unread = []

    def documents() -> Iterator[list[str]]:
        with closing(Loader()) as loader, progress(len(sources), "documents") as bar:
            for loaded in map(loader.load, sources):
                bar.update()
                if loaded.error:
                    unread.append(f"{loaded.source.doc_id}: {loaded.error}")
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
    words, read = len(vectors.vocabulary.words), len(sources) - len(unread)
    if args.json:
        show_json({"out": str(out), "words": words, "documents": read, "not_read": len(unread)})
    else:
        show(f"Saved vectors for {words:,} words from {read:,} documents to {args.out}.")
    return 0
