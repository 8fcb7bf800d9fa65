"""Ray Train: many fits side by side, or one fit over several workers.

Checkpoints are Lexray's own, in the workspace: they hold no pickle, and serve without Ray too.
"""

import os
import socket
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jobs.embed_on_ray import embed_on_ray, plan_embedding
from jobs.local_ray import local_ray
from jobs.resources import RESTARTS, Share
from jobs.terminal import progress
from lexray.errors import UsageError
from lexray.workspace import Workspace
from marro.corpus import LabelledDocument
from marro.evaluation import Fit
from marro.model import RoleModel
from marro.recipe import Recipe
from marro.results import DocumentResult
from marro.training import Training

_MISTAKE = "mistake.txt"


def run_fits(
    fits: Sequence[Fit], work: Workspace, workers: int | None, verbose: bool
) -> list[list[DocumentResult]]:
    """Each fit's results. Each worker takes one fit after another, so start-up is paid once."""
    if todo := list({f.key: f for f in fits if work.result(f.key) is None}.values()):
        heavy = [fit for fit in todo if fit.recipe.config.encoder == "transformer"]
        # From all the fits, so that a resumed run has the same threads and gives the same figures.
        share = Share.of(workers, len(fits), bool(heavy))
        documents = {id(d): d for fit in heavy for d in fit.documents}
        plans = plan_embedding([f.recipe for f in heavy], list(documents.values()), work.cache)
        todo.sort(key=_cost, reverse=True)
        with local_ray(share.cores, verbose, share.gpus) as scratch:
            for plan in plans:
                embed_on_ray(plan, share)
            keys = {fit.key for fit in todo}
            with progress(len(todo), "fits") as bar:
                _train(
                    _fit_many,
                    (todo, work, share.threads, scratch),
                    share,
                    scratch,
                    lambda: bar.update(len(keys & work.finished()) - bar.n),
                )
    return [[DocumentResult(**d) for d in work.result(fit.key)["documents"]] for fit in fits]


def train_in_parallel(
    documents: Sequence[LabelledDocument],
    recipe: Recipe,
    work: Workspace,
    workers: int,
    verbose: bool,
) -> RoleModel:
    share = Share.of(workers, workers, recipe.config.encoder == "transformer")
    if 0 < share.gpus < workers:
        raise UsageError(
            f"Each worker needs a GPU of its own. Use --workers {share.gpus} or fewer."
        )
    plans = plan_embedding([recipe], documents, work.cache)
    with local_ray(share.cores, verbose, share.gpus) as scratch:
        for plan in plans:
            embed_on_ray(plan, share)
        _train(_fit_one, (documents, recipe, work, share, scratch), share, scratch, lambda: None)
        return RoleModel.load(scratch / "model")


def _cost(fit: Fit) -> tuple[bool, int, int]:
    config, size = fit.recipe.config, sum(len(d.sentences) for d in fit.training)
    return config.encoder == "transformer", size * config.epochs, config.attention_blocks


def _train(
    function: Callable[..., None], args: Any, share: Share, scratch: Path, tick: Callable[[], Any]
) -> None:
    import ray
    from ray.train import FailureConfig, RunConfig, ScalingConfig
    from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

    def loop(settings: dict[str, Any]) -> None:
        """A user's mistake is not raised, or Ray would start the workers again for it."""
        try:
            function(*ray.get(settings["args"][0]))
        except UsageError as error:
            (scratch / _MISTAKE).write_text(str(error))

    resources = {"CPU": share.threads} | ({"GPU": share.gpu_each} if share.gpus else {})
    # Not TorchTrainer: the store of its process group listens on every interface.
    trainer = DataParallelTrainer(
        loop,
        train_loop_config={"args": [ray.put(args)]},
        scaling_config=ScalingConfig(
            num_workers=share.workers, use_gpu=bool(share.gpus), resources_per_worker=resources
        ),
        run_config=RunConfig(
            name="lexray",
            storage_path=str(scratch / "train"),
            failure_config=FailureConfig(max_failures=RESTARTS),
        ),
    )
    pool = ThreadPoolExecutor(1)
    running = pool.submit(trainer.fit)
    pool.shutdown(wait=False)
    while not wait([running], timeout=1).done:
        tick()
    tick()
    # First, since the other workers of a fit fail for want of the one that met the mistake.
    if (scratch / _MISTAKE).exists():
        raise UsageError((scratch / _MISTAKE).read_text())
    running.result()


def _fit_many(fits: list[Fit], work: Workspace, threads: int, scratch: Path) -> None:
    import torch
    from ray.train.collective import broadcast_from_rank_zero

    # Restarted workers claim afresh.
    claims = scratch / broadcast_from_rank_zero(uuid.uuid4().hex)
    for fit in fits:
        try:
            (claims / fit.key).mkdir(parents=True)
        except FileExistsError:
            continue
        if work.result(fit.key) is None and not (scratch / _MISTAKE).exists():
            torch.set_num_threads(threads if fit.recipe.config.encoder == "transformer" else 1)
            started, checkpoint = time.time(), work.checkpoint(fit.key)
            documents = list(map(asdict, fit.run(work.cache, checkpoint)))
            work.add_result(fit.key, {"documents": documents, "span": [started, time.time()]})
            checkpoint.remove()


def _fit_one(
    documents: list[LabelledDocument], recipe: Recipe, work: Workspace, share: Share, scratch: Path
) -> None:
    import ray.train
    import torch
    from ray.train.collective import broadcast_from_rank_zero

    torch.set_num_threads(share.threads)
    rank = ray.train.get_context().get_world_rank()
    loopback = socket.if_indextoname(1)
    os.environ.update(GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback)
    meeting = scratch / broadcast_from_rank_zero(uuid.uuid4().hex)
    torch.distributed.init_process_group(
        "nccl" if share.gpus else "gloo", meeting.as_uri(), world_size=share.workers, rank=rank
    )
    try:
        checkpoint = work.checkpoint(recipe.key([documents], share.workers))
        model = Training(documents, recipe, work.cache, checkpoint).finish()
    finally:
        torch.distributed.destroy_process_group()
    if rank == 0:
        model.save(scratch / "model", replace=True)
