"""A morning on a small mixed fleet, for `trimtab demo`."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from trimtab.cloud.aws.catalog import load_catalog
from trimtab.cloud.aws.groups import describe_group
from trimtab.cloud.prices import PriceList, PriceRow
from trimtab.model.frozen import FrozenMap
from trimtab.model.pod import Constraints, Owner, Pod, Shape
from trimtab.model.policy import Policy
from trimtab.model.quantity import PODS, Quantity, parse_resources
from trimtab.model.taint import Taint, Toleration
from trimtab.sim.world import World

GROUPS = {
    "cpu": ("m5.2xlarge", 0.384),
    "l40s": ("g6e.xlarge", 1.861),
    "l40s-x4": ("g6e.12xlarge", 10.493),
    "radeon": ("g4ad.xlarge", 0.379),
    "inferentia": ("inf2.xlarge", 0.758),
    "trainium": ("trn1.32xlarge", 21.5),
    "gaudi": ("dl1.24xlarge", 13.109),
}
"""With us-east-1 on-demand prices. None has a tag that describes its hardware."""

WORKLOADS: dict[str, dict[str, Quantity]] = {
    "web": {"cpu": 1, "memory": "2Gi"},
    "chat": {"cpu": 2, "memory": "16Gi", "nvidia.com/gpu": 1},
    "render": {"cpu": 2, "memory": "8Gi", "amd.com/gpu": 1},
    "embed": {"cpu": 1, "memory": "4Gi", "aws.amazon.com/neuroncore": 1},
    "pretrain": {"cpu": 96, "memory": "400Gi", "aws.amazon.com/neuron": 16},
    "finetune": {"cpu": 40, "memory": "300Gi", "habana.ai/gaudi": 4},
}

SCRIPT: tuple[tuple[int, dict[str, int]], ...] = (
    (0, {"web": 12, "chat": 2, "render": 1}),
    (8, {"embed": 4, "pretrain": 1, "finetune": 2}),
    (40, {"pretrain": 0, "finetune": 0, "render": 0}),
    (60, {"web": 3, "chat": 1, "embed": 0}),
    (90, {}),
)
"""At each minute, the workloads that change and their new replica counts."""


@dataclass(frozen=True)
class Scaled:
    workload: str
    replicas: int
    requests: dict[str, Quantity]


def demo_world() -> World:
    catalog, prices = load_catalog(), PriceList(PriceRow(*each) for each in GROUPS.values())
    groups = [describe_group(name, [catalog[kind]], prices)[0] for name, (kind, _) in GROUPS.items()]
    taints = (Taint("accelerator", "NoSchedule"),)
    return World([replace(group, taints=taints) if group.machines[0].devices else group for group in groups], Policy())


def play(world: World, on_scaled: Callable[[Scaled], None]) -> None:
    start = world.clock.now
    for minute, changes in SCRIPT:
        world.run(start + minute * 60 - world.clock.now)
        for name, replicas in changes.items():
            world.cluster.deploy(_template(name), replicas)
            on_scaled(Scaled(name, replicas, WORKLOADS[name]))


def _template(name: str) -> Pod:
    requests = WORKLOADS[name]
    tolerations = (Toleration("accelerator", "Exists"),) if any("/" in each for each in requests) else ()
    shape = Shape(parse_resources(requests | {PODS: 1}), Constraints(tolerations=tolerations))
    return Pod(f"demo/{name}", shape, labels=FrozenMap({"app": name}), owner=Owner("ReplicaSet", name))
