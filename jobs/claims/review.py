"""`lexray claims review`: each run takes the verdicts in and writes the next sheet."""

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from jobs.claims.setup import seeds_of, settings_of
from jobs.documents import read_documents
from jobs.options.reading import reading_options
from jobs.terminal import note, progress, show, show_json
from lexray.errors import UsageError
from lexray.inputs import Input, named_inputs
from lexray.loading import Reading
from lexray.storage import Location, locate
from lexray.tables import column_key
from lexray.workspace import FOLDER, check_own_folder, workspace
from normative.classifier import borrowed_seeds, texts_to_fit
from normative.features import Embedded, Rows
from normative.mined import mined_run
from normative.review.ledger import SKIP, Ledger
from normative.review.pool import Candidate, sample, sample_mined
from normative.review.rounds import Round, check_unedited, play_round
from normative.review.sheets import sheets_in, take_verdicts
from normative.seeds import MIN_SEEDS, SEEDS, read_seeds, respelled
from normative.settings import Settings

_POOL = "pool.json"
_CONFIG = "settings.json"


def run(args: Namespace) -> int:
    out, inputs = locate(args.out), named_inputs(args.inputs, args.s3_anonymous)
    given = None if args.seeds is None else seeds_of(args)
    first = next((named.location for named in inputs.values()), out)
    mined = mined_run(first) if len(inputs) == 1 else None
    check_own_folder(out)
    if not inputs and not (out / _POOL).stat():
        raise UsageError(f"{args.out} holds no review yet. Name the documents to begin one.")
    with workspace(out, None, keep_results=True):
        ledger = Ledger.load(out)
        if mined and not ledger.seeds:
            ledger.settings = mined["classifier"]
            given = given or read_seeds(first / SEEDS)
        settings = settings_of(args, Settings(**ledger.settings))
        ledger.settings = asdict(settings)
        if args.seeds is None or locate(args.seeds).resolved() != (out / SEEDS).resolved():
            check_unedited(ledger, out)
        if given or not ledger.seeds:
            seeds = respelled(given or seeds_of(args), ledger.labels)
            ledger.set_seeds([*seeds, *borrowed_seeds(seeds, settings)])
        known = set(map(column_key, ledger.labels))
        ledger.new_labels += [name for name in args.new_label if column_key(name) not in known]
        earlier = ledger.examples()
        files = [*sheets_in(out, SEEDS), *(locate(path) for path in args.verdicts)]
        intake = take_verdicts(ledger, files, out)
        if mined:
            pool = _kept(sample_mined(first, mined["settings"]["split"], args.pool), args, out)
        elif inputs:
            pool = _kept(
                sample(_documents(inputs, reading_options(args), out), args.pool), args, out
            )
        else:
            pool = _saved_pool(out)
        texts = [*(c.text for c in pool), *texts_to_fit([*earlier, *ledger.examples()])]
        embed = Embedded(texts, lambda new: _rows(new, settings, out / FOLDER / "vectors"))
        ledger.format = args.format or ledger.format
        played = play_round(ledger, earlier, intake, pool, embed, out, args.size)
        (out / _CONFIG).publish(json.dumps(ledger.settings, indent=2).encode() + b"\n")
    learned = {seed.label for seed in ledger.examples()}
    for label, count in Counter(ledger.verdicts.values()).items():
        if label not in {*learned, SKIP}:
            note(
                f"`{label}` has {count} verdicts. They are kept, and used once it has {MIN_SEEDS}."
            )
    if args.json:
        sheet = played.sheet and str(out / played.sheet)
        show_json(asdict(played) | {"sheet": sheet, "seeds": str(out / SEEDS), "pool": len(pool)})
    else:
        show(_report(played, args.out.rstrip("/"), settings != Settings()))
    return 0


def _saved_pool(out: Location) -> list[Candidate]:
    try:
        return [Candidate(*row) for row in json.loads((out / _POOL).read())]
    except (ValueError, TypeError):
        raise UsageError(f"{out / _POOL} is damaged. Name the documents again.") from None


def _kept(pool: list[Candidate], args: Namespace, out: Location) -> list[Candidate]:
    if not pool:
        raise UsageError(f"No sentence can be read from {', '.join(args.inputs)}. Check the path.")
    (out / _POOL).publish(json.dumps(pool).encode())
    return pool


def _documents(
    inputs: dict[str, Input], reading: Reading, out: Location
) -> Iterator[tuple[str, Sequence[str]]]:
    for loaded in read_documents(inputs, reading, out):
        yield loaded.source.doc_id, loaded.document.sentences


def _rows(texts: Sequence[str], settings: Settings, cache: Location) -> Rows:
    from normative.encoder import encoder_for

    with progress(len(texts), "sentences") as bar:
        return encoder_for(settings).cached(texts, cache, bar.update)


def _report(played: Round, out: str, has_settings: bool) -> str:
    lines = []
    if done := played.progress:
        lines += [
            f"Took in {done.verdicts:,} verdicts ({played.all_verdicts:,} in all); "
            f"{done.agreed:,} agreed with the suggestion.",
            f"Learning from them changed {done.changed:.1%} of the claims found. "
            + (
                "Another round is worth it."
                if played.worth_another
                else "Another round is not worth it."
            ),
        ]
    if played.sheet:
        lines += [
            f"Wrote {out}/{played.sheet}: {played.questions} sentences, "
            f"{played.below_gate} from below the gate"
            + ("." if played.worth_another else ", should you want to go on."),
            "Under `verdict` write yes, the right label, none or skip. Save it, and run "
            f"`lexray claims review --out {out}`.",
        ]
    if played.unanswered:
        lines.append(f"{played.unanswered:,} sentences on the sheets in {out} await a verdict.")
    elif not played.sheet:
        lines.append("The whole pool has been asked about. Name more documents to go on.")
    if played.all_verdicts:
        config = f" --config {out}/{_CONFIG}" if has_settings else ""
        lines.append(f"Mine with `--seeds {out}/{SEEDS}{config}`.")
    return "\n".join(lines)
