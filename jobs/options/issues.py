"""The options of `lexray issues`."""

import argparse
from typing import Any

from jobs.options.issue_writing import add_facts_option, add_writing
from jobs.options.shared import add_language_model, add_reading, at_least, command, names

_PAIRS = "CSV, JSONL, Parquet or LIC's JSON, with `facts`, `issue`"


def add_issues(commands: Any) -> None:
    summary = "Judge which legal issues matter to a case's facts, and why."
    parser = commands.add_parser("issues", help=summary, description=summary)
    issues = parser.add_subparsers(required=True, metavar="COMMAND")
    _add_rank(issues)
    add_writing(issues)
    _add_scoring(issues)
    _add_models(issues)
    _add_studies(issues)


def _add_rank(issues: Any) -> None:
    rank = command(
        issues,
        "rank",
        "jobs.issues.rank:run",
        "Rank the issues that a case's facts may raise, with reasons.",
        "lexray issues rank facts.txt\n  lexray issues rank judgment.pdf --issues my-issues.txt",
    )
    rank.add_argument("file", metavar="FILE", help="a statement of facts, or a judgment")
    rank.add_argument(
        "--issues",
        metavar="FILE",
        help="candidates, one a line in a text or Word file, or as `issue` in a table or JSON "
        "(default: written by --llm if that is given, or else the starter list)",
    )
    rank.add_argument("--top", type=at_least(1), metavar="N", help="default: 10; with --json, all")
    add_facts_option(rank)
    _add_fitted(rank, factors=3)
    add_reading(rank)


def _add_scoring(issues: Any) -> None:
    score = command(
        issues,
        "score",
        "jobs.issues.score:run",
        "Ask a verifier every question about every pair, and keep the answers.",
        "lexray issues score pairs.csv --out scores",
    )
    score.add_argument("pairs", metavar="PAIRS", help=_PAIRS)
    score.add_argument(
        "--out", metavar="DIR", required=True, help="the answers; also serves as --cache later"
    )
    score.add_argument("--questions", metavar="FILE", help="a pool (default: the starter pool)")
    _add_verifier(score, cache=False)
    check = command(
        issues,
        "check",
        "jobs.issues.score:run_check",
        "Test whether a verifier's answers mean yes and no, on 200 fictional questions.",
        "lexray issues check --llm google/flan-t5-base",
    )
    _add_verifier(check)


def _add_models(issues: Any) -> None:
    fit = command(
        issues,
        "fit",
        "jobs.issues.fit:run",
        "Fit a model of relevance on labelled pairs.",
        "lexray issues fit pairs.csv --out my-model",
    )
    fit.add_argument("--out", metavar="MODEL", required=True, help="a new folder")
    fit.add_argument("--replace", action="store_true", help="replace the model in that folder")
    fit.add_argument(
        "--classifier", metavar="NAME", help="lr (default), svc, ridge, lda, l1-lr or l1-svc"
    )
    fit.add_argument("--note", metavar="TEXT", help="a caution that `rank` shows with its verdicts")
    _add_learning(fit, config=True)
    predict = command(
        issues,
        "predict",
        "jobs.issues.predict:run",
        "Give each pair a verdict, a probability and the factors behind it.",
        "lexray issues predict pairs.csv --model my-model --out verdicts.jsonl",
    )
    predict.add_argument("pairs", metavar="PAIRS", help=_PAIRS)
    predict.add_argument("--out", metavar="FILE.jsonl", help="default: print the lines")
    predict.add_argument("--scores", metavar="FILE", help="answers to these pairs, as LIC has them")
    predict.add_argument("--questions", metavar="FILE", help="their texts, if --scores has ids")
    _add_fitted(predict, factors=10)


