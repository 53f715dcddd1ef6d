"""Bursts of pending pods, each as a function of how many times its stated size it is."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable

from msgspec.structs import replace

from bench.scene import NO_LIMIT, Scene
from tests.builders import GPU, HOSTNAME, apart, catalog, group, node, pod, spread, store_of
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Listing
from trimtab.model.plan import Plan
from trimtab.model.pod import Pod
from trimtab.model.quantity import CPU, MEMORY, MIB

_FAMILIES = ("c5.", "c6i.", "c7i.", "m5.", "m6i.", "m7i.", "r5.", "r6i.", "r7i.", "m6a.", "c6a.", "g5.", "g6.")
_WORKLOADS, _REPLICAS = 500, 40
_RULES = ((), ("zones",), (), ("hosts",), (), ("zones",), (), ("zones", "hosts"))
"""What each workload in turn spreads over, or keeps apart on."""


def workloads(size: int) -> Scene:
    """20,000 pods of 500 workloads, half of them with spread or anti-affinity."""
    dice, waiting = random.Random(1), []
    for number in range(_WORKLOADS * size):
        asks = {"cpu": f"{dice.randint(1, 40)}00m", "memory": f"{dice.randint(1, 64) * 256}Mi"}
        like = _template(number, asks | ({GPU: 1} if dice.random() < 0.1 else {}))
        waiting += (_replica(like, number, replica) for replica in range(_REPLICAS))
    return _burst(waiting, _keeps_the_rules)


def workloads_all_different(size: int) -> Scene:
    """The same, with requests drawn for each pod."""
    dice, waiting = random.Random(1), []
    for number in range(_WORKLOADS * size):
        like = _template(number, {GPU: 1} if dice.random() < 0.1 else {})
        waiting += (_resized(_replica(like, number, replica), dice) for replica in range(_REPLICAS))
    return _burst(waiting, _keeps_the_rules)


def all_different(size: int) -> Scene:
    """20,000 pods that mind nothing but room."""
    dice, like = random.Random(1), pod("like")
    return _burst([_resized(replace(like, key=f"ns/p-{n}"), dice) for n in range(20_000 * size)], _places_all)


def two_shapes(size: int) -> Scene:
    shapes = pod("web", {"cpu": "500m", "memory": "1Gi"}), pod("model", {"cpu": 2, GPU: 1})
    return _burst([replace(shapes[n % 2], key=f"ns/p-{n}") for n in range(50_000 * size)], _places_all)


def unplaceable(size: int) -> Scene:
    """500 shapes that every group refuses, as it will in every loop: too large, or for a pool that is not there."""
    numbers = range(250 * size)
    waiting = [pod(f"large-{n}", {"cpu": 500 + n}) for n in numbers]
    waiting += [pod(f"lost-{n}", {"cpu": f"{100 + n}m"}, nodeSelector={"pool": f"gone-{n % 10}"}) for n in numbers]
    return _burst(waiting, lambda decided: len(decided.unplaced) == len(waiting))


def flood(size: int) -> Scene:
    """1,000 nodes with 30,000 pods, and 8,000 more pending, of which 300 need a node each."""
    like, names = node("like", "m5.2xlarge"), [f"node-{number}" for number in range(1000 * size)]
    small, own = pod("small", {"cpu": "250m", "memory": "512Mi"}), {"app": "lone"}
    lone = pod("lone", {"cpu": 1, "memory": "1Gi"}, labels=own, affinity=apart(**own))
    store = store_of(
        [replace(like, key=n, provider_id=f"id:{n}", labels=FrozenMap(like.labels | {HOSTNAME: n})) for n in names],
        [replace(small, key=f"ns/{name}-{n}", node=name, unschedulable=False) for name in names for n in range(30)],
        [replace(small, key=f"ns/small-{n}") for n in range(7700 * size)],
        [replace(lone, key=f"ns/lone-{n}") for n in range(300 * size)],
    )
    store.cloud = Listing((group("m5.2xlarge", members=names, max_size=5000 * size),))
    return Scene(store, _places_all)


def _burst(waiting: list[Pod], done: Callable[[Plan], bool]) -> Scene:
    """Over 400 empty groups: 100 types in four zones."""
    kinds = sorted(name for name in catalog() if name.startswith(_FAMILIES) and "metal" not in name)
    places = ((kind, zone) for kind in random.Random(1).sample(kinds, 100) for zone in "abcd")
    store = store_of(waiting)
    store.cloud = Listing(tuple(group(f"{kind}/{zone}", kind, zones=zone, max_size=NO_LIMIT) for kind, zone in places))
    return Scene(store, done)


def _resized(like: Pod, dice: random.Random) -> Pod:
    demand = FrozenMap(like.shape.demand | {CPU: dice.randint(100, 4000), MEMORY: dice.randint(64, 16_000) * MIB})
    return replace(like, shape=replace(like.shape, demand=demand))


def _template(workload: int, asks: dict) -> Pod:
    own, rules = {"app": f"w{workload}"}, _RULES[workload % len(_RULES)]
    spec = {"topologySpreadConstraints": spread(**own)} if "zones" in rules else {}
    spec |= {"affinity": apart(**own)} if "hosts" in rules else {}
    return pod("like", asks, labels=own, **spec)


def _replica(like: Pod, workload: int, number: int) -> Pod:
    """Two workloads in three give each pod a label of its own, as StatefulSets and indexed Jobs do."""
    labels = FrozenMap(like.labels | {"index": str(number)}) if workload % 3 else like.labels
    return replace(like, key=f"ns/w{workload}-{number}", labels=labels)


def _places_all(decided: Plan) -> bool:
    return not decided.unplaced


def _keeps_the_rules(decided: Plan) -> bool:
    """Checked from the plan's names alone, by code that the planner does not share."""
    by_zone: dict[int, Counter[str]] = defaultdict(Counter)
    for purchase in decided.scale_up:
        for pods in purchase.nodes:
            for workload, count in Counter(int(key.removeprefix("ns/w").partition("-")[0]) for key in pods).items():
                by_zone[workload][purchase.group.zones[0]] += count
                if count > 1 and "hosts" in _RULES[workload % len(_RULES)]:
                    return False
    zones = {zone for counts in by_zone.values() for zone in counts}
    spreading = (counts for workload, counts in by_zone.items() if "zones" in _RULES[workload % len(_RULES)])
    even = all(max(counts.values()) - min(counts[zone] for zone in zones) <= 1 for counts in spreading)
    return even and sum(counts.total() for counts in by_zone.values()) == decided.pending
