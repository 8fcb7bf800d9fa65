"""Having a verifier's blocks answered: here, or on Ray Data."""

import pickle
import resource
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from jobs.cluster import on_cluster
from jobs.local_ray import quiet_ray_data, usable_cores
from jobs.resources import Share
from jobs.runtime import actor_pool, running_ray, shared_workspace
from jobs.terminal import note, progress
from lepec.blocks import Block, texts_of
from lepec.scoring import Answered, Scorer, answer_here
from lepec.verifiers.choice import VerifierChoice
from lexray.storage import Location, locate
from lexray.workspace import Workspace

_DEFAULT_CACHE = "lexray-cache"
_NOT_KEPT = "On a cluster, answers outlast the job only with --cache s3://BUCKET/FOLDER."
# Below these, starting Ray and its workers takes longer than it saves on a few cores.
_CHARACTERS_WORTH_RAY = 8_000_000
_ANSWERS_WORTH_RAY = 20_000
# Less text never goes to Ray, however many cores there are.
_CHARACTERS_WORTH_CACHE = 1_500_000
_OPEN_FILES = (2**16, 10_240)


class RayWhenNeeded(ExitStack):
    """One Ray for all of a command's stages, started by the first that needs it."""

    def __init__(self, workers: int | None, verbose: bool) -> None:
        super().__init__()
        self.workers, self._verbose = workers, verbose
        self._scratch: Path | None = None
        _allow_open_files()

    def start(self, gpus: int) -> Path:
        if self._scratch is None:
            cores = max(usable_cores(), self.workers or 0)
            self._scratch = self.enter_context(running_ray(cores, self._verbose, gpus))
        return self._scratch

    def answer(self, scorer: Scorer, todo: list[Block]) -> Iterator[tuple[Block, Answered]]:
        total, choice = sum(block.size for block in todo), scorer.choice
        answered = answer_here(scorer, todo)
        if choice.kind == "server":
            # From this process alone: the bound on calls then holds, and only it has the key.
            note(f"Making {total:,} calls to {choice.server}, {choice.concurrency} at a time.")
        else:
            share = Share.of(self.workers, len(todo), is_heavy=True)
            if self.workers or _repays_ray(scorer, todo, share):
                self.start(share.gpus)
                answered = _answer_on_ray(scorer, todo, share)
        with progress(total, "answers") as bar:
            for block, found in answered:
                yield block, found
                bar.update(block.size)


def _allow_open_files() -> None:
    """The cache keeps two files mapped for each block, and the usual limit is 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for count in (*_OPEN_FILES, hard):
        with suppress(ValueError, OSError):
            return resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count), hard))


def default_cache() -> Location | None:
    """A cluster's nodes have no folder in common."""
    return None if on_cluster() else locate(_DEFAULT_CACHE)


@contextmanager
def scoring(
    args: Namespace,
    choice: VerifierChoice,
    out: Location | None,
    keep_results: bool = False,
    texts: Iterable[str] | None = None,
) -> Iterator[tuple[Scorer, RayWhenNeeded, Workspace]]:
    """A language model's answers are dear, so they are kept even where no cache is named.

    Where the job's `texts` are few, the fast verifier's are not written down just to be removed.
    """
    is_light = texts is not None and sum(map(len, texts)) < _CHARACTERS_WORTH_CACHE
    cache = None if args.cache is None else locate(args.cache)
    if cache is None and choice.kind != "fast" and not getattr(args, "scores", None):
        cache = default_cache()
        note(f"Answers are kept in {cache}." if cache else _NOT_KEPT)
    with (
        shared_workspace(out, cache, keep_results) as work,
        RayWhenNeeded(args.workers, args.verbose) as ray,
    ):
        cache = cache if is_light and not args.workers else work.cache
        yield (scorer := Scorer(choice, cache, ray.answer)), ray, work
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
    characters = sum(map(len, texts_of([pair for block in todo for pair in block.unread or ()])))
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
