"""One decision, with buffers."""

import pytest
from msgspec.structs import replace

from tests.builders import GPU, apart, bought, decide, decode, group, kept, node, pod, pods, refusals, removed, spread
from tests.flags.cases import Case, buying, deciding, each_of, flags_of
from tests.headroom.objects import (
    BUFFERS,
    WHOLE,
    bare_buffer,
    buffer,
    manifest,
    scalable,
    status_of,
    template,
    verdicts,
)
from trimtab.model.headroom import ResourceQuota
from trimtab.model.objects import Replace
from trimtab.model.pod import Owner
from trimtab.model.policy import Bounds

CPU = group("cpu", "m5.xlarge")
CHUNK, WEB = {"name": "chunk"}, {"apiGroup": "apps", "kind": "Deployment", "name": "web"}
SOURCES = [template({"cpu": 2, "memory": "1Gi"}), scalable("Deployment", "web", {"cpu": 1}, replicas=7)]
CONTROLLER, INJECTION = "--capacity-buffer-controller-enabled", "--capacity-buffer-pod-injection-enabled"


def planned(groups, *objects, **settings):
    return decide(groups, *objects, **BUFFERS | settings)


def fleet(*names, **fields):
    return [group("cpu", "m5.xlarge", members=names, **fields)], [node(name) for name in names]


def warns_of_admission(decided):
    return sum("admission" in each.message for each in decided.oddities)


CASES = [
    Case(CONTROLLER, buying([CPU], buffer(2)), {}, {"cpu": 2}, INJECTION),
    Case(INJECTION, buying([CPU], buffer(2)), {}, {"cpu": 2}, CONTROLLER),
    Case(
        "--capacity-buffer-pod-dry-run-enabled=false",
        deciding(warns_of_admission, [CPU], buffer(1), buffer(1, name="other")),
        1,
        0,
        CONTROLLER,
    ),
]
COVERED = flags_of(CASES)


@each_of(CASES)
def test_flag(case):
    case.check()


SIZES = {
    "replicas": ({"podTemplateRef": CHUNK, "replicas": 3}, 3),
    "limits alone": ({"podTemplateRef": CHUNK, "limits": {"cpu": 9, "memory": "64Gi"}}, 4),
    "limits cap replicas": ({"podTemplateRef": CHUNK, "replicas": 3, "limits": {"memory": "2Gi"}}, 2),
    "a percentage rounds up": ({"scalableRef": WEB, "percentage": 30}, 3),
    "replicas above the percentage": ({"scalableRef": WEB, "percentage": 30, "replicas": 5}, 5),
    "replicas below the percentage": ({"scalableRef": WEB, "percentage": 200, "replicas": 5}, 14),
    "none": ({"podTemplateRef": CHUNK, "replicas": 0}, 0),
}


@pytest.mark.parametrize(("spec", "size"), SIZES.values(), ids=list(SIZES))
def test_size(spec, size):
    decided = planned([CPU], SOURCES, bare_buffer(**spec))
    status = status_of(decided)
    assert status.fields["replicas"] == sum(len(node) for each in decided.scale_up for node in each.nodes) == size
    assert status.fields["podTemplateRef"] == spec.get("podTemplateRef")
    assert verdicts(status)["ReadyForProvisioning"] == (True, "AttributesSetSuccessfully")
    assert verdicts(status)["Provisioning"] == ((True, "FakePodsInjected") if size else (False, "BufferIsEmpty"))


MALFORMED = {
    "either podTemplateRef or scalableRef": {"replicas": 1},
    "not both": {"replicas": 1, "podTemplateRef": CHUNK, "scalableRef": WEB},
    "no size": {"podTemplateRef": CHUNK, "percentage": 10},
    ">= 0 - at `$.replicas`": {"podTemplateRef": CHUNK, "replicas": -1},
    "'lots' is not a quantity": {"podTemplateRef": CHUNK, "limits": {"cpu": "lots"}},
    f"request none of {GPU}": {"podTemplateRef": CHUNK, "limits": {GPU: 1}},
    "PodTemplate ns/gone does not exist": {"podTemplateRef": {"name": "gone"}, "replicas": 1},
    "Deployment ns/gone does not exist": {"scalableRef": WEB | {"name": "gone"}, "replicas": 1},
    "kind and apiGroup": {"scalableRef": WEB | {"apiGroup": "example.com"}, "replicas": 1},
    "2,000,000,000 pods": {"podTemplateRef": CHUNK, "replicas": 2_000_000_000},
}


@pytest.mark.parametrize("why", MALFORMED)
def test_a_malformed_buffer_says_why_and_only_its_neighbour_buys(why):
    decided = planned([CPU], SOURCES, bare_buffer(**MALFORMED[why]), buffer(1, name="sound"))
    status = status_of(decided)
    assert bought(decided) == {"cpu": 1}
    assert verdicts(status) == {
        "ReadyForProvisioning": (False, "error"),
        "Provisioning": (False, "NotReadyForProvisioning"),
    }
    assert why in status.conditions[0].message
    assert any(why in each.message for each in decided.oddities)


def test_a_buffer_of_another_strategy_is_left_to_its_own_controller():
    decided = planned([CPU], SOURCES, bare_buffer(podTemplateRef=CHUNK, replicas=1, provisioningStrategy="a/standby"))
    assert (bought(decided), decided.statuses) == ({}, [])


def test_a_template_whose_claims_cannot_be_known_buys_nothing():
    decided = planned([CPU], buffer(1, resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "gpu"}]))
    assert (bought(decided), verdicts(status_of(decided))["Provisioning"]) == ({}, (False, "FailedToMakeFakePods"))


