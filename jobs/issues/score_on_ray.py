"""Having a verifier's blocks answered: here, or on Ray Data."""

import pickle
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from jobs.cluster import on_cluster
from jobs.local_ray import quiet_ray_data, usable_cores
from jobs.resources import Share
from jobs.runtime import actor_pool, running_ray, shared_workspace
from jobs.terminal import note, progress
from lepec.scoring import Answered, Block, Scorer, answer_here
from lepec.verifiers.choice import VerifierChoice
from lexray.storage import Location, locate
from lexray.workspace import Workspace

_DEFAULT_CACHE = "lexray-cache"
_NOT_KEPT = "On a cluster, answers outlast the job only with --cache s3://BUCKET/FOLDER."
# Below these, starting Ray and its workers takes longer than it saves on a few cores.
_CHARACTERS_WORTH_RAY = 8_000_000
_ANSWERS_WORTH_RAY = 20_000


class RayWhenNeeded(ExitStack):
    """One Ray for all of a command's stages, started by the first that needs it."""

    def __init__(self, workers: int | None, verbose: bool) -> None:
        super().__init__()
        self.workers, self._verbose = workers, verbose
        self._scratch: Path | None = None

    def start(self, gpus: int) -> Path:
        if self._scratch is None:
            cores = max(usable_cores(), self.workers or 0)
            self._scratch = self.enter_context(running_ray(cores, self._verbose, gpus))
        return self._scratch

    def answer(self, scorer: Scorer, todo: list[Block]) -> Iterator[tuple[Block, Answered]]:
        total, choice = sum(block.size for block in todo), scorer.choice
        share = Share.of(self.workers, len(todo), is_heavy=True)
        if choice.kind == "server":
            # From this process alone: the bound on calls then holds, and only it has the key.
            note(f"Making {total:,} calls to {choice.server}, {choice.concurrency} at a time.")
        if choice.kind != "server" and (self.workers or _repays_ray(scorer, todo, share)):
            self.start(share.gpus)
            answered = _answer_on_ray(scorer, todo, share)
        else:
            answered = iter(answer_here(scorer, todo))
        with progress(total, "answers") as bar:
            for block, found in answered:
                yield block, found
                bar.update(block.size)


def default_cache() -> Location | None:
    """A cluster's nodes have no folder in common."""
    return None if on_cluster() else locate(_DEFAULT_CACHE)


@contextmanager
def scoring(
    args: Namespace, choice: VerifierChoice, out: Location | None, keep_results: bool = False
) -> Iterator[tuple[Scorer, RayWhenNeeded, Workspace]]:
    """A language model's answers are dear, so they are kept even where no cache is named."""
    cache = None if args.cache is None else locate(args.cache)
    if cache is None and choice.kind != "fast" and not getattr(args, "scores", None):
        cache = default_cache()
        note(f"Answers are kept in {cache}." if cache else _NOT_KEPT)
    with (
        shared_workspace(out, cache, keep_results) as work,
        RayWhenNeeded(args.workers, args.verbose) as ray,
    ):
        yield (scorer := Scorer(choice, work.cache, ray.answer)), ray, work
    note_parts(scorer)


def note_parts(scorer: Scorer) -> None:
    if scorer.in_parts:
        note(
            f"For {scorer.in_parts:,} answers the facts were too long for {scorer.choice.llm}, and "
            "were read in parts. Each is the highest of its parts' answers."
        )


def _repays_ray(scorer: Scorer, todo: list[Block], share: Share) -> bool:
    if share.workers == 1:
        return False
    if scorer.choice.kind == "local":
        return sum(block.size for block in todo) > _ANSWERS_WORTH_RAY
    new = scorer.encoder.missing([pair for block in todo for pair in block.pairs])
    characters = sum(map(len, {text for pair in new for text in (pair.facts, pair.issue)}))
    return characters * share.workers / 2 > _CHARACTERS_WORTH_RAY


def _answer_on_ray(
    scorer: Scorer, todo: list[Block], share: Share
) -> Iterator[tuple[Block, Answered]]:
    data = quiet_ray_data()
    rows = [{"number": number, "block": pickle.dumps(block)} for number, block in enumerate(todo)]
    finished = data.from_items(rows, override_num_blocks=len(rows)).map(
        _Worker,
        fn_constructor_args=(scorer.choice, scorer.cache, share.threads),
        **actor_pool(share.need, share.workers, share.workers),
    )
    for batch in finished.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        for row in batch.to_pylist():
            yield todo[row["number"]], pickle.loads(row["answered"])


class _Worker:
    def __init__(self, choice: VerifierChoice, cache: Location | None, threads: int) -> None:
        import torch

        torch.set_num_threads(threads)
        self._scorer = Scorer(choice, cache)

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        answered = self._scorer.answer(pickle.loads(row["block"]))
        return {"number": row["number"], "answered": pickle.dumps(answered)}
