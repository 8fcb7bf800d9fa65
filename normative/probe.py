"""Does a classifier follow meaning or cue words? Change the words, and see what it says."""

import math
import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from normative.classifier import ClaimClassifier
from normative.cues import ANY_CUE
from normative.seeds import NONE, Seed

Cues = Mapping[str, Sequence[str]]
_MASK = "..."
_CUES_EACH = 12
_WORD = re.compile(r"[^\W\d_]{3,}")
_REWORDED = {
    r"\b(?:should|ought|must) not(?: to)?\b": "had better not",
    r"\b(?:should|ought to|must|needs? to)\b": "had better",
    r"\b(?:unjust|unfair|wrong|immoral|illegitimate)\b": "indefensible",
    r"(?<=\bis )(?:just|fair|right|legitimate)\b": "proper",
}
_VERB = r"should|ought|must|is|are|was|were|can|may|would|will|do|does|did"
_DENIED = re.compile(rf"\b(?:({_VERB})(?: not| never|not)|(?!can|won)({_VERB})n['’]t)\b", re.I)
_OBLIGED = re.compile(r"(?<= )(should|ought|must)\b", re.I)
_AFFIRMED = re.compile(rf"(?<= )({_VERB})\b", re.I)
_NEGATIVE = re.compile(r"\b(?:no|nobody|nothing|none|not|never|neither|only)\b|n['’]t", re.I)

TESTS = {
    "mask_normative": "mask should, must, just and the like",
    "reword_normative": "reword those, keeping the meaning",
    "mask_theory": "mask the label's own cue words",
    "mask_control": "mask as many other words",
    "swap_theory": "swap them for another label's",
    "negate": "negate the claim",
    "add_normative": "add a harmless `should` to a `none`",
}


@dataclass(frozen=True)
class Trial:
    """One sentence under one test. `lure` is the label whose cues were put in."""

    test: str
    label: str
    text: str
    changed: str
    before: str
    after: str
    lure: str | None


@dataclass(frozen=True)
class Drop:
    """Shares of the changed sentences: with their label `before` and `after`, and so on."""

    sentences: int
    before: float
    after: float
    drop: float
    became_none: float
    followed_cue: float | None


def learned_cues(seeds: Sequence[Seed]) -> dict[str, list[str]]:
    """For each theory, the words that its seeds use more than all the others do."""
    words = [(seed.label, set(_content_words(seed.text.lower()))) for seed in seeds]
    everywhere = Counter(word for _, found in words for word in found)
    cues = {}
    for label in sorted({seed.label for seed in seeds} - {NONE}):
        own = Counter(word for name, found in words if name == label for word in found)
        merit = {w: n * math.log(2 * n / everywhere[w]) for w, n in own.items() if n > 1}
        ranked = sorted(merit, key=lambda word: (-merit[word], word))
        cues[label] = [word for word in ranked[:_CUES_EACH] if merit[word] > 0]
    return cues


def negated(text: str) -> str:
    """Adds or removes one `not`. A sentence on which that is not safe is left as it is."""
    if len(_NEGATIVE.findall(text)) > bool(_DENIED.search(text)):
        return text
    if _DENIED.search(text):
        return _DENIED.sub(lambda match: match[1] or match[2], text, count=1)
    verb = _OBLIGED if _OBLIGED.search(text) else _AFFIRMED
    return verb.sub(r"\1 not", text, count=1)


def probe(model: ClaimClassifier, rows: Sequence[Seed], cues: Cues) -> list[Trial]:
    """`rows` must not be among the model's seeds."""
    changes = [
        (test, row, text, lure)
        for row in rows
        for test, text, lure in _changes(row, cues)
        if text != row.text
    ]
    texts = list(dict.fromkeys(t for _, row, text, _ in changes for t in (row.text, text)))
    said = dict(zip(texts, model.predict(texts), strict=True)) if texts else {}
    return [
        Trial(test, row.label, row.text, text, said[row.text], said[text], lure)
        for test, row, text, lure in changes
    ]


def drops(trials: Sequence[Trial]) -> dict[str, Drop]:
    found = {}
    for test in TESTS:
        if mine := [trial for trial in trials if trial.test == test]:
            before = fmean(trial.before == trial.label for trial in mine)
            after = fmean(trial.after == trial.label for trial in mine)
            lost = fmean(trial.after == NONE != trial.before for trial in mine)
            lured = fmean(t.after == t.lure != t.before for t in mine) if mine[0].lure else None
            found[test] = Drop(len(mine), before, after, before - after, lost, lured)
    return found


def _changes(row: Seed, cues: Cues) -> list[tuple[str, str, str | None]]:
    text = row.text
    if row.label == NONE:
        return [("add_normative", f"As the records should show: {text}", None)]
    chance, reworded = random.Random(text), text
    for pattern, words in _REWORDED.items():
        reworded = re.sub(pattern, words, reworded)
    own = _any_of(cues.get(row.label, ()))
    others = sorted({word for word in _content_words(text) if not own.search(word)})
    control = _any_of(chance.sample(others, min(len(others), len(own.findall(text)))))
    changes: list[tuple[str, str, str | None]] = [
        ("mask_normative", ANY_CUE.sub(_MASK, text), None),
        ("reword_normative", reworded, None),
        ("mask_theory", own.sub(_MASK, text), None),
        ("mask_control", control.sub(_MASK, text), None),
        ("negate", negated(text), None),
    ]
    if rivals := [label for label, words in cues.items() if words and label != row.label]:
        lure = chance.choice(rivals)

        changes.append(("swap_theory", own.sub(lambda _: chance.choice(cues[lure]), text), lure))
    return changes


def _content_words(text: str) -> list[str]:
    found = _WORD.findall(text)
    return [w for w in found if w.lower() not in ENGLISH_STOP_WORDS and not ANY_CUE.search(w)]


def _any_of(words: Sequence[str]) -> re.Pattern[str]:
    options = "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"\b(?:{options})\b", re.IGNORECASE)
