"""Candidate issues from a case's facts, and facts and issues from a judgment."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise

from lepec.list_writing import ListWriter, Request
from lepec.pool import plain
from lepec.text_parts import parts
from lexray.language_models import LanguageModel

MAX_STEPS = 8
PART_CHARACTERS = 6000
CANDIDATES = (
    "Facts: {text}\n\n"
    "List up to 5 legal issues that a court would have to decide on these facts. "
    'Write each on its own line, as one sentence that begins with "Whether".'
)
FACTS = (
    "Part of a court's judgment: {text}\n\n"
    "List the facts of the case that this part states: what happened between the parties. Leave "
    "out arguments, law and the court's reasoning. Write each fact on its own line, as one "
    'sentence. If it states no facts, write "None".'
)
COURT_ISSUES = (
    "Part of a court's judgment: {text}\n\n"
    "List the legal issues that the court sets out to decide in this part. Write each on its own "
    'line, as one sentence that begins with "Whether". If there are none, write "None".'
)
_ISSUE_TOKENS, _FACT_TOKENS = 256, 512
_WHETHER = re.compile(
    r"(?:^|[:–—-] |\b(?:is|was|decide|determine|consider) )[\"“]?(whether\b.*)", re.I
)
_NO_FACT = re.compile(
    r"(?:none|n/a)\W*$|(?:sure|certainly|here (?:is|are)|i(?: a|['’])m sorry|i cannot)\b"
    r"|.*\bno (?:\w+ )?facts\b",
    re.I,
)


def candidate_issues(
    model: LanguageModel, facts: Sequence[str], incremental: bool = True
) -> list[str]:
    """Distinct issues, for facts given as sentences. It may find none."""
    return next(candidates_of_cases(ListWriter(model), [facts], incremental))


def candidates_of_cases(
    writer: ListWriter, cases: Sequence[Sequence[str]], incremental: bool = True
) -> Iterator[list[str]]:
    requests = [candidate_requests(facts, incremental) for facts in cases]
    return _by_case(writer, requests, _ISSUE_TOKENS, is_issue=True)


def candidate_requests(facts: Sequence[str], incremental: bool = True) -> list[Request]:
    """One for each growing prefix: a sentence more each time, or more where there are many.

    Where a prefix is too long for the model, the facts that it adds are read on their own.
    """
    if isinstance(facts, str):
        raise TypeError("The facts must be a list of sentences.")
    facts = [fact for fact in facts if fact.strip()]
    steps = min(len(facts), MAX_STEPS if incremental else 1)
    ends = [-(-len(facts) * step // steps) for step in range(1, steps + 1)]
    return [
        Request(CANDIDATES, " ".join(facts[:end]), shorter=" ".join(facts[start:end] * bool(start)))
        for start, end in pairwise([0, *ends])
    ]


def judgment_parts(sentences: Sequence[str]) -> list[str]:
    """Short enough that a part's facts fit in one reply."""
    return parts(" ".join(sentences), PART_CHARACTERS)


def extracted_facts(writer: ListWriter, judgments: Sequence[Sequence[str]]) -> Iterator[list[str]]:
    requests = [[Request(FACTS, part) for part in judgment_parts(j)] for j in judgments]
    return _by_case(writer, requests, _FACT_TOKENS, is_issue=False)


def extracted_issues(writer: ListWriter, judgments: Sequence[Sequence[str]]) -> Iterator[list[str]]:
    """The issues that each court decided."""
    requests = [[Request(COURT_ISSUES, part) for part in judgment_parts(j)] for j in judgments]
    return _by_case(writer, requests, _ISSUE_TOKENS, is_issue=True)


def _by_case(
    writer: ListWriter, requests: Sequence[Sequence[Request]], max_tokens: int, is_issue: bool
) -> Iterator[list[str]]:
    # As one stream, so that a server is kept busy from one case to the next.
    every = [request for case in requests for request in case]
    lists = writer.lists(every, max_tokens, _issue_in if is_issue else _fact_in)
    for case in requests:
        yield _distinct(item for items in islice(lists, len(case)) for item in items)


def _distinct(texts: Iterable[str]) -> list[str]:
    first: dict[str, str] = {}
    for text in texts:
        first.setdefault(plain(text), text)
    return list(first.values())


def _issue_in(line: str) -> list[str]:
    """An issue is put with "whether", or as a question."""
    if found := _WHETHER.search(line):
        line = "W" + found[1][1:]
        line = line.rstrip('"”') if len(re.findall('["“”]', line)) % 2 else line
    elif not line.endswith("?"):
        return []
    return [line] if len(line.split()) >= 3 and not line.endswith(":") else []


def _fact_in(line: str) -> list[str]:
    is_fact = len(line.split()) >= 3 and not line.endswith(":") and not _NO_FACT.match(line)
    return [line] if is_fact else []