def _add_studies(issues: Any) -> None:
    evaluate = command(
        issues,
        "evaluate",
        "jobs.issues.evaluate:run",
        "Score classifiers and baselines in nested, grouped folds, or score a fitted model.",
        "lexray issues evaluate pairs.csv --classifiers all --ablations --out study\n"
        "  lexray issues evaluate pairs.csv --model starter",
    )
    evaluate.add_argument("--model", metavar="DIR", help="score this model, or `starter`, as it is")
    evaluate.add_argument(
        "--classifiers",
        type=names,
        metavar="A,B",
        help="lr (default), svc, ridge, lda, l1-lr, l1-svc, tree, forest, knn, ffn, transformer; "
        "or `linear`, or `all`",
    )
    evaluate.add_argument(
        "--ablations", action="store_true", help="binary answers, 50 questions, gibberish, and more"
    )
    evaluate.add_argument("--fine-tune", metavar="ENCODER", help="add a fine-tuned baseline")
    evaluate.add_argument("--only-fold", type=at_least(1), metavar="N", help="run this fold alone")
    tune = command(
        issues,
        "tune",
        "jobs.issues.tune:run",
        "Search classifiers and their settings, and leave the best for `fit --config`.",
        "lexray issues tune pairs.csv --space space.yaml --out search",
    )
    tune.add_argument(
        "--space", metavar="FILE", help="settings by classifier (default: every linear one)"
    )
    tune.add_argument("--trials", type=at_least(1), metavar="N", help="draws for each classifier")
    stability = command(
        issues,
        "stability",
        "jobs.issues.stability:run",
        "Show whether L1 selects the same questions in every fold.",
        "lexray issues stability pairs.csv --out stability",
    )
    for parser in (evaluate, tune, stability):
        parser.add_argument(
            "--out", metavar="DIR", required=parser is tune, help="keep results here, and resume"
        )
        parser.add_argument("--folds", type=at_least(2), metavar="N", help="default: 5")
        parser.add_argument(
            "--leave-out", choices=("topic",), help="leave out each `topic` in turn instead"
        )
        _add_learning(parser, config=parser is evaluate)


def _add_learning(parser: argparse.ArgumentParser, config: bool) -> None:
    parser.add_argument("pairs", metavar="PAIRS", help=f"{_PAIRS} and `label`")
    parser.add_argument("--questions", metavar="FILE", help="a pool (default: the starter pool)")
    parser.add_argument(
        "--scores", metavar="FILE", help="answers to these pairs, as LIC has them, for no verifier"
    )
    parser.add_argument(
        "--features",
        choices=("all", "questions", "measures"),
        help="default: all with the fast verifier, and otherwise questions, as in the paper",
    )
    parser.add_argument(
        "--max-questions", type=at_least(1), metavar="N", help="keep this many, chosen by L1"
    )
    if config:
        parser.add_argument("--config", metavar="FILE", help="the best.json of `issues tune`")
    parser.add_argument("--seed", type=at_least(0), default=0, metavar="N", help="of the folds")
    _add_verifier(parser).add_argument(
        "--verifier",
        choices=("fast", "llm"),
        help="default: llm if --llm is given; with fast, --llm serves the baselines alone",
    )


def _add_fitted(parser: argparse.ArgumentParser, factors: int) -> None:
    parser.add_argument("--model", metavar="DIR", help="a fitted model (default: the starter one)")
    parser.add_argument(
        "--factors",
        type=lambda text: None if text == "all" else at_least(0)(text),
        default=factors,
        metavar="N|all",
        help="questions to name for each verdict (default: %(default)s)",
    )
    _add_verifier(parser)


def _add_verifier(parser: argparse.ArgumentParser, cache: bool = True) -> Any:
    add_language_model(parser, required=False)
    group = parser.add_argument_group("verifier")
    group.add_argument(
        "--encoder",
        metavar="NAME",
        help="a sentence-transformers model (default: all-MiniLM-L6-v2)",
    )
    group.add_argument(
        "--concurrency", type=at_least(1), default=4, metavar="N", help="calls to --server at once"
    )
    if cache:
        group.add_argument(
            "--cache",
            metavar="DIR",
            help="keep answers here (default for a language model: lexray-cache)",
        )
    group.add_argument(
        "--workers",
        type=at_least(1),
        metavar="N",
        help="Ray workers (default: one a core, and no Ray for a small job)",
    )
    return group
