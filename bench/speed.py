"""The planner alone, in memory and in CPU time: at full size, and at ten times that."""

import gc
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from bench import pending, running
from bench.measure import MEMORY_GROWTH, TIME_GROWTH, Figure, high_water_kib
from bench.scene import Scene
from tests.builders import NOW
from trimtab.plan.planner import plan

TITLE = "The planner alone, in memory"
_PLANS, _ENOUGH_SECONDS = 6, 15


class Case(NamedTuple):
    title: str
    scene: Callable[[int], Scene]
    most: float | None = None


QUIET = Case("The plan of a quiet loop", running.quiet, 0.1)
PLANNING = (
    Case("20,000 pending pods of 500 workloads, 400 groups", pending.workloads, 1),
    Case("The same, every pod a different shape", pending.workloads_all_different, 5),
    Case("50,000 pending pods of 2 shapes", pending.two_shapes, 0.05),
    Case("Choosing 1,200 of 2,000 nodes to remove", running.shrinking, 1),
)
_OTHERS = (
    Case("20,000 different shapes that mind only room", pending.all_different, 5),
    Case("8,000 pending pods at 1,000 nodes", pending.flood, 10),
    Case("500 shapes that all 400 groups refuse", pending.unplaceable),
)


class Cost(NamedTuple):
    seconds: float
    peak_mib: float


def cost(scene_of: Callable[[int], Scene], size: int) -> Cost:
    """The median plan after the first, as in a controller that is running. A very slow first plan stands alone."""
    gc.disable()
    scene, times = scene_of(size), list[float]()
    gc.collect()
    gc.set_threshold(50_000, 10, 1 << 30)  # As under `trimtab run`, whose full collections fall between steps.
    gc.enable()
    memory = scene.memory
    while len(times) < _PLANS and sum(times) < _ENOUGH_SECONDS:
        gc.collect(1)
        scene.change()
        began = time.process_time()
        decision = plan(scene.store.snapshot(), memory, scene.policy, NOW)
        times.append(time.process_time() - began)
        assert scene.done(decision.plan), "the plan did not do the work that is being timed"
        memory = replace(decision.memory, bookings=(), promises={})
    return Cost(statistics.median(times[1:] or times), high_water_kib(Path("/proc/self")) / 1024)


def measure(case: Case) -> list[Figure]:
    """Each size has a process of its own, so that the peak of memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        one, ten = (pool.submit(cost, case.scene, size).result() for size in (1, 10))
    slower, larger = ten.seconds / one.seconds, ten.peak_mib / one.peak_mib
    target = f"at most {_shown(case.most)}" if case.most else ""
    return [
        Figure(case.title, _shown(one.seconds), target, not case.most or one.seconds <= case.most),
        Figure(
            "  at ten times the size",
            f"{_shown(ten.seconds)} ({slower:.1f} times)",
            f"at most {TIME_GROWTH} times",
            slower <= TIME_GROWTH,
        ),
        Figure(
            f"  its memory, from {one.peak_mib:,.0f} MiB",
            f"{ten.peak_mib:,.0f} MiB ({larger:.1f} times)",
            f"at most {MEMORY_GROWTH} times",
            larger <= MEMORY_GROWTH,
        ),
    ]


def _shown(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 0.2 else f"{seconds:.2f} s"


def run() -> list[Figure]:
    return [figure for case in (QUIET, *PLANNING, *_OTHERS) for figure in measure(case)]
