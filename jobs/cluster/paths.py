"""Refusing, before any work, a local path that is not the same on every node."""

import os
from argparse import Namespace
from contextlib import ExitStack, suppress
from dataclasses import replace

from jobs.cli import build_parser
from jobs.cluster.nodes import Need, alive_nodes, on_node
from jobs.cluster.on_worker import find_worker
from jobs.cluster.path_options import NAME_OR_FOLDER, WRITTEN, first_file, full_path, local_paths
from jobs.cluster.proof import REMEDY, Proof
from jobs.cluster.watch import needing
from lexray.errors import UsageError


def check_paths(args: Namespace) -> None:
    import ray

    def shown(proofs: list[Proof]) -> list[bool]:
        return [proof.holds() for proof in proofs]

    with ExitStack() as stack:
        proofs = {
            (action.dest, path): proof
            for action, path in local_paths(build_parser(), args)
            if path and (proof := _proof(action.dest, path, stack))
        }
        if not proofs:
            return
        if not alive_nodes():
            with needing(Need(1)):
                find_worker(Need(1))
        look = ray.remote(max_retries=0)(shown)
        asked = {look.options(**on_node(n)).remote([*proofs.values()]): n for n in alive_nodes()}
        while asked:
            done, _ = ray.wait(list(asked), timeout=1)
            # A node that is lost meanwhile will do no work.
            with suppress(ray.exceptions.WorkerCrashedError, ray.exceptions.NodeDiedError):
                for seen in ray.get(done):
                    if not all(seen):
                        raise _refusal(*list(proofs)[seen.index(False)])
            alive = alive_nodes()
            asked = {task: n for task, n in asked.items() if task not in done and n in alive}


def _proof(dest: str, path: str, stack: ExitStack) -> Proof | None:
    if dest in WRITTEN:
        marker = Proof.marking(full_path(path))
        stack.callback(marker.remove_marker)
        if not marker.holds():
            raise UsageError(
                f"The cluster's head cannot write to {path}.\nUse an s3:// URI, or {REMEDY}."
            )
        return marker
    try:
        proof = first_file(path)
    except UsageError:
        raise _refusal(dest, path) from None
    # Workers read documents by the version that the head listed, so a copy will not do.
    if proof and dest == "inputs":
        return replace(proof, modified=os.stat(proof.file).st_mtime_ns)
    return proof


def _refusal(dest: str, path: str) -> UsageError:
    other = "a model's name on the Hugging Face Hub" if dest in NAME_OR_FOLDER else "an s3:// URI"
    return UsageError(
        f"Not every node of the cluster can see {full_path(path)}.\nUse {other}, or {REMEDY}."
    )
