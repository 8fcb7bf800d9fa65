"""From the options of `lexray issues` to a verifier, a pool, a design and a model."""

import os
from argparse import Namespace
from dataclasses import dataclass, replace
from typing import Any

from jobs.terminal import note
from lepec.classifiers import check_settings
from lepec.design import Design
from lepec.model import IssueModel
from lepec.pairs import Pair, read_pairs
from lepec.pool import Question, read_given_answers, read_pool, starter_pool
from lepec.verifiers.choice import DEFAULT_ENCODER, VerifierChoice
from lepec.verifiers.verifier import Answers
from lexray.errors import UsageError
from lexray.settings_file import read_settings_file
from lexray.storage import locate


@dataclass(frozen=True)
class Learning:
    """What a command that learns from labelled pairs was given."""

    pairs: list[Pair]
    pool: list[Question]
    answers: Answers | None
    verifier: VerifierChoice
    design: Design


def note_unused(args: Namespace, names: list[str], when: str) -> None:
    for name in names:
        if getattr(args, name):
            note(f"--{name.replace('_', '-')} has no effect {when}.")


def named_models(args: Namespace) -> VerifierChoice:
    if args.server and not args.llm:
        raise UsageError("--server needs the name of a model on it. Add --llm NAME.")
    llm = args.llm if args.server or not args.llm else _anywhere(args.llm)
    encoder = _anywhere(args.encoder or DEFAULT_ENCODER)
    return VerifierChoice(encoder, llm, args.server, args.concurrency)


def named_pool(args: Namespace, verifier: VerifierChoice) -> list[Question]:
    if args.questions is None:
        return starter_pool(subjects_only=verifier.kind == "fast")
    return read_pool(args.questions, args.s3_anonymous)


def learning(args: Namespace, classifier: str | None = None) -> Learning:
    verifier = named_models(args)
    if args.verifier == "llm" and not args.llm:
        raise UsageError("--verifier llm needs a language model. Add --llm NAME.")
    if args.verifier == "fast" and args.scores:
        raise UsageError("--scores takes the verifier's place. Give it or --verifier, not both.")
    # Only `evaluate` has baselines and ablations, which may use what the design does not.
    has_baselines, has_ablations = hasattr(args, "ablations"), getattr(args, "ablations", False)
    if args.verifier == "fast":
        note_unused(args, [] if has_baselines else ["llm"], "with --verifier fast")
        verifier = VerifierChoice(verifier.encoder)
    design = _design(args, classifier, is_fast=verifier.kind == "fast" and not args.scores)
    pairs = read_pairs(args.pairs, labelled=True, anonymous=args.s3_anonymous)
    if not design.has_questions and not has_ablations:
        unused = ["questions", "scores", "max_questions", *["llm"] * (not has_baselines)]
        note_unused(args, unused, "with --features measures")
        return Learning(pairs, [], None, VerifierChoice(verifier.encoder), design)
    if not args.scores:
        return Learning(pairs, named_pool(args, verifier), None, verifier, design)
    pool, answers = _scores(args, pairs)
    return Learning(pairs, pool, answers, verifier, design)


def fitted_model(args: Namespace, llm_has_other_work: bool = False) -> IssueModel:
    """With its verifier as the options say where to find it."""
    is_starter = args.model is None or (args.model == "starter" and not os.path.isdir("starter"))
    model = IssueModel.load(None if is_starter else locate(args.model, args.s3_anonymous))
    verifier = replace(model.verifier, concurrency=args.concurrency)
    if args.encoder:
        verifier = replace(verifier, encoder=_anywhere(args.encoder))
    if model.reading == "likeness":
        if (args.llm or args.server) and not llm_has_other_work:
            raise UsageError("This model uses the fast verifier. Leave out --llm and --server.")
        return replace(model, verifier=verifier)
    llm = verifier.llm or args.llm
    is_same = not args.llm or llm in (args.llm, _anywhere(args.llm))
    if not is_same and not llm_has_other_work:
        raise UsageError(f"This model's weights suit the answers of {llm} alone. Leave out --llm.")
    # With another --llm, --server may be that one's, unless this model cannot do without one.
    server = args.server if is_same or model.about.get("needs_server") else None
    model = replace(model, verifier=replace(verifier, llm=llm, server=server))
    if not getattr(args, "scores", None):
        model.check_reachable()
    return model


def given_answers(args: Namespace, model: IssueModel, pairs: list[Pair]) -> Answers | None:
    """Those of `--scores`, to the model's own questions."""
    if not args.scores:
        note_unused(args, ["questions"], "on a fitted model without --scores")
        return None
    if model.reading == "likeness":
        raise UsageError("This model uses the fast verifier. Leave out --scores.")
    pool, answers = _scores(args, pairs)
    places = {question.text: place for place, question in enumerate(pool)}
    if lacking := next((q.text for q in model.pool if q.text not in places), None):
        raise UsageError(f"{args.scores} has no answers to {lacking!r}. Give scores for its pool.")
    return answers[:, [places[question.text] for question in model.pool]]


def _scores(args: Namespace, pairs: list[Pair]) -> tuple[list[Question], Answers]:
    questions = args.questions and locate(args.questions, args.s3_anonymous)
    return read_given_answers(locate(args.scores, args.s3_anonymous), pairs, questions)


def _design(args: Namespace, classifier: str | None, is_fast: bool) -> Design:
    config = read_settings_file(args.config) if getattr(args, "config", None) else {}
    if unknown := set(config) - {"classifier", "settings", "features", "max_questions"}:
        raise UsageError(
            f"{args.config} has {min(map(str, unknown))!r}. Give a best.json of `tune`."
        )
    if config and classifier:
        raise UsageError(f"{args.config} names the classifier. Give that or --config, not both.")
    name = str(classifier or config.get("classifier", "lr")).lower()
    settings, most = config.get("settings") or {}, args.max_questions or config.get("max_questions")
    features: Any = args.features or config.get("features") or ("all" if is_fast else "questions")
    is_count = most is None or (isinstance(most, int) and most > 0)
    if not is_count or features not in ("all", "questions", "measures"):
        raise UsageError(f"{args.config} has a wrong `features` or `max_questions`. Correct it.")
    check_settings(name, settings, args.config if config else "--classifier")
    return Design(name, features, most, settings=(settings,) if settings else ())


def _anywhere(name: str) -> str:
    """A folder's name that holds in workers and in a saved model, whatever the working folder."""
    folder = os.path.expanduser(name)
    return os.path.abspath(folder) if os.path.isdir(folder) else name
