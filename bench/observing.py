"""What the log, events, metrics and status page cost the loop at full size. Times are CPU seconds of its thread."""

import os
import statistics
import tempfile
import time
from unittest import mock

from msgspec.structs import replace

from bench import pending, running
from bench.measure import Figure
from bench.scene import Scene
from tests.builders import NOW, pod
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import COMMANDS
from trimtab.cli.wiring import observe
from trimtab.control.controller import Controller, Step
from trimtab.kube.cel.evaluate import matches
from trimtab.model.notices import Planned
from trimtab.plan.planner import plan

TITLE = "Reporting on a step, at full size"
_FLAGS = ["--emit-per-nodegroup-metrics", "--node-removal-latency-tracking-enabled"]
_FLAGS += ["--logtostderr=false", f"--log-file={os.devnull}", "--stderrthreshold=error"]


def unplaced() -> Scene:
    """500 workloads whose pods are too large for every group."""
    scene = pending.two_shapes(0)
    for number in range(500):
        like = pod("huge", {"cpu": 1000 + number})
        scene.store.put(replace(like, key=f"ns/huge-{number}-{n}") for n in range(40))
    return scene


def observer_of(controller: Controller, flags: list[str]) -> observe.Observer:
    """With no socket, and no API server to take its events."""
    options = parse(COMMANDS["run"], [*_FLAGS, *flags])
    observe.start_logging(options)
    with mock.patch.multiple(observe, serve=mock.DEFAULT, Api=mock.DEFAULT, write_events=mock.DEFAULT):
        return observe.Observer(controller, options, None, lambda: None)


def seconds(scene: Scene, *flags: str) -> tuple[float, float]:
    """For a step with a plan, as the median of three after the first; and for one that only takes in watch events."""
    controller = Controller(scene.policy, scene.store.vendors, matches)
    controller.store, controller.leading = scene.store, True
    observer, times = observer_of(controller, list(flags)), []
    for _ in range(4):
        scene.change()
        began = time.thread_time()
        decision = plan(scene.store.snapshot(), scene.memory, scene.policy, NOW)
        planned = time.thread_time()
        observer.observe(Step([], [Planned(decision.plan, decision.memory, scene.memory, NOW)], NOW), planned - began)
        times.append(time.thread_time() - planned)
    began = time.thread_time()
    for _ in range(1000):
        observer.observe(Step([], [], NOW), 0)
    return statistics.median(times[1:]), (time.thread_time() - began) / 1000


def run() -> list[Figure]:
    quiet = running.quiet(1)
    taken, idle = seconds(quiet)
    figures = [
        Figure("A step that only takes in watch events", f"{idle * 1000:.3f} ms"),
        Figure("The quiet loop", f"{taken * 1000:.0f} ms", "at most 10 ms", taken <= 0.01),
    ]
    with tempfile.TemporaryDirectory() as folder:
        others = {"  with --record": seconds(quiet, f"--record={folder}/recording")}
    others["A purchase for 50,000 pods"] = seconds(pending.two_shapes(1))
    others["20,000 pods of 500 workloads that 400 groups refuse"] = seconds(unplaced())
    return figures + [Figure(name, f"{each * 1000:.0f} ms") for name, (each, _) in others.items()]
