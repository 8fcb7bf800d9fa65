"""`lexray issues predict`."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from jobs.issues.choices import fitted_model, given_answers
from jobs.issues.score_on_ray import scoring
from jobs.terminal import note, show, show_json
from lepec.explanation import Prediction
from lepec.pairs import Pair, read_pairs
from lexray.errors import UsageError
from lexray.storage import Location, locate


def run(args: Namespace) -> int:
    out = None if args.out is None else locate(args.out)
    if out:
        _check_out(out)
    model = fitted_model(args)
    pairs = read_pairs(args.pairs, anonymous=args.s3_anonymous)
    answers, lines, relevant, failed = given_answers(args, model, pairs), bytearray(), 0, []
    with scoring(args, model.verifier, None) as (scorer, _, _):
        found = model.explain(pairs, args.factors, scorer, answers)
        for pair, prediction in zip(pairs, found, strict=True):
            lines += json.dumps(_row(pair, prediction, scorer.why_failed)).encode() + b"\n"
            relevant += bool(prediction and prediction.relevant)
            failed += [] if prediction else [pair]
    if out is None:
        sys.stdout.write(lines.decode())
    else:
        out.publish(bytes(lines))
        if args.json:
            show_json({"pairs": len(pairs), "relevant": relevant, "failed": len(failed)})
        else:
            show(f"{relevant:,} of {len(pairs):,} pairs are relevant. {args.out} has the reasons.")
    if failed:
        note(f"lexray: {len(failed):,} pairs have no verdict. {scorer.failure(failed[0])}")
    return int(bool(failed))


def _row(
    pair: Pair, prediction: Prediction | None, why_failed: Callable[[], str]
) -> dict[str, Any]:
    row = {"case_id": pair.case_id or None, "issue": pair.issue}
    if prediction is None:
        nothing: dict[str, Any] = dict.fromkeys(("relevant", "probability", "score"))
        return row | nothing | {"factors": [], "error": why_failed()}
    return row | vars(prediction) | {"factors": list(map(vars, prediction.factors))}


def _check_out(out: Location) -> None:
    """Earlier verdicts may be written over, and nothing else."""
    found = out.stat()
    if found and found.kind != "file":
        raise UsageError(f"{out} is a folder. Give --out a file, such as verdicts.jsonl.")
    if found and found.size and b'"factors": [' not in out.read(0, min(found.size, 2**17)):
        raise UsageError(f"{out} holds something other than verdicts. Give --out a new file.")
