"""`lexray issues evaluate`: the study's table, or a fitted model's figures."""

from argparse import Namespace
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from scipy.special import expit

from jobs.issues.choices import Learning, fitted_model, given_answers, learning, named_models
from jobs.issues.score_on_ray import default_cache, scoring
from jobs.issues.study_on_ray import Bench, bench, results_table, save_json
from jobs.terminal import note, show, show_json
from lepec import study
from lepec.classifiers import CLASSIFIERS, LINEAR, check_settings
from lepec.design import Design
from lepec.evidence import Evidence
from lepec.llm_selection import rate_questions
from lepec.pairs import labels_of, read_pairs
from lepec.scoring import Scorer
from lepec.study import DIRECT, GIBBERISH, POOL, Method, Outcome
from lexray.errors import UsageError
from lexray.storage import locate
from lexray.workspace import check_own_folder, digest

_FOR_FITTING = (
    *"classifiers ablations fine_tune folds only_fold leave_out".split(),
    *"features max_questions config seed verifier".split(),
)


def run(args: Namespace) -> int:
    report = _of_model(args) if args.model else _of_study(args)
    if args.out is not None:
        save_json(locate(args.out), "results.json", report)
    if args.json:
        show_json(report)
    else:
        show(f"{report['title']}\n{results_table(report['methods'])}")
    return 0


def _of_model(args: Namespace) -> dict[str, Any]:
    if other := next((name for name in _FOR_FITTING if getattr(args, name)), None):
        raise UsageError(f"--model is scored as it is. Leave out --{other.replace('_', '-')}.")
    if out := None if args.out is None else locate(args.out):
        check_own_folder(out, ["results.json"])
    model = fitted_model(args)
    pairs = read_pairs(args.pairs, labelled=True, anonymous=args.s3_anonymous)
    answers = given_answers(args, model, pairs)
    with scoring(args, model.verifier, out, keep_results=out is not None) as (scorer, _, _):
        chances = model.predict_proba(pairs, scorer, answers)[:, 1]
    row = {"method": args.model, **study.figures(labels_of(pairs), chances, model.threshold)}
    return {"title": f"{len(pairs):,} pairs:", "pairs": len(pairs), "methods": [row]}


def _of_study(args: Namespace) -> dict[str, Any]:
    names = _classifiers(args)
    given = learning(args, names[0] if names else None)
    design = given.design
    methods = [
        Method(name, replace(design, classifier=name)) for name in names or [design.classifier]
    ]
    # Given answers are studied as they are, with no model to fetch.
    has_encoder = given.answers is None or bool(design.measure_names)
    with bench(args, given, has_encoder) as at:
        _add_controls(args, given, at)
        if args.ablations:
            methods += study.ablations(design, at.study.evidence[POOL].ratings is not None)
        methods += study.baselines(DIRECT in at.study.evidence, has_encoder)
        methods = [method for method in methods if method.evidence in at.study.evidence]
        found = dict(zip((m.name for m in methods), at.outcomes(methods), strict=True))
        if args.fine_tune:
            found[f"fine-tuned {args.fine_tune}"] = _fine_tuned(args.fine_tune, args.seed, at)
    rows = [study.summary(name, at.study.folds.labels, at.splits, o) for name, o in found.items()]
    kind = "topics left out in turn" if args.leave_out else "grouped folds"
    over = f"fold {args.only_fold}" if args.only_fold else f"the mean of {len(at.splits)} {kind}"
    title = f"{len(given.pairs):,} pairs and {len(given.pool):,} questions, {over}:"
    return {"title": title, "pairs": len(given.pairs), "design": asdict(design), "methods": rows}


def _classifiers(args: Namespace) -> list[str]:
    sets = {"all": list(CLASSIFIERS), "linear": LINEAR}
    names = [name for n in map(str.lower, args.classifiers or ()) for name in sets.get(n, [n])]
    for name in names:
        check_settings(name, {}, "--classifiers")
    return list(dict.fromkeys(names))


def _add_controls(args: Namespace, given: Learning, at: Bench) -> None:
    evidence, pairs = at.study.evidence, given.pairs
    if args.ablations and given.answers is None:
        pool = study.gibberish(given.pool)
        answers = at.scorer.whole_answers(pairs, [question.text for question in pool])
        evidence[GIBBERISH] = replace(evidence[POOL], pool=pool, answers=answers)
    if not args.llm:
        return
    judge = at.scorer
    if judge.choice.llm is None or given.answers is not None:
        cache = locate(args.cache) if args.cache else default_cache() or at.work.cache
        judge = Scorer(named_models(args), cache, at.ray.answer)
    evidence[DIRECT] = Evidence.gather(judge, pairs, [study.DIRECT_QUESTION], with_measures=False)
    if args.ablations:
        texts = [question.text for question in given.pool]
        key = digest(["ratings", judge.verifier.fingerprint, texts])
        if (ratings := at.work.result(key)) is None:
            note(f"Asking {args.llm} to rate {len(texts):,} questions.")
            ratings = rate_questions(judge.language_model, texts).tolist()
            if not np.isnan(ratings).any():
                at.work.add_result(key, ratings)
        if failed := int(np.isnan(ratings).sum()):
            note(f"{failed:,} questions got no rating, and come last in the model's choice.")
        if failed < len(texts):
            evidence[POOL] = replace(evidence[POOL], ratings=np.array(ratings, np.float32))


def _fine_tuned(name: str, seed: int, at: Bench) -> list[Outcome]:
    from lepec.finetuned import FineTunedEncoder

    pairs, labels, outcomes = at.study.evidence[POOL].pairs, at.study.folds.labels, []
    for split in at.splits:
        key = digest([name, at.study.key(Method("", Design("fine-tuned")), split)])
        if (chances := at.work.result(key)) is None:
            note(f"Fine-tuning {name} for fold {split.name}.")
            model = FineTunedEncoder(name, seed=seed)
            model.fit([pairs[row] for row in split.train], labels[split.train])
            chances = expit(model.decision_function([pairs[row] for row in split.test])).tolist()
            if model.truncated:
                note(f"This baseline read only a part of the facts of {model.truncated:,} pairs.")
            at.work.add_result(key, chances)
        outcomes.append(Outcome(chances))
    return outcomes
