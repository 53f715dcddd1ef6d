"""One set of rules for the Cluster protocol, held against both the simulator and a real API server, so that the two
cannot drift apart. `check_provider` does the same for the cloud."""

from contextlib import ExitStack

import pytest
from msgspec.structs import replace

from tests.builders import budget, decode, node, pod
from tests.rig.crds import installed
from tests.rig.waiting import wait_for
from trimtab.kube.client.api import Api
from trimtab.kube.client.config import load_config
from trimtab.kube.cluster import KubeCluster
from trimtab.model.commands import SoftTaint
from trimtab.model.custom import Condition, Status, StatusUpdate
from trimtab.model.errors import NotFound, Refused, TryLater
from trimtab.model.gang import ATOMIC, ProvisioningRequest
from trimtab.model.memory import Booking, Memory
from trimtab.model.plan import Steer
from trimtab.model.taint import STEERING_TAINT
from trimtab.sim.clock import Clock
from trimtab.sim.cluster import SimCluster

HELD = {"taints": [{"key": STEERING_TAINT, "effect": "NoSchedule"}]}
NOT_READY = {"key": "node.kubernetes.io/not-ready", "operator": "Exists"}
REQUEST = {"provisioningClassName": ATOMIC, "podSets": [{"podTemplateRef": {"name": "worker"}, "count": 1}]}


class Simulated:
    def __init__(self):
        self.cluster = SimCluster(Clock(0))

    def node(self, name, **spec):
        self.cluster.put(node(name, **spec))
        return name

    def pod(self, name, on=""):
        self.cluster.put(pod(name, on=on, labels={"app": "web"}))
        return self.find(name)

    def find(self, name):
        self.cluster.reconcile()
        return self.cluster.pods[f"ns/{name}"]

    def budget(self, name, allowed):
        self.cluster.protect(budget(name, allowed, app="web"))

    def request(self):
        if not self.cluster.others[ProvisioningRequest]:
            metadata = {"name": "train", "namespace": "ns", "uid": "train", "generation": 1}
            self.cluster.put(decode("ProvisioningRequest", {"metadata": metadata, "spec": REQUEST}))
        return self.cluster.others[ProvisioningRequest]["ns/train"]


class Real:
    def __init__(self, rig, stack):
        self._rig, self._kube, self._stack, self._requests = rig, rig.kube, stack, ""
        self._pods = f"/api/v1/namespaces/{rig.namespace}/pods"
        rig.kubelet.hold_deletions = True
        self.fence = lambda: None
        api = Api(load_config(str(rig.admin_kubeconfig)), before_write=lambda: self.fence())
        self.cluster = KubeCluster(api, rig.namespace, "status")

    def node(self, name, **spec):
        status = {"allocatable": {"pods": "9"}, "conditions": [{"type": "Ready", "status": "True"}]}
        made = self._kube.create("/api/v1/nodes", {"metadata": {"name": name}, "spec": spec, "status": status})
        return made["metadata"]["uid"]

    def pod(self, name, on=""):
        spec = {"containers": [{"name": "main", "image": "pause"}], "tolerations": [NOT_READY], "nodeName": on}
        self._kube.create(self._pods, {"metadata": {"name": name, "labels": {"app": "web"}}, "spec": spec})
        self._rig.kubelet.sync()
        return self.find(name)

    def find(self, name):
        return decode("Pod", self._kube.get(f"{self._pods}/{name}"))

    def budget(self, name, allowed):
        path, count = f"/apis/policy/v1/namespaces/{self._rig.namespace}/poddisruptionbudgets", len(self._rig.pods())
        spec = {"minAvailable": count - allowed, "selector": {"matchLabels": {"app": "web"}}}
        self._kube.create(path, {"metadata": {"name": name}, "spec": spec})
        wait_for(lambda: self._kube.get(f"{path}/{name}")["status"].get("currentHealthy") == count, "its count")

    def request(self):
        kind = {"apiVersion": "autoscaling.x-k8s.io/v1", "kind": "ProvisioningRequest"}
        if not self._requests:
            self._requests = self._stack.enter_context(
                installed(self._kube, *kind.values(), namespace=self._rig.namespace)
            )
            self._kube.create(self._requests, kind | {"metadata": {"name": "train"}, "spec": REQUEST})
        return decode("ProvisioningRequest", self._kube.get(f"{self._requests}/train"))


@pytest.fixture(params=["simulated", "real"])
def stage(request):
    with ExitStack() as stack:
        yield Real(request.getfixturevalue("rig"), stack) if request.param == "real" else Simulated()


def marks(stage, name):
    """Only trimtab's own kinds, since a real cluster adds taints of its own."""
    found = stage.cluster.read_node(name).node
    taints = [f"{each.key[:6]}={each.value}" for each in found.taints if each.key.endswith("ClusterAutoscaler")]
    return {*taints, *["cordon"] * found.cordoned, *["held"] * found.held}


