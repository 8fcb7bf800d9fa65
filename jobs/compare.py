"""`lexray roles compare`."""

from argparse import Namespace
from dataclasses import asdict

from jobs.terminal import show, show_json
from lexray.storage import locate
from marro.compare import CONFIDENCE, Comparison, compare
from marro.results import Results


def run(args: Namespace) -> int:
    a, b = (Results.load(locate(path, args.s3_anonymous)) for path in (args.first, args.second))
    comparisons = compare(a, b, args.resamples, args.seed)
    left_out = sorted(set(a.corpora) ^ set(b.corpora))
    if args.json:
        show_json(
            {
                "a": a.name,
                "b": b.name,
                "resamples": args.resamples,
                "seed": args.seed,
                "corpora": {corpus: asdict(found) for corpus, found in comparisons.items()},
                "corpora_left_out": left_out,
            }
        )
        return 0
    parts = [f"A: {a.name} ({args.first})\nB: {b.name} ({args.second})"]
    parts += [_text(corpus, found) for corpus, found in comparisons.items()]
    if left_out:
        parts.append(f"In one run only, so left out: {', '.join(left_out)}")
    show("\n\n".join(parts))
    return 0


def _text(corpus: str, found: Comparison) -> str:
    rows = [(f"fold {pair.fold + 1}", pair.a, pair.b) for pair in found.folds]
    lines = [f"{'macro-F1':10}{'A':>7}{'B':>7}{'B - A':>8}"]
    lines += [
        f"{name:10}{a:7.3f}{b:7.3f}{b - a:+8.3f}"
        for name, a, b in [*rows, ("mean", found.a, found.b)]
    ]
    if found.folds_left_out:
        numbers = ", ".join(str(fold + 1) for fold in found.folds_left_out)
        lines.append(f"Folds in one run only, so left out: {numbers}")
    if found.identical:
        lines.append("The predictions are identical, so there is nothing to test.")
    else:
        lines += [_t_test(found), _bootstrap(found)]
    return "\n  ".join([corpus, *lines])


def _t_test(found: Comparison) -> str:
    if len(found.folds) == 1:
        return "No t-test: it needs two folds or more."
    if found.t is None or found.p is None:
        return "No t-test: the difference is the same in every fold."
    verdict = "significant" if found.p < 1 - CONFIDENCE else "not significant"
    return (
        f"Paired two-tailed t-test over {len(found.folds)} folds: t = {found.t:.2f}, "
        f"p = {found.p:.3g}, {verdict} at {1 - CONFIDENCE:.2f}"
    )


def _bootstrap(found: Comparison) -> str:
    if found.interval is None:
        return "No bootstrap interval: it needs a fold with two documents or more."
    low, high = found.interval
    return (
        f"Paired bootstrap over {found.documents:,} documents: {CONFIDENCE:.0%} interval "
        f"{low:+.3f} to {high:+.3f}, which {'includes' if low <= 0 <= high else 'excludes'} 0"
    )
