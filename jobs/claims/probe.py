"""`lexray claims probe`."""

from argparse import Namespace
from dataclasses import asdict, astuple, fields

from jobs.claims.setup import fitted, labelled_of, seeds_of, settings_of
from jobs.terminal import note, show, show_json
from lexray.errors import UsageError
from lexray.settings_file import read_settings_file
from lexray.storage import locate
from lexray.tables import column_key
from lexray.tables.records import csv_bytes
from normative.classifier import ClaimClassifier
from normative.evaluation import unseen
from normative.probe import TESTS, Cues, Drop, Trial, drops, learned_cues, probe
from normative.seeds import NONE, Seed, distinct
from normative.tuning import splits


def run(args: Namespace) -> int:
    seeds, settings = seeds_of(args), settings_of(args)
    given = None if args.cues is None else _read_cues(args, seeds)
    out = None if args.out is None else locate(args.out)
    if out and out.stat():
        raise UsageError(f"{args.out} exists. Give --out a new file.")
    if args.sentences is None:
        from normative.encoder import remembering

        note("Probing the seeds, each with a classifier that has not seen it.")
        folds, embed = splits(seeds), remembering(settings)
        pairs = [(ClaimClassifier(settings, embed).fit_seeds(train), test) for train, test in folds]
    else:
        rows = distinct(unseen(labelled_of(args), seeds)[0])
        pairs = [(fitted(seeds, settings), rows)]
    trials = [t for m, rows in pairs for t in probe(m, rows, given or learned_cues(m.seeds_))]
    found, cues = drops(trials), given or learned_cues(seeds)
    if out:
        out.publish(csv_bytes([field.name for field in fields(Trial)], map(astuple, trials)))
    if args.json:
        show_json({"tests": {name: asdict(drop) for name, drop in found.items()}, "cues": cues})
    else:
        show(_report(found, cues))
    return 0


def _read_cues(args: Namespace, seeds: list[Seed]) -> Cues:
    labels = {column_key(seed.label): seed.label for seed in seeds if seed.label != NONE}
    cues = {}
    for name, words in read_settings_file(locate(args.cues, args.s3_anonymous)).items():
        if column_key(str(name)) not in labels:
            raise UsageError(f"{args.cues}: {name} is not one of {', '.join(labels.values())}.")
        if not isinstance(words, list) or not all(isinstance(w, str) and w for w in words):
            raise UsageError(f"{args.cues}: give {name} a list of words, such as [poor, rich].")
        cues[labels[column_key(str(name))]] = words
    return cues


def _report(found: dict[str, Drop], cues: Cues) -> str:
    lines = [
        "The share of sentences that get their label, before and after each change:",
        f"  {'':38}sentences  before  after   drop  became none",
    ]
    for test, name in TESTS.items():
        if d := found.get(test):
            cells = (
                f"{d.sentences:9,}{d.before:8.2f}{d.after:7.2f}{d.drop:7.2f}{d.became_none:13.2f}"
            )
        lines.append(f"  {name:38}{cells if d else 'no sentence has such words'}")
    if swap := found.get("swap_theory"):
        lines.append(f"{swap.followed_cue:.0%} moved to the label whose cues were swapped in.")
    if negate := found.get("negate"):
        lines.append(f"{negate.after:.0%} of the negated claims keep the label that they now deny.")
    lines += [
        "A classifier that follows meaning drops under negation, not under rewording or a harmless",
        "`should`, and little more for the cue words than for other words. The cue words:",
        *(f"  {label}: {', '.join(words) or '(none)'}" for label, words in cues.items()),
    ]
    return "\n".join(lines)
