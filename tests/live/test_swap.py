"""Beside Cluster Autoscaler, in its place, and handing back to it."""

from tests.live.test_scale_down import REMOVAL_TAINT
from tests.rig import objects
from tests.rig.kubelet import node_name
from tests.rig.rig import EAGER_SCALE_DOWN, LEASE, STATUS
from tests.rig.waiting import wait_for

COVERED = {"dry-run", "leader-elect"}


def marks(rig):
    nodes = rig.nodes()
    taints = [taint["key"] for node in nodes for taint in node["spec"].get("taints", ())]
    return taints + ["cordon" for node in nodes if node["spec"].get("unschedulable")]


def test_a_dry_run_takes_no_lease_writes_nothing_and_says_what_it_would_do(rig):
    rig.aws.create_group("idle", "m5.large", desired=1)
    rig.aws.create_group("gpu", "g5.xlarge")
    rig.wait_nodes(1)
    rig.deploy("train", requests={"nvidia.com/gpu": 1})
    trimtab = rig.trimtab(*EAGER_SCALE_DOWN, "--dry-run")

    wait_for(lambda: "would add" in trimtab.log() and "would remove" in trimtab.log(), "both verdicts")
    trimtab.wait_loops()
    assert trimtab.stop() == 0

    assert (rig.aws.sizes(), marks(rig), rig.kube.find(LEASE), rig.kube.find(STATUS)) == ({"idle": 1}, [], None, None)
    events = rig.kube.list(f"/api/v1/namespaces/{rig.namespace}/events")
    assert [each for each in events if each["source"].get("component") == "cluster-autoscaler"] == []


def test_without_an_election_it_acts_though_another_holds_the_lease(rig):
    rig.kube.create(
        LEASE.rpartition("/")[0],
        {"metadata": {"name": "cluster-autoscaler"}, "spec": {"holderIdentity": "old", "leaseDurationSeconds": 3600}},
    )
    rig.aws.create_group("cpu", "m5.large")
    waiting, alone = rig.trimtab(), rig.trimtab("--leader-elect=false")
    alone.wait_loops()
    wait_for(lambda: waiting.logged(why="held by old"), "the other to stand by")
    assert waiting.metric("trimtab_loop_seconds_count") == 0


def test_a_drain_that_cluster_autoscaler_left_half_done_is_undone_with_its_cordon(rig):
    rig.aws.create_group("cpu", "m5.large", min_size=1, desired=1)
    [node] = rig.wait_nodes(1)
    taints = [
        {"key": REMOVAL_TAINT, "value": "1", "effect": "NoSchedule"},
        {"key": "DeletionCandidateOfClusterAutoscaler", "value": "1", "effect": "PreferNoSchedule"},
    ]
    rig.kube.patch(
        f"/api/v1/nodes/{node}?fieldManager=cluster-autoscaler", {"spec": {"unschedulable": True, "taints": taints}}
    )

    trimtab = rig.trimtab("--estimator=binpacking", "--profiling", "--estimator=binpacking", command=None)

    wait_for(lambda: not marks(rig), "a clean node")
    assert [each["flags"] for each in trimtab.logged(msg="these flags have no effect in trimtab")] == [
        "--estimator --profiling"
    ]


def test_sigterm_in_mid_drain_leaves_no_taint_or_cordon(rig):
    rig.kubelet.hold_boot = rig.kubelet.hold_deletions = True
    rig.aws.create_group("cpu", "m5.xlarge", desired=3)
    rig.deploy_on("web", rig.aws.instances("cpu"), {"cpu": "400m"})
    rig.kubelet.hold_boot = False
    rig.wait_nodes(3)
    rig.wait_running(3)
    trimtab = rig.trimtab(*EAGER_SCALE_DOWN)
    wait_for(
        lambda: trimtab.logged(msg="evicted pod") and "DeletionCandidateOfClusterAutoscaler" in marks(rig),
        "a drain, and a node in line",
    )

    assert trimtab.stop() == 0

    wait_for(lambda: not marks(rig), "Kubernetes to drop its own taint for the cordon")
    assert rig.aws.sizes() == {"cpu": 3}
    assert not rig.kube.get(LEASE)["spec"].get("holderIdentity")


def test_daemons_are_evicted_after_the_workloads_and_an_annotation_holds_the_instance(rig):
    rig.kubelet.hold_boot = True
    rig.aws.create_group("old", "m5.xlarge", desired=1)
    rig.aws.create_group("new", "m5.xlarge", min_size=1, desired=1)
    [instance] = rig.aws.instances("old")
    rig.deploy_on("web", [instance], {"cpu": "400m"})
    agent = objects.deployment("agent", 1, {"cpu": "10m"}) | {"kind": "DaemonSet"}
    del agent["spec"]["replicas"]
    rig.kube.create(f"/apis/apps/v1/namespaces/{rig.namespace}/daemonsets", agent)
    rig.kubelet.hold_boot = False
    rig.wait_running(3)
    hold = "delay-deletion.cluster-autoscaler.kubernetes.io/balancer"
    path = f"/api/v1/nodes/{node_name(instance)}"
    rig.kube.patch(path, {"metadata": {"annotations": {hold: "yes"}}})
    trimtab = rig.trimtab(*EAGER_SCALE_DOWN)

    wait_for(lambda: len(trimtab.logged(msg="evicted pod")) == 2, "both evictions")
    trimtab.wait_loops()
    assert [each["pod"].split("/")[1].split("-")[0] for each in trimtab.logged(msg="evicted pod")] == ["web", "agent"]
    assert rig.aws.sizes() == {"old": 1, "new": 1}

    rig.kube.patch(path, {"metadata": {"annotations": {hold: None}}})
    rig.wait_nodes(1)
