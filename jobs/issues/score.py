"""`lexray issues score` and `check`."""

from argparse import Namespace
from dataclasses import asdict

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from jobs.issues.choices import named_models, named_pool
from jobs.issues.score_on_ray import RayWhenNeeded, note_parts, scoring
from jobs.terminal import note, show, show_json
from lepec.evidence import check_size
from lepec.pairs import Pair, read_pairs
from lepec.scoring import Scorer
from lepec.verifiers.check import QUESTIONS, check_verifier
from lepec.verifiers.verifier import Answers
from lexray.storage import locate

_TABLE = "issue-scores.parquet"


def run(args: Namespace) -> int:
    choice, out = named_models(args), locate(args.out)
    pairs = read_pairs(args.pairs, anonymous=args.s3_anonymous)
    pool = named_pool(args, choice)
    check_size(pairs, pool)
    questions = [question.text for question in pool]
    with RayWhenNeeded(args.workers, args.verbose) as ray:
        scorer = Scorer(choice, out, ray.answer)
        answers = scorer.answers(pairs, questions)
    note_parts(scorer)
    (out / _TABLE).publish(_parquet(pairs, questions, answers))
    failed = np.isnan(answers)
    if args.json:
        counts = {"pairs": len(pairs), "questions": len(pool), "asked": scorer.asked}
        show_json(counts | {"failed": int(failed.sum()), "failures": scorer.failures})
    else:
        show(
            f"{args.out.rstrip('/')}/{_TABLE} holds {len(pairs):,} pairs by {len(pool):,} "
            f"questions. {scorer.asked:,} answers were asked for, and any others were held already."
        )
    if failed.any():
        note(f"lexray: {scorer.failure(pairs[int(failed.any(1).argmax())])}")
    return int(failed.any())


def run_check(args: Namespace) -> int:
    choice = named_models(args)
    if choice.server:
        note(f"Making up to {QUESTIONS} calls to {choice.server}.")
    with scoring(args, choice, None) as (scorer, _, _):
        check = check_verifier(scorer)
    if failed := scorer.failures.total():
        note(f"{failed:,} answers failed, and count as 0.5: {scorer.why_failed()}.")
    is_shown = check.is_passed and choice.kind != "fast"
    if args.json:
        show_json(asdict(check) | {"shown_as_yes_or_no": is_shown})
        return 0
    kinds = ", ".join(f"{kind} {auc:.2f}" for kind, auc in check.auc_by_kind.items())
    show(
        f"On {QUESTIONS} fictional, model-labelled questions: AUC {check.auc:.2f} ({kinds}).\n"
        f"Its answers are {'' if is_shown else 'not '}shown as yes or no."
    )
    return 0


def _parquet(pairs: list[Pair], questions: list[str], answers: Answers) -> bytes:
    """A row for each pair, and a column for each question. A failed answer is null."""
    columns = [
        pa.array([pair.case_id or None for pair in pairs], pa.string()),
        pa.array([pair.issue for pair in pairs]),
        *(pa.array(column, from_pandas=True) for column in np.ascontiguousarray(answers.T)),
    ]
    names = [f"{q}?" if q.lower() in ("case_id", "issue") else q for q in questions]
    sink = pa.BufferOutputStream()
    table = pa.table(columns, ["case_id", "issue", *names])
    pq.write_table(table, sink, use_dictionary=False, write_statistics=False)
    return bytes(sink.getvalue())
