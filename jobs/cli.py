"""The `lexray` command: its options, and how it ends. Heavy imports wait until a command runs."""

import argparse
import importlib
import os
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from lexray import __version__
from lexray.errors import JobFailed, StorageFault, UsageError

_CORPUS_HELP = "a folder or file of sentence<TAB>label lines, or BUILD's JSON"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def _at_least(lowest: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not text.isdecimal() or int(text) < lowest:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {lowest} or more")
        return int(text)

    return number


def _command(
    group: Any, name: str, run: str, summary: str, example: str
) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = group.add_parser(
        name,
        help=summary,
        description=summary,
        epilog=f"example:\n  {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    shared = parser.add_argument_group("output")
    shared.add_argument("--json", action="store_true", help="print the result as JSON")
    shared.add_argument("--verbose", action="store_true", help="show Ray's logs and tracebacks")
    s3 = parser.add_argument_group("s3:// paths, with the standard AWS credentials")
    s3.add_argument("--s3-endpoint", metavar="URL", help="a server other than AWS")
    s3.add_argument("--s3-anonymous", action="store_true", help="read inputs without credentials")
    return parser


def _add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="DIR", help="a trained model (default: the bundled one)")


def _add_saving(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", required=True, help="the folder to write")
    parser.add_argument("--replace", action="store_true", help="replace a model that is in --out")


def _add_reading(parser: argparse.ArgumentParser) -> Any:
    """Gives the group of options for tables."""
    limits = parser.add_argument_group("limits on reading one document")
    limits.add_argument(
        "--timeout", type=_at_least(1), default=120, metavar="SECONDS", help="default: %(default)s"
    )
    limits.add_argument(
        "--max-memory", type=_at_least(64), default=4096, metavar="MIB", help="default: %(default)s"
    )
    tables = parser.add_argument_group("tables of documents: Parquet, JSONL, CSV")
    tables.add_argument("--text-column", metavar="NAME", default="text", help="default: text")
    return tables


def _add_recipe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpora", nargs="+", metavar="CORPUS", help=_CORPUS_HELP)
    parser.add_argument(
        "--vectors", metavar="DIR", help="from `roles pretrain` (default: the bundled model's)"
    )
    parser.add_argument("--config", metavar="FILE", help="a JSON object of settings to change")
    parser.add_argument("--epochs", type=_at_least(1), metavar="N", help="passes over the corpora")
    parser.add_argument("--seed", type=_at_least(0), metavar="N", help="default: 0")


def _add_label(commands: Any) -> None:
    label = _command(
        commands,
        "label",
        "jobs.label:run",
        "Give each sentence of each judgment its rhetorical role.",
        "lexray label judgment.pdf\n  lexray label judgments/ cases.tar --out labelled",
    )
    label.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="files, folders, 'globs', tars, zips or tables"
    )
    label.add_argument("--out", metavar="DIR", help="write Parquet here (default: print one file)")
    _add_model(label)
    label.add_argument(
        "--labels", choices=("marro", "build"), default="marro", help="7 roles, or BUILD's 13"
    )
    label.add_argument(
        "--split", choices=("auto", "lines"), default="auto", help="lines: a sentence a line"
    )
    label.add_argument(
        "--workers",
        type=_at_least(1),
        metavar="N",
        help="Ray workers (default: one a core, and no Ray for a small input)",
    )
    label.add_argument("--strict", action="store_true", help="exit 1 if any input is not labelled")
    rerun = label.add_argument_group("running it again")
    rerun.add_argument("--retry-failed", action="store_true", help="try the `failed` rows again")
    rerun.add_argument("--prune", action="store_true", help="drop the rows of deleted files")
    tables = _add_reading(label)
    tables.add_argument(
        "--id-column", metavar="NAME", help="default: doc_id or id, or else the row's number"
    )
    tables.add_argument(
        "--keep-columns",
        metavar="A,B",
        action="append",
        default=[],
        help="carry these into the `documents` table",
    )


def _add_language_model(parser: argparse.ArgumentParser, required: bool = True) -> None:
    model = parser.add_argument_group("language model")
    model.add_argument(
        "--llm",
        metavar="NAME",
        required=required,
        help="a Hugging Face model or folder to run here, or a model's name on --server",
    )
    model.add_argument(
        "--server",
        metavar="URL",
        help="an OpenAI-compatible API, which is sent the text; any key is in LEXRAY_API_KEY",
    )


def _add_prompt(group: Any) -> None:
    prompt = _command(
        group,
        "prompt",
        "jobs.prompt:run",
        "Score a language model that is asked for each sentence's role.",
        "lexray roles prompt uk/ --llm google/flan-t5-base --shots 1 --sample 500",
    )
    prompt.add_argument("corpora", nargs="+", metavar="CORPUS", help=_CORPUS_HELP)
    _add_language_model(prompt)
    prompt.add_argument(
        "--shots", type=_at_least(0), default=0, metavar="N", help="examples a role (default: 0)"
    )
    prompt.add_argument(
        "--sample", type=_at_least(1), metavar="N", help="random sentences a corpus (default: all)"
    )
    prompt.add_argument(
        "--answer",
        choices=("likeliest", "written"),
        help="the likeliest role (default for a local model), or the reply (default for a server)",
    )
    prompt.add_argument("--folds", type=_at_least(2), metavar="N", help="default: as given, or 5")
    prompt.add_argument("--seed", type=_at_least(0), default=0, metavar="N", help="default: 0")
    prompt.add_argument("--out", metavar="DIR", help="also write the results here")


def _add_compare(group: Any) -> None:
    compare = _command(
        group,
        "compare",
        "jobs.compare:run",
        "Test whether two runs on the same folds differ in macro-F1.",
        "lexray roles compare results/baseline results/marro",
    )
    compare.add_argument("first", metavar="A", help="the --out of `roles cv` or `roles prompt`")
    compare.add_argument("second", metavar="B", help="another; differences are B minus A")
    compare.add_argument(
        "--resamples", type=_at_least(100), default=10_000, metavar="N", help="default: %(default)s"
    )
    compare.add_argument("--seed", type=_at_least(0), default=0, metavar="N", help="default: 0")


def _add_roles(commands: Any) -> None:
    summary = "Train and score role models."
    roles = commands.add_parser("roles", help=summary, description=summary)
    group = roles.add_subparsers(required=True, metavar="COMMAND")

    pretrain = _command(
        group,
        "pretrain",
        "jobs.pretrain:run",
        "Learn word vectors from unlabelled judgments.",
        "lexray roles pretrain archive/ --out vectors",
    )
    pretrain.add_argument("inputs", nargs="+", metavar="INPUT", help="whatever `label` reads")
    _add_saving(pretrain)
    _add_reading(pretrain)
    pretrain.add_argument(
        "--kind",
        choices=("words", "sent2vec"),
        default="words",
        help="words: for the default preset; sent2vec: words and bigrams, for the paper's",
    )
    pretrain.add_argument("--epochs", type=_at_least(1), metavar="N", help="passes over the text")
    pretrain.add_argument("--seed", type=_at_least(0), metavar="N", default=0, help="default: 0")
    pretrain.add_argument(
        "--workers", type=_at_least(1), metavar="N", help="threads; 1 makes the result repeatable"
    )

    train = _command(
        group,
        "train",
        "jobs.roles:run_train",
        "Train a model on labelled corpora.",
        "lexray roles train uk/ india/ build/train.json --out model",
    )
    _add_recipe(train)
    _add_saving(train)

    evaluate = _command(
        group,
        "evaluate",
        "jobs.roles:run_evaluate",
        "Score a model on labelled corpora that it was not trained on.",
        "lexray roles evaluate build/dev.json --model model",
    )
    evaluate.add_argument("corpora", nargs="+", metavar="CORPUS", help=_CORPUS_HELP)
    _add_model(evaluate)

    cv = _command(
        group,
        "cv",
        "jobs.roles:run_cv",
        "Cross-validate the training recipe, with the folds side by side on Ray Train.",
        "lexray roles cv uk/ india/ build/train.json",
    )
    _add_recipe(cv)
    cv.add_argument("--folds", type=_at_least(2), metavar="N", help="default: as given, or 5")
    cv.add_argument("--workers", type=_at_least(1), metavar="N", help="folds at a time")
    cv.add_argument("--out", metavar="DIR", help="also write the scores to DIR/scores.json")
    _add_prompt(group)
    _add_compare(group)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="lexray", description="Read court judgments in bulk.")
    parser.add_argument("--version", action="version", version=f"lexray {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _add_label(commands)
    _add_roles(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    verbose = False
    # So that `kill` or a closed terminal also stops the local Ray and removes its files.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    try:
        args = build_parser().parse_args(argv)
        verbose = args.verbose
        if args.s3_endpoint:
            # Through the environment, it reaches boto3 here and in every worker.
            os.environ["AWS_ENDPOINT_URL_S3"] = args.s3_endpoint
        module, function = args.run.split(":")
        status: int = getattr(importlib.import_module(module), function)(args)
        sys.stdout.flush()
        return status
    except UsageError as error:
        return _fail(str(error), 2)
    except StorageFault as error:
        return _fail(f"Storage keeps failing: {error}\nRun the same command again to go on.", 1)
    except JobFailed as error:
        return _fail(str(error), 1)
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        if verbose or not error.strerror:
            raise
        return _fail(f"{error.strerror}: {error.filename}" if error.filename else error.strerror, 2)


def _fail(message: str, status: int) -> int:
    from jobs.terminal import note

    note(f"lexray: {message}")
    return status
