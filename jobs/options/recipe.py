"""From the options that the `roles` commands share to corpora and a recipe."""

from argparse import Namespace
from typing import Any

from lexray.errors import UsageError
from lexray.settings_file import read_settings_file
from lexray.storage import Location, locate
from lexray.vectors import WordVectors
from marro.config import Config
from marro.corpus import Corpus, read_corpora
from marro.model import RoleModel
from marro.presets import PRESETS
from marro.recipe import Recipe


def corpora_of(args: Namespace) -> list[Corpus]:
    paths = [locate(path, args.s3_anonymous) for path in args.corpora]
    return read_corpora(paths, args.label_names)


def optional(path: str | None) -> Location | None:
    return None if path is None else locate(path)


def recipe_of(args: Namespace, default: str = "default") -> Recipe:
    """The preset or the starting model, changed by --config, and then by single options."""
    start = None
    if args.start_from is not None:
        start = RoleModel.load(None if args.start_from == "bundled" else args.start_from)
    config = start.config if start and not args.preset else PRESETS[args.preset or default]
    if args.config:
        config = config.changed(read_settings_file(args.config), args.config)
    config = with_options(config, args)
    if args.encoder and not config.is_transformer:
        raise UsageError("--encoder needs a preset with a transformer. Add --preset tf-marro.")
    vectors = None if args.vectors is None else WordVectors.load(args.vectors)
    return Recipe(config, vectors, start)


def with_options(config: Config, args: Namespace) -> Config:
    given: dict[str, Any] = {"epochs": args.epochs, "seed": args.seed, "transformer": args.encoder}
    return config.changed({k: v for k, v in given.items() if v is not None}, "An option")


def fold_numbers(numbers: list[int] | None, count: int) -> list[int]:
    """From 1, as users give them, to 0."""
    if numbers and max(numbers) > count:
        raise UsageError(f"There is no fold {max(numbers)}. Give one from 1 to {count}.")
    return sorted({number - 1 for number in numbers}) if numbers else list(range(count))
