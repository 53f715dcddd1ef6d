"""One decision, with CapacityQuotas."""

import pytest

from tests.builders import GPU, TAG, ZONE, bought, decide, group, node, pods, removed
from tests.flags.cases import Case, buying, each_of, flags_of, sized
from tests.headroom.objects import BUFFERS, QUOTAS, WHOLE, buffer, quota, status_of, verdicts
from trimtab.kube.checks.access import needs
from trimtab.kube.codec.kinds import RESOURCES
from trimtab.plan.up.chain import SCORES
from trimtab.report.run.refusals import Refusals

CPU, FIVE = group("cpu", "m5.xlarge"), pods(5, WHOLE)
ML = {"matchLabels": {"team": "ml"}}
CASES = [Case("--capacity-quotas-enabled", buying([CPU], FIVE, quota({"nodes": 2})), {"cpu": 5}, {"cpu": 2})]
COVERED = flags_of(CASES)


def ml_group(name, kind="m5.xlarge", **fields):
    return group(name, kind, tags={TAG + "label/team": "ml"}, **fields)


@each_of(CASES)
def test_flag(case):
    case.check()


@pytest.mark.parametrize("expander", SCORES)
def test_groups_share_a_quota_and_the_rest_goes_elsewhere(expander):
    groups = [
        ml_group("a", price=1, max_size=1),
        ml_group("b", price=1),
        group("dear", "m5.xlarge", price=2, max_size=3),
    ]
    decided = decide(groups, pods(9, WHOLE), quota({"cpu": 11}, selector=ML), expander=(expander,), **QUOTAS)
    nodes = bought(decided)
    assert (nodes.pop("dear"), sum(nodes.values())) == (3, 2)
    assert 'exceeded quota: "CapacityQuota/cap", resources: cpu' in str(Refusals(decided.unplaced[0]))


@pytest.mark.parametrize(("limits", "nodes"), [({"memory": "50Gi"}, 3), ({"nodes": 0}, 0), ({"nodes": 4, "cpu": 4}, 1)])
def test_the_tightest_limit_holds(limits, nodes):
    assert bought(decide([CPU], FIVE, quota(limits), **QUOTAS)).get("cpu", 0) == nodes


@pytest.mark.parametrize("resource", [GPU, "a10g"])
def test_devices_count_before_they_appear(resource):
    tags = {TAG + "label/k8s.amazonaws.com/accelerator": "a10g"}
    gpus = group("gpu", "g5.12xlarge", members=["young"], size=2, tags=tags)
    young = node("young", "g5.12xlarge", devices=False, age=10)
    decided = decide([gpus, CPU], young, pods(5, {GPU: 4}), quota({resource: 13}), **QUOTAS)
    assert bought(decided) == {"gpu": 1}


def test_a_group_that_may_launch_into_the_selected_zone_counts():
    groups = [group("both", "m5.xlarge", zones="ab", price=1), group("b", "m5.xlarge", zones="b", price=2)]
    in_a = quota({"nodes": 1}, selector={"matchLabels": {ZONE: "us-east-1a"}})
    assert bought(decide(groups, FIVE, in_a, **QUOTAS)) == {"both": 1, "b": 4}


def test_a_quota_that_is_overdrawn_reports_its_use_and_removes_nothing():
    nodes = [sized("a", labels={"team": "ml"}), sized("unmanaged", labels={"team": "ml"}), sized("other")]
    busy = [pods(1, WHOLE, each.key, on=each.key) for each in nodes]
    limits = quota({"nodes": 1, "memory": "1Ti"}, selector=ML)
    decided = decide([ml_group("ml", members=["a"])], nodes, busy, FIVE, limits, **QUOTAS)
    status = status_of(decided, "cap")
    assert (bought(decided), removed(decided)) == ({}, [])
    assert status.fields == {"observedGeneration": 1, "used": {"resources": {"nodes": "2", "memory": "32Gi"}}}
    assert verdicts(status) == {"valid": (True, "ValidationSucceeded"), "Reconciled": (True, "ReconciliationSucceeded")}


def test_buffers_get_what_real_pods_leave_of_a_quota():
    decided = decide([CPU], pods(2, WHOLE), buffer(5), quota({"nodes": 3}), **QUOTAS, **BUFFERS)
    assert (bought(decided), decided.unplaced) == ({"cpu": 3}, [])


def test_the_doctor_asks_whether_a_status_may_be_written():
    wanted = needs([each for each in RESOURCES if each.name == "CapacityQuota"], "ns", lease="", status="")
    assert ("capacityquotas/status", ("update",)) in [(each.resource, each.verbs) for each in wanted if each.purpose]


MALFORMED = {
    "whole number": quota({"cpu": "500m"}),
    "cannot be negative": quota({"nodes": -1}),
    "not a quantity": quota({"nodes": "few"}),
    "`$.limits.resources`": quota(None),
    "with values": quota({"nodes": 1}, selector={"matchExpressions": [{"key": "a", "operator": "In"}]}),
    "'Like'": quota({"nodes": 1}, selector={"matchExpressions": [{"key": "a", "operator": "Like"}]}),
}


@pytest.mark.parametrize("why", MALFORMED)
def test_a_malformed_quota_says_why_and_only_its_neighbour_caps(why):
    decided = decide([CPU], FIVE, MALFORMED[why], quota({"nodes": 4}, "sound"), **QUOTAS)
    valid = status_of(decided, "cap").conditions[0]
    assert (bought(decided), valid.holds, valid.reason) == ({"cpu": 4}, False, "ValidationFailed")
    assert why in valid.message
