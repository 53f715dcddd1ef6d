"""The planner at Kubernetes' full size, in memory. Times are CPU seconds, the median of three."""

import gc
import random
import statistics
import time
from collections.abc import Callable

from msgspec.structs import replace

from bench.measure import Figure
from bench.scene import NO_LIMIT, Scene
from tests.builders import GPU, NOW, group, node, pod, store_of
from trimtab.cloud.aws.catalog import load_catalog
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Listing
from trimtab.model.memory import Memory
from trimtab.model.node import HOSTNAME
from trimtab.plan.planner import plan
from trimtab.state.store import Store

TITLE = "Planning at full size, and at ten times that"


def _for_sale(count: int) -> Listing:
    families = ("c5.", "c6i.", "c7i.", "m5.", "m6i.", "m7i.", "r5.", "r6i.", "r7i.", "m6a.", "c6a.", "g5.", "g6.")
    kinds = sorted(name for name in load_catalog() if name.startswith(families) and "metal" not in name)
    kinds = random.Random(1).sample(kinds, count // 4)
    return Listing(tuple(group(f"{kind}/{n}", kind, max_size=NO_LIMIT) for kind in kinds for n in range(4)))


def _pending(pods: list) -> Scene:
    store = store_of(pods)
    store.cloud = _for_sale(400)
    return Scene(store, lambda decided: not decided.unplaced)


def two_shapes(size: int) -> Scene:
    shapes = pod("web", {"cpu": "500m", "memory": "1Gi"}), pod("model", {"cpu": 2, GPU: 1})
    return _pending([replace(shapes[n % 2], key=f"ns/p-{n}") for n in range(50_000 * size)])


def all_different(size: int) -> Scene:
    dice = random.Random(1)
    asks = (
        {"cpu": f"{dice.randint(100, 4000)}m", "memory": f"{dice.randint(64, 16_000)}Mi"} for _ in range(20_000 * size)
    )
    return _pending([pod(f"p-{number}", ask) for number, ask in enumerate(asks)])


def _fleet(nodes: int, pods_each: int, millicores: Callable[[int], int]) -> tuple[Store, list]:
    """In groups of 25, with a workload for each group."""
    store, groups, running, like = store_of([]), [], [], node("like", "m5.4xlarge")
    for number in range(nodes // 25):
        names = [f"node-{number}-{each}" for each in range(25)]
        groups.append(group(f"group-{number}", "m5.4xlarge", members=names, max_size=50))
        web = pod(f"web-{number}", {"cpu": f"{millicores(number)}m"}, labels={"app": f"web-{number}"})
        for name in names:
            store.put(
                [replace(like, key=name, provider_id=f"id:{name}", labels=FrozenMap(like.labels | {HOSTNAME: name}))]
            )
            running += (replace(web, key=f"ns/{name}-{n}", node=name) for n in range(pods_each))
    store.put(running)
    store.cloud = Listing(tuple(groups))
    return store, running


def quiet(size: int) -> Scene:
    """One node in twenty is under-used, and its pods have a place elsewhere."""
    (store, running), dice = _fleet(5000 * size, 30, lambda number: 400 if number % 20 else 100), random.Random(1)

    def change() -> None:
        store.put([replace(each, uid=str(dice.random())) for each in dice.sample(running, len(running) // 100)])

    return Scene(
        store, lambda decided: bool(decided.candidates) and not decided.scale_down, memory=Memory(), change=change
    )


def shrinking(size: int) -> Scene:
    """Every node is 40% full, so two in five can hold it all."""
    store, _ = _fleet(2000 * size, 16, lambda _: 395)
    return Scene(store, lambda decided: len(decided.scale_down) == 1200 * size)


CASES = {
    "Quiet loop: 5,000 nodes, 150,000 pods, 1% changing": (quiet, 0.1),
    "20,000 pending pods, each of its own shape, 400 groups": (all_different, 5),
    "50,000 pending pods of 2 shapes, 400 groups": (two_shapes, 0.05),
    "Choosing 1,200 of 2,000 nodes to remove": (shrinking, 1),
}


def seconds(scene: Scene) -> float:
    """After a first plan, as in a controller that is running."""
    times, memory = [], scene.memory
    gc.collect()
    for _ in range(4):
        began = time.process_time()
        scene.change()
        decision = plan(scene.store.snapshot(), memory, scene.policy, NOW)
        times.append(time.process_time() - began)
        assert scene.done(decision.plan)
        memory = replace(decision.memory, bookings=(), promises={})
    return statistics.median(times[1:])


def run() -> list[Figure]:
    gc.set_threshold(50_000)
    figures = []
    for title, (scene, most) in CASES.items():
        taken = seconds(scene(1))
        figures.append(Figure(title, f"{taken:.3f} s", f"at most {most} s", taken <= most))
        if taken < 1:  # Or it would take many minutes.
            ratio = seconds(scene(10)) / taken
            figures.append(Figure("  ten times the size", f"{ratio:.1f} times as long", "at most 15", ratio <= 15))
    return figures
