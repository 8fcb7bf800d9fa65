"""The options of the `lexray roles` commands."""

import argparse
from typing import Any

from jobs.options.shared import add_language_model, add_model, add_reading, at_least, command, names
from marro.presets import PRESETS

_CORPUS_HELP = "labelled sentences: sentence<TAB>label files, a table, or BUILD's JSON"


def _add_saving(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", required=True, help="the folder to write")
    parser.add_argument("--replace", action="store_true", help="replace a model that is in --out")


def _add_label_names(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--label-names", type=names, metavar="A,B,C", help="your own labels, where in doubt"
    )


def _add_corpora(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpora", nargs="+", metavar="CORPUS", help=_CORPUS_HELP)
    _add_label_names(parser)


def _add_settings(parser: argparse.ArgumentParser, needs_cache: bool = False) -> Any:
    _add_corpora(parser)
    recipe = parser.add_argument_group("recipe")
    recipe.add_argument(
        "--encoder", metavar="NAME", help="a Hugging Face model or folder, for a transformer preset"
    )
    recipe.add_argument("--vectors", metavar="DIR", help="from `roles pretrain`")
    recipe.add_argument("--epochs", type=at_least(1), metavar="N", help="passes over the corpora")
    recipe.add_argument("--seed", type=at_least(0), metavar="N", help="default: 0")
    parser.add_argument(
        "--cache", metavar="DIR", required=needs_cache, help="keep frozen layers' output here"
    )
    return recipe


def _add_recipe(parser: argparse.ArgumentParser, needs_cache: bool = False) -> None:
    recipe = _add_settings(parser, needs_cache)
    recipe.add_argument(
        "--preset", type=str.lower, choices=PRESETS, metavar="NAME", help=", ".join(PRESETS)
    )
    recipe.add_argument("--config", metavar="FILE", help="settings to change, in YAML or JSON")
    recipe.add_argument(
        "--start-from", metavar="MODEL", help="train on from this model's folder, or `bundled`"
    )


def _add_folds(parser: argparse.ArgumentParser, unit: str) -> None:
    parser.add_argument("--folds", type=at_least(2), metavar="N", help="default: as given, or 5")
    parser.add_argument("--workers", type=at_least(1), metavar="N", help=f"{unit} at a time")


def _add_tune(group: Any) -> None:
    tune = command(
        group,
        "tune",
        "jobs.tune:run",
        "Search for the best settings on Ray Tune, without looking at the test fold.",
        "lexray roles tune uk/ --space space.yaml --out search",
    )
    _add_recipe(tune)
    _add_folds(tune, "trials")
    tune.add_argument("--space", metavar="FILE", required=True, help="the settings to try, in YAML")
    tune.add_argument("--out", metavar="DIR", required=True, help="gets best.json; resumes")
    tune.add_argument(
        "--trials", type=at_least(1), metavar="N", help="default: a whole grid, or 16 with ranges"
    )
    tune.add_argument(
        "--test-fold", type=at_least(1), default=1, metavar="N", help="left unseen (default: 1)"
    )
    tune.add_argument(
        "--inner-folds", type=at_least(1), default=1, metavar="N", help="to average (default: 1)"
    )


def _add_embed(group: Any) -> None:
    embed = command(
        group,
        "embed",
        "jobs.roles:run_embed",
        "Run a transformer's frozen layers once for each sentence, into a cache.",
        "lexray roles embed uk/ india/ --cache cache",
    )
    _add_recipe(embed, needs_cache=True)
    embed.add_argument("--workers", type=at_least(1), metavar="N", help="Ray workers")


def _add_paper(group: Any) -> None:
    paper = command(
        group,
        "paper",
        "jobs.paper:run",
        "Rebuild the MARRO paper's tables, training on each corpus apart.",
        "lexray roles paper uk/ india/ --archive archive/ --out paper",
    )
    recipe = _add_settings(paper)
    recipe.add_argument(
        "--archive", nargs="+", metavar="INPUT", help="judgments to learn the vectors from"
    )
    add_reading(paper)
    _add_folds(paper, "fits")
    paper.add_argument("--out", metavar="DIR", required=True, help="gets tables.md; resumes")
    paper.add_argument("--models", type=names, metavar="A,B", help="run only these")
    paper.add_argument(
        "--transformer-folds", type=at_least(1), metavar="N", help="only the first N, to save time"
    )
    add_language_model(paper, required=False)
    paper.add_argument(
        "--sample", type=at_least(1), metavar="N", help="sentences a corpus to ask --llm about"
    )


def _add_prompt(group: Any) -> None:
    prompt = command(
        group,
        "prompt",
        "jobs.prompt:run",
        "Score a language model that is asked for each sentence's role.",
        "lexray roles prompt uk/ --llm google/flan-t5-base --sample 500",
    )
    _add_corpora(prompt)
    add_language_model(prompt)
    prompt.add_argument(
        "--shots", type=at_least(0), default=0, metavar="N", help="examples a role (default: 0)"
    )
    prompt.add_argument(
        "--sample", type=at_least(1), metavar="N", help="random sentences a corpus (default: all)"
    )
    prompt.add_argument(
        "--answer",
        choices=("likeliest", "written"),
        help="the likeliest role (default for a local model), or the reply (default for a server)",
    )
    prompt.add_argument("--folds", type=at_least(2), metavar="N", help="default: as given, or 5")
    prompt.add_argument("--seed", type=at_least(0), default=0, metavar="N", help="default: 0")
    prompt.add_argument("--out", metavar="DIR", help="also write the results here")


def _add_compare(group: Any) -> None:
    compare = command(
        group,
        "compare",
        "jobs.compare:run",
        "Test whether two runs on the same folds differ in macro-F1.",
        "lexray roles compare results/baseline results/marro",
    )
    compare.add_argument("first", metavar="A", help="the --out of `roles cv` or `roles prompt`")
    compare.add_argument("second", metavar="B", help="another; differences are B minus A")
    compare.add_argument(
        "--resamples", type=at_least(100), default=10_000, metavar="N", help="default: %(default)s"
    )
    compare.add_argument("--seed", type=at_least(0), default=0, metavar="N", help="default: 0")


def _add_agreement(group: Any) -> None:
    agreement = command(
        group,
        "agreement",
        "jobs.agreement:run",
        "Measure how far annotators agree, and take gold labels by majority vote.",
        "lexray roles agreement asha/ ben/ chen.csv --out gold",
    )
    agreement.add_argument("annotators", nargs="+", metavar="ANNOTATOR", help="a corpus for each")
    agreement.add_argument("--out", metavar="DIR", help="write the gold corpus and the ties here")
    _add_label_names(agreement)


def add_roles(commands: Any) -> None:
    summary = "Train and score role models."
    roles = commands.add_parser("roles", help=summary, description=summary)
    group = roles.add_subparsers(required=True, metavar="COMMAND")

    pretrain = command(
        group,
        "pretrain",
        "jobs.pretrain:run",
        "Learn word vectors from unlabelled judgments.",
        "lexray roles pretrain archive/ --out vectors",
    )
    pretrain.add_argument("inputs", nargs="+", metavar="INPUT", help="whatever `label` reads")
    _add_saving(pretrain)
    add_reading(pretrain)
    pretrain.add_argument(
        "--kind",
        choices=("words", "sent2vec"),
        default="words",
        help="words: for the default preset; sent2vec: words and bigrams, for the paper's",
    )
    pretrain.add_argument("--epochs", type=at_least(1), metavar="N", help="passes over the text")
    pretrain.add_argument("--seed", type=at_least(0), metavar="N", default=0, help="default: 0")
    pretrain.add_argument(
        "--workers", type=at_least(1), metavar="N", help="threads; 1 makes the result repeatable"
    )

    train = command(
        group,
        "train",
        "jobs.roles:run_train",
        "Train a model on labelled corpora.",
        "lexray roles train uk/ india/ build/train.json --out model",
    )
    _add_recipe(train)
    _add_saving(train)
    train.add_argument(
        "--workers",
        type=at_least(1),
        default=1,
        metavar="N",
        help="share each batch, on Ray Train",
    )

    evaluate = command(
        group,
        "evaluate",
        "jobs.roles:run_evaluate",
        "Score a model on labelled corpora that it was not trained on.",
        "lexray roles evaluate build/dev.json --model model",
    )
    _add_corpora(evaluate)
    add_model(evaluate)

    cv = command(
        group,
        "cv",
        "jobs.roles:run_cv",
        "Cross-validate the training recipe, with the folds side by side on Ray Train.",
        "lexray roles cv uk/ india/ build/train.json",
    )
    _add_recipe(cv)
    _add_folds(cv, "folds")
    cv.add_argument(
        "--only-fold", type=at_least(1), action="append", metavar="N", help="may be repeated"
    )
    cv.add_argument("--separately", action="store_true", help="train on each corpus apart")
    cv.add_argument("--out", metavar="DIR", help="also write the results here; resumes")
    _add_tune(group)
    _add_embed(group)
    _add_paper(group)
    _add_prompt(group)
    _add_compare(group)
    _add_agreement(group)
