"""How far annotators agree, and the gold labels that their votes give."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, zip_longest
from statistics import fmean

from lexray.errors import UsageError
from marro.corpus import Corpus, LabelledDocument
from marro.labels import in_order

_EXCERPT = 60


@dataclass(frozen=True)
class Annotated:
    """One document. `labels` has a list for each annotator who labelled it."""

    id: str
    sentences: list[str]
    labels: dict[str, list[str]]

    @property
    def votes(self) -> list[tuple[str, ...]]:
        """For each sentence, the labels that it was given."""
        return list(zip(*self.labels.values(), strict=True))


@dataclass(frozen=True)
class Figures:
    """Kappa is None where there is only one label, so that chance alone gives full agreement."""

    f_score: float
    kappa: float | None


@dataclass(frozen=True)
class Pair:
    """The F-score is averaged over documents. Cohen's kappa and `roles` pool the sentences."""

    annotators: tuple[str, str]
    documents: int
    sentences: int
    f_score: float
    kappa: float | None
    roles: dict[str, Figures]


@dataclass(frozen=True)
class Agreement:
    """Over the documents that two or more labelled: the pairs' mean F-score, and Fleiss' kappa."""

    documents: int
    sentences: int
    f_score: float
    kappa: float | None
    roles: dict[str, Figures]
    pairs: list[Pair]


@dataclass(frozen=True)
class Vote:
    """One sentence. `label` is None where no label has more votes than every other."""

    doc_id: str
    index: int
    text: str
    label: str | None
    votes: dict[str, str]


def align(annotators: Mapping[str, Corpus]) -> list[Annotated]:
    """Match documents by id. The corpora come from `read_annotations`, under any names."""
    if len(annotators) < 2:
        raise UsageError("Agreement needs two annotators or more. Give a corpus for each.")
    if len({corpus.label_set for corpus in annotators.values()}) > 1:
        raise UsageError("The annotators' label sets differ. Read them with `read_annotations`.")
    # alice.txt and bob.txt hold one judgment, though each takes its id from its file.
    are_files = all([d.id for d in c.documents] == [c.name] for c in annotators.values())
    first = next(iter(annotators.values()))
    documents: dict[str, Annotated] = {}
    for name, corpus in annotators.items():
        for key, document in _by_id(corpus).items():
            key = first.name if are_files else key
            annotated = documents.setdefault(key, Annotated(key, document.sentences, {}))
            if annotated.labels:
                _check_sentences(annotated, name, document.sentences)
            annotated.labels[name] = document.labels
    if all(len(document.labels) == 1 for document in documents.values()):
        ids = "; ".join(f"{name} has {c.documents[0].id!r}" for name, c in annotators.items())
        raise UsageError(
            f"No document was labelled by two annotators ({ids}). "
            "Give a document the same id or file name in each corpus."
        )
    return list(documents.values())


def measure(documents: Sequence[Annotated], label_set: str) -> Agreement:
    shared = [document for document in documents if len(document.labels) > 1]
    names = dict.fromkeys(name for document in shared for name in document.labels)
    pairs = [
        _pair(a, b, both, label_set)
        for a, b in combinations(names, 2)
        if (both := [d for d in shared if a in d.labels and b in d.labels])
    ]
    votes = Counter(given for document in shared for given in document.votes)
    roles = {
        role: Figures(
            fmean(pair.roles[role].f_score for pair in pairs if role in pair.roles),
            _fleiss(_against_the_rest(role, votes)),
        )
        for role in in_order(label_set, (role for pair in pairs for role in pair.roles))
    }
    f_score = fmean(pair.f_score for pair in pairs)
    return Agreement(len(shared), votes.total(), f_score, _fleiss(votes), roles, pairs)


