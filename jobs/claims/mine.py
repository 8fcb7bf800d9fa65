"""`lexray claims mine`."""

from argparse import Namespace
from dataclasses import asdict
from functools import partial
from typing import Any

from jobs.claims.setup import fitted, seeds_of, settings_of
from jobs.cluster.on_worker import on_worker
from jobs.label_archive import Task, label_archive
from jobs.options.reading import reading_options
from lexray.inputs import named_inputs
from lexray.results.folder import Export
from lexray.workspace import digest
from normative.classifier import borrowed_seeds
from normative.mined import CLAIMS, MAX_EXPORTED, claims_csv
from normative.seeds import NONE, SEEDS, seeds_csv
from normative.settings import model_version


def run(args: Namespace) -> int:
    inputs, reading = named_inputs(args.inputs, args.s3_anonymous), reading_options(args)
    seeds, settings = seeds_of(args), settings_of(args)
    from normative.mining import SENTENCES, Miner

    # Before the folder is claimed, so that a wrong encoder does not become its setting.
    model = on_worker(partial(fitted, seeds, settings), may_use_gpu=True)
    learned = [*model.seeds_, *borrowed_seeds(seeds, settings)]
    identity = {
        "classifier": asdict(settings),
        "model": digest(model_version(settings.encoder)),
        "seeds": {
            "count": len(seeds),
            "hash": digest([(seed.text, seed.label) for seed in learned]),
        },
        "settings": {"all": args.all},
    }
    task = Task(
        partial(Miner, model, args.all),
        SENTENCES,
        identity,
        is_heavy=True,
        describe=_describe,
        exports=(Export(CLAIMS, claims_csv), Export(SEEDS, lambda _: seeds_csv(seeds))),
    )
    return label_archive(args, inputs, reading, task)


def _describe(summary: dict[str, Any], out: str) -> list[str]:
    counts = {label: n for label, n in summary["labels"].items() if label != NONE}
    total, file = sum(counts.values()), f"{out.rstrip('/')}/{CLAIMS}"
    lines = [f"Found {total:,} claims. {file} lists them by label, the surest first."]
    if counts:
        lines.append("  " + ", ".join(f"{label} {n:,}" for label, n in counts.items()))
    if total > MAX_EXPORTED:
        lines.append(f"  It has the surest {MAX_EXPORTED:,}; the `sentences` table has all.")
    if cut := summary["truncated_sentences"]:
        lines.append(f"  {cut:,} sentences are longer than the encoder reads; their start decided.")
    return lines
