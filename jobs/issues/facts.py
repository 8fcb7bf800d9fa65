"""Which of a case's sentences are its facts."""

from argparse import Namespace
from dataclasses import dataclass
from itertools import islice

from jobs.issues.cases import Case, read_cases
from jobs.terminal import note, progress
from lepec.generation import extracted_facts, judgment_parts
from lepec.judgment_signs import is_judgment
from lepec.list_writing import ListWriter
from lepec.pairs import MAX_FACTS_CHARACTERS
from lexray.document import Status, Unreadable
from lexray.errors import UsageError
from lexray.language_models import LanguageModel, open_language_model
from lexray.storage import PathLike

_FACT_ROLE = "FAC"


@dataclass(frozen=True)
class Facts:
    sentences: list[str]
    note: str
    """Where they came from."""


def facts_of(args: Namespace, path: PathLike, model: LanguageModel | None = None) -> Facts:
    """Of one document, as --facts says. `model` saves opening --llm again."""
    if args.facts == "llm" and not (model or args.llm):
        raise UsageError("--facts llm needs a language model. Name one with --llm.")
    cases = list(islice(read_cases(args, [path]), 2))
    if len(cases) != 1:
        raise UsageError(
            f"{path} holds {'several documents' if cases else 'no document'}. Give one case. "
            "For many, use `lexray issues generate` and `predict`."
        )
    (case,) = cases
    try:
        if args.facts != "llm" or case.problem:
            return chosen_facts(case, args.facts)
        calls = len(judgment_parts(case.sentences))
        model = model or open_language_model(args.llm, args.server, args.concurrency)
        note(f"Extracting the facts in {calls:,} calls to {model.server or model.name}.")
        with progress(calls, "calls") as bar:
            writer = ListWriter(model, bar.update)
            (found,) = extracted_facts(writer, [case.sentences])
        note_problems(writer)
        return written_facts(found, model)
    except Unreadable as error:
        raise UsageError(f"{path} gives no facts: {error.cause}.") from None


def chosen_facts(case: Case, how: str) -> Facts:
    """Without a language model. Raises `Unreadable` if there are none."""
    if case.problem:
        raise Unreadable(Status.FAILED, case.problem)
    whole = f"The facts are the whole text, {len(case.sentences):,} sentences."
    if how == "all" or (
        how == "auto" and not (case.is_from_results or is_judgment(case.sentences))
    ):
        return _checked(list(case.sentences), whole)
    marked = [s for s, role in zip(case.sentences, case.roles, strict=True) if role == _FACT_ROLE]
    if marked:
        share = f"{len(marked):,} of the judgment's {len(case.sentences):,} sentences"
        return _checked(
            marked, f"The facts are the {share} marked FAC. --facts all takes them all."
        )
    if how == "auto":
        return _checked(list(case.sentences), f"No sentence is marked FAC. {whole}")
    raise Unreadable(Status.EMPTY, "no sentence is marked FAC. Try --facts all")


def written_facts(sentences: list[str], model: LanguageModel) -> Facts:
    if not sentences:
        raise Unreadable(Status.EMPTY, f"{model.name} found none. Try --facts roles")
    origin = f"The facts are {len(sentences):,} sentences that {model.name} wrote from the text."
    return _checked(sentences, f"{origin} Check them against it.")


def note_problems(writer: ListWriter) -> None:
    for problem, count in writer.problems.items():
        note(f"For {count:,} of the prompts, {problem}.")


def _checked(sentences: list[str], origin: str) -> Facts:
    if len(" ".join(sentences)) > MAX_FACTS_CHARACTERS:
        cause = f"they are over the limit of {MAX_FACTS_CHARACTERS:,} characters. Shorten the text"
        raise Unreadable(Status.TOO_LARGE, cause)
    return Facts(sentences, origin)
