"""The measurements. Each does something to a running autoscaler's cluster, and returns bare numbers by name."""

import math
import random
import statistics
import time
from collections import deque
from contextlib import AbstractContextManager

from bench.blackbox.autoscaler import Loops
from bench.blackbox.objects.item import Change
from bench.blackbox.objects.nodes import Node
from bench.blackbox.objects.pods import Phase, Pod
from bench.blackbox.objects.workloads import Style, Workload
from bench.blackbox.stage import Stage, repeating

Numbers = dict[str, float]

SCAN_INTERVAL = 10
_HEARTBEAT = 300
"""How often a kubelet reports a status that has not changed."""
_BOOT = 90
_FLOOD_MILLICORES = 1000


def start(stage: Stage) -> Numbers:
    began = time.monotonic()
    stage.wait_for(lambda: stage.autoscaler.loops().done, "the first decision", every=0.5)
    return {"start_cpu": stage.autoscaler.cpu_seconds(), "start_wall": time.monotonic() - began}


def quiet(stage: Stage, seconds: float) -> Numbers:
    autoscaler, instances = stage.autoscaler, stage.cloud.instances
    with _everyday_changes(stage):
        # From the end of one loop to the end of another, so that the window holds whole intervals.
        before = _next_loop(stage)
        began, cpu = time.monotonic(), autoscaler.cpu_seconds()
        time.sleep(max(seconds - 1, 0))
        after = _next_loop(stage)
        intervals, cpu = (time.monotonic() - began) / SCAN_INTERVAL, autoscaler.cpu_seconds() - cpu
    return {
        "loop_ms": 1000 * (after.seconds - before.seconds) / (after.done - before.done),
        "loops": (after.done - before.done) / intervals,
        "interval_cpu_ms": 1000 * cpu / intervals,
        "unneeded": after.unneeded_nodes,
        "quiet_bought": stage.cloud.instances - instances,
    }


def relist(stage: Stage) -> Numbers:
    wanted = stage.cloud.instances + 1
    stage.cluster.apply_unseen(Change(stage.population.marker()))
    stage.await_instances(wanted)
    return {"peak": stage.autoscaler.peak_mib()}


def events(stage: Stage, pods: int) -> Numbers:
    """A watch keeps its order, so the call that the last pod leads to shows that all before it were read."""
    population, wanted = stage.population, stage.cloud.instances + 1
    changes = [*population.change(pods), Change(population.marker())]
    cpu = stage.autoscaler.cpu_seconds()
    began = stage.cluster.apply(changes)
    seconds = stage.await_instances(wanted) - began
    cpu = stage.autoscaler.cpu_seconds() - cpu
    return {"event_rate": len(changes) / seconds, "events_per_cpu": len(changes) / cpu}


def reaction(stage: Stage, samples: int) -> Numbers:
    """One pod at a time, after a pause of random length, so that it meets the loop at any point of its round."""
    pauses, times = random.Random(0), []
    booting: deque[tuple[float, Pod]] = deque()
    with _everyday_changes(stage):
        for _ in range(samples):
            pod, wanted = stage.population.marker(), stage.cloud.instances + 1
            stage.cluster.apply([Change(pod._replace(phase=Phase.CREATED))])
            time.sleep(pauses.uniform(0.1, 1))
            marked = stage.cluster.apply([Change(pod)])
            times.append(stage.await_instances(wanted) - marked)
            booting.append((marked, pod))
            # Or a slow autoscaler would give up on its first nodes before the last sample.
            while booting and booting[0][0] < marked - _BOOT:
                node = Node(stage.population.reserved, len(times) - len(booting))
                running = booting.popleft()[1]._replace(phase=Phase.RUNNING, node=node)
                stage.cluster.apply([Change(node), Change(node.csi_node()), Change(running)])
    return {"reaction_median": statistics.median(times), "reaction_worst": max(times)}


def flood(stage: Stage) -> Numbers:
    """For each 1,000 nodes, 8,000 pods at once, of which 300 keep apart. Timed from the write of the last."""
    population, had = stage.population, stage.cloud.instances
    replicas = math.ceil(len(population.nodes) / 10)
    sizes = [(Style.APART, 3 * replicas), *[(Style.PLAIN, replicas)] * 77]
    workloads = [
        Workload(f"flood-{number}", "team-0", style, count, _FLOOD_MILLICORES, 200 + 10 * number)
        for number, (style, count) in enumerate(sizes)
    ]
    needed = population.nodes_needed(80 * replicas, _FLOOD_MILLICORES)
    stage.cluster.apply([change for workload in workloads for change in population.pending(workload)])
    written = time.monotonic()
    seconds = max(stage.await_instances(had + needed) - written, 0)
    _next_loop(stage)
    excess = stage.cloud.instances - had - needed
    return {"flood": seconds, "flood_excess": excess, "flood_peak": stage.autoscaler.peak_mib()}


def deadlines(stage: Stage) -> Numbers:
    return {"lease_gap": stage.deadlines.longest_gap, "health": stage.deadlines.slowest_answer}


def _next_loop(stage: Stage) -> Loops:
    done = stage.autoscaler.loops().done
    return stage.wait_for(lambda: now if (now := stage.autoscaler.loops()).done > done else None, "a loop", every=0.5)


def _everyday_changes(stage: Stage) -> AbstractContextManager[None]:
    """In each scan interval, 1% of the pods change. Nodes send their heartbeats."""
    population = stage.population
    pods = math.ceil(len(population.pods) / 100 / SCAN_INTERVAL)
    nodes = math.ceil(len(population.nodes) / _HEARTBEAT)
    return repeating(lambda: stage.cluster.apply(population.change(pods) + population.heartbeats(nodes)), 1)
