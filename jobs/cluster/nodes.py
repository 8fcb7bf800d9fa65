"""The nodes that a cluster has, and those that its autoscaler may add."""

import json
import math
import os
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from lexray.errors import UsageError

PLAN = "LEXRAY_CLUSTER_PLAN"
_KUBERAY = "RAY_USAGE_STATS_KUBERAY_IN_USE"


@dataclass(frozen=True)
class Node:
    """`memory` is in bytes, and 0 where it is not known."""

    cpus: float
    gpus: float = 0
    memory: float = 0

    @classmethod
    def of(cls, resources: dict[str, float]) -> "Node":
        return cls(*(resources.get(name, 0) for name in ("CPU", "GPU", "memory")))


@dataclass(frozen=True)
class Need:
    """What one worker reserves."""

    cpus: int
    gpus: float = 0

    def __str__(self) -> str:
        cores = f"{self.cpus} core{'s' * (self.cpus != 1)}"
        return f"{cores} and {self.gpus:g} of a GPU" if self.gpus else cores

    def room_on(self, node: Node) -> int:
        by_cpu = node.cpus // self.cpus if self.cpus else math.inf
        # A share lies on one GPU.
        by_gpu = node.gpus * math.floor(1 / self.gpus + 1e-9) if self.gpus else math.inf
        return int(min(by_cpu, by_gpu))


@dataclass(frozen=True)
class Plan:
    """Each kind of worker node with its greatest count, and the limit on them all.

    `is_open` is for an autoscaler that does not say what it can add.
    """

    kinds: tuple[tuple[Node, int], ...] = ()
    most: int = 0
    is_open: bool = False

    @classmethod
    def of_launcher(cls, config: dict[str, Any]) -> "Plan":
        """From the configuration that `ray up` leaves on the head, with resources filled in."""
        types = config.get("available_node_types", {})
        most = config.get("max_workers", 0)
        limits = {
            name: kind.get("max_workers", 0 if name == config.get("head_node_type") else most)
            for name, kind in types.items()
        }
        found = [(types[name].get("resources", {}), n) for name, n in limits.items() if n]
        kinds = tuple((Node.of(resources), n) for resources, n in found if "CPU" in resources)
        return cls(kinds, most, len(kinds) < len(found))

    @classmethod
    def read(cls) -> "Plan":
        """Only the head has the file, so it tells the workers."""
        if told := os.environ.get(PLAN):
            kinds, most, is_open = json.loads(told)
            return cls(tuple((Node(*node), count) for node, count in kinds), most, is_open)
        if (file := Path.home() / "ray_bootstrap_config.yaml").is_file():
            import yaml

            return cls.of_launcher(yaml.safe_load(file.read_text()) or {})
        return cls(is_open=_KUBERAY in os.environ)

    def to_json(self) -> str:
        return json.dumps(astuple(self))

    @property
    def has_autoscaler(self) -> bool:
        return self.is_open or bool(self.kinds)


@dataclass(frozen=True)
class Capacity:
    alive: tuple[Node, ...]
    plan: Plan

    @classmethod
    def now(cls) -> "Capacity":
        return cls(tuple(alive_nodes().values()), Plan.read())

    @property
    def kinds(self) -> list[Node]:
        return [*self.alive, *(node for node, _ in self.plan.kinds)]

    def room(self, need: Need) -> int:
        """For how many such workers, on the nodes that are there."""
        return sum(map(need.room_on, self.alive))

    def greatest_room(self, need: Need) -> int:
        """The same, once the autoscaler has added all that it is known to have.

        It would add GPU nodes for CPU work when no other is left, so those count only if no other
        kind will do.
        """
        fitting = [(node, count) for node, count in self.plan.kinds if need.room_on(node)]
        kinds = [(node, count) for node, count in fitting if not node.gpus] or fitting
        total, left = 0, self.plan.most
        for node, count in sorted(kinds, key=lambda kind: -need.room_on(kind[0])):
            total += min(count, left) * need.room_on(node)
            left -= min(count, left)
        return max(total, self.room(need))

    def ceiling(self, need: Need) -> int | None:
        """The most workers to ask for. It is known only where the autoscaler's limits are."""
        is_known = self.plan.kinds and not self.plan.is_open
        return max(1, self.greatest_room(need)) if is_known else None

    def check(self, need: Need, together: int = 1) -> None:
        """Refuses what can never be met. A cluster with no worker at all may be yet to get them."""
        if self.plan.is_open or not self.kinds or (room := self.greatest_room(need)) >= together:
            return
        if room:
            raise UsageError(
                f"{together} workers of {need} must run together, and the cluster has room for "
                f"{room}. Use --workers {room} or fewer."
            )
        fitting = [node for node in self.kinds if node.gpus or not need.gpus]
        if not fitting:
            raise UsageError("The cluster has no GPU, and can add none. Leave out --gpu-share.")
        raise UsageError(
            f"No node of the cluster has {need}. Use --threads {_most_cores(fitting)} or fewer."
        )


def alive_nodes() -> dict[str, Node]:
    """Those that take work, by id. A head that offers no CPU is not among them."""
    import ray

    found = {node["NodeID"]: Node.of(node["Resources"]) for node in ray.nodes() if node["Alive"]}
    return {name: node for name, node in found.items() if node.cpus}


def on_node(node: str | None = None) -> dict[str, Any]:
    """Options for a task or an actor that reserves nothing on this node, or else on our own."""
    import ray

    node = node or ray.get_runtime_context().get_node_id()
    return {"num_cpus": 0, "label_selector": {"ray.io/node-id": node}}


def _most_cores(nodes: Iterable[Node]) -> int:
    return int(max(node.cpus for node in nodes))
