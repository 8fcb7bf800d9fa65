"""A saved model from S3, fetched once for all the workers of a node."""

from pathlib import Path

from jobs.cluster import on_cluster
from lexray.storage import Location, locate
from lexray.workspace import digest

MODEL_FILES = ("model.json", "weights.safetensors")


def node_copy(model: Location | None) -> Location | None:
    """The copy is in Ray's folder for the session, and goes when that does."""
    if not (model and model.is_remote and on_cluster()):
        return model
    import ray
    from filelock import FileLock

    # By name, since the right to read a model need not come with the right to list its folder.
    files = [entry for name in MODEL_FILES if (entry := (model / name).stat())]
    root = Path(ray._private.worker.global_worker.node.get_session_dir_path(), "lexray-models")
    root.mkdir(0o700, exist_ok=True)
    name = digest([str(model), [(entry.name, entry.version) for entry in files]])
    copy = locate(root / name)
    with FileLock(root / f"{name}.lock"):
        for entry in files:
            if not (copy / entry.name).stat():
                (copy / entry.name).publish((model / entry.name).read(version=entry.version))
    return copy
