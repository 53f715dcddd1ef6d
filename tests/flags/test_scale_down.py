"""Which nodes go, and when."""

from functools import partial

import pytest
from msgspec.structs import replace

from tests.builders import GPU, SAFE_TO_EVICT, TAG, group, node, pod
from tests.control.worlds import failing, intercept
from tests.flags.cases import (
    GOES,
    ROOMY,
    SCRATCH,
    WHOLE,
    Case,
    controller,
    each_of,
    fate_of_n,
    flags_of,
    marks,
    policy,
    resident,
    world_with,
)
from trimtab.model.commands import MarkNode
from trimtab.model.errors import Refused
from trimtab.model.objects import DaemonSet, Replace
from trimtab.model.workload import Job, ReplicaSet, ReplicationController, StatefulSet

BUSY = "NotUnderutilized"
SLOWLY = "--scan-interval=30s"
QUICKLY = f"{SLOWLY} --scale-down-unneeded-time=1m"
MIRROR = {"kubernetes.io/config.mirror": "x"}


def using(cores, *others, **details):
    return fate_of_n(resident({"cpu": cores}), *others, offers={"cpu": "4"}, **details)


def using_gpus(count, **details):
    spare = node("spare", "g4dn.12xlarge")
    return fate_of_n(resident({GPU: count, "cpu": 40}), spare, kind="g4dn.12xlarge", **details)


def daemon(cores, **details):
    return pod("d", {"cpu": cores}, on="n", **{"owner": "DaemonSet"} | details)


def idle(tags=None, **details):
    groups = [group("g", "m5.xlarge", members=["n"], tags=tags)]
    return lambda policy: marks(world_with(policy, groups, node("n", **details)), 22)


def after_growth(policy):
    """Group a grows at the start. It has an idle node, and so has group b."""
    groups = [group(name, "m5.xlarge", members=[name], price=price) for name, price in (("a", 1), ("b", 2))]
    closed = [node(name, unschedulable=True) for name in "ab"]
    return marks(world_with(policy, groups, *closed, pod("p", WHOLE)), 12)


def one_at_a_time(policy):
    groups = [group("g", "m5.xlarge", members="ab")]
    return marks(world_with(replace(policy, max_scale_down_parallelism=1), groups, node("a"), node("b")), 7)


def after_a_failure(policy):
    world = world_with(policy, [group("g", "m5.xlarge", members=["n"])], node("n"))
    intercept(world, MarkNode, failing(Refused("denied"), times=1, takes_effect=True))
    return marks(world, 8)


def room_appears(policy, *also):
    """After half a minute, on a node that was there all along."""
    filler = pod("filler", {"cpu": 15}, on="roomy")
    groups = [group("g", "m5.xlarge", members=["n"])]
    world = world_with(policy, groups, node("n"), resident({"cpu": 1.5}), ROOMY, filler)
    world.run(30)
    for each in (replace(filler, finished=True), *also):
        world.cluster.put(each)
    return marks(world, 7)