def test_marks_go_on_once_and_only_ours_come_off(stage):
    cluster, ours, theirs = stage.cluster, stage.node("ours"), stage.node("theirs", unschedulable=True)
    cluster.soft_taint([SoftTaint("ours", ours, 5), SoftTaint("theirs", theirs, 5)], 60)
    cluster.soft_taint([SoftTaint("theirs", theirs, None)], 60)
    for at in (7, 8):
        cluster.mark_node("ours", ours, True, at)
        cluster.mark_node("theirs", theirs, True, at)
    assert (marks(stage, "ours"), marks(stage, "theirs")) == (
        {"Deleti=5", "ToBeDe=8", "cordon"},
        {"ToBeDe=8", "cordon"},
    )

    for _ in range(2):
        cluster.release_node("ours", ours)
        cluster.release_node("theirs", theirs)
    assert (marks(stage, "ours"), marks(stage, "theirs")) == (set(), {"cordon"})
    cluster.mark_node("ours", ours, False, 9)
    assert marks(stage, "ours") == {"ToBeDe=9"}


def test_a_node_that_has_gone_or_been_replaced_is_left_alone(stage):
    cluster = stage.cluster
    stage.node("replaced", **HELD)
    for name in ("gone", "replaced"):
        with pytest.raises(NotFound):
            cluster.mark_node(name, "an earlier uid", True, 7)
        with pytest.raises(NotFound):
            cluster.release_node(name, "an earlier uid")
        cluster.soft_taint([SoftTaint(name, "an earlier uid", 5)], 60)
        cluster.steer([Steer(name, "an earlier uid", [])])
    with pytest.raises(NotFound):
        cluster.read_node("gone")
    assert marks(stage, "replaced") == {"held"}


def test_every_node_says_which_instance_it_is(stage):
    stage.node("a", providerID="sim://a"), stage.node("b", providerID="")
    assert stage.cluster.read_provider_ids() == {"sim://a", ""}


def test_a_steered_pod_gets_its_own_node_and_every_node_is_let_go(stage):
    uids = {name: stage.node(name, **HELD) for name in "abc"}
    waiting, bound = stage.pod("waiting"), stage.pod("bound", on="c")
    pods = {"c": [waiting.key, bound.key, f"{bound.key}-gone"]}
    stage.cluster.steer([Steer(name, uid, pods.get(name, [])) for name, uid in uids.items()])
    assert (stage.find("waiting").node, [marks(stage, name) for name in uids]) == ("c", [set()] * 3)


def test_an_eviction_heeds_the_uid_and_the_budget_and_leaves_the_pod_stopping(stage):
    cluster = stage.cluster
    stage.node("a"), stage.node("b"), stage.node("empty")
    first, second, _ = stage.pod("first", on="a"), stage.pod("second", on="a"), stage.pod("other", on="b")
    cluster.evict(first.key, "an earlier uid", 30)
    cluster.evict(f"{first.key}-gone", first.uid, 30)
    stage.budget("web", 1)
    assert [each.allowed for each in cluster.read_node("a").budgets] == [1]
    assert not cluster.read_node("empty").budgets

    for _ in range(2):
        cluster.evict(first.key, first.uid, 30)
    with pytest.raises(TryLater):
        cluster.evict(second.key, second.uid, 30)
    reading = cluster.read_node("a")
    assert {each.name: each.deleted is not None for each in reading.pods} == {"first": True, "second": False}
    assert [each.allowed for each in reading.budgets] == [0]


def test_a_pod_under_two_budgets_cannot_be_evicted(stage):
    stage.node("a")
    victim = stage.pod("victim", on="a")
    stage.budget("one", 1), stage.budget("two", 1)
    with pytest.raises(Refused, match="more than one"):
        stage.cluster.evict(victim.key, victim.uid, 30)


def test_stored_state_and_notes_come_back_and_leave_each_other_alone(stage):
    cluster, kept = stage.cluster, Memory(bookings=(Booking("cpu", 2, {"0a1b2c3d4e5f": 2}),))
    assert (cluster.load_state(), cluster.read_note("note")) == (Memory(), "")
    cluster.write_note("note", "text")
    cluster.save_status(None, replace(kept, unneeded_since={"lost in a restart": 1}), 0)
    assert cluster.read_note("note") == "text"
    cluster.write_note("note", "")
    assert (cluster.load_state(), cluster.read_note("note")) == (kept, "")


def test_a_status_is_written_only_to_the_object_that_it_was_worked_out_for(stage):
    request, status = stage.request(), Status([Condition("Accepted", True, "Accepted", "it is served")])
    stale = replace(request, generation=request.generation + 1), replace(request, uid="an earlier uid")
    stage.cluster.update_statuses([StatusUpdate(each, status) for each in stale], 60)
    assert not stage.request().status.conditions
    stage.cluster.update_statuses([StatusUpdate(request, status)], 60)
    assert [(each.type, each.holds, each.since) for each in stage.request().status.conditions] == [
        ("Accepted", True, 60)
    ]


def test_every_write_to_a_real_cluster_asks_the_lease_first(rig):
    """The simulation takes that for granted."""

    def lapsed():
        raise TryLater("lapsed")

    stage = Real(rig, None)
    cluster, uid, victim, stage.fence = stage.cluster, stage.node("a", **HELD), stage.pod("victim", on="a"), lapsed
    for write in (
        lambda: cluster.mark_node("a", uid, True, 7),
        lambda: cluster.soft_taint([SoftTaint("a", uid, 5)], 60),
        lambda: cluster.steer([Steer("a", uid, [])]),
        lambda: cluster.evict(victim.key, victim.uid, 30),
        lambda: cluster.save_status(None, Memory(), 0),
        lambda: cluster.write_note("note", "text"),
    ):
        with pytest.raises(TryLater, match="lapsed"):
            write()
    assert (marks(stage, "a"), stage.find("victim").deleted) == ({"held"}, None)
