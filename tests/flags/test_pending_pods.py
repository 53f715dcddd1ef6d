"""Which pods are bought for."""

import pytest

from tests.builders import group, node, pod, pods, removed
from tests.flags.cases import (
    CA,
    GOES,
    WHOLE,
    Case,
    buying,
    controller,
    deciding,
    each_of,
    fate_of_n,
    flags_of,
    policy,
)
from tests.plan.test_resource_claims import CLASS, KIND, claimants, dra_node, running
from trimtab.model.memory import Memory

G = [group("g", "m5.xlarge")]
PROACTIVE = "--enable-proactive-scaleup"


def aged(seconds, delay=None):
    annotations = {f"{CA}pod-scale-up-delay": delay} if delay else {}
    return buying(G, pod("p", age=seconds, annotations=annotations), memory=Memory())


def untried(**details):
    return buying(G, pod("p", status={"phase": "Pending"}, **details))


def two_of(kind, **spec):
    """Two of its pods exist, and both are pending."""
    return buying(G, controller(kind, **spec), pods(2, WHOLE, owner=kind))


MIXED = [pod("plain", WHOLE), pods(2, WHOLE, "batch", schedulerName="batch"), pods(4, WHOLE, "ml", schedulerName="ml")]
HELD_BY_QUOTA = {"conditions": [{"type": "ReplicaFailure", "status": "True"}]}

CASES = [
    Case("--new-pod-scale-up-delay=1m", aged(59), {"g": 1}, {}),
    Case("--new-pod-scale-up-delay=58s", aged(59), {}, {"g": 1}, given="--new-pod-scale-up-delay=1m"),
    Case("--expendable-pods-priority-cutoff=-11", buying(G, pod("p", priority=-11)), {}, {"g": 1}),
    Case("--expendable-pods-priority-cutoff=-9", buying(G, pod("p", priority=-10)), {"g": 1}, {}),
    Case("--expendable-pods-priority-cutoff=1", fate_of_n(pod("p", WHOLE, on="n")), "NotUnderutilized", GOES),
    Case(
        "--expendable-pods-priority-cutoff=5",
        buying(G, node("n"), pod("filler", WHOLE, on="n"), pod("p", WHOLE, priority=5)),
        {"g": 1},
        {},
    ),
    Case("--bypassed-scheduler-names=default-scheduler", untried(), {}, {"g": 1}),
    Case("--bypassed-scheduler-names=x,batch", untried(schedulerName="batch"), {}, {"g": 1}),
    Case("--allowed-scheduler-names=batch", buying(G, MIXED), {"g": 7}, {"g": 2}),
    Case("--allowed-scheduler-names=default-scheduler,ml", buying(G, MIXED), {"g": 7}, {"g": 5}),
    Case(PROACTIVE, two_of("ReplicaSet", replicas=5), {"g": 2}, {"g": 5}),
    Case(PROACTIVE, two_of("Job", parallelism=5, completions=9, status={"succeeded": 5}), {"g": 2}, {"g": 4}),
    Case(PROACTIVE, two_of("StatefulSet", replicas=5, podManagementPolicy="Parallel"), {"g": 2}, {"g": 5}),
    Case("--pod-injection-limit=3", two_of("ReplicaSet", replicas=5), {"g": 5}, {"g": 3}, given=PROACTIVE),
    Case("--pod-injection-limit=1", two_of("ReplicaSet", replicas=5), {"g": 5}, {"g": 2}, given=PROACTIVE),
    Case("--enable-dynamic-resource-allocation=false", buying([group(KIND)], CLASS, claimants("p")), {KIND: 1}, {}),
    Case(
        "--enable-dynamic-resource-allocation=false",
        deciding(
            removed,
            [group(KIND, members=["n"])],
            [CLASS, dra_node("n"), dra_node("other"), running("p", "n", 0)],
        ),
        ["n"],
        [],
    ),
]
COVERED = flags_of(CASES)


@each_of(CASES)
def test_a_flag_changes_which_pods_count(case):
    case.check()


@pytest.mark.parametrize(
    ("annotation", "flag", "buys"),
    [("2m", "0s", False), ("1m", "0s", True), ("1s", "2m", False), ("soon", "0s", True), ("-1h", "2m", False)],
)
def test_a_pod_may_lengthen_its_own_delay_but_not_shorten_it(annotation, flag, buys):
    assert bool(aged(90, annotation)(policy(f"--new-pod-scale-up-delay={flag}"))) == buys


UNREADY_FOR_SCHEDULING = {
    "another scheduler's": untried(schedulerName="batch"),
    "gated": untried(schedulingGates=[{"name": "quota"}]),
}


@pytest.mark.parametrize("scenario", UNREADY_FOR_SCHEDULING.values(), ids=list(UNREADY_FOR_SCHEDULING))
def test_bypassing_a_scheduler_leaves_other_untried_pods_alone(scenario):
    assert scenario(policy("--bypassed-scheduler-names=default-scheduler")) == {}


def test_the_running_pods_of_a_scheduler_that_is_not_allowed_keep_their_node():
    scenario = fate_of_n(pod("p", WHOLE, on="n", schedulerName="ml"))
    assert scenario(policy("--allowed-scheduler-names=batch")) == "NotUnderutilized"


NOT_COMING = {
    "ordered": two_of("StatefulSet", replicas=5),
    "suspended": two_of("Job", parallelism=5, suspend=True),
    "over quota": two_of("ReplicaSet", replicas=5, status=HELD_BY_QUOTA),
    "complete in number": two_of("ReplicaSet", replicas=2),
}


@pytest.mark.parametrize("scenario", NOT_COMING.values(), ids=list(NOT_COMING))
def test_nothing_is_bought_ahead_for_replicas_that_are_not_about_to_be_made(scenario):
    assert scenario(policy(PROACTIVE)) == {"g": 2}


def test_a_pod_annotated_as_a_daemon_buys_nothing():
    assert buying(G, pod("p", annotations={f"{CA}daemonset-pod": "true"}))(policy("")) == {}
