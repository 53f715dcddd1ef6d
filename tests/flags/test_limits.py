"""The bounds on a cluster's size, one at a time and then all together."""

import random

import pytest
from msgspec.structs import replace

from tests.builders import GPU, TAG, apart, group, pod, pods, refusals, removed, spread
from tests.flags.cases import WHOLE, Case, buying, deciding, each_of, flags_of, policy, sized, world_with
from trimtab.cli.flags.values import EXPANDERS

ACCELERATOR = "k8s.amazonaws.com/accelerator"
G = group("g", "m5.xlarge")
SIX = pods(6, WHOLE)
STRANGER = sized("stranger", unschedulable=True)
VIRTUAL = sized("virtual", "m5.24xlarge", unschedulable=True, labels={"type": "virtual-kubelet"})


def gpus(name, kind, **fields):
    return group(name, kind, tags={f"{TAG}label/{ACCELERATOR}": name}, **fields)


def idle(kind="m5.xlarge", *others, **details):
    """How many of three empty nodes go."""
    nodes = [sized(name, kind, **details) for name in "xyz"]
    return deciding(lambda decided: len(removed(decided)), [group("g", kind, members="xyz")], nodes, *others)


T4S = buying([gpus("t4", "g4dn.12xlarge")], pods(3, {GPU: 4}))
BELOW_MINIMUM = buying([replace(G, min_size=3)])

CASES = [
    Case("--max-nodes-total=4", buying([G], SIX), {"g": 6}, {"g": 4}),
    Case("--max-nodes-total=4", buying([G], SIX, STRANGER), {"g": 6}, {"g": 3}),
    Case("--max-nodes-total=4", buying([replace(G, size=3)], SIX), {"g": 3}, {"g": 1}),
    Case("--max-nodes-total=0", buying([G], SIX), {"g": 1}, {"g": 6}, given="--max-nodes-total=1"),
    Case("--max-nodes-per-scaleup=2", buying([G], SIX, STRANGER), {"g": 6}, {"g": 2}),
    Case("--max-nodes-per-scaleup=0", buying([G], SIX), {"g": 1}, {"g": 6}, given="--max-nodes-per-scaleup=1"),
    Case("--cores-total=0:16", buying([G], SIX), {"g": 6}, {"g": 4}),
    Case("--cores-total=0:15", buying([G], SIX, STRANGER), {"g": 6}, {"g": 2}),
    Case("--cores-total=0:16", buying([replace(G, size=3)], SIX), {"g": 3}, {"g": 1}),
    Case("--cores-total=0:16", buying([G], SIX, VIRTUAL), {"g": 6}, {"g": 4}),
    Case("--cores-total=8:99", idle(), 3, 1),
    Case("--cores-total=8:999", idle("m5.xlarge", VIRTUAL), 3, 1),
    Case("--memory-total=0:48", buying([G], SIX, STRANGER), {"g": 6}, {"g": 2}),
    Case("--memory-total=0:48", buying([G], SIX, VIRTUAL), {"g": 6}, {"g": 3}),
    Case("--memory-total=10:99", idle(), 3, 2),
    Case("--gpu-total=t4:0:11", T4S, {"t4": 3}, {"t4": 2}),
    Case("--gpu-total=t4:0:4", T4S, {"t4": 3}, {"t4": 1}, given="--gpu-total=a100:0:0"),
    Case("--gpu-total=t4:5:99", idle("g4dn.12xlarge", labels={ACCELERATOR: "t4"}), 3, 1),
    Case("--enforce-node-group-min-size", BELOW_MINIMUM, {}, {"g": 3}),
    Case("--enforce-node-group-min-size", BELOW_MINIMUM, {}, {"g": 2}, given="--cores-total=0:8"),
    Case("--enforce-node-group-min-size", buying([replace(G, min_size=3)], pod("p")), {"g": 1}, {"g": 3}),
]
COVERED = flags_of(CASES)


@each_of(CASES)
def test_a_flag_bounds_the_cluster(case):
    case.check()


@pytest.mark.parametrize(
    ("flag", "code"),
    [
        ("--max-nodes-total=1", "MaxNodesTotalReached"),
        ("--max-nodes-per-scaleup=1", "MaxNodesPerScaleUp"),
        ("--cores-total=0:4", "ResourceLimitReached"),
        ("--memory-total=0:16", "ResourceLimitReached"),
    ],
)
def test_the_pods_that_are_left_out_are_told_why(flag, code):
    assert deciding(refusals, [G], SIX)(policy(flag)) == {"g": code}


SIZES = {"m5.xlarge": (4, 16, 0), "c5.4xlarge": (16, 32, 0), "g4dn.xlarge": (4, 16, 1), "g4dn.12xlarge": (48, 192, 4)}
"""Cores, GiB and GPUs, as AWS lists them."""


def crowded(dice):
    """Twin groups with nodes on their way, and more pods than there is room for: free, spread and kept apart."""
    groups = [
        group(
            f"{kind}/{zone}",
            kind,
            zones=zone,
            tags={f"{TAG}label/{ACCELERATOR}": "t4"} if SIZES[kind][2] else None,
            size=dice.choice([0, 0, 1]),
            min_size=dice.choice([0, 0, 2]),
            max_size=dice.randint(2, 6),
        )
        for kind in dice.sample(sorted(SIZES), 3)
        for zone in "ab"
    ]
    workloads = []
    for app in "wxyz":
        ties = dice.choice([{}, {"topologySpreadConstraints": spread(app=app)}, {"affinity": apart(app=app)}])
        requests = {"cpu": dice.choice([1, 3]), GPU: dice.choice([0, 1])}
        workloads += pods(dice.randint(4, 20), requests, app, labels={"app": app}, priority=dice.randint(0, 1), **ties)
    return groups, workloads


def totals(sizes):
    """Nodes, cores, GiB and GPUs."""
    rows = [(1, *SIZES[name.partition("/")[0]]) for name, size in sizes.items() for _ in range(size)]
    return [sum(row[column] for row in rows) for column in range(4)]


@pytest.mark.parametrize("expander", EXPANDERS)
@pytest.mark.parametrize("seed", range(20))
def test_no_plan_exceeds_any_limit(seed, expander):
    dice = random.Random(seed)
    groups, workloads = crowded(dice)
    room = [dice.choice([dice.randint(1, most), 9999]) for most in (10, 100, 400, 8)]
    nodes, cores, memory, devices = map(sum, zip(totals({g.name: g.size for g in groups}), room, strict=True))
    per_loop, salvo = dice.choice([2, 5, 1000]), dice.random() < 0.3
    flags = (
        f"--expander={expander} --max-nodes-total={nodes} --cores-total=0:{cores} --memory-total=0:{memory} "
        f"--gpu-total=t4:0:{devices} --max-nodes-per-scaleup={per_loop} --salvo-scale-up={salvo} "
        f"--balance-similar-node-groups={seed % 2} --enforce-node-group-min-size={seed % 3 == 0}"
    )
    added = buying(groups, workloads)(policy(flags))
    assert added
    assert all(each.size + added.get(each.name, 0) <= each.max_size for each in groups)
    assert all(used <= most for used, most in zip(totals(added), room, strict=True))
    assert (max if salvo else sum)(added.values()) <= per_loop


@pytest.mark.parametrize("flag", ["--max-nodes-total=3", "--cores-total=0:12", "--memory-total=0:48"])
def test_a_limit_holds_while_nodes_boot_and_across_a_restart(flag):
    world = world_with(policy(flag), [G], *SIX)
    world.run(30)
    world.restart()
    world.run(90)
    assert len(world.cloud.launched) == len(world.cluster.nodes) == 3
