"""`lexray roles pretrain`."""

from argparse import Namespace
from collections.abc import Iterator

from jobs.documents import read_documents
from jobs.local_ray import usable_cores
from jobs.options.reading import reading_options
from jobs.terminal import note, show, show_json
from lexray.inputs import Input, named_inputs
from lexray.loading import Reading
from lexray.model_folder import check_destination
from lexray.storage import locate
from lexray.vectors import WordVectors


def run(args: Namespace) -> int:
    out = locate(args.out)
    check_destination(out, args.replace)
    vectors, read, unread = learn_vectors(
        named_inputs(args.inputs, args.s3_anonymous),
        reading_options(args),
        args.kind,
        args.epochs,
        args.workers,
        args.seed,
    )
    vectors.save(out, args.replace)
    words, bigrams = len(vectors.vocabulary.words), len(vectors.bigrams)
    if args.json:
        counts = {"words": words, "bigrams": bigrams, "documents": read, "not_read": unread}
        show_json({"out": str(out), **counts})
    else:
        what = f"{words:,} words" + (f" and {bigrams:,} bigrams" if bigrams else "")
        show(f"Saved vectors for {what} from {read:,} documents to {args.out}.")
    return 0


def learn_vectors(
    inputs: dict[str, Input],
    reading: Reading,
    kind: str,
    epochs: int | None,
    threads: int | None,
    seed: int,
) -> tuple[WordVectors, int, int]:
    """Also gives the counts of the documents that were read, and of those that were not."""
    read = unread = 0

    def documents() -> Iterator[list[str]]:
        nonlocal read, unread
        for loaded in read_documents(inputs, reading):
            read, unread = read + (not loaded.error), unread + bool(loaded.error)
            yield loaded.document.sentences
        note("Learning word vectors.")

    threads = threads or usable_cores()
    vectors = WordVectors.learn(documents(), kind, epochs=epochs, threads=threads, seed=seed)
    return vectors, read, unread
