"""`lexray roles prompt`."""

from argparse import Namespace

from jobs.options.recipe import corpora_of
from jobs.score_report import results_text
from jobs.terminal import note, progress, show, show_json
from lexray.language_models import open_language_model
from marro.prompting import prompt_results
from marro.results import check_results_folder


def run(args: Namespace) -> int:
    if args.out is not None:
        check_results_folder(args.out)
    corpora = corpora_of(args)
    model = open_language_model(args.llm, args.server)
    sizes = [sum(len(document.sentences) for document in c.documents) for c in corpora]
    total = sum(min(size, args.sample or size) for size in sizes)
    if model.server:
        note(f"Sending {total:,} sentences to {model.server}, one call each.")
    with progress(total, "sentences") as bar:
        results = prompt_results(
            corpora, model, args.shots, args.sample, args.folds, args.seed, args.answer, bar.update
        )
    if args.out is not None:
        results.save(args.out)
    if args.json:
        show_json(results.to_json())
        return 0
    show(results_text(results))
    for corpus, reasons in results.settings["unanswered"].items():
        for reason, count in reasons.items():
            show(f"{corpus}: {count:,} counted as wrong because {reason}.")
    return 0
