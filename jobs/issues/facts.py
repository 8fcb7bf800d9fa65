"""A case's facts, from a statement of them, a judgment, or the output of `lexray label`."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from jobs.options.reading import reading_options
from jobs.terminal import note, progress
from lepec.generation import extracted_facts, judgment_parts
from lepec.judgment_signs import is_judgment
from lepec.list_writing import ListWriter
from lepec.pairs import MAX_FACTS_CHARACTERS
from lexray.document import Status, Unreadable
from lexray.errors import UsageError
from lexray.inputs import list_files, named_inputs
from lexray.language_models import LanguageModel, open_language_model
from lexray.listing import check_named_tables, list_sources
from lexray.loading import Loader
from lexray.results.run_file import RUN
from lexray.results.shards import MANIFEST, ShardStore
from lexray.storage import Location, PathLike

_FACT_ROLE = "FAC"


@dataclass(frozen=True)
class Facts:
    sentences: list[str]
    note: str
    """Where they came from."""


@dataclass(frozen=True)
class Case:
    """A document's sentences and their roles, or else the `problem` that kept it from use."""

    name: str
    sentences: Sequence[str] = ()
    roles: Sequence[str] = ()
    is_from_results: bool = False
    problem: str = ""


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


def read_cases(args: Namespace, paths: Sequence[PathLike]) -> Iterator[Case]:
    inputs, reading = named_inputs(paths, args.s3_anonymous), reading_options(args)
    for name, given in list(inputs.items()):
        folder, is_folder = given.location, given.entry.kind == "folder" and not given.patterns
        if is_folder and (folder / RUN).stat() and (folder / MANIFEST).stat():
            yield from _labelled_cases(folder)
            del inputs[name]
    if not inputs:
        return
    check_named_tables(inputs, reading.columns)
    with closing(Loader(reading)) as loader:
        from marro import RoleModel

        model = RoleModel.load()
        for file in list_files(inputs):
            for loaded in loader.load(list(list_sources(file, reading.columns))):
                if loaded.fault:
                    raise loaded.fault
                name = loaded.source.doc_id
                try:
                    if loaded.error:
                        raise Unreadable(loaded.status, loaded.error)
                    labelled = model.label_document(loaded.document)
                except Unreadable as error:
                    yield Case(name, problem=f"{error.cause} ({error.status})")
                    continue
                if labelled.warning:
                    note(f"{name}: {labelled.warning}.")
                yield Case(name, loaded.document.sentences, [s.role for s in labelled])


def _labelled_cases(folder: Location) -> Iterator[Case]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if not (folder / "summary.json").stat():
        note(f"{folder} is unfinished. Only the documents labelled so far are read.")
    seen: set[str] = set()
    for record in ShardStore(folder, "").records():
        data = (folder / "sentences" / f"{record.name}.parquet").read()
        table = pq.read_table(pa.BufferReader(data))
        if "role" not in table.column_names:
            raise UsageError(f"{folder} has no roles. Give the output of `lexray label`.")
        rows = defaultdict(list)
        for row in table.select(["doc_id", "text", "role"]).to_pylist():
            rows[row["doc_id"]].append(row)
        # A run that was killed while it replaced a shard leaves both. The newer comes first.
        for outcome in (o for o in record.outcomes if o.doc_id not in seen):
            seen.add(outcome.doc_id)
            if own := rows[outcome.doc_id]:
                yield Case(outcome.doc_id, [r["text"] for r in own], [r["role"] for r in own], True)
            else:
                yield Case(outcome.doc_id, problem=f"{outcome.error} ({outcome.status})")
