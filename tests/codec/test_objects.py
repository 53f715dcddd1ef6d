import json

import pytest

from tests.builders import budget, decide, decode, group, kept, node, pod, pod_json, removed
from trimtab.kube import node_edits
from trimtab.kube.codec.kinds import BUDGET, NODE, POD


def container(cpu, **fields):
    return {"resources": {"requests": {"cpu": cpu}}} | fields


SIDECAR = container("1", restartPolicy="Always")
DEMANDS = {
    "containers add up": ({"containers": [container("1"), container("2")]}, 3000),
    "a limit stands in for a request": ({"containers": [{"resources": {"limits": {"cpu": "4"}}}]}, 4000),
    "a request of zero is a request": (
        {"containers": [{"resources": {"limits": {"cpu": "4"}, "requests": {"cpu": "0"}}}]},
        None,
    ),
    "an init container runs alone": ({"initContainers": [container("3")], "containers": [container("1")]}, 3000),
    "a sidecar runs throughout": ({"initContainers": [SIDECAR], "containers": [container("1")]}, 2000),
    "a sidecar runs beside later init containers": ({"initContainers": [SIDECAR, container("3")]}, 4000),
    "but not earlier ones": ({"initContainers": [container("3"), SIDECAR]}, 3000),
    "overhead is on top": ({"overhead": {"cpu": "250m"}}, 350),
    "a pod-level request wins": ({"resources": {"requests": {"cpu": "2"}}}, 2000),
}


@pytest.mark.parametrize(("spec", "millicores"), DEMANDS.values(), ids=list(DEMANDS))
def test_demand(spec, millicores):
    assert pod("p", **spec).shape.demand.get("cpu") == millicores


@pytest.mark.parametrize(("reason", "millicores"), [("Deferred", 4000), ("Infeasible", 2000)])
def test_a_pod_being_resized_holds_the_larger_unless_that_is_infeasible(reason, millicores):
    status = {
        "conditions": [{"type": "PodResizePending", "status": "True", "reason": reason}],
        "containerStatuses": [{"name": "main", "resources": {"requests": {"cpu": "2"}}}],
    }
    assert pod("p", {"cpu": "4"}, on="n", status=status).shape.demand["cpu"] == millicores


def test_replicas_share_a_shape_whatever_their_names_and_labels():
    assert pod("a", labels={"index": "0"}).shape is pod("b", labels={"index": "1"}).shape


def test_an_unreadable_pod_still_keeps_its_node():
    odd, _, fault = POD.read(json.dumps(pod_json("p", {"cpu": "lots"}, on="n")).encode())
    assert "lots" in fault
    decided = decide([group("m5.xlarge", members=["n", "other"])], node("n"), node("other"), odd)
    assert (removed(decided), kept(decided)) == (["other"], {"n": "UnsupportedConstraint"})


def test_an_unreadable_node_is_reported_and_kept():
    raw = {"metadata": {"name": "n"}, "spec": {"providerID": "id:n", "taints": [{"key": "k", "effect": "Novel"}]}}
    decided = decide([group("m5.xlarge", members=["n"])], NODE.read(json.dumps(raw).encode())[0])
    assert kept(decided) == {"n": "Unreadable"}
    assert [odd.subject for odd in decided.oddities] == ["node n"]


def test_an_unreadable_budget_protects_its_whole_namespace():
    selector = {"matchExpressions": [{"key": "k", "operator": "Novel"}]}
    raw = {"metadata": {"name": "b", "namespace": "ns"}, "spec": {"selector": selector}}
    odd = BUDGET.read(json.dumps(raw).encode())[0]
    assert (odd.covers(pod("ns/p")), odd.covers(pod("other/p")), odd.allowed) == (True, False, 0)


def test_an_empty_budget_selector_covers_all_and_a_missing_one_none():
    assert budget("b", 1).covers(pod("p"))
    assert not decode("PodDisruptionBudget", {"metadata": {"name": "b", "namespace": "ns"}}).covers(pod("p"))


def test_a_budget_whose_status_is_behind_allows_nothing():
    raw = {"metadata": {"name": "b", "generation": 2}, "status": {"observedGeneration": 1, "disruptionsAllowed": 3}}
    assert decode("PodDisruptionBudget", raw).allowed == 0


@pytest.mark.parametrize("cordoned_by_a_person", [False, True])
def test_releasing_a_node_undoes_only_our_marks(cordoned_by_a_person):
    spec = {"taints": [{"key": "k", "effect": "NoSchedule"}]} | (
        {"unschedulable": True} if cordoned_by_a_person else {}
    )
    raw = {"metadata": {"name": "n"}, "spec": dict(spec)}
    node_edits.mark(raw, cordon=True, at=1)
    node_edits.mark(raw, cordon=True, at=2)
    assert (len(raw["spec"]["taints"]), raw["spec"]["unschedulable"]) == (2, True)
    node_edits.release(raw)
    assert raw["spec"] == spec
