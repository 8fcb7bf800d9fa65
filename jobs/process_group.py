"""Joining the workers of one fit in a `torch.distributed` group."""

import os
import socket
import uuid
from pathlib import Path

from jobs.cluster import on_cluster
from jobs.resources import Share
from lexray.storage import Location


def join_group(share: Share, folder: Location) -> int:
    """Gives this worker's rank. On one machine they meet in `folder`, and stay on loopback."""
    import ray.train
    from ray.train.collective import broadcast_from_rank_zero
    from torch import distributed
    from torch._C._distributed_c10d import TCPStore

    rank: int = ray.train.get_context().get_world_rank()
    backend, address = "nccl" if share.gpus else "gloo", ray.util.get_node_ip_address()
    for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
        # Left to themselves they go by the host's name, which often stands for loopback.
        if not (on_cluster() and name in os.environ) and (interface := _interface(address)):
            os.environ[name] = interface
    if not on_cluster():
        meeting = Path(str(folder), broadcast_from_rank_zero(uuid.uuid4().hex)).as_uri()
        distributed.init_process_group(backend, meeting, world_size=share.workers, rank=rank)
        return rank
    host = None if rank else TCPStore(address, 0, None, True, wait_for_workers=False)
    address, port = broadcast_from_rank_zero(None if host is None else (address, host.port))
    store = TCPStore(address, port) if host is None else host
    distributed.init_process_group(backend, store=store, world_size=share.workers, rank=rank)
    return rank


def _interface(address: str) -> str | None:
    import psutil

    if address.startswith("127.") or address == "::1":
        return socket.if_indextoname(1)
    links = psutil.net_if_addrs().items()
    return next((name for name, ends in links if address in (end.address for end in ends)), None)
