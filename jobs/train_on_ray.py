"""Ray Train: many fits side by side, or one fit over several workers.

Checkpoints are Lexray's own, in the workspace: they hold no pickle, and serve without Ray too.
"""

import os
import pickle
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import asdict
from pathlib import Path
from typing import Any
from unittest.mock import patch

from jobs.cluster import on_cluster
from jobs.embed_on_ray import Embedding, plan_embedding, ray_with_embeddings
from jobs.process_group import join_group
from jobs.resources import Share, restarts
from jobs.runtime import room_for, shared_folder
from jobs.terminal import progress
from lexray.errors import JobFailed, UsageError
from lexray.storage import Location
from lexray.workspace import Workspace
from marro.corpus import LabelledDocument
from marro.evaluation import Fit
from marro.model import RoleModel
from marro.recipe import Recipe
from marro.results import DocumentResult
from marro.training import Training

# A group that was sized just before a node was lost waits this long before it is sized again.
_SWITCHES = {"RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": "10"}
# To take in new nodes, the whole group restarts from its checkpoints.
_RESIZE_SECONDS = 30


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
                (todo, work, share.threads),
                share,
                scratch,
                lambda: bar.update(len(keys & work.finished()) - bar.n),
                most=min(share.workers, len(todo)) if on_cluster() else None,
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
    if share.gpus and share.gpu_share not in (None, 1):
        raise UsageError("Each worker needs a GPU of its own. Leave out --gpu-share.")
    if 0 < share.gpus < workers and not on_cluster():
        raise UsageError(
            f"Each worker needs a GPU of its own. Use --workers {share.gpus} or fewer."
        )
    with room_for(share.need, workers), shared_folder() as folder:
        plans = plan_embedding([recipe], documents, work.cache)
        with ray_with_embeddings(plans, share, verbose) as scratch:
            _train(_fit_one, (documents, recipe, work, share, folder), share, scratch, lambda: None)
            return RoleModel.load(folder / "model")


def _cost(fit: Fit) -> tuple[bool, int, int]:
    config, size = fit.recipe.config, sum(len(d.sentences) for d in fit.training)
    return config.is_transformer, size * config.epochs, config.attention_blocks


def _train(
    function: Callable[..., None],
    args: Any,
    share: Share,
    scratch: Path,
    tick: Callable[[], Any],
    most: int | None = None,
) -> None:
    """With `most`, the group has as many workers as there is room for, up to that."""
    import ray
    from ray.experimental import internal_kv as board
    from ray.train import FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
    from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

    lasting = _on_board("error")

    def loop(settings: dict[str, Any]) -> None:
        """An error that a restart would only meet again is handed over, and not raised."""
        try:
            function(*ray.get(settings["args"][0]))
        except (UsageError, JobFailed, OSError) as error:
            if isinstance(error, OSError) and not error.filename:
                raise
            _post(lasting, pickle.dumps(error))

    resources = {"CPU": share.threads} | ({"GPU": share.gpu_each} if share.gpus else {})
    # Not TorchTrainer: the store of its process group listens on every interface.
    trainer = DataParallelTrainer(
        loop,
        train_loop_config={"args": [ray.put(args)]},
        scaling_config=ScalingConfig(
            num_workers=(1, most) if most else share.workers,
            use_gpu=bool(share.gpus),
            resources_per_worker=resources,
            elastic_resize_monitor_interval_s=_RESIZE_SECONDS,
        ),
        run_config=RunConfig(
            name="lexray",
            storage_path=str(scratch / "train"),
            failure_config=FailureConfig(max_failures=restarts()),
        ),
    )
    pool = ThreadPoolExecutor(1)
    with patch.dict(os.environ, _SWITCHES if most else {}):
        running = pool.submit(trainer.fit)
        pool.shutdown(wait=False)
        try:
            is_done = False
            while not is_done:
                is_done = bool(wait([running], timeout=1).done)
                # At once: the other workers of a fit wait for this one, and end only with Ray.
                if posted := board._internal_kv_get(lasting):
                    raise pickle.loads(posted)
                tick()
        finally:
            board._internal_kv_del(_on_board(""), del_by_prefix=True)
    try:
        running.result()
    except TrainingFailedError as error:
        # It is no RayError, which is what `running_ray` puts into a short message.
        cause = next(iter(getattr(error, "worker_failures", {}).values()), error)
        raise ray.exceptions.RayError(f"{type(cause).__name__}: {cause}") from error


def _on_board(name: str) -> str:
    """A key of this job in Ray's own table, which every node reaches."""
    import ray

    return f"lexray/{ray.get_runtime_context().get_job_id()}/{name}"


def _post(key: str, value: bytes = b"1") -> bool:
    """Whether this call was the first with that key."""
    from ray.experimental import internal_kv as board

    return not board._internal_kv_put(key, value, overwrite=False)


def _fit_many(fits: list[Fit], work: Workspace, threads: int) -> None:
    import torch
    from ray.train.collective import broadcast_from_rank_zero

    # Restarted workers claim afresh.
    claims = _on_board(broadcast_from_rank_zero(uuid.uuid4().hex))
    for fit in fits:
        if _post(f"{claims}/{fit.key}") and work.result(fit.key) is None:
            torch.set_num_threads(threads if fit.recipe.config.is_transformer else 1)
            started, checkpoint = time.time(), work.checkpoint(fit.key)
            documents = list(map(asdict, fit.run(work.cache, checkpoint)))
            work.add_result(fit.key, {"documents": documents, "span": [started, time.time()]})
            checkpoint.remove()


def _fit_one(
    documents: list[LabelledDocument],
    recipe: Recipe,
    work: Workspace,
    share: Share,
    folder: Location,
) -> None:
    import torch

    torch.set_num_threads(share.threads)
    rank = join_group(share, folder)
    checkpoint = work.checkpoint(recipe.key([documents], share.workers))
    model = Training(documents, recipe, work.cache, checkpoint).finish()
    # Not after an error, or the others would fail too, and theirs could be the one reported.
    torch.distributed.destroy_process_group()
    if rank == 0:
        model.save(folder / "model", replace=True)
