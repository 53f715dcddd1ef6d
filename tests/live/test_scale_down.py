"""Nodes go only when their pods can, and a removal that is cut short leaves no trace."""

from tests.rig.aws import TEMPLATE_TAG
from tests.rig.kubelet import node_name
from tests.rig.rig import EAGER_SCALE_DOWN
from tests.rig.waiting import wait_for

REMOVAL_TAINT = "ToBeDeletedByClusterAutoscaler"
EVICTED = 'cluster_autoscaler_evicted_pods_total{eviction_result="succeeded"}'
EVICTIONS_REFUSED = 'cluster_autoscaler_evicted_pods_total{eviction_result="failed"}'


def marks(rig):
    """By node, what keeps pods off it, if anything does."""
    found = {}
    for node in rig.nodes():
        tainted = any(taint["key"] == REMOVAL_TAINT for taint in node["spec"].get("taints", ()))
        if words := ["tainted"] * tainted + ["cordoned"] * node["spec"].get("unschedulable", False):
            found[node["metadata"]["name"]] = " and ".join(words)
    return found


def test_empty_nodes_go_down_to_the_groups_minimum(rig):
    rig.aws.create_group("cpu", "m5.large", min_size=1, desired=3)
    rig.aws.create_group("gpu", "g5.xlarge", desired=1)
    rig.wait_nodes(4)
    trimtab = rig.trimtab(*EAGER_SCALE_DOWN)

    rig.wait_nodes(1)
    trimtab.wait_loops()

    assert (rig.aws.sizes(), marks(rig)) == ({"cpu": 1}, {})
    assert len(trimtab.logged(msg="terminated instance")) == 3
    assert trimtab.complaints() == []


def test_an_underused_node_is_drained_and_then_that_very_instance_ends(rig):
    rig.kubelet.hold_boot = rig.kubelet.hold_deletions = True
    rig.aws.create_group("cpu", "m5.xlarge", desired=3)
    first, middle, last = rig.aws.instances("cpu")
    rig.deploy_on("big", [first, last], {"cpu": "2500m"})
    rig.deploy_on("small", [middle, middle], {"cpu": "400m"})
    rig.kubelet.hold_boot = False
    rig.wait_nodes(3)
    rig.wait_running(4)
    trimtab = rig.trimtab(*EAGER_SCALE_DOWN)

    wait_for(lambda: str(rig.pods("small")).count("EvictionByEvictionAPI") == 2, "both evictions")
    trimtab.wait_loops()
    assert marks(rig) == {node_name(middle): "tainted and cordoned"}
    assert rig.aws.instances("cpu") == [first, middle, last], "its pods have not stopped yet"

    rig.kubelet.hold_deletions = False
    rig.wait_nodes(2)
    assert {pod["spec"]["nodeName"] for pod in rig.wait_running(4)} == {node_name(first), node_name(last)}
    trimtab.wait_loops()
    assert (rig.aws.desired("cpu"), rig.aws.instances("cpu")) == (2, [first, last])
    assert trimtab.complaints() == []


def test_a_disruption_budget_paces_drains_whatever_the_parallelism(rig):
    rig.kubelet.hold_boot = True
    # The taint sends every replacement to the other group.
    rig.aws.create_group("old", "m5.xlarge", desired=3, tags={f"{TEMPLATE_TAG}/taint/old": ":NoSchedule"})
    rig.aws.create_group("new", "m5.2xlarge", min_size=1, desired=1)
    rig.deploy_on("web", rig.aws.instances("old"), {"cpu": "800m"})
    rig.kubelet.hold_boot = False
    rig.wait_nodes(4)
    rig.wait_running(3)
    budgets = f"/apis/policy/v1/namespaces/{rig.namespace}/poddisruptionbudgets"
    spec = {"minAvailable": 3, "selector": {"matchLabels": {"app": "web"}}}
    rig.kube.create(budgets, {"metadata": {"name": "web"}, "spec": spec})
    trimtab = rig.trimtab(*EAGER_SCALE_DOWN, "--max-drain-parallelism=10")

    trimtab.wait_loops()
    assert not trimtab.logged(msg="removing node")

    rig.kubelet.hold_pods = True
    rig.kube.patch(f"{budgets}/web", {"spec": {"minAvailable": 2}})
    wait_for(lambda: rig.aws.desired("old") < 3, "the first drain")
    trimtab.wait_loops()
    assert (rig.aws.desired("old"), len(trimtab.logged(msg="removing node"))) == (2, 1)

    rig.kubelet.hold_pods = False
    rig.wait_nodes(1)
    rig.wait_running(3)
    assert rig.aws.sizes() == {"new": 1}
    assert (trimtab.metric(EVICTED), trimtab.metric(EVICTIONS_REFUSED)) == (3, 0)


def test_a_protected_pod_that_lands_on_a_chosen_node_saves_it(rig):
    rig.aws.create_group("chosen", "m5.2xlarge", desired=1)
    # With room here, only the second look at the node can stop the removal.
    rig.aws.create_group("spare", "m5.2xlarge", min_size=1, desired=1)
    rig.wait_nodes(2)
    [instance] = rig.aws.instances("chosen")
    trimtab = rig.trimtab(*EAGER_SCALE_DOWN, "--node-delete-delay-after-taint=4s")
    wait_for(lambda: marks(rig), "the taint")

    metadata = {"name": "late", "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}}
    spec = {"nodeName": node_name(instance), "containers": [{"name": "main", "image": "pause"}]}
    rig.kube.create(f"/api/v1/namespaces/{rig.namespace}/pods", {"metadata": metadata, "spec": spec})

    wait_for(lambda: not marks(rig), "the taint and the cordon to come off")
    trimtab.wait_loops()
    assert (rig.aws.instances("chosen"), marks(rig), len(rig.running())) == ([instance], {}, 1)
    [kept] = trimtab.complaints()
    assert f"{rig.namespace}/late" in kept["cause"]


def test_a_restart_undoes_its_own_marks_and_leaves_a_persons_cordon(rig):
    rig.aws.create_group("cpu", "m5.large", desired=2)
    ours, theirs = rig.wait_nodes(2)
    rig.kube.patch(f"/api/v1/nodes/{theirs}", {"spec": {"unschedulable": True}})
    first = rig.trimtab(*EAGER_SCALE_DOWN, "--node-delete-delay-after-taint=1h", "--leader-elect=false")
    wait_for(lambda: marks(rig) == dict.fromkeys((ours, theirs), "tainted and cordoned"), "both taints")
    first.kill()

    second = rig.trimtab("--leader-elect=false")

    wait_for(lambda: "tainted" not in str(marks(rig)), "the taints to come off")
    second.wait_loops()
    assert (marks(rig), rig.aws.sizes()) == ({theirs: "cordoned"}, {"cpu": 2})