def test_injection_alone_goes_by_the_status_that_another_controller_wrote():
    ready = {"type": "ReadyForProvisioning", "status": "True"}
    resolved = bare_buffer(status={"podTemplateRef": CHUNK, "replicas": 2, "conditions": [ready]}, replicas=9)
    decided = decide([CPU], SOURCES, resolved, capacity_buffer_pod_injection_enabled=True)
    assert (bought(decided), list(verdicts(status_of(decided)))) == ({"cpu": 2}, ["Provisioning"])


def test_a_workloads_newest_pod_beats_its_template_and_its_namesakes():
    def replica(name, cpu, owner, age):
        made = pod(name, {"cpu": cpu}, on="big", labels={"app": owner.rpartition("-")[0]}, age=age)
        return replace(made, owner=Owner("ReplicaSet", owner))

    running = [replica("old", 1, "web-1", 90), replica("new", 3, "web-2", 60), replica("other", 1, "web-api-1", 30)]
    decided = planned([CPU], SOURCES, running, bare_buffer(scalableRef=WEB, replicas=3))
    assert (bought(decided), warns_of_admission(decided)) == ({"cpu": 3}, 0)


def test_buffers_share_what_their_namespaces_resource_quota_leaves():
    allowance = manifest(
        "ResourceQuota", "q", spec={"hard": {"requests.cpu": 20}}, status={"used": {"requests.cpu": 9}}
    )
    decided = planned([CPU], decode("ResourceQuota", allowance), buffer(2, name="a"), buffer(2, name="b"))
    assert [status_of(decided, name).condition("LimitedByQuotas").holds for name in "ab"] == [False, True]
    assert bought(decided) == {"cpu": 3}


def test_resource_quotas_that_cannot_be_read_are_not_vouched_for():
    decided = planned([CPU], Replace(ResourceQuota, (), "forbidden"), buffer(2))
    assert (bought(decided), status_of(decided).condition("LimitedByQuotas")) == ({"cpu": 2}, None)


def test_spare_pods_obey_the_scheduling_rules():
    zones = [group(zone, "m5.xlarge", zones=zone) for zone in "ab"]
    small = {"requests": {"cpu": 0.1}, "labels": {"app": "x"}}
    assert bought(planned([CPU], buffer(3, **small, affinity=apart(app="x")))) == {"cpu": 3}
    evenly = spread(fields={"minDomains": 2}, app="x")
    assert bought(planned(zones, buffer(2, **small, topologySpreadConstraints=evenly))) == {"a": 1, "b": 1}


def test_room_left_on_nodes_bought_for_other_reasons_counts():
    assert bought(planned([CPU], pod("p", {"cpu": 1}), buffer(2, {"cpu": 1}))) == {"cpu": 1}
    assert bought(planned([replace(CPU, min_size=2)], buffer(3), enforce_node_group_min_size=True)) == {"cpu": 3}


def test_the_room_of_a_nominated_pod_is_not_spare():
    groups, nodes = fleet("a")
    nominated = pod("p", WHOLE, priority=-5, status={"nominatedNodeName": "a"})
    assert bought(planned(groups, nodes, nominated, buffer(1, priority=100))) == {"cpu": 1}


@pytest.mark.parametrize("expander", ["cheapest", "least-waste", "most-pods"])
@pytest.mark.parametrize(("size", "limit"), [(3, {}), (20, {"max_nodes_total": 3}), (20, {"max_nodes_per_scaleup": 3})])
def test_real_pods_come_first_under_a_limit(expander, size, limit):
    real, wanted = pods(2, WHOLE, priority=-10), buffer(4, priority=1000)
    decided = planned([replace(CPU, max_size=size)], real, wanted, expander=(expander,), **limit)
    [purchase] = decided.scale_up
    assert purchase.nodes == [["ns/p-0"], ["ns/p-1"], ["ns/spare (spare 1)"]]
    assert (decided.pending, decided.unplaced, len(decided.unplaced_spare[0].pods)) == (2, [], 3)


def test_only_the_nodes_that_the_room_needs_are_kept():
    groups, nodes = fleet(*"abcde")
    decided = planned(groups, nodes, buffer(4, {"cpu": 1.5}))
    assert (len(removed(decided)), list(kept(decided).values())) == (3, ["NeededByBuffer"] * 2)


def test_room_on_busy_nodes_keeps_no_empty_one():
    groups, nodes = fleet("a", "b")
    assert removed(planned(groups, nodes, pod("p", {"cpu": 2.5}, on="b"), buffer(1, {"cpu": 1}))) == ["a"]


def test_moved_pods_may_not_take_the_room():
    groups, nodes = fleet("a", "b")
    assert not removed(planned(groups, nodes, pod("p", {"cpu": 1}, on="b"), buffer(1)))


def test_a_node_on_its_way_does_not_stand_in_for_a_warm_one():
    groups, nodes = fleet("a", size=2)
    assert not removed(planned(groups, nodes, buffer(1)))


def test_a_pod_that_the_limit_bars_anyway_takes_nothing_from_the_buffer():
    groups, nodes = fleet("a")
    decided = planned(
        [*groups, group("big", "m5.4xlarge")], nodes, pod("p", {"cpu": 12}), buffer(2), cores_total=Bounds(0, 8)
    )
    assert (bought(decided), removed(decided), refusals(decided)["big"]) == ({"cpu": 1}, [], "ResourceLimitReached")
