"""From one case's facts and some candidates to ranked issues."""

from collections.abc import Sequence
from dataclasses import dataclass

from lepec.explanation import FACTS_RESEMBLE, Prediction
from lepec.lists import listed
from lepec.model import IssueModel
from lepec.pairs import Pair
from lepec.pool import STARTER, plain
from lepec.scoring import Scorer
from lexray.errors import UsageError
from lexray.storage import PathLike, locate

MAX_CANDIDATES = 20_000
_SHORTEST_QUOTE = 4


@dataclass(frozen=True)
class Ranked:
    issue: str
    prediction: Prediction
    nearest: dict[str, str]
    """For each question that the facts resemble, their sentence that does so most."""


def read_candidates(path: PathLike | None = None, anonymous: bool = False) -> list[str]:
    """From a table's `issue` column, JSON, or a file with one a line; or else the starter list."""
    file = locate(STARTER / "issues.csv" if path is None else path, anonymous)
    issues: dict[str, str] = {}
    for record in listed(file, "issue"):
        if key := plain(record.text("issue")):
            issues.setdefault(key, Pair("Any", record.text("issue"), where=record.where).issue)
    if not 0 < len(issues) <= MAX_CANDIDATES:
        raise UsageError(f"{file} has {len(issues):,} issues. Give from 1 to {MAX_CANDIDATES:,}.")
    return list(issues.values())


def rank_issues(
    model: IssueModel,
    sentences: Sequence[str],
    candidates: Sequence[str] | None = None,
    factors: int | None = 3,
    scorer: Scorer | None = None,
) -> list[Ranked]:
    """The likeliest first. `sentences` are the facts."""
    if isinstance(sentences, str):
        sentences = [sentences]
    scorer = scorer or model.scorer
    facts = Pair(" ".join(sentences), "Any", where="The facts").facts
    issues = read_candidates() if candidates is None else candidates
    pairs = [Pair(facts, issue, where=f"Issue {n}") for n, issue in enumerate(issues, 1)]
    found = []
    for pair, prediction in zip(pairs, model.explain(pairs, factors, scorer), strict=True):
        if prediction is None:
            raise scorer.failure(pair)
        if prediction.warning:
            raise UsageError(f"{prediction.warning} Translate them, or fit a model on such pairs.")
        found.append((pair.issue, prediction))
    found.sort(key=lambda item: -item[1].score)
    resembled = [
        [f.name for f in prediction.factors if f.likeness and f.likeness["facts"] >= FACTS_RESEMBLE]
        for _, prediction in found
    ]
    nearest = _nearest(scorer, sentences, list({q: None for asked in resembled for q in asked}))
    return [
        Ranked(issue, prediction, {question: nearest[question] for question in asked})
        for (issue, prediction), asked in zip(found, resembled, strict=True)
    ]


def _nearest(scorer: Scorer, sentences: Sequence[str], questions: list[str]) -> dict[str, str]:
    if not questions:
        return {}
    quotable = [s for s in sentences if len(s.split()) >= _SHORTEST_QUOTE] or sentences
    best = (scorer.encoder.vectors(questions) @ scorer.encoder.vectors(quotable).T).argmax(1)
    return {question: quotable[n] for question, n in zip(questions, best, strict=True)}
