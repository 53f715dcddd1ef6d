"""20,000 pending pods of 500 workloads, half of them with spread or anti-affinity, over 400 groups."""

import random
from collections import Counter, defaultdict

from bench.measure import Figure, measure_plan
from trimtab.cloud.aws.catalog import load_catalog

TITLE = "Spread and anti-affinity over 400 groups"
WORKLOADS, REPLICAS = 500, 40
ZONES = [f"us-east-1{letter}" for letter in "abcd"]
HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
RULES = ("none", "zones", "none", "hosts", "none", "zones", "none", "both")


def documents() -> list[dict]:
    dice = random.Random(1)
    families = ("c5.", "c6i.", "c7i.", "m5.", "m6i.", "m7i.", "r5.", "r6i.", "r7i.", "m6a.", "c6a.", "g5.", "g6.")
    kinds = dice.sample(
        sorted(name for name in load_catalog() if name.startswith(families) and "metal" not in name), 100
    )
    groups = [
        {
            "apiVersion": "trimtab/v1",
            "kind": "NodeGroup",
            "metadata": {"name": f"{kind}/{zone}"},
            "spec": {"instanceTypes": [kind], "zones": [zone]},
        }
        for kind in kinds
        for zone in ZONES
    ]
    return groups + [_workload(number, dice) for number in range(WORKLOADS)]


def _workload(number: int, dice: random.Random) -> dict:
    labels, rule = {"app": f"w{number}"}, RULES[number % len(RULES)]
    requests = {"cpu": f"{dice.randint(1, 40)}00m", "memory": f"{dice.randint(1, 64) * 256}Mi"}
    spec = {
        "containers": [{"resources": {"requests": requests | ({"nvidia.com/gpu": 1} if dice.random() < 0.1 else {})}}]
    }
    selector = {"labelSelector": {"matchLabels": labels}}
    if rule in ("zones", "both"):
        spec["topologySpreadConstraints"] = [{"topologyKey": ZONE, "maxSkew": 1} | selector]
    if rule in ("hosts", "both"):
        terms = [{"topologyKey": HOSTNAME} | selector]
        spec["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    # Each pod of the last two kinds has labels of its own.
    version, kind, size = (
        ("apps/v1", "Deployment", {"replicas": REPLICAS}),
        ("apps/v1", "StatefulSet", {"replicas": REPLICAS}),
        ("batch/v1", "Job", {"parallelism": REPLICAS, "completions": REPLICAS, "completionMode": "Indexed"}),
    )[number % 3]
    template = {"metadata": {"labels": labels}, "spec": spec}
    return {
        "apiVersion": version,
        "kind": kind,
        "metadata": {"name": f"w{number}"},
        "spec": size | {"template": template},
    }


def run() -> list[Figure]:
    result = measure_plan(documents())
    placed, broken = _check(result.plan)
    cost, total = result.plan["cost"], WORKLOADS * REPLICAS
    return [
        Figure("pods placed", f"{placed:,}", f"all {total:,}", placed == total),
        Figure("rules broken", str(broken), "0", not broken),
        Figure("planning", f"{result.plan_seconds:.2f} s", "under 2 s", result.plan_seconds < 2),
        Figure("start to exit", f"{result.wall_seconds:.2f} s"),
        Figure("peak memory", f"{result.peak_mib:.0f} MiB"),
        Figure("cost", f"${cost['added']:,.0f}/h, estimated"),
        Figure("lower bound", f"${cost['lowerBound']:,.0f}/h"),
    ]


def _check(plan: dict) -> tuple[int, int]:
    by_zone, crowded = defaultdict(Counter), set()
    for purchase in plan["scaleUp"]:
        for node in purchase["nodes"]:
            for number, count in Counter(int(pod.split("/w")[1].split("-")[0]) for pod in node["pods"]).items():
                by_zone[number][purchase["group"].split("/")[1]] += count
                if count > 1 and RULES[number % len(RULES)] in ("hosts", "both"):
                    crowded.add(number)
    zones = {zone for counts in by_zone.values() for zone in counts}
    skewed = {
        number
        for number, counts in by_zone.items()
        if RULES[number % len(RULES)] in ("zones", "both") and max(counts.values()) - min(counts[z] for z in zones) > 1
    }
    return sum(counts.total() for counts in by_zone.values()), len(crowded | skewed)
