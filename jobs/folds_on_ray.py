"""Cross-validation folds side by side on Ray Train: one trainer a fold, one thread a trainer."""

from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from jobs.local_ray import local_ray
from jobs.terminal import progress
from lexray.errors import UsageError
from lexray.vectors import WordVectors
from marro.config import Config
from marro.corpus import Corpus
from marro.scores import Scores


def run_folds(
    corpora: list[Corpus],
    count: int,
    config: Config,
    vectors: WordVectors,
    workers: int,
    verbose: bool,
) -> list[dict[str, Scores]]:
    """Each fold's scores by corpus, in fold order."""
    pool = ThreadPoolExecutor(workers)
    with local_ray(workers, verbose) as scratch, progress(count, "folds") as bar:
        import ray
        import ray.train.v2.api.data_parallel_trainer  # Before the threads can race to.

        shared = ray.put((corpora, config, vectors))
        try:
            futures = [pool.submit(_fit, shared, fold, count, scratch) for fold in range(count)]
            for future in as_completed(futures):
                future.result()
                bar.update()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return [future.result() for future in futures]


def _fit(shared: Any, fold: int, count: int, scratch: Path) -> dict[str, Scores]:
    from ray.train import RunConfig, ScalingConfig
    from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

    # Not TorchTrainer: its process group, useless to one worker, listens on every interface.
    trainer = DataParallelTrainer(
        _train_fold,
        train_loop_config={"shared": [shared], "fold": fold, "count": count},
        scaling_config=ScalingConfig(num_workers=1),
        run_config=RunConfig(name=f"fold-{fold}", storage_path=str(scratch / "train")),
    )
    result: dict[str, Scores] | UsageError = trainer.fit().return_value
    if isinstance(result, UsageError):
        raise result
    return result


def _train_fold(settings: dict[str, Any]) -> dict[str, Scores] | UsageError:
    import ray
    import torch

    from marro.evaluation import run_fold

    torch.set_num_threads(1)
    corpora, config, vectors = ray.get(settings["shared"][0])
    try:
        return run_fold(corpora, settings["fold"], settings["count"], config, vectors)
    except UsageError as error:
        return error
