"""The pods of Alibaba's GPU trace, all pending at once, over the whole catalog."""

import math
from collections import Counter

from bench.cost.bursts import PRICES, SKIPPED, TRACE, trace
from bench.measure import Figure, measure_plan
from trimtab.model.quantity import parse_resources

TITLE = "Alibaba GPU trace over the whole catalog"


def run() -> list[Figure]:
    if not TRACE.exists():
        return [SKIPPED]
    requests = {f"pod-{number:04}": size.quantities() for number, size in enumerate(trace())}
    pods = [
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": name},
            "spec": {"containers": [{"resources": {"requests": asks}}]},
        }
        for name, asks in requests.items()
    ]
    result = measure_plan(pods, "--prices", PRICES)
    plan, cost = result.plan, result.plan["cost"]
    demands = {f"default/{name}": parse_resources(asks | {"pods": 1}) for name, asks in requests.items()}
    offers = {group["name"]: (parse_resources(group["allocatable"]), group["hourlyPrice"]) for group in plan["groups"]}
    placed, baseline = _soundly_placed(plan, demands, offers), _one_type_for_each_shape(demands, offers)
    return [
        Figure("pods placed", f"{placed:,} over {len(offers):,} types", f"all {len(pods):,}", placed == len(pods)),
        Figure("planning", f"{result.plan_seconds:.2f} s", "under 1 s", result.plan_seconds < 1),
        Figure("start to exit", f"{result.wall_seconds:.2f} s"),
        Figure("peak memory", f"{result.peak_mib:.0f} MiB", "under 300 MiB", result.peak_mib < 300),
        Figure("cost", f"${cost['added']:,.0f}/h", f"at most ${baseline:,.0f}/h", cost["added"] <= baseline),
        Figure("lower bound", f"${cost['lowerBound']:,.0f}/h"),
    ]


def _soundly_placed(plan: dict, demands: dict, offers: dict) -> int:
    placed = set()
    for purchase in plan["scaleUp"]:
        for node in purchase["nodes"]:
            used = sum((Counter(demands[pod]) for pod in node["pods"]), Counter())
            if all(amount <= offers[purchase["group"]][0].get(name, 0) for name, amount in used.items()):
                placed.update(node["pods"])
    return len(placed)


def _one_type_for_each_shape(demands: dict, offers: dict) -> float:
    return sum(
        min(
            math.ceil(count / each) * price
            for offer, price in offers.values()
            if (each := min(offer.get(name, 0) // amount for name, amount in shape.items() if amount))
        )
        for shape, count in Counter(demands.values()).items()
    )
