"""`lexray issues fit`."""

from argparse import Namespace

from jobs.issues.choices import learning
from jobs.issues.score_on_ray import scoring
from jobs.terminal import note, show, show_json
from lepec.explanation import Reading
from lepec.model import IssueModel
from lepec.verifiers.check import QUESTIONS
from lepec.verifiers.choice import DEFAULT_ENCODER
from lexray.model_folder import check_destination
from lexray.storage import locate

_SHOWN_AS = {
    Reading.ANSWER: "Its reasons give the verifier's answers as yes or no.",
    Reading.SCORE: "Its reasons give the verifier's scores, not shown to mean yes or no.",
    Reading.LIKENESS: "Its reasons are likenesses of topic and wording, and say so.",
}


def run(args: Namespace) -> int:
    out = locate(args.out)
    check_destination(out, args.replace)
    given = learning(args, args.classifier)
    if given.verifier.server and given.answers is None:
        note(f"Up to {QUESTIONS} calls, after those for the pairs, will check the verifier.")
    with scoring(args, given.verifier, out) as (scorer, _, _):
        model = IssueModel.fit(
            given.pairs, given.pool, given.design, scorer, given.answers, args.seed
        )
        model.about.update({"note": args.note} if args.note else {})
        model.save(out, args.replace)
    about = model.about
    if not model.weights.any():
        note("Nothing was found to tell these pairs apart, so all will get one probability.")
    if about.get("other_languages") and given.verifier.encoder == DEFAULT_ENCODER:
        note("Many of these facts are not in English. A multilingual --encoder may do better.")
    if args.json:
        more = {
            "questions": len(model.pool),
            "threshold": model.threshold,
            "reading": model.reading,
        }
        show_json(about | more)
        return 0
    settings = ", ".join(f"{name} {value}" for name, value in about["settings"].items())
    show(
        f"Fitted {about['classifier']} ({settings}) on {about['pairs']:,} pairs, and saved it in "
        f"{args.out}.\nIt asks {len(model.pool):,} of {len(given.pool):,} questions, and calls a "
        f"pair relevant from a probability of {model.threshold:.2f}.\n{_SHOWN_AS[model.reading]}\n"
        f"Macro-F1 on the folds that chose its settings: {about['inner_macro_f1']:.3f}. "
        "For a fair figure, run `lexray issues evaluate`."
    )
    return 0