CASES = [
    Case("--scale-down-enabled=false", fate_of_n(), GOES, "ScaleDownDisabled"),
    Case("--scale-down-unready-enabled=false", fate_of_n(ready=False), GOES, "ScaleDownUnreadyDisabled"),
    Case("--scale-down-utilization-threshold=0.75", using(3), BUSY, GOES),
    Case("--scale-down-utilization-threshold=0.49", using(2), GOES, BUSY),
    Case("--scale-down-utilization-threshold=0.9", fate_of_n(resident({"memory": "12Gi"})), BUSY, GOES),
    Case("--scale-down-gpu-utilization-threshold=0.75", using_gpus(3), BUSY, GOES),
    Case("--scale-down-gpu-utilization-threshold=0.49", using_gpus(2), GOES, BUSY),
    Case("--ignore-daemonsets-utilization", using(1, daemon(2)), BUSY, GOES),
    # They come off both sides: 1.2 of the 2 cores that are left is 60%.
    Case(
        "--scale-down-utilization-threshold=0.6", using(1.2, daemon(2)), BUSY, GOES, "--ignore-daemonsets-utilization"
    ),
    Case(
        "--ignore-mirror-pods-utilization",
        using(1, daemon(2, owner=None, annotations=MIRROR)),
        BUSY,
        GOES,
        given="--ignore-daemonsets-utilization",
    ),
    Case("--scale-down-unneeded-time=3m", idle(), [("n", 10)], [("n", 3)], f"{SLOWLY} --scale-down-unready-time=1m"),
    Case("--scale-down-unready-time=3m", idle(ready=False), [("n", 20)], [("n", 3)], given=QUICKLY),
    Case("--scale-down-delay-after-add=4m", after_growth, [("b", 10), ("a", 10)], [("b", 4), ("a", 4)], QUICKLY),
    Case("--scale-down-delay-type-local", after_growth, [("b", 10), ("a", 10)], [("b", 1), ("a", 11)], QUICKLY),
    Case("--scale-down-delay-after-delete=5m", one_at_a_time, [("a", 1), ("b", 1)], [("a", 1), ("b", 6)], QUICKLY),
    Case("--scale-down-delay-after-failure=6m", after_a_failure, [("n", 1), ("n", 4)], [("n", 1), ("n", 7)], QUICKLY),
    Case("--unremovable-node-recheck-timeout=2m", room_appears, [("n", 6)], [("n", 3)], given=QUICKLY),
    Case("--skip-nodes-with-system-pods=false", fate_of_n(pod("kube-system/p", on="n", age=3599)), "SystemPod", GOES),
    Case(
        "--blocking-system-pod-distruption-timeout=2h",
        fate_of_n(pod("kube-system/p", on="n", age=3601)),
        GOES,
        "SystemPod",
    ),
    Case("--skip-nodes-with-local-storage=false", fate_of_n(resident(volumes=SCRATCH)), "LocalStorage", GOES),
    Case("--skip-nodes-with-custom-controller-pods=false", fate_of_n(resident(owner="Ray")), "CustomController", GOES),
    *(
        Case(
            "--skip-nodes-with-custom-controller-pods=false",
            fate_of_n(resident(owner=kind.__name__, annotations={SAFE_TO_EVICT: "true"}), Replace(kind, [])),
            "NoController",
            GOES,
        )
        for kind in (ReplicaSet, ReplicationController, StatefulSet, Job, DaemonSet)
    ),
    *(
        Case(
            "--min-replica-count=3",
            fate_of_n(resident(owner=kind), controller(kind, replicas=2)),
            GOES,
            "MinReplicasReached",
            given="--min-replica-count=2",
        )
        for kind in ("ReplicaSet", "ReplicationController")
    ),
]
COVERED = flags_of(CASES)


@each_of(CASES)
def test_a_flag_changes_what_is_removed(case):
    case.check()


OPTIONS = {
    "scaledownutilizationthreshold": ("0.75", partial(using, 3), BUSY, GOES),
    "scaledowngpuutilizationthreshold": ("0.75", partial(using_gpus, 3), BUSY, GOES),
    "ignoredaemonsetsutilization": ("true", partial(using, 1, daemon(2)), BUSY, GOES),
    "scaledownunneededtime": ("2m", idle, [("n", 1)], [("n", 2)]),
    "scaledownunreadytime": ("2m", partial(idle, ready=False), [("n", 20)], [("n", 2)]),
    "maxnodestartuptime": ("2h", partial(fate_of_n, ready=False), GOES, "Starting"),
}


@pytest.mark.parametrize("name", OPTIONS)
def test_a_groups_own_option_beats_the_flag(name):
    value, scenario, before, after = OPTIONS[name]
    tagged = scenario(tags={f"{TAG}autoscaling-options/{name}": value})
    assert (scenario()(policy(QUICKLY)), tagged(policy(QUICKLY))) == (before, after)


@pytest.mark.parametrize("change", [node("new", "m5.large"), pod("new", on="n")], ids=["a node", "a pod"])
def test_a_finding_that_pods_fit_nowhere_lapses_when_its_grounds_change(change):
    assert room_appears(policy(QUICKLY), change) == [("n", 2)]
