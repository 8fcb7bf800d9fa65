"""`lexray issues predict`."""

import io
import json
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from jobs.issues.choices import fitted_model, given_answers
from jobs.issues.score_on_ray import scoring
from jobs.terminal import note, show, show_json
from lepec.blocks import texts_of
from lepec.explanation import Prediction
from lepec.pairs import Pair, read_pairs
from lexray.errors import UsageError
from lexray.storage import Location, locate

_FIELDS = {"case_id", "issue", "relevant", "probability", "score", "factors"}
_LONGEST_LINE = 2**24


def run(args: Namespace) -> int:
    out = None if args.out is None else locate(args.out)
    if out:
        _check_out(out)
    model = fitted_model(args)
    pairs = read_pairs(args.pairs, anonymous=args.s3_anonymous)
    answers, lines = given_answers(args, model, pairs), io.BytesIO()
    relevant, failed, unjudged = 0, [], []
    with scoring(args, model.verifier, None, texts=texts_of(pairs)) as (scorer, _, _):
        found = model.explain(pairs, args.factors, scorer, answers)
        for pair, prediction in zip(pairs, found, strict=True):
            lines.write(json.dumps(_row(pair, prediction, scorer.why_failed)).encode() + b"\n")
            if prediction is None:
                failed.append(pair)
                continue
            relevant += prediction.relevant
            if prediction.warning:
                unjudged.append(f"{pair.where}: {prediction.warning}")
    if unjudged:
        note(f"{len(unjudged):,} pairs were not judged, and have a `warning`. {unjudged[0]}")
    if out is None:
        # Only now, since Ray diverts stdout while it runs.
        lines.seek(0)
        sys.stdout.writelines(line.decode() for line in lines)
    else:
        out.publish(lines.getvalue())
        if args.json:
            left = {"failed": len(failed), "not_judged": len(unjudged)}
            show_json({"pairs": len(pairs), "relevant": relevant} | left)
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
    if out.name.lower().endswith((".csv", ".tsv", ".xlsx", ".parquet")):
        raise UsageError(f"Verdicts are JSONL, not a table like {out.name}. Name a .jsonl file.")
    found = out.stat()
    if found and found.kind != "file":
        raise UsageError(f"{out} is a folder. Give --out a file, such as verdicts.jsonl.")
    if found and found.size and not _is_verdict(out.read(0, min(found.size, _LONGEST_LINE))):
        raise UsageError(f"{out} holds something other than verdicts. Give --out a new file.")


def _is_verdict(start: bytes) -> bool:
    """Not one to which the user has added a label or the facts."""
    with suppress(ValueError, TypeError):
        return set(json.loads(start.partition(b"\n")[0])) - {"error", "warning"} == _FIELDS
    return False
