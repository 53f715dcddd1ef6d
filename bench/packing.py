"""Bursts of every size: how long `trimtab plan` takes, and how close its tight packing comes to its own bound."""

import itertools
from collections.abc import Sequence

from bench.cost import bursts
from bench.cost.baselines import fits
from bench.cost.bursts import NAMESPACE, NO_LIMIT, Burst, Offer, Size
from bench.measure import Figure, measure_plan

TITLE = "The packing, before allowing for the scheduler"
_BOUNDED_FROM = 500
"""In a smaller burst, rounding up to whole nodes can cost more than the target allows."""


def run() -> list[Figure]:
    if not bursts.TRACE.exists():
        return [bursts.SKIPPED]
    figures = []
    for workload, size, count in itertools.product(bursts.WORKLOADS, bursts.SIZES, bursts.GROUP_COUNTS):
        pods, groups = bursts.burst(workload, size, 0), bursts.offers(count)
        documents, title = _documents(pods, groups), f"{workload}, {size:,} pods, {count} groups"
        tight, robust = results = [
            measure_plan(documents, f"--placement={placement}", f"--max-nodes-per-scaleup={NO_LIMIT}")
            for placement in ("tight", "robust")
        ]
        placed = min(_soundly_placed(each.plan, pods, groups) for each in results)
        gap = tight.plan["cost"]["added"] / tight.plan["cost"]["lowerBound"] - 1
        peak, judged = max(each.peak_mib for each in results), size >= _BOUNDED_FROM
        figures += [
            Figure(title, f"{placed:,} placed", "all", placed == size),
            Figure(
                "  above its bound", f"{gap:.1%}", "at most 2%" * judged, gap >= -1e-4 and (gap <= 0.02 or not judged)
            ),
            Figure(
                "  planning",
                f"{tight.plan_seconds:.2f} s tight, {robust.plan_seconds:.2f} s robust",
                "under 1 s",
                max(each.plan_seconds for each in results) < 1,
            ),
            Figure("  peak memory", f"{peak:.0f} MiB", "under 500 MiB", peak < 500),
        ]
    return figures


def _documents(pods: Burst, groups: Sequence[Offer]) -> list[dict]:
    def document(version: str, kind: str, name: str, **spec: object) -> dict:
        return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}

    return [
        *(
            document("trimtab/v1", "NodeGroup", name, instanceTypes=[name], hourlyPrice=price, maxSize=NO_LIMIT)
            for name, price, _ in groups
        ),
        *(
            document("v1", "Pod", name, containers=[{"resources": {"requests": ask.quantities()}}])
            for name, ask in pods.items()
        ),
    ]


def _soundly_placed(plan: dict, pods: Burst, groups: Sequence[Offer]) -> int:
    offered, placed = {each.name: each.size for each in groups}, set()
    for purchase in plan["scaleUp"]:
        for node in (node["pods"] for node in purchase["nodes"] if node["pods"]):
            asks = (pods[key.removeprefix(f"{NAMESPACE}/")] for key in node)
            if fits(Size(*map(sum, zip(*asks, strict=True))), offered[purchase["group"]]):
                placed.update(node)
    return len(placed)
