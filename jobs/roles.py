"""`lexray roles train`, `evaluate`, `cv` and `embed`."""

from argparse import Namespace
from dataclasses import asdict
from functools import partial

from jobs.cluster.on_worker import on_worker
from jobs.embed_on_ray import plan_embedding, ray_with_embeddings
from jobs.options.recipe import corpora_of, fold_numbers, optional, recipe_of
from jobs.resources import Share
from jobs.runtime import shared_workspace
from jobs.score_report import results_text, scores_text
from jobs.terminal import note, progress, show, show_json
from jobs.train_on_ray import run_fits, train_in_parallel
from lexray.errors import UsageError
from lexray.model_folder import check_destination
from lexray.storage import Location, locate
from lexray.workspace import Workspace, workspace
from marro.corpus import LabelledDocument
from marro.evaluation import evaluate, fold_fits
from marro.folds import fold_count
from marro.labels import OWN
from marro.model import RoleModel
from marro.recipe import Recipe
from marro.results import Results, check_results_folder
from marro.saved import SavedModel
from marro.training import Training


def run_train(args: Namespace) -> int:
    out = locate(args.out)
    check_destination(out, args.replace)
    documents = [document for corpus in corpora_of(args) for document in corpus.documents]
    recipe = recipe_of(args)
    with workspace(out, optional(args.cache)) as work:
        if args.workers > 1:
            model = train_in_parallel(documents, recipe, work, args.workers, args.verbose)
            model.save(out, args.replace)
            labels = model.labels
        else:
            train = partial(_train_alone, documents, recipe, work, out, args.replace)
            labels = on_worker(train, recipe.config.is_transformer)
    if args.json:
        show_json({"out": str(out), "documents": len(documents), "labels": labels})
    else:
        show(f"Trained on {len(documents):,} documents: {args.out}")
        for name, roles in labels.items():
            show(f"  {name} labels: {', '.join(roles)}")
    return 0


def _train_alone(
    documents: list[LabelledDocument], recipe: Recipe, work: Workspace, out: Location, replace: bool
) -> dict[str, list[str]]:
    """Saves the model, and gives its labels."""
    training = Training(documents, recipe, work.cache, work.checkpoint(recipe.key([documents], 1)))
    if training.epoch:
        note(f"Carrying on after epoch {training.epoch}.")
    with progress(training.total_epochs - training.epoch, "epochs") as bar:

        def on_epoch(_: int, loss: float) -> None:
            bar.set_postfix(loss=f"{loss:.3f}", refresh=False)
            bar.update()

        model = training.finish(on_epoch=on_epoch)
    model.save(out, replace)
    return model.labels


def run_evaluate(args: Namespace) -> int:
    return on_worker(partial(_evaluate, args), SavedModel.at(optional(args.model)).is_transformer)


def _evaluate(args: Namespace) -> int:
    model = RoleModel.load(optional(args.model)).on_best_device()
    if list(model.labels) == [OWN]:
        # So that a class that is rare in a test corpus is not taken for a slip.
        args.label_names = args.label_names or model.labels[OWN]
    scores = {corpus.name: evaluate(model, corpus) for corpus in corpora_of(args)}
    if args.json:
        show_json({name: asdict(value) for name, value in scores.items()})
    else:
        show("\n\n".join(scores_text(name, value) for name, value in scores.items()))
    return 0


def run_cv(args: Namespace) -> int:
    corpora, recipe, out = corpora_of(args), recipe_of(args), optional(args.out)
    count = fold_count(corpora, args.folds)
    only = fold_numbers(args.only_fold, count)
    groups = [[corpus] for corpus in corpora] if args.separately else [corpora]
    fits = [fit for group in groups for fit in fold_fits(group, recipe, count, only)]
    if out:
        check_results_folder(out)
    if recipe.start:
        note("These scores hold only if the starting model was trained on none of these documents.")
    with shared_workspace(out, optional(args.cache)) as work:
        documents = [d for found in run_fits(fits, work, args.workers, args.verbose) for d in found]
        results = Results(args.preset or "default", asdict(recipe.config), documents)
        if out:
            results.save(out)
    if args.json:
        show_json(results.to_json())
    else:
        show(results_text(results))
    return 0


def run_embed(args: Namespace) -> int:
    documents = [document for corpus in corpora_of(args) for document in corpus.documents]
    recipe = recipe_of(args, default="tf-marro")
    if not recipe.config.is_transformer:
        raise UsageError("Only a transformer has anything to cache. Use --preset tf-marro.")
    plans = plan_embedding([recipe], documents, locate(args.cache))
    for plan in plans:
        share = Share.of(args.workers, len(plan.segments), is_heavy=True)
        if share.workers == 1 and not args.workers:
            on_worker(plan.run_here, may_use_gpu=True)
        else:
            with ray_with_embeddings([plan], share, args.verbose):
                pass
    new = sum(plan.count for plan in plans)
    total = len({sentence for document in documents for sentence in document.sentences})
    if args.json:
        show_json({"cache": args.cache, "sentences": total, "embedded": new})
    else:
        show(f"Embedded {new:,} sentences. {args.cache} holds all {total:,} distinct ones.")
    return 0
