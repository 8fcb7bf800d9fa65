"""Which label set a corpus has, and the one spelling of each of its labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from lexray.errors import UsageError
from marro.corpus_files import CorpusFiles
from marro.label_spellings import LabelNames, doubts
from marro.labels import LABEL_SETS, OWN, label_key


@dataclass(frozen=True)
class Labelling:
    """`labels` gives the label for each spelling in the files."""

    label_set: str
    labels: dict[str, str]


def settle_labels(
    corpora: Sequence[CorpusFiles], label_names: Sequence[str] | None, as_one: bool
) -> list[Labelling]:
    """Corpora in a published set keep it and the others share one, unless all are `as_one`."""
    listed = [corpus.names for corpus in corpora]
    if label_names is not None:
        names = LabelNames.of(label_names, "--label-names")
        # A published corpus is often trained on beside one's own, and the names are not for it.
        is_own = [not as_one and _label_set([corpus], []) == OWN for corpus in corpora]
        listed = [
            names if own or not any(is_own) else given
            for own, given in zip(is_own, listed, strict=True)
        ]
    for corpus, given in zip(corpora, listed, strict=True):
        if given:
            for spelling, where in _first_uses(corpus).items():
                given.check(spelling, where)
    sets = [
        _label_set(corpora, listed) if as_one else _label_set([corpus], [given])
        for corpus, given in zip(corpora, listed, strict=True)
    ]
    own = [place for place, name in enumerate(sets) if name == OWN]
    spellings = _own_spellings([corpora[i] for i in own], [listed[i] for i in own])
    return [
        Labelling(
            name,
            {s: spellings[label_key(s)] if name == OWN else label_key(s) for s in _first_uses(c)},
        )
        for c, name in zip(corpora, sets, strict=True)
    ]


def _first_uses(corpus: CorpusFiles) -> dict[str, str]:
    uses: dict[str, str] = {}
    for line in corpus.lines:
        uses.setdefault(line.label, line.where)
    return uses


def _label_set(corpora: Sequence[CorpusFiles], listed: Sequence[LabelNames | None]) -> str:
    keys = {label_key(spelling) for corpus in corpora for spelling in _first_uses(corpus)}
    keys.update(key for names in listed if names for key in names.spellings)
    # Only a set's own labels tell the two apart, and a short file may happen to have none.
    in_builds_format = any(next(corpus.lines).raw for corpus in corpora)
    order = ("build", "marro") if in_builds_format else ("marro", "build")
    return next((name for name in order if keys.issubset(LABEL_SETS[name])), OWN)


def _own_spellings(
    corpora: Sequence[CorpusFiles], listed: Sequence[LabelNames | None]
) -> dict[str, str]:
    """By `label_key`: the spelling that is listed, or else the commonest."""
    spellings: dict[str, str] = {}
    for names in filter(None, listed):
        spellings = names.spellings | spellings
    vouched = set(spellings)
    counts: Counter[str] = Counter()
    for spelling, count in Counter(line.label for c in corpora for line in c.lines).most_common():
        counts[spellings.setdefault(label_key(spelling), spelling)] += count
    doubted = {k: why for s, why in doubts(counts).items() if (k := label_key(s)) not in vouched}
    for corpus in corpora:
        for spelling, where in _first_uses(corpus).items():
            if reason := doubted.pop(label_key(spelling), None):
                more = ", ".join(repr(spellings[key][:30]) for key in list(doubted)[:5])
                raise UsageError(
                    f"{where}: label {spelling[:60]!r} {reason}"
                    + (f" Also in doubt: {more}." if more else "")
                    + "\nCorrect it. If it is meant, list all your labels with --label-names "
                    f"A,B,C or in {corpus.labels_file}, one a line."
                )
    return spellings
