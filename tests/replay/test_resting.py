"""Skipping scans changes no answer. `python -m tests.replay.test_resting FIRST LAST` tries more seeds."""

import random
import sys

import pytest
from msgspec.structs import replace

from tests.builders import GPU, group, pod
from trimtab.accelerators.vendors import bundled_vendors
from trimtab.control.controller import Controller
from trimtab.kube.cel.evaluate import matches
from trimtab.model.notices import Planned, Took
from trimtab.model.policy import Policy
from trimtab.model.taint import STEERING_TAINT, Taint
from trimtab.model.trace import Task, Trace
from trimtab.model.window import parse_window
from trimtab.sim.replay import Replay, Setup
from trimtab.state.memo import Memo

PRICES = {"m5.large": 0.1, "m5.2xlarge": 0.35, "g6e.12xlarge": 10}
SETTINGS = {
    "scan_interval": (10, 17, 30, 30, 60),
    "frequent_loops_enabled": (True, True, False),
    "new_pod_scale_up_delay": (0, 0, 95),
    "expander": (("cheapest",), ("least-waste",), ("random",)),
    "placement": ("robust", "robust", "steered"),
    "consolidate": (False, False, True),
    "consolidation_windows": ((), (), (parse_window("00:20-00:55"),)),
    "scale_down_unneeded_time": (0, 125, 300),
    "scale_down_delay_after_add": (0, 200, 600),
    "scale_down_delay_after_delete": (0, 130),
    "scale_down_delay_type_local": (False, True),
    "scale_down_utilization_threshold": (0.5, 0.9),
    "scale_down_gpu_utilization_threshold": (0.5, 0.9),
    "unremovable_node_recheck_timeout": (0, 95, 300, 300),
    "blocking_system_pod_distruption_timeout": (700, 1500),
    "max_node_provision_time": (150, 900, 900),
    "max_node_startup_time": (120, 900, 900),
    "node_info_cache_expire_time": (200, 1e9),
}


def scenario(seed):
    dice = random.Random(seed)
    policy = Policy(**{name: dice.choice(values) for name, values in SETTINGS.items()})
    taints = (Taint(STEERING_TAINT, "NoSchedule"),) * (policy.placement == "steered")
    groups = [
        group(kind, price=price, max_size=dice.choice((1, 4, 9)), taints=taints) for kind, price in PRICES.items()
    ]
    tasks = []
    for number in range(dice.randint(4, 9)):
        requests = {"cpu": dice.choice(("500m", 1, 3, 5)), GPU: dice.choice((0, 0, 0, 1, 2, 3))}
        made = replace(pod(f"{dice.choice(['ns'] * 6 + ['kube-system'])}/p{number}", requests), unschedulable=False)
        task = Task(made, dice.choice((0, dice.randrange(1800))), runs=dice.choice((40, 400, 900, 1700, 9000)))
        tasks += [replace(task, runs=task.runs * n) for n in range(1, dice.randint(2, 4))]
    visitor = replace(pod("visitor", {"cpu": "300m"}), unschedulable=False)
    tasks += [Task(visitor, dice.randrange(4000), runs=dice.choice((30, 200, 700))) for _ in range(dice.randrange(12))]
    delays = dice.choice((20, 60, 60, 170)), dice.choice((0, 45, 45, 140))
    return Trace(tasks=tasks, stops=4500.1), Setup(groups, (), policy, bundled_vendors(), *delays)


def played(trace, setup, *, resting):
    """What came of it, each thing that the controller said and when, and how many plans it made."""
    replay, said, plans = Replay(trace, setup), [], []
    world, listener = replay.world, replay.world.on_notice
    if not resting:
        world.controller = Controller(world.policy, setup.vendors, matches)

    def noticed(notice):
        listener(notice)
        if isinstance(notice, Planned):
            plans.append(world.clock.now)
        elif not isinstance(notice, Took):
            said.append((world.clock.now, repr(notice)))

    world.on_notice = noticed
    # A reason may say how long a backoff has yet to last, as of whichever plan came last.
    return replace(replay.run(), unplaced={}), said, len(plans)


def scripted(*jobs, stops=3000, boot=60, **settings):
    """Each job is when it arrives, for how long, and what it requests."""
    tasks = [Task(replace(pod("p", requests), unschedulable=False), at, runs) for at, runs, requests in jobs]
    groups = [group(kind, price=price) for kind, price in PRICES.items()]
    return Trace(tasks=tasks, stops=stops), Setup(
        groups, (), Policy(scan_interval=30, **settings), bundled_vendors(), boot, 45
    )


STUCK = (0, 9000, {GPU: 3}), (0, 1000, {GPU: 1}), (200, 9000, {GPU: 1})
SCENARIOS = {
    "room comes free for a node that could not be emptied": scripted(*STUCK),
    "a visitor takes that room for a while": scripted(*STUCK, (1600, 100, {GPU: 1})),
    "a search for cheaper nodes falls due": scripted((0, 900, {"cpu": 6}), (0, 9000, {"cpu": 1}), consolidate=True),
    "a window opens": scripted(
        (0, 300, {"cpu": 6}),
        (0, 9000, {"cpu": 1}),
        consolidate=True,
        consolidation_windows=(parse_window("00:25-02:00"),),
    ),
    "a node is too slow to come": scripted((0, 300, {"cpu": 1}), max_node_provision_time=100, boot=200, stops=500),
    "a plugin is too slow to come": scripted((0, 300, {GPU: 1}), max_node_startup_time=10, stops=500),
    **{f"seed {seed}": scenario(seed) for seed in (3, 8, 35)},
}


@pytest.mark.parametrize(("trace", "setup"), SCENARIOS.values(), ids=list(SCENARIOS))
def test_a_resting_controller_does_just_what_one_that_scans_and_keeps_nothing_does(trace, setup, monkeypatch):
    rested = played(trace, setup, resting=True)
    monkeypatch.setattr(Memo, "of", lambda self, name, inputs, make: make())
    assert rested[:2] == played(trace, setup, resting=False)[:2]


def test_a_month_beside_a_node_that_cannot_be_emptied_takes_a_few_plans():
    trace = Trace(tasks=[Task(pod("p", {GPU: 1}), 0, runs=30 * 24 * 3600)])
    setup = Setup([group("g6e.12xlarge")], (), Policy(), bundled_vendors(), 60, 45)
    assert played(trace, setup, resting=True)[2] < 25


if __name__ == "__main__":
    for each in range(*map(int, sys.argv[1:])):
        rested, scanned = (played(*scenario(each), resting=resting) for resting in (True, False))
        if rested[:2] != scanned[:2]:
            print(f"seed {each} differs", flush=True)
