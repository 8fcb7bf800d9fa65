"""The figures in docs/claims-benchmarks.md. Run the two speed rows on an idle machine.

    python benchmarks/claims.py DATA [gate values starter loop] [study-speed mining-speed]

Settings were chosen on the propositions' training split and on the values' development groups.
Every score here is on the other rows.
"""

import argparse
import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from statistics import fmean, stdev

import claims_speed
import numpy as np

from lexray.storage import locate
from lexray.tables.records import read_records
from normative.classifier import ClaimClassifier, texts_to_fit
from normative.features import Embedded
from normative.review.selection import most_useful
from normative.scores import calibration_error, score
from normative.seeds import NONE, Seed, read_labelled, starter_seeds, text_key
from normative.settings import PRESETS, Settings

DRAWS, ROUND = 20, 20
DEFAULT, PAPER = PRESETS["default"], PRESETS["paper"]
Draw = tuple[list[Seed], list[Seed]]


def unambiguous(path: Path) -> list[Seed]:
    """Without the texts that are under two labels or groups. `source` holds the split."""
    same = defaultdict(list)
    for row in read_records(locate(path), ("text", "label", "group"), ("split",)):
        seed = Seed(*map(row.text, ("text", "label", "group", "split")))
        same[text_key(seed.text)].append(seed)
    return [rows[0] for rows in same.values() if len({(r.label, r.group) for r in rows}) == 1]


def propositions(data: Path) -> Draw:
    labels = {"policy": "policy", "fact": NONE, "testimony": NONE}
    rows = unambiguous(data / "claims/propositions.csv")
    rows = [replace(row, label=labels[row.label]) for row in rows if row.label in labels]
    return [r for r in rows if r.source == "train"], [r for r in rows if r.source == "test"]


def per_label(rows: Sequence[Seed], count: int, random: np.random.Generator) -> list[Seed]:
    groups = [[r for r in rows if r.label == label] for label in sorted({r.label for r in rows})]
    return [group[i] for group in groups for i in random.choice(len(group), count, replace=False)]


def embedded(settings: Settings, rows: Sequence[Seed], folder: Path) -> Embedded:
    from normative.encoder import encoder_for

    return Embedded(texts_to_fit(rows), partial(encoder_for(settings).cached, cache=locate(folder)))


def compare(variants: dict[str, Settings], draws: list[Draw], metric: Callable, folder: Path):
    rows = [row for train, test in draws for row in (*train, *test)]
    tables = {}
    for name, settings in variants.items():
        if settings.encoding not in tables:
            tables[settings.encoding] = embedded(settings, rows, folder)
        embed, scores, errors = tables[settings.encoding], [], []
        for train, test in draws:
            model = ClaimClassifier(settings, embed).fit_seeds(train)
            found, gold = model.decide(embed([r.text for r in test])), [r.label for r in test]
            scores.append(metric(score(gold, found.labels)))
            errors.append(calibration_error(np.equal(gold, found.labels), found.confidence))
        spread = f" (SD {stdev(scores):.3f})" if len(scores) > 1 else ""
        print(f"  {name}: {fmean(scores):.3f}{spread}, calibration error {fmean(errors):.3f}")


def gate(args: argparse.Namespace) -> None:
    train, test = propositions(args.data)
    print(f"Gate F1, 40 seeds a side, {len(test)} test propositions")
    draws = [(per_label(train, 40, np.random.default_rng(n)), test) for n in range(DRAWS)]
    variants = {"default": DEFAULT, "no cues": replace(DEFAULT, cues=False), "paper": PAPER}
    compare(variants, draws, lambda scores: scores.gate.f1, args.cache)


def values(args: argparse.Namespace) -> None:
    rows = unambiguous(args.data / "claims/values.csv")
    halves: Draw = ([], [])
    for row in rows:
        halves[hashlib.sha256(row.group.encode()).digest()[0] % 2].append(row)
    development, held_out = halves
    rarest = min(sum(r.label == label for r in held_out) for label in {r.label for r in rows})
    test = per_label(held_out, rarest, np.random.default_rng(0))
    print(f"Macro-F1, 10 seeds a class, {len(test)} arguments from unseen groups")
    draws = [(per_label(development, 10, np.random.default_rng(n)), test) for n in range(DRAWS)]
    variants = {
        "default": DEFAULT,
        "gate off": replace(DEFAULT, gate="off"),
        "no label names": replace(DEFAULT, label_names=False),
        "paper, gate off": replace(PAPER, gate="off"),
    }
    compare(variants, draws, lambda scores: scores.macro_f1, args.cache)


def starter(args: argparse.Namespace) -> None:
    for style in ("scholarly", "spoken"):
        print(f"Macro-F1 of the starter seeds on 100 model-labelled sentences, {style}")
        check = read_labelled(Path(__file__).with_name(f"claims_check_{style}.csv"))
        draws = [(list(starter_seeds()), check)]
        compare({"default": DEFAULT, "paper": PAPER}, draws, lambda s: s.macro_f1, args.cache)


def loop(args: argparse.Namespace) -> None:
    pool, test = propositions(args.data)
    embed = embedded(DEFAULT, [*pool, *test], args.cache)
    rows, texts, gold = (
        embed([r.text for r in pool]),
        [r.text for r in test],
        [r.label for r in test],
    )
    places = {row: place for place, row in enumerate(pool)}

    @cache
    def fit(labelled: tuple[int, ...]) -> ClaimClassifier:
        return ClaimClassifier(DEFAULT, embed).fit_seeds([pool[place] for place in labelled])

    def f1(labelled: Sequence[int]) -> float:
        return score(gold, fit(tuple(labelled)).predict(texts).tolist()).gate.f1

    curve, at_random = defaultdict(list), []
    for draw in range(DRAWS):
        random = np.random.default_rng(draw)
        at_random.append(f1(random.choice(len(pool), 400, replace=False)))
        labelled = [places[row] for row in per_label(pool, ROUND // 2, random)]
        for count in range(ROUND, 201, ROUND):
            curve[count].append(f1(labelled))
            rest = np.setdiff1d(range(len(pool)), labelled)
            labelled += rest[most_useful(fit(tuple(labelled)), rows[rest], ROUND)].tolist()
    goal, means = fmean(at_random), {count: fmean(found) for count, found in curve.items()}
    needed = next((count for count, mean in means.items() if mean >= goal), "over 200")
    print(f"Labels, seeds included, to match 400 random ones (F1 {goal:.3f}): {needed}")
    print("  " + ", ".join(f"{count}: {mean:.3f}" for count, mean in means.items()))


ROWS = {
    "gate": gate,
    "values": values,
    "starter": starter,
    "loop": loop,
    "study-speed": claims_speed.study,
    "mining-speed": claims_speed.mining,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("rows", nargs="*", help=f"default: all of {', '.join(ROWS)}")
    parser.add_argument("--cache", type=Path, default=Path("out/claims-vectors"))
    parser.add_argument("--quick", action="store_true", help="speed rows on a sample, as a check")
    arguments = parser.parse_args()
    for chosen in arguments.rows or ROWS:
        ROWS[chosen](arguments)
