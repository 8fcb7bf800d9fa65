"""The two label sets, their published spellings, and how one maps onto the other."""

import re
import unicodedata
from collections.abc import Iterable

NONE = "NONE"
OWN = "own"
"""The name of any label set but the two in `LABEL_SETS`."""

LABEL_SETS: dict[str, tuple[str, ...]] = {
    "marro": ("FAC", "RLC", "ARG", "RATIO", "STA", "PRE", "RPC", NONE),
    "build": (
        "PREAMBLE",
        "FAC",
        "RLC",
        "ISSUE",
        "ARG_PETITIONER",
        "ARG_RESPONDENT",
        "ANALYSIS",
        "STA",
        "PRE_RELIED",
        "PRE_NOT_RELIED",
        "RATIO",
        "RPC",
        NONE,
    ),
}

LONG_NAMES = {
    "FAC": "Facts",
    "RLC": "Ruling by Lower Court",
    "ARG": "Argument",
    "RATIO": "Ratio of the decision",
    "STA": "Statute",
    "PRE": "Precedent",
    "RPC": "Ruling by Present Court",
}

_BUILD_ONLY = {
    "PREAMBLE": NONE,
    "ISSUE": "RATIO",
    "ARG_PETITIONER": "ARG",
    "ARG_RESPONDENT": "ARG",
    "ANALYSIS": "RATIO",
    "PRE_RELIED": "PRE",
    "PRE_NOT_RELIED": "PRE",
}

# A hyphen beside a digit, or at an end, may be all that tells two labels apart: 1 and -1.
_SPACING = re.compile(r"[\s_\u200b\ufeff]|(?<=[^\W\d])-(?=[^\W\d])")


def squeezed(spelling: str) -> str:
    """Without letter case or spacing: `Lower court`, `LOWER_COURT` and `lower-court` are one."""
    return _SPACING.sub("", unicodedata.normalize("NFKC", spelling).casefold())


_SPELLINGS = {squeezed(name): label for label, name in LONG_NAMES.items()} | {
    squeezed(label): label for labels in LABEL_SETS.values() for label in labels
}


def parse_label(spelling: str) -> str | None:
    """The label for a short or long name in any letter case, or None if there is no such."""
    return _SPELLINGS.get(squeezed(spelling))


def label_key(spelling: str) -> str:
    """The same for every spelling of one label, ours or the user's."""
    return parse_label(spelling) or squeezed(spelling)


def spellings_of(label: str) -> list[str]:
    """The `squeezed` names of a label: two, for a role with a long name."""
    key = label_key(label)
    return [spelling for spelling, known in _SPELLINGS.items() if known == key] or [key]


def to_marro(label: str) -> str:
    """The nearest of the seven roles, or NONE, to a label of either set."""
    return _BUILD_ONLY.get(label, label)


def in_order(label_set: str, seen: Iterable[str]) -> list[str]:
    """Each seen label once: in its set's order, or else by name, with 2 before 10."""
    known = LABEL_SETS.get(label_set, ())
    labels = set(seen)
    others = sorted(labels.difference(known), key=lambda label: (_natural(label), label))
    return [label for label in known if label in labels] + others


def _natural(label: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), label.casefold())
