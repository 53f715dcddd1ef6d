"""How nodes go: taints, evictions and the waits between them. Times are seconds."""

from unittest.mock import Mock

import pytest
from msgspec.structs import replace

from tests.builders import NOW, daemon_set, group, node, pod
from tests.control.worlds import marked
from tests.flags.cases import CA, ROOMY, Case, each_of, flags_of, policy, sent, times, world_with
from trimtab.model.commands import Evict, MarkNode, ReleaseNode, SoftTaints, Terminate
from trimtab.model.errors import TryLater

AT_ONCE = "--scale-down-unneeded-time=0s"
DELAYED = {f"delay-deletion.{CA}backup": "x"}


def fleet(policy, names, *objects, **details):
    nodes = [node(name, **details) for name in names]
    world = world_with(policy, [group("g", "m5.xlarge", members=names)], *nodes, ROOMY, *objects)
    world.cluster.add_daemon_set(daemon_set("owner", {}, nodeSelector={"runs": "nowhere else"}))
    return world


def after(seconds, read, *objects, names="n", **details):
    def scenario(policy):
        world = fleet(policy, names, *objects, **details)
        world.run(seconds)
        return read(world)

    return scenario


def soft_taints(world):
    return [len(command.changes) for _, command in sent(world, SoftTaints)]


def evictions(world):
    return [(at, command.pod.removeprefix("ns/"), command.grace) for at, command in sent(world, Evict)]


def ends(world):
    return times(world, Terminate)


def resident(name, grace=30, **details):
    return pod(name, on="n", terminationGracePeriodSeconds=grace, **details)


def daemon(evict=None):
    return resident("d", owner="DaemonSet", annotations={f"{CA}enable-ds-eviction": evict} if evict else {})


def restarted(age):
    """The node has a soft taint from an earlier process."""
    taint = {"key": "DeletionCandidateOfClusterAutoscaler", "effect": "PreferNoSchedule", "value": str(int(NOW - age))}
    return after(70, lambda world: times(world, MarkNode), taints=[taint])


def never_evicted(policy):
    """When the drain is given up."""
    world = fleet(policy, "n", resident("p"))
    world.cluster.evict = Mock(side_effect=TryLater("the budget allows no disruption"))
    world.run(140)
    return times(world, ReleaseNode), ends(world)


def staggered(policy):
    """The second node falls idle 10 seconds after the first."""
    job = pod("job", {"cpu": 3}, on="b")
    world = fleet(policy, "ab", job)
    world.run(9)
    world.cluster.put(replace(job, finished=True))
    world.run(60)
    return ends(world)


TWELVE = "abcdefghijkl"
OCCUPIED = [pod(name, on=name) for name in "abc"]
TIERS = resident("low", 900, priority=-5), resident("mid", 900, priority=999), resident("high", 900, priority=1000)

SOFT = [
    Case("--max-bulk-soft-taint-count=5", after(25, soft_taints, names=TWELVE), [10, 2], [5, 5, 2]),
    Case("--max-bulk-soft-taint-count=0", after(5, soft_taints), [1], []),
    Case("--max-bulk-soft-taint-time=7s", after(5, lambda w: [c.seconds for _, c in sent(w, SoftTaints)]), [3], [7]),
    Case("--node-deletion-candidate-ttl=1m", restarted(40), [60], [20], given="--scale-down-unneeded-time=1m"),
    Case(
        "--node-deletion-candidate-ttl=30s",
        restarted(40),
        [20],
        [60],
        given="--scale-down-unneeded-time=1m --node-deletion-candidate-ttl=1m",
    ),
]
HARD = [
    Case("--max-scale-down-parallelism=3", after(1, lambda world: len(marked(world)), names=TWELVE), 10, 3),
    Case("--max-drain-parallelism=2", after(1, marked, *OCCUPIED, names="abcd"), ["a", "d"], ["a", "b", "d"]),
    Case("--max-drain-parallelism=0", after(1, marked, *OCCUPIED, names="abcd"), ["a", "d"], ["d"]),
    Case("--cordon-node-before-terminating=false", after(1, lambda w: w.cluster.nodes["n"].cordoned), True, False),
    Case("--node-delete-delay-after-taint=17s", after(20, ends), [5], [17]),
    Case("--node-delete-delay-after-taint=0s", after(9, evictions, resident("p")), [(5, "p", 30)], [(0, "p", 30)]),
    Case(
        "--max-graceful-termination-sec=60",
        after(9, evictions, resident("long", 900), resident("short")),
        [(5, "long", 600), (5, "short", 30)],
        [(5, "long", 60), (5, "short", 30)],
    ),
    Case("--max-graceful-termination-sec=0", after(9, evictions, resident("p", 900)), [(5, "p", 600)], [(5, "p", 900)]),
    Case(
        "--drain-priority-config=1000:70,0:20",
        after(20, evictions, *TIERS),
        [(5, "low", 600), (5, "mid", 600), (5, "high", 600)],
        [(5, "low", 20), (5, "mid", 20), (10, "high", 70)],
    ),
    Case("--max-pod-eviction-time=30s", never_evicted, ([125], []), ([35], [])),
    Case("--daemonset-eviction-for-empty-nodes", after(20, evictions, daemon()), [], [(5, "d", 30)]),
    Case(
        "--daemonset-eviction-for-occupied-nodes=false",
        after(20, evictions, daemon(), resident("p")),
        [(5, "p", 30), (10, "d", 30)],
        [(5, "p", 30)],
    ),
    Case("--node-deletion-delay-timeout=40s", after(130, ends, annotations=DELAYED), [125], [45]),
    Case("--node-deletion-delay-timeout=0s", after(9, ends, annotations=DELAYED), [], [5]),
    Case("--node-deletion-batcher-interval=30s", staggered, [5, 20], [35, 35]),
]
CASES = SOFT + [case._replace(given=AT_ONCE) for case in HARD]
COVERED = flags_of(CASES)


@each_of(CASES)
def test_a_flag_changes_how_a_node_goes(case):
    case.check()


@pytest.mark.parametrize(
    ("annotation", "flag", "evicted"), [("true", False, True), ("false", True, False), ("yes", True, False)]
)
@pytest.mark.parametrize("others", [[], [resident("p")]], ids=["empty", "occupied"])
def test_a_daemons_annotation_beats_the_flags(others, annotation, flag, evicted):
    flags = f"{AT_ONCE} --daemonset-eviction-for-empty-nodes={flag} --daemonset-eviction-for-occupied-nodes={flag}"
    world = after(20, lambda world: world, daemon(annotation), *others)(policy(flags))
    assert ("ns/d" in world.cluster.evicted, world.cloud.terminated) == (evicted, ["n"])


def test_static_and_expendable_pods_are_not_evicted():
    static = resident("static", owner=None, annotations={"kubernetes.io/config.mirror": "x"})
    scenario = after(
        20, lambda world: (evictions(world), ends(world)), static, resident("x", priority=-11), resident("p")
    )
    assert scenario(policy(AT_ONCE)) == ([(5, "p", 30)], [10])


def test_a_node_ends_as_soon_as_its_delay_annotation_goes():
    world = fleet(policy(AT_ONCE), "n", annotations=DELAYED)
    world.run(33)
    world.cluster.put(replace(world.cluster.nodes["n"], deletion_delayed=False))
    world.run(5)
    assert ends(world) == [33]
