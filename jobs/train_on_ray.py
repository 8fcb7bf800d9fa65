"""Ray Train: many fits side by side, or one fit over several workers.

Checkpoints are Lexray's own, in the workspace: they hold no pickle, and serve without Ray too.
"""

import os
import pickle
import socket
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import asdict
from pathlib import Path
from typing import Any

from jobs.embed_on_ray import Embedding, plan_embedding, ray_with_embeddings
from jobs.resources import RESTARTS, Share
from jobs.terminal import progress
from lexray.errors import JobFailed, UsageError
from lexray.storage import locate
from lexray.workspace import Workspace
from marro.corpus import LabelledDocument
from marro.evaluation import Fit
from marro.model import RoleModel
from marro.recipe import Recipe
from marro.results import DocumentResult
from marro.training import Training


def plan_fits(fits: Iterable[Fit], work: Workspace) -> list[Embedding]:
    """What the cache lacks for those of the fits that are still to run."""
    heavy = [f for f in fits if f.recipe.config.is_transformer and work.result(f.key) is None]
    documents = {id(d): d for fit in heavy for d in fit.documents}
    return plan_embedding([fit.recipe for fit in heavy], list(documents.values()), work.cache)


def run_fits(
    fits: Sequence[Fit],
    work: Workspace,
    workers: int | None,
    verbose: bool,
    plans: list[Embedding] | None = None,
) -> list[list[DocumentResult]]:
    """Each fit's results. Each worker takes one fit after another, so start-up is paid once.

    `plans` is from `plan_fits`, where the caller has it already.
    """
    if todo := list({f.key: f for f in fits if work.result(f.key) is None}.values()):
        # From all the fits, so that a resumed run has the same threads and gives the same figures.
        share = Share.of(workers, len(fits), any(f.recipe.config.is_transformer for f in todo))
        plans = plan_fits(todo, work) if plans is None else plans
        todo.sort(key=_cost, reverse=True)
        keys = {fit.key for fit in todo}
        with (
            ray_with_embeddings(plans, share, verbose) as scratch,
            progress(len(todo), "fits") as bar,
        ):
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
    share = Share.of(workers, workers, recipe.config.is_transformer)
    if 0 < share.gpus < workers:
        raise UsageError(
            f"Each worker needs a GPU of its own. Use --workers {share.gpus} or fewer."
        )
    plans = plan_embedding([recipe], documents, work.cache)
    with ray_with_embeddings(plans, share, verbose) as scratch:
        _train(_fit_one, (documents, recipe, work, share, scratch), share, scratch, lambda: None)
        return RoleModel.load(scratch / "model")


def _cost(fit: Fit) -> tuple[bool, int, int]:
    config, size = fit.recipe.config, sum(len(d.sentences) for d in fit.training)
    return config.is_transformer, size * config.epochs, config.attention_blocks


def _train(
    function: Callable[..., None], args: Any, share: Share, scratch: Path, tick: Callable[[], Any]
) -> None:
    import ray
    from ray.train import FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
    from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

    lasting = locate(scratch / "error")

    def loop(settings: dict[str, Any]) -> None:
        """An error that a restart would only meet again is handed over, and not raised."""
        try:
            function(*ray.get(settings["args"][0]))
        except (UsageError, JobFailed, OSError) as error:
            if isinstance(error, OSError) and not error.filename:
                raise
            lasting.publish(pickle.dumps(error))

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
    is_done = False
    while not is_done:
        is_done = bool(wait([running], timeout=1).done)
        # At once: the other workers of a fit are waiting for this one, and end only with Ray.
        if lasting.stat():
            raise pickle.loads(lasting.read())
        tick()
    try:
        running.result()
    except TrainingFailedError as error:
        # It is no RayError, which is what `local_ray` puts into a short message.
        cause = next(iter(getattr(error, "worker_failures", {}).values()), error)
        raise ray.exceptions.RayError(f"{type(cause).__name__}: {cause}") from error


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
        if work.result(fit.key) is None:
            torch.set_num_threads(threads if fit.recipe.config.is_transformer else 1)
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
    checkpoint = work.checkpoint(recipe.key([documents], share.workers))
    model = Training(documents, recipe, work.cache, checkpoint).finish()
    # Not after an error, or the others would fail too, and theirs could be the one reported.
    torch.distributed.destroy_process_group()
    if rank == 0:
        model.save(scratch / "model", replace=True)
