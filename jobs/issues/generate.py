"""`lexray issues generate`."""

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from jobs.issues.cases import read_cases
from jobs.issues.facts import chosen_facts, written_facts
from jobs.issues.writing import calls, encoding, list_writer, new_file
from jobs.terminal import note, show, show_json
from lepec import generation
from lepec.issue_quality import measures
from lepec.list_writing import ListWriter
from lepec.lists import listed
from lepec.pairs import read_labels
from lepec.pool import plain
from lexray.document import Unreadable
from lexray.errors import JobFailed, UsageError
from lexray.storage import locate

_NAMES = {
    "self_bleu": "Self-BLEU (lower is more varied)",
    "distinct_1": "Distinct-1 (higher is more varied)",
    "distinct_2": "Distinct-2 (higher is more varied)",
    "fbd": "FBD (lower is nearer the references)",
    "embd": "EMBD (lower is nearer the references)",
}


@dataclass
class _Cases:
    """Each is keyed by the case's id. With --facts llm, `facts` at first holds whole judgments."""

    facts: dict[str, list[str]] = field(default_factory=dict)
    decided: dict[str, list[str]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    def skip(self, name: str, cause: str) -> None:
        note(f"Skipped {name}: {cause}.")
        self.skipped[name] = cause
        self.facts.pop(name, None)

    @contextmanager
    def or_skipped(self, name: str) -> Iterator[None]:
        try:
            yield
        except Unreadable as error:
            self.skip(name, error.cause)


def run(args: Namespace) -> int:
    out = new_file(args.out, ".jsonl")
    references = _references(args) if args.references else []
    cases, incremental = _read(args), not args.single_pass
    # Before any call is paid for, in case it cannot be loaded.
    encode = encoding(args.encoder) if references or args.facts == "llm" else None
    with list_writer(args, out) as writer:
        if args.facts == "llm":
            _extract(writer, cases)
        facts = list(cases.facts.values())
        count = sum(len(generation.candidate_requests(own, incremental)) for own in facts)
        with calls(writer, count, "Writing issues"):
            found = list(generation.candidates_of_cases(writer, facts, incremental))
        if not (lines := _lines(cases, found)):
            raise JobFailed(f"{args.llm} wrote no issues. Try a larger model.")
        references = references or [issue for own in cases.decided.values() for issue in own]
        measured = measures(found, references, encode)
        new_file(args.out, ".jsonl").publish("".join(lines).encode())
    counts = {"cases": len(cases.facts), "pairs": len(lines), "references": len(references)}
    if args.json:
        left = {"skipped": cases.skipped, "problems": dict(writer.problems)}
        show_json({"out": str(out), **counts, "measures": measured, **left})
        return 0
    skipped = f" {len(cases.skipped):,} more were skipped." if cases.skipped else ""
    show(f"{args.out} holds {len(lines):,} pairs from {len(cases.facts):,} cases.{skipped}")
    for name, value in measured.items():
        if value is not None:
            show(f"  {value:.3f}  {_NAMES[name]}")
    return 0


def _read(args: Namespace) -> _Cases:
    cases, seen, whole = _Cases(), Counter[str](), 0
    for case in read_cases(args, args.inputs):
        seen[case.name] += 1
        name = case.name if seen[case.name] == 1 else f"{case.name}#{seen[case.name]}"
        with cases.or_skipped(name):
            facts = chosen_facts(case, "all" if args.facts == "llm" else args.facts)
            cases.facts[name] = facts.sentences
            whole += len(facts.sentences) == len(case.sentences)
    if not cases.facts:
        raise UsageError("No input gives any facts. Give judgments or statements of facts.")
    if args.facts != "llm":
        note(f"Cases taken whole: {whole:,}. By their FAC sentences: {len(cases.facts) - whole:,}.")
    return cases


def _extract(writer: ListWriter, cases: _Cases) -> None:
    names, judgments = list(cases.facts), list(cases.facts.values())
    count = 2 * sum(len(generation.judgment_parts(judgment)) for judgment in judgments)
    with calls(writer, count, "Extracting facts and the courts' issues"):
        facts = list(generation.extracted_facts(writer, judgments))
        issues = list(generation.extracted_issues(writer, judgments))
    for name, found, decided in zip(names, facts, issues, strict=True):
        with cases.or_skipped(name):
            cases.facts[name] = written_facts(found, writer.model).sentences
            cases.decided[name] = decided


def _lines(cases: _Cases, generated: list[list[str]]) -> list[str]:
    lines = []
    for (name, sentences), candidates in zip(list(cases.facts.items()), generated, strict=True):
        decided = cases.decided.get(name, [])
        known = set(map(plain, decided))
        origins = dict.fromkeys(decided, "judgment")
        origins |= {issue: "generated" for issue in candidates if plain(issue) not in known}
        if not origins:
            cases.skip(name, "the model wrote no issues")
        shared = {"case_id": name, "facts": " ".join(sentences)}
        lines += [
            json.dumps(shared | {"issue": issue, "origin": origin}, ensure_ascii=False) + "\n"
            for issue, origin in origins.items()
        ]
    return lines


def _references(args: Namespace) -> list[str]:
    """Of labelled pairs, the relevant issues."""
    file = locate(args.references, args.s3_anonymous)
    records = listed(file, "issue", ["label"])
    labelled = zip(records, read_labels(records), strict=True)
    issues = [record.text("issue") for record, label in labelled if label is not False]
    if len(issues) < 2:
        raise UsageError(f"{file} has fewer than 2 issues. Give --references more.")
    return issues
