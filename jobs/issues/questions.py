"""`lexray issues questions`."""

from argparse import Namespace

from jobs.issues.writing import calls, encoding, list_writer, new_file
from jobs.terminal import show, show_json
from lepec.pairs import read_pairs
from lepec.pool import MAX_QUESTIONS, write_pool
from lepec.question_writing import PER_PAIR, sampled, without_near_duplicates, write_questions
from lexray.errors import JobFailed, UsageError


def run(args: Namespace) -> int:
    out = new_file(args.out, ".csv")
    pairs = sampled(read_pairs(args.pairs, anonymous=args.s3_anonymous), args.sample, args.seed)
    if len(pairs) * PER_PAIR > MAX_QUESTIONS:
        raise UsageError(
            f"{len(pairs):,} pairs could give more than the {MAX_QUESTIONS:,} questions that a "
            f"pool holds. Add --sample {MAX_QUESTIONS // PER_PAIR} or less."
        )
    # Before any call is paid for, in case it cannot be loaded.
    encode = encoding(args.encoder) if args.similarity < 1 else None
    with list_writer(args, out) as writer:
        with calls(writer, len(pairs), "Writing questions"):
            written = write_questions(writer, pairs)
        if not written:
            raise JobFailed(f"{args.llm} wrote no yes/no questions. Try a larger model.")
        pool = without_near_duplicates(written, encode, args.similarity) if encode else written
        write_pool(pool, new_file(args.out, ".csv"))
    dropped = len(written) - len(pool)
    if args.json:
        counts = {"pairs": len(pairs), "questions": len(pool), "near_duplicates": dropped}
        show_json({"out": str(out), **counts, "problems": dict(writer.problems)})
    else:
        show(f"{args.out} holds {len(pool):,} questions from {len(pairs):,} pairs.")
        show(
            f"Near-duplicates dropped: {dropped:,}. Read and edit it, then pass it as --questions."
        )
    return 0
