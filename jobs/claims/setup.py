"""From the options that the `claims` commands share to seeds, settings and a classifier."""

from argparse import Namespace
from collections.abc import Sequence

from jobs.terminal import note
from lexray.settings_file import read_settings_file
from lexray.storage import locate
from normative.classifier import ClaimClassifier, borrowed_seeds
from normative.seeds import Seed, read_labelled, read_seeds
from normative.settings import PRESETS, Settings


def settings_of(args: Namespace, base: Settings | None = None) -> Settings:
    """The preset or else `base`, then the file, then the options."""
    settings = PRESETS[args.preset] if args.preset else base or Settings()
    if args.config is not None:
        changes = read_settings_file(locate(args.config, args.s3_anonymous))
        settings = settings.changed(changes, args.config)
    given = {name: getattr(args, name) for name in ("encoder", "gate", "threshold")}
    return settings.changed({k: v for k, v in given.items() if v is not None}, "An option")


def seeds_of(args: Namespace) -> list[Seed]:
    return read_seeds(None if args.seeds is None else locate(args.seeds, args.s3_anonymous))


def labelled_of(args: Namespace) -> list[Seed]:
    return read_labelled(locate(args.sentences, args.s3_anonymous))


def fitted(seeds: Sequence[Seed], settings: Settings) -> ClaimClassifier:
    if borrowed_seeds(seeds, settings):
        note(
            "No seed is labelled `none`, so the gate learns from the starter seeds' own. "
            "Add yours for a better gate, or give every sentence a label with --gate off."
        )
    return ClaimClassifier(settings).fit_seeds(seeds)
