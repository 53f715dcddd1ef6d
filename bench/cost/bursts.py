"""The cases of the cost benchmarks: seeded bursts of pending pods, and priced groups to buy from, as plain data."""

import csv
import random
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from bench.measure import Figure
from tests import builders
from tests.builders import DATA, GPU
from trimtab.accelerators.vendors import bundled_vendors
from trimtab.model.group import Listing, NodeGroup
from trimtab.state.snapshot import Snapshot

TRACE, PRICES = DATA / "traces/openb_pod_list_default.csv", DATA / "ec2/prices-us-east-1.csv"
SKIPPED = Figure("skipped", f"{TRACE} is absent")
WORKLOADS, SIZES, GROUP_COUNTS = ("trace", "cpu"), (50, 500, 8000), (12, 400)
NAMESPACE = "default"
NO_LIMIT = 100_000
_TWELVE = (
    *("m6i.xlarge", "r6i.2xlarge", "c6i.4xlarge", "m6i.4xlarge", "c6i.12xlarge"),
    *("g6.xlarge", "g6.2xlarge", "g6.4xlarge", "g6.8xlarge", "g6.12xlarge", "g6.48xlarge", "g6e.48xlarge"),
)


class Size(NamedTuple):
    """What a pod asks for, or what a node offers."""

    millicores: int
    mib: int
    gpus: int
    pods: int = 1

    def quantities(self) -> dict[str, str]:
        return {"cpu": f"{self.millicores}m", "memory": f"{self.mib}Mi"} | ({GPU: str(self.gpus)} if self.gpus else {})


class Offer(NamedTuple):
    """An untainted group of one instance type, which is also its name."""

    name: str
    price: float
    size: Size


Burst = dict[str, Size]
"""By the pods' names, which sort in the order of their creation."""


def burst(workload: str, count: int, seed: int) -> Burst:
    dice = random.Random(f"{workload}/{count}/{seed}")
    sizes = dice.sample(trace(), count) if workload == "trace" else _deployments(count, dice)
    return {f"p{number:04}": size for number, size in enumerate(sizes)}


@cache
def offers(count: int) -> tuple[Offer, ...]:
    """Beyond the twelve: every x86 type with whole NVIDIA GPUs, then a sample of the c, m and r families."""
    with PRICES.open() as file:
        prices = {row["instance_type"]: float(row["usd_per_hour"]) for row in csv.DictReader(file)}
    known, gpus, plain = {}, [], []
    for name in sorted(prices.keys() & builders.catalog().keys()):
        machine = builders.group(name).machines[0]
        has = machine.allocatable | bundled_vendors().advertised(machine.devices)
        known[name] = Offer(name, prices[name], Size(has["cpu"], has["memory"] >> 20, has.get(GPU, 0), has["pods"]))
        if name in _TWELVE or machine.labels["kubernetes.io/arch"] != "amd64":
            continue
        if GPU in has and machine.devices[0].share == 1:
            gpus.append(name)
        elif not machine.devices and name[0] in "cmr" and not name.startswith("mac"):
            plain.append(name)
    random.Random(0).shuffle(plain)
    return tuple(known[name] for name in [*_TWELVE, *gpus, *plain][:count])


def node_groups(groups: Sequence[Offer]) -> tuple[NodeGroup, ...]:
    return tuple(builders.group(each.name, price=each.price, max_size=NO_LIMIT) for each in groups)


def snapshot(pods: Burst, groups: Sequence[Offer], **settings) -> Snapshot:
    """For calling `plan()` in process. `settings` are fields of `Policy`."""
    pending = [
        builders.pod(f"{NAMESPACE}/{name}", size.quantities(), age=builders.HOUR - number / 100)
        for number, (name, size) in enumerate(pods.items())
    ]
    store = builders.store_of(pending, **settings)
    store.cloud = Listing(node_groups(groups))
    return store.snapshot()


@cache
def trace() -> list[Size]:
    with TRACE.open() as file:
        # num_gpu is already 1 for a pod that wants a share of one.
        return [
            Size(int(row["cpu_milli"]), int(row["memory_mib"]), int(row["num_gpu"])) for row in csv.DictReader(file)
        ]


def _deployments(count: int, dice: random.Random) -> list[Size]:
    """One after another. Most are small and have few replicas; a larger burst has larger ones too."""
    sizes: list[Size] = []
    while len(sizes) < count:
        millicores = dice.choices(
            (100, 250, 500, 750, 1000, 1500, 2000, 3000, 4000, 8000), (3, 4, 5, 1, 5, 2, 4, 1, 2, 1)
        )[0]
        mib_per_core = dice.choices((1024, 2048, 4096, 8192), (2, 4, 3, 1))[0]
        mib = max(round(millicores / 1000 * mib_per_core * dice.uniform(0.75, 1.25) / 128), 1) * 128
        sizes += [Size(millicores, mib, 0)] * round(2 * (count / 5) ** (dice.random() * 0.8))
    return sizes[:count]
