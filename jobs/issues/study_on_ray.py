"""Running a study's fits, here or on Ray Tune. Finished ones are kept, so a rerun does the rest."""

import json
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from jobs.issues.choices import Learning, note_unused
from jobs.issues.score_on_ray import RayWhenNeeded, scoring
from jobs.resources import Share
from jobs.terminal import progress
from jobs.tune_on_ray import map_on_tune
from lepec.evidence import Evidence
from lepec.folds import Folds, Split
from lepec.scoring import Scorer
from lepec.study import POOL, Method, Outcome, Study
from lexray.storage import Location, locate
from lexray.workspace import Workspace, check_own_folder, digest

# In pairs by questions by fits. Below this, starting Ray takes longer than it saves.
_WORTH_RAY = 50_000_000
_FOLDS = 5
_RESULTS = ("results.json", "best.json", "trials.json", "stability.json", "stability.png")


@dataclass(frozen=True)
class Bench:
    study: Study
    splits: list[Split]
    scorer: Scorer
    ray: RayWhenNeeded
    work: Workspace

    def outcomes(
        self, methods: Sequence[Method], splits: Sequence[Split] | None = None
    ) -> list[list[Outcome]]:
        """By method, then by split."""
        study, work, splits = self.study, self.work, splits or self.splits
        keys = [[study.key(method, split) for split in splits] for method in methods]
        tasks = {
            key: (method, split)
            for method, row in zip(methods, keys, strict=True)
            for split, key in zip(splits, row, strict=True)
        }
        done = {key: found for key in tasks if (found := work.result(key))}
        todo = [key for key in tasks if key not in done]

        def keep(number: int, outcome: Outcome) -> None:
            done[todo[number]] = asdict(outcome)
            work.add_result(todo[number], asdict(outcome))

        share = Share.of(self.ray.workers, len(todo), is_heavy=False)
        cost = study.evidence[POOL].answers.size * sum(
            tasks[k][0].design.has_questions for k in todo
        )
        if todo and (self.ray.workers or (share.workers > 1 and cost > _WORTH_RAY)):
            scratch = self.ray.start(share.gpus)
            map_on_tune(_run, [tasks[key] for key in todo], study, share, scratch, keep)
        elif todo:
            with progress(len(todo), "fits") as bar:
                for number, key in enumerate(todo):
                    keep(number, _run(tasks[key], study))
                    bar.update()
        return [[Outcome(**done[key]) for key in row] for row in keys]


def _run(task: tuple[Method, Split], study: Study) -> Outcome:
    return study.run(*task)


@contextmanager
def bench(args: Namespace, given: Learning, with_measures: bool) -> Iterator[Bench]:
    """The folds are made first, so that too few cases show before any answer is paid for."""
    out = None if args.out is None else locate(args.out)
    if out:
        check_own_folder(out, _RESULTS)
    folds = Folds(given.pairs, args.leave_out == "topic", args.seed)
    note_unused(args, ["folds"] if args.leave_out else [], "with --leave-out")
    splits = folds.outer(args.folds or _FOLDS, getattr(args, "only_fold", None))
    with scoring(args, given.verifier, out, keep_results=out is not None) as (scorer, ray, work):
        evidence = Evidence.gather(scorer, given.pairs, given.pool, with_measures, given.answers)
        encoder = scorer.encoder.fingerprint if with_measures else None
        study = Study({POOL: evidence}, folds, digest([encoder, args.leave_out, args.seed]))
        yield Bench(study, splits, scorer, ray, work)


def save_json(folder: Location, name: str, value: Any) -> None:
    (folder / name).publish(json.dumps(value, indent=2).encode() + b"\n")


def results_table(rows: Sequence[dict[str, Any]]) -> str:
    width = max(len(row["method"]) for row in rows)
    names = {"accuracy": "Accuracy", "precision": "Precision", "recall": "Recall", "auc": "  AUC"}
    lines = [f"{'':{width}}  Macro-F1 (sd)  {'  '.join(names.values())}"]
    for row in rows:
        spread = f"({row['macro_f1_sd']:.3f})" if len(row.get("folds", ())) > 1 else ""
        cells = (
            ("-" if row[key] is None else f"{row[key]:.3f}").rjust(len(title))
            for key, title in names.items()
        )
        lines.append(
            f"{row['method']:{width}}  {row['macro_f1']:.3f} {spread:7}  {'  '.join(cells)}"
        )
    return "\n".join(lines)
