"""One round of a review: take the verdicts in, learn again, and write the next sheet."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from lexray.errors import UsageError
from lexray.storage import Location
from lexray.workspace import digest
from normative.classifier import ClaimClassifier
from normative.features import Embed
from normative.review.ledger import SKIP, Ledger, Question
from normative.review.pool import Candidate, sentence_id
from normative.review.selection import most_useful, share_changed
from normative.review.sheets import Intake, sheet_bytes
from normative.seeds import NONE, SEEDS, Seed, read_labelled, seeds_csv
from normative.settings import Settings

SETTLED = 0.03
"""On development data, F1 had little left to gain once a round changed less than this share."""
_FEW_VERDICTS = 10


@dataclass(frozen=True)
class Progress:
    """Of one intake of verdicts. `changed` is the share of the pool's claims that it altered."""

    verdicts: int
    agreed: int
    changed: float


@dataclass(frozen=True)
class Round:
    """`sheet` is None if the last one is untouched, or nothing is left to ask."""

    progress: Progress | None
    worth_another: bool
    sheet: str | None
    questions: int
    below_gate: int
    unanswered: int
    all_verdicts: int


def check_unedited(ledger: Ledger, folder: Location) -> None:
    file = folder / SEEDS
    if file.stat() and _hash(read_labelled(file)) not in ledger.exported:
        raise UsageError(
            f"{file} was edited, and would be written over. "
            f"Add `--seeds {file}` to keep the edits, or delete it."
        )


def play_round(
    ledger: Ledger,
    earlier: Sequence[Seed],
    intake: Intake,
    pool: Sequence[Candidate],
    embed: Embed,
    folder: Location,
    size: int,
) -> Round:
    """`earlier` are the examples before `intake`."""
    settings, examples = Settings(**ledger.settings), ledger.examples()
    model = ClaimClassifier(settings, embed).fit_seeds(examples)
    rows = embed([candidate.text for candidate in pool])
    found, progress = model.decide(rows), None
    if judged := [key for key in intake.changed if ledger.verdicts[key] != SKIP]:
        before = ClaimClassifier(settings, embed).fit_seeds(earlier).decide(rows).labels
        agreed = sum(ledger.verdicts[key] == ledger.asked[key].suggested for key in judged)
        progress = Progress(len(judged), agreed, share_changed(before, found.labels))
        ledger.rounds.append(asdict(progress))

    waiting = intake.listed - ledger.verdicts.keys()
    # A sheet that is missing may be with the expert, so nothing on it is asked again.
    closed = {*ledger.asked, *(sentence_id(seed.text) for seed in ledger.seeds)}
    free = [place for place, c in enumerate(pool) if sentence_id(c.text) not in closed]
    number = ledger.sheets
    latest = {key for key, question in ledger.asked.items() if question.sheet == number}
    is_untouched = latest & waiting and not latest & ledger.verdicts.keys()
    chosen, name = [], None
    if free and not is_untouched:
        chosen = [free[place] for place in most_useful(model, rows[free], min(size, len(free)))]
        number += 1
        while (folder / (name := f"round-{number:02d}.{ledger.format}")).stat():
            number += 1
    lines = [(pool[i], found.labels[i], float(found.confidence[i])) for i in chosen]
    for c, label, _ in lines:
        ledger.asked[sentence_id(c.text)] = Question(c.text, c.doc_id, label, number)

    # First the ledger: the other two files can be made again from it.
    ledger.exported = [*ledger.exported[-1:], _hash(examples)]
    ledger.save(folder)
    (folder / SEEDS).publish(seeds_csv(examples))
    if name:
        (folder / name).publish(sheet_bytes(lines, ledger.labels, ledger.format))
    below = sum(label == NONE for _, label, _ in lines)
    is_worth = bool(free or waiting) and not _has_settled(ledger)
    return Round(progress, is_worth, name, len(lines), below, len(waiting), len(ledger.verdicts))


def _has_settled(ledger: Ledger) -> bool:
    """A handful of verdicts changes little whatever is left to learn, and so shows nothing."""
    telling = [done for done in ledger.rounds if done["verdicts"] >= _FEW_VERDICTS]
    return bool(telling) and max(telling[-1]["changed"], ledger.rounds[-1]["changed"]) < SETTLED


def _hash(seeds: Sequence[Seed]) -> str:
    return digest(sorted((sentence_id(seed.text), seed.label) for seed in seeds))