def vote(documents: Iterable[Annotated]) -> list[Vote]:
    """Every sentence, with the label that most of its annotators gave."""
    return [
        Vote(d.id, index, text, _winner(given), dict(zip(d.labels, given, strict=True)))
        for d in documents
        for index, (text, given) in enumerate(zip(d.sentences, d.votes, strict=True))
    ]


def _winner(given: Sequence[str]) -> str | None:
    (label, count), *second = Counter(given).most_common(2)
    return None if second and second[0][1] == count else label


def _by_id(corpus: Corpus) -> dict[str, LabelledDocument]:
    """BUILD's format lets an id repeat, and the repeats are matched in order."""
    seen: Counter[str] = Counter()
    documents = {}
    for document in corpus.documents:
        seen[document.id] += 1
        documents[document.id + (f"~{n}" if (n := seen[document.id]) > 1 else "")] = document
    return documents


def _check_sentences(document: Annotated, name: str, sentences: list[str]) -> None:
    for number, both in enumerate(zip_longest(document.sentences, sentences, fillvalue=""), 1):
        if _letters(both[0]) != _letters(both[1]):
            differs = next(i for i, (a, b) in enumerate(zip_longest(*both)) if a != b)
            start = max(0, differs - _EXCERPT // 2)
            one, other = (
                repr(("..." if start else "") + text[start : start + _EXCERPT])
                if text
                else "nothing"
                for text in both
            )
            raise UsageError(
                f"Document {document.id!r} does not line up at sentence {number}: "
                f"{next(iter(document.labels))} has {one} ({len(document.sentences)} sentences) "
                f"and {name} has {other} ({len(sentences)}).\n"
                "Every annotator must label the same sentences, in the same order."
            )


def _letters(sentence: str) -> str:
    """Editors change spacing, quotation marks and dashes without being asked."""
    plain = unicodedata.normalize("NFKC", sentence).casefold()
    return "".join(filter(str.isalnum, plain)) or plain.strip()


def _pair(a: str, b: str, documents: Sequence[Annotated], label_set: str) -> Pair:
    by_document = [list(zip(d.labels[a], d.labels[b], strict=True)) for d in documents]
    votes: Counter[tuple[str, ...]] = Counter(given for rows in by_document for given in rows)
    roles = {}
    for role in in_order(label_set, (label for given in votes for label in given)):
        uses = sum(given.count(role) * count for given, count in votes.items())
        roles[role] = Figures(2 * votes[role, role] / uses, _cohen(_against_the_rest(role, votes)))
    # Each gives every sentence one label, so the paper's precision, recall and F-score are all
    # the share of a document's sentences on which the two agree.
    f_score = fmean(fmean(x == y for x, y in rows) for rows in by_document)
    return Pair((a, b), len(documents), votes.total(), f_score, _cohen(votes), roles)


def _against_the_rest(role: str, votes: Counter[tuple[str, ...]]) -> Counter[tuple[str, ...]]:
    merged: Counter[tuple[str, ...]] = Counter()
    for given, count in votes.items():
        merged[tuple(role if label == role else "" for label in given)] += count
    return merged


def _cohen(votes: Counter[tuple[str, ...]]) -> float | None:
    first, second = (Counter(given[side] for given in votes.elements()) for side in (0, 1))
    chance = sum(first[label] * second[label] for label in first) / votes.total() ** 2
    return _kappa(votes, chance)


def _fleiss(votes: Counter[tuple[str, ...]]) -> float | None:
    """Each sentence weighs the same, however many labelled it."""
    labels = {label for given in votes for label in given}
    shares = (fmean([g.count(x) / len(g) for g in votes], list(votes.values())) for x in labels)
    return _kappa(votes, sum(sorted(share**2 for share in shares)))


def _kappa(votes: Counter[tuple[str, ...]], chance: float) -> float | None:
    agreeing = [fmean(x == y for x, y in combinations(given, 2)) for given in votes]
    observed = fmean(agreeing, list(votes.values()))
    return (observed - chance) / (1 - chance) if chance < 1 else None
