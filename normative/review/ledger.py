"""All that a review has asked and been told. It outlives the spreadsheets."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from lexray.errors import UsageError
from lexray.storage import Location
from normative.review.pool import sentence_id
from normative.seeds import MIN_SEEDS, NONE, Seed

FORMAT_VERSION = 1
LEDGER = "review.json"
SKIP = ""


@dataclass(frozen=True)
class Question:
    """`suggested` is empty for a sentence that the expert added."""

    text: str
    doc_id: str
    suggested: str
    sheet: int


@dataclass
class Ledger:
    """Sentences are keyed by `sentence_id`."""

    settings: dict[str, Any] = field(default_factory=dict)
    format: str = "xlsx"
    seeds: list[Seed] = field(default_factory=list)
    new_labels: list[str] = field(default_factory=list)
    asked: dict[str, Question] = field(default_factory=dict)
    verdicts: dict[str, str] = field(default_factory=dict)
    read: dict[str, dict[str, str]] = field(default_factory=dict)
    """What each file said when it was last read, so that only its changes count."""
    rounds: list[dict[str, Any]] = field(default_factory=list)
    exported: list[str] = field(default_factory=list)
    """Hashes of the last two `seeds.csv`, by which an edit to that file is noticed."""

    @property
    def labels(self) -> list[str]:
        known = {*(seed.label for seed in self.seeds), *self.new_labels, *self.verdicts.values()}
        return [*sorted(known - {NONE, SKIP}), NONE]

    @property
    def sheets(self) -> int:
        return max((question.sheet for question in self.asked.values()), default=0)

    def set_seeds(self, seeds: Sequence[Seed]) -> None:
        """A seed that is new or relabelled is the latest word on its sentence."""
        old = {(sentence_id(seed.text), seed.label) for seed in self.seeds}
        for seed in seeds:
            if (key := sentence_id(seed.text)) in self.verdicts and (key, seed.label) not in old:
                self.verdicts[key] = seed.label
        self.seeds = list(seeds)

    def examples(self) -> list[Seed]:
        """The seeds and the verdicts. A label waits until it has enough of them to learn from."""
        found = {sentence_id(seed.text): seed for seed in self.seeds}
        for key, label in self.verdicts.items():
            found[key] = Seed(self.asked[key].text, label, self.asked[key].doc_id, "review")
        counts = Counter(seed.label for seed in found.values())
        return [s for s in found.values() if s.label != SKIP and counts[s.label] >= MIN_SEEDS]

    def save(self, folder: Location) -> None:
        state = {"format_version": FORMAT_VERSION, **asdict(self)}
        for seed in state["seeds"]:
            del seed["where"]
        (folder / LEDGER).publish(json.dumps(state, indent=1).encode() + b"\n")

    @classmethod
    def load(cls, folder: Location) -> "Ledger":
        try:
            state = json.loads((folder / LEDGER).read())
            if (version := state.pop("format_version")) == FORMAT_VERSION:
                state["seeds"] = [Seed(**seed) for seed in state["seeds"]]
                state["asked"] = {key: Question(**asked) for key, asked in state["asked"].items()}
                return cls(**state)
        except FileNotFoundError:
            return cls()
        except (ValueError, KeyError, TypeError, AttributeError):
            raise UsageError(
                f"{folder / LEDGER} is damaged. Start a new review with "
                f"--seeds {folder / 'seeds.csv'}, which holds the verdicts."
            ) from None
        raise UsageError(f"{folder} has review format {version}. Upgrade Lexray to open it.")
