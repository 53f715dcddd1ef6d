"""The annotations and controllers that decide whether a node may go."""

import pytest
from msgspec.structs import replace

from tests.builders import SAFE_TO_EVICT, budget, group, node, pod
from tests.flags.cases import (
    CA,
    GOES,
    SCRATCH,
    controller,
    fate_of_n,
    marks,
    policy,
    resident,
    world_with,
)
from trimtab.model.objects import Replace
from trimtab.model.workload import ReplicaSet


def annotated(name, value, *others, **details):
    return fate_of_n(resident(annotations={CA + name: value}, **details), *others)


PINNED = {"kubernetes.io/hostname": "n"}
FATES = {
    "safe, with local storage": (annotated("safe-to-evict", "true", volumes=SCRATCH), GOES),
    "safe, with nowhere to go": (annotated("safe-to-evict", "true", nodeSelector=PINNED), "NoPlaceToMovePods"),
    "unsafe": (annotated("safe-to-evict", "false"), "NotSafeToEvict"),
    "unsafe, but a daemon": (annotated("safe-to-evict", "false", owner="DaemonSet"), GOES),
    "running to completion": (
        annotated("safe-to-evict", "on-completion", nodeSelector=PINNED, owner=None),
        "BlockedByOnCompletionPod",
    ),
    "completed": (annotated("safe-to-evict", "on-completion", status={"phase": "Succeeded"}), GOES),
    "every volume safe": (annotated("safe-to-evict-local-volumes", "b,a", volumes=SCRATCH), GOES),
    "one volume safe": (annotated("safe-to-evict-local-volumes", "a", volumes=SCRATCH), "LocalStorage"),
    "volume names are not trimmed": (annotated("safe-to-evict-local-volumes", "a, b", volumes=SCRATCH), "LocalStorage"),
    "a daemon by annotation": (annotated("daemonset-pod", "true", owner="Ray", nodeSelector=PINNED), GOES),
    "no daemon by annotation": (annotated("daemonset-pod", "false", owner="Ray"), "CustomController"),
    "disabled": (fate_of_n(annotations={f"{CA}scale-down-disabled": "true"}), "ScaleDownDisabledAnnotation"),
    "not disabled": (fate_of_n(annotations={f"{CA}scale-down-disabled": "false"}), GOES),
    "its controller is listed": (fate_of_n(resident(), Replace(ReplicaSet, [controller("ReplicaSet")])), GOES),
    "controllers cannot be listed": (fate_of_n(resident(), Replace(ReplicaSet, [], "forbidden")), GOES),
    "a system pod with a budget": (
        fate_of_n(pod("kube-system/p", on="n", age=1), replace(budget("b", 1), key="kube-system/b")),
        GOES,
    ),
}


@pytest.mark.parametrize(("scenario", "expected"), FATES.values(), ids=list(FATES))
def test_what_pods_and_nodes_say_of_themselves(scenario, expected):
    assert scenario(policy("")) == expected


def test_the_timer_runs_while_a_pod_completes():
    job = resident(annotations={SAFE_TO_EVICT: "on-completion"})
    world = world_with(policy("--scan-interval=30s"), [group("g", "m5.xlarge", members=["n"])], node("n"), job)
    assert marks(world, 11.5) == []
    world.cluster.put(replace(job, finished=True))
    assert marks(world, 1) == [("n", 12)]
