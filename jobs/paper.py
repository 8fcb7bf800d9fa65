"""`lexray roles paper`: every model of the MARRO paper, and its tables."""

from argparse import Namespace
from dataclasses import asdict
from functools import partial
from itertools import chain

from jobs.cluster.on_worker import on_worker
from jobs.options.reading import reading_options
from jobs.options.recipe import corpora_of, optional, with_options
from jobs.pretrain import learn_vectors
from jobs.terminal import note, progress, show, show_json
from jobs.train_on_ray import plan_fits, run_fits
from lexray.errors import UsageError
from lexray.inputs import list_files, named_inputs
from lexray.language_models import open_language_model
from lexray.model_folder import is_saved
from lexray.storage import Location, locate
from lexray.vectors import WordVectors
from lexray.workspace import Workspace, check_own_folder, digest, workspace
from marro.config import Config
from marro.corpus import Corpus
from marro.evaluation import Fit, fold_fits
from marro.folds import fold_count
from marro.paper_tables import paper_tables
from marro.presets import ABLATIONS, PRESETS
from marro.prompting import prompt_results
from marro.recipe import Recipe
from marro.results import DocumentResult, Results

_TRAINED = {name: config for name, config in (PRESETS | ABLATIONS).items() if name != "default"}
_SHOTS = {"zero-shot": 0, "few-shot": 1}


def run(args: Namespace) -> int:
    names = _chosen(args)
    corpora, out = corpora_of(args), locate(args.out)
    check_own_folder(out)
    configs = {name: with_options(_TRAINED[name], args) for name in names if name in _TRAINED}
    with workspace(out, optional(args.cache), keep_results=True) as work:
        runs = _train(args, corpora, configs, work, out)
        runs |= {name: _prompt(args, corpora, name, work) for name in names if name in _SHOTS}
        for name, results in runs.items():
            results.save(out / name)
        tables = paper_tables(runs, [corpus.name for corpus in corpora])
        (out / "tables.md").publish(tables.encode())
    if args.json:
        show_json({name: results.to_json() for name, results in runs.items()})
    else:
        show(tables)
    return 0


def _chosen(args: Namespace) -> list[str]:
    known = [*_TRAINED, *_SHOTS]
    names = [name.lower() for name in args.models or (known if args.llm else _TRAINED)]
    if unknown := set(names) - set(known):
        raise UsageError(f"No model is named {min(unknown)}. Use {', '.join(known)}.")
    if not args.llm and not _SHOTS.keys().isdisjoint(names):
        raise UsageError("zero-shot and few-shot need a language model. Name one with --llm.")
    is_static = any(_TRAINED[name].encoder == "sent2vec" for name in names if name in _TRAINED)
    if is_static and not (args.vectors or args.archive):
        raise UsageError(
            "Some of these models need word and bigram vectors. Give --archive to learn them from "
            "unlabelled judgments, or --vectors."
        )
    return names


def _train(
    args: Namespace,
    corpora: list[Corpus],
    configs: dict[str, Config],
    work: Workspace,
    out: Location,
) -> dict[str, Results]:
    count = fold_count(corpora, args.folds)

    def fits_of(recipe: Recipe, most: int | None = None) -> list[Fit]:
        only = range(min(count, most or count))
        return [fit for corpus in corpora for fit in fold_fits([corpus], recipe, count, only)]

    static = [name for name, config in configs.items() if config.encoder == "sent2vec"]
    fits = {
        name: [] if name in static else fits_of(Recipe(config), args.transformer_folds)
        for name, config in configs.items()
    }
    # First, so that an encoder that cannot be loaded shows before the vectors are learned.
    plans = plan_fits(chain(*fits.values()), work)
    vectors = _vectors(args, out) if static else None
    fits |= {name: fits_of(Recipe(configs[name], vectors)) for name in static}
    found = iter(run_fits([*chain(*fits.values())], work, args.workers, args.verbose, plans))
    return {
        name: Results(name, asdict(configs[name]), [d for _ in own for d in next(found)])
        for name, own in fits.items()
    }


def _vectors(args: Namespace, out: Location) -> WordVectors:
    if args.vectors:
        return WordVectors.load(args.vectors)
    inputs = named_inputs(args.archive, args.s3_anonymous)
    # Not by times, which a copy changes: new vectors mean that every fit is done again.
    files = [[file.doc_id, file.entry.size] for file in list_files(inputs, skip=out)]
    folder = out / f"vectors-{digest([files, args.text_column])[:8]}"
    if is_saved(folder):
        note(f"Using the vectors in {folder}.")
    else:
        learn = partial(learn_vectors, inputs, reading_options(args), "sent2vec", None, None, 0)
        on_worker(lambda: learn()[0].save(folder))
    return WordVectors.load(folder)


def _prompt(args: Namespace, corpora: list[Corpus], name: str, work: Workspace) -> Results:
    options = _SHOTS[name], args.sample, args.folds, args.seed or 0
    key = digest([args.llm, args.server, options, *map(asdict, corpora)])

    def ask() -> Results:
        model = open_language_model(args.llm, args.server)
        with progress(None, "sentences") as bar:
            return prompt_results(corpora, model, *options, on_sentence=bar.update)

    if (saved := work.result(key)) is None:
        saved = asdict(on_worker(ask, may_use_gpu=not args.server))
        work.add_result(key, saved)
    documents = [DocumentResult(**document) for document in saved["documents"]]
    return Results(saved["name"], saved["settings"], documents)
