"""`lexray issues rank`: from facts or a judgment to ranked issues, with reasons."""

import shutil
import textwrap
from argparse import Namespace
from dataclasses import asdict

from jobs.issues.choices import fitted_model, named_models
from jobs.issues.facts import facts_of, note_problems
from jobs.issues.score_on_ray import scoring
from jobs.terminal import note, show, show_json
from lepec.explanation import LIKENESS_ONLY, Factor, Reading
from lepec.generation import candidate_requests, candidates_of_cases
from lepec.list_writing import ListWriter
from lepec.model import IssueModel
from lepec.ranking import Ranked, rank_issues, read_candidates
from lexray.errors import JobFailed

_TOP = 10
_SMALLEST_SHOWN = 0.05
_LONGEST_QUOTE = 240


def run(args: Namespace) -> int:
    is_written = args.llm and not args.issues
    is_needed = bool(is_written or (args.llm and args.facts == "llm"))
    model = fitted_model(args, llm_has_other_work=is_needed)
    candidates = [] if is_written else read_candidates(args.issues, args.s3_anonymous)
    language_model = named_models(args).language_model() if is_needed else None
    facts = facts_of(args, args.file, language_model)
    note(facts.note)
    if is_written and language_model:
        calls = len(candidate_requests(facts.sentences))
        note(f"Writing candidates in {calls} calls to {language_model.server or args.llm}.")
        writer = ListWriter(language_model)
        (candidates,) = candidates_of_cases(writer, [facts.sentences])
        note_problems(writer)
        if not candidates:
            raise JobFailed(f"{args.llm} wrote no issue. Name another model, or give --issues.")
    texts = [*facts.sentences, *candidates]
    with scoring(args, model.verifier, None, texts=texts) as (scorer, _, _):
        ranked = rank_issues(model, facts.sentences, candidates, args.factors, scorer)
    if args.json:
        issues = [
            {"issue": r.issue, **asdict(r.prediction), "nearest": r.nearest}
            for r in ranked[: args.top]
        ]
        show_json({"facts": facts.sentences, "threshold": model.threshold, "issues": issues})
    else:
        show(_report(model, ranked, args.top or _TOP))
    return 0


def _report(model: IssueModel, ranked: list[Ranked], top: int) -> str:
    width = max(50, min(shutil.get_terminal_size().columns, 100))

    def wrapped(margin: str, text: str) -> str:
        return textwrap.fill(
            text, width, initial_indent=margin, subsequent_indent=" " * len(margin)
        )

    lines = []
    for place, item in enumerate(ranked[:top], 1):
        found = item.prediction
        verdict = "" if found.relevant else " (not likely)"
        lines += [
            "",
            wrapped(f"{place:>2}. {min(found.probability, 0.99):.2f}  ", item.issue + verdict),
        ]
        quoted = set()
        for factor in found.factors:
            if factor.kind == "base" or abs(factor.contribution) < _SMALLEST_SHOWN:
                continue
            lines.append(wrapped(f"    {factor.contribution:+5.2f} ", _reason(factor)))
            if (sentence := item.nearest.get(factor.name)) and sentence not in quoted:
                quoted.add(sentence)
                quote = textwrap.shorten(sentence, _LONGEST_QUOTE, placeholder=" ...")
                lines.append(wrapped(" " * 12, f'Nearest in the facts: "{quote}"'))
    relevant = sum(item.prediction.relevant for item in ranked)
    closing = [
        f"{relevant:,} of {len(ranked):,} candidates are likely to be relevant.",
        "Each has its probability, then what pulled its log-odds up or down.",
        *["A likeness is one of topic. It is no finding that the answer to the question is yes."]
        * (model.reading is Reading.LIKENESS),
        model.about.get("note", ""),
    ]
    return "\n".join([*lines[1:], "", wrapped("", " ".join(closing))])


def _reason(factor: Factor) -> str:
    if factor.question is None:
        return factor.reason
    # The closing lines say once what each of these reasons repeats.
    return f'"{factor.question}" {factor.reason.replace(LIKENESS_ONLY, "Likeness: ")}'
