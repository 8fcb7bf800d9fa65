"""Telling a user's own labels from slips of the pen."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from lexray.errors import UsageError
from marro.labels import LABEL_SETS, label_key, parse_label, spellings_of, squeezed, to_marro

_RARE_COUNT = 5
_RARE_SHARE = 0.005
# In fewer sentences than this, any label may well be used only once.
_FEW_SENTENCES = 20
_MAX_LENGTH = 60
_PLACEHOLDERS = {"n/a", "#n/a", "nan", "null", "todo", "tbd"}
_OURS = list(dict.fromkeys(label for labels in LABEL_SETS.values() for label in labels))


@dataclass(frozen=True)
class LabelNames:
    """Labels that the user has listed, by `label_key`. `source` says where."""

    spellings: dict[str, str]
    source: str

    @classmethod
    def of(cls, names: Iterable[str], source: str) -> "LabelNames":
        spellings: dict[str, str] = {}
        for name in filter(None, (" ".join(name.split()) for name in names)):
            if (other := spellings.setdefault(label_key(name), name)) != name:
                raise UsageError(f"{source} has {other!r} and {name!r}, one label. Remove one.")
        if not spellings:
            raise UsageError(f"{source} names no labels. List them all, or leave it out.")
        return cls(spellings, source)

    def check(self, spelling: str, where: str) -> None:
        if label_key(spelling) not in self.spellings:
            meant = _likeliest(spelling, list(self.spellings.values()))
            raise UsageError(
                f"{where}: label {spelling[:_MAX_LENGTH]!r} is not in {self.source}. "
                + (f"Did you mean {meant!r}? " if meant else "")
                + "Correct it, or add it there."
            )


def doubts(counts: Mapping[str, int]) -> dict[str, str]:
    """Why each doubtful label may not be meant. `counts` has one spelling of each label."""
    ranked = [label for label, _ in Counter(counts).most_common()]
    found = {label: _doubt(label, ranked, counts) for label in counts}
    return {label: reason for label, reason in found.items() if reason}


def _doubt(label: str, ranked: list[str], counts: Mapping[str, int]) -> str | None:
    commoner = ranked[: ranked.index(label)]
    others = [other for other in ranked if other != label]
    ours = list(filter(None, map(parse_label, others)))
    # Among labels that are nothing like ours, `Fact` is no slip for `FAC`.
    extends_ours = 2 * len(ours) >= len(others)
    if role := parse_label(label):
        for other in commoner:
            if (known := parse_label(other)) and _overlap(role, known):
                return f"and {other!r} mix BUILD's labels with the seven roles."
        rivals = [] if extends_ours else [other for other in commoner if not parse_label(other)]
    elif len(label) > _MAX_LENGTH or (label.count(" ") > 2 and label.endswith(".")):
        return "reads like a sentence. Are the columns the other way round?"
    elif label.casefold() in _PLACEHOLDERS or not any(map(str.isalnum, label)):
        return "looks like a gap in the labelling."
    elif len(several := re.split("[,;|/+&]", label)) > 1 and all(
        label_key(part) in map(label_key, others) for part in several
    ):
        return "looks like several labels, and a sentence takes one."
    else:
        rivals = commoner + ([*filter(parse_label, others), *_OURS] if extends_ours else [])
    if meant := _nearest(label, rivals):
        return f"looks misspelt. Did you mean {meant!r}?"
    count, total = counts[label], sum(counts.values())
    is_rare = (count == 1 and total >= _FEW_SENTENCES) or count < min(
        _RARE_COUNT, _RARE_SHARE * total
    )
    # One of ours is doubted only where it alone would turn the seven roles into a new set.
    is_stray = role not in LABEL_SETS["marro"] and not {"ARG", "PRE"}.isdisjoint(ours)
    if is_rare and (not role or is_stray):
        meant = _likeliest(label, commoner)
        guess = f" Did you mean {meant!r}?" if meant else ""
        return f"is on only {count} of {total:,} sentences.{guess}"
    return None


def _overlap(a: str, b: str) -> bool:
    """ARG covers ARG_PETITIONER, and PRE covers PRE_RELIED, so no set has both."""
    coarse, fine = sorted((a, b), key=len)
    return coarse not in LABEL_SETS["build"] and to_marro(fine) == coarse


def _nearest(label: str, rivals: list[str]) -> str | None:
    typed = squeezed(label)
    return next((r for r in rivals if any(_is_slip(typed, s) for s in spellings_of(r))), None)


def _likeliest(label: str, rivals: list[str]) -> str | None:
    """A looser guess, for a label that is already known to be in doubt."""
    spellings = {spelling: rival for rival in rivals for spelling in spellings_of(rival)}
    close = get_close_matches(squeezed(label), spellings, n=1)
    return _nearest(label, rivals) or (spellings[close[0]] if close else None)


def _is_slip(typed: str, meant: str) -> bool:
    longest = max(len(typed), len(meant))
    # Codes such as A and B, or L1 and L2, are meant to differ by one character.
    if longest < 3 or re.sub(r"\d+", "0", typed) == re.sub(r"\d+", "0", meant):
        return False
    if len(typed) >= 3 and meant.startswith(typed):
        return True
    allowed = 2 if longest >= 8 else 1
    return _within(typed, meant, allowed)


def _within(a: str, b: str, edits: int) -> bool:
    """An edit adds, drops or changes a character, or swaps two neighbours."""
    while a and b and a[0] == b[0]:
        a, b = a[1:], b[1:]
    if a == b or not edits:
        return a == b
    rests = [(a[1:], b), (a, b[1:]), (a[1:], b[1:])]
    if a[:2] == b[1::-1]:
        rests.append((a[2:], b[2:]))
    return any(_within(*rest, edits - 1) for rest in rests)
