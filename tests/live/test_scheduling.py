"""Spread, anti-affinity, volumes and device claims: the real scheduler binds every pod, and no node is spare."""

from collections import Counter

import pytest

from tests.rig import rbac
from tests.rig.kubelet import SLICES
from tests.rig.rig import EAGER_SCALE_DOWN, NO_DRA
from tests.rig.tools import SERVES_DRA
from tests.rig.waiting import wait_for

ZONE = "topology.kubernetes.io/zone"
ZONES = {"a": "us-east-1a", "b": "us-east-1b", "c": "us-east-1c"}
DRA = "/apis/resource.k8s.io/v1"


def create_zonal_groups(rig, desired=0):
    for name, zone in ZONES.items():
        rig.aws.create_group(name, "m5.xlarge", zone=zone, desired=desired)


def spread_over_zones(app, **options):
    constraint = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    return {"topologySpreadConstraints": [constraint | {"labelSelector": {"matchLabels": {"app": app}}} | options]}


def one_to_a_node(app):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": app}}}
    return {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}


def volume_in(rig, zone):
    """Bind a claim to an EBS volume, and return what a pod says to mount it."""
    name = f"{rig.namespace}-data"
    volumes = "/api/v1/persistentvolumes"
    claims = f"/api/v1/namespaces/{rig.namespace}/persistentvolumeclaims"
    there = {"key": "topology.ebs.csi.aws.com/zone", "operator": "In", "values": [zone]}
    volume = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Gi"},
        "csi": {"driver": "ebs.csi.aws.com", "volumeHandle": "vol-0123456789abcdef0"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [there]}]}},
    }
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "volumeName": name}
    rig.kube.create(volumes, {"metadata": {"name": name}, "spec": volume})
    # If the binder sees the claim first, it does not look again for 15 seconds.
    wait_for(lambda: rig.kube.get(f"{volumes}/{name}")["status"]["phase"] == "Available", "the binder to see it")
    rig.kube.create(claims, {"metadata": {"name": name}, "spec": claim})
    wait_for(lambda: rig.kube.get(f"{claims}/{name}")["status"]["phase"] == "Bound", "the claim to be bound")
    return {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]}


def gpu_where(rig, expression):
    """Create the driver's class and a claim template, and return what a pod says to claim such a GPU."""
    any_gpu = "device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'"
    device_class = {"metadata": {"name": "gpu.nvidia.com"}, "spec": {"selectors": [{"cel": {"expression": any_gpu}}]}}
    wanted = {"deviceClassName": "gpu.nvidia.com", "selectors": [{"cel": {"expression": expression}}]}
    claim = {"devices": {"requests": [{"name": "gpu", "exactly": wanted}]}}
    template = {"metadata": {"name": "gpu"}, "spec": {"spec": claim}}
    rig.kube.create(f"{DRA}/deviceclasses", device_class)
    rig.kube.create(f"{DRA}/namespaces/{rig.namespace}/resourceclaimtemplates", template)
    return {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]}


def wait_unschedulable(rig, count):
    """So that trimtab's first plan sees them all."""

    def refused():
        conditions = (each for pod in rig.pods() for each in pod["status"].get("conditions", ()))
        return sum(each.get("reason") == "Unschedulable" for each in conditions)

    wait_for(lambda: refused() == count, f"the scheduler to give up on {count} pods")


def settled_sizes(rig, trimtab, pods):
    """The groups' sizes, once that many pods run and trimtab has had the time to buy more. No node may be empty."""
    running = rig.wait_running(pods)
    trimtab.wait_loops()
    assert {node["metadata"]["name"] for node in rig.nodes()} == {pod["spec"]["nodeName"] for pod in running}
    return rig.aws.sizes()


def pods_by_zone(rig, app):
    zones = {node["metadata"]["name"]: node["metadata"]["labels"][ZONE] for node in rig.nodes()}
    return Counter(zones[pod["spec"]["nodeName"]] for pod in rig.running(app))


def test_pods_spread_over_zones_grow_each_zones_group_alike(rig):
    create_zonal_groups(rig, desired=1)
    rig.deploy("filler", 3, {"cpu": 3})
    rig.wait_running(3)
    rig.deploy("web", 12, {"cpu": 3}, **spread_over_zones("web"))
    wait_unschedulable(rig, 12)
    trimtab = rig.trimtab()

    assert settled_sizes(rig, trimtab, pods=15) == {"a": 5, "b": 5, "c": 5}
    assert pods_by_zone(rig, "web") == dict.fromkeys(ZONES.values(), 4)
    assert trimtab.complaints() == []


def test_min_domains_opens_three_empty_zones_for_pods_that_one_node_could_hold(rig):
    create_zonal_groups(rig)
    rig.deploy("web", 6, {"cpu": "100m"}, **spread_over_zones("web", minDomains=3))
    wait_unschedulable(rig, 6)
    trimtab = rig.trimtab()

    assert settled_sizes(rig, trimtab, pods=6) == {"a": 1, "b": 1, "c": 1}
    assert pods_by_zone(rig, "web") == dict.fromkeys(ZONES.values(), 2)
    assert trimtab.complaints() == []


def test_replicas_that_shun_each_other_get_a_node_each_in_one_purchase(rig):
    rig.aws.create_group("cpu", "m5.xlarge", desired=3)
    rig.deploy("web", 3, {"cpu": "100m"}, **one_to_a_node("web"))
    rig.wait_running(3)
    rig.kubelet.hold_boot = True
    rig.scale("web", 13)
    wait_unschedulable(rig, 10)
    trimtab = rig.trimtab()

    wait_for(lambda: rig.aws.desired("cpu") > 3, "the purchase")
    trimtab.wait_loops()
    assert rig.aws.sizes() == {"cpu": 13}

    rig.kubelet.hold_boot = False
    assert settled_sizes(rig, trimtab, pods=13) == {"cpu": 13}
    assert [(each["old"], each["new"]) for each in trimtab.logged(msg="resized group")] == [("3", "13")]
    assert trimtab.complaints() == []


def test_a_node_stays_while_its_pod_could_only_go_beside_its_twin(rig):
    rig.aws.create_group("cpu", "m5.xlarge", desired=2)
    rig.deploy("twin", 2, {"cpu": "100m"}, **one_to_a_node("twin"))
    rig.wait_running(2)
    trimtab = rig.trimtab(*EAGER_SCALE_DOWN)

    assert settled_sizes(rig, trimtab, pods=2) == {"cpu": 2}
    assert not trimtab.logged(msg="removing node")

    # A node that has to stay anyway is a home for one of them, and only one.
    rig.aws.create_group("fixed", "m5.2xlarge", min_size=1, desired=1)
    wait_for(lambda: rig.aws.desired("cpu") < 2, "a drain")
    rig.wait_nodes(2)
    assert settled_sizes(rig, trimtab, pods=2) == {"cpu": 1, "fixed": 1}
    assert len(trimtab.logged(msg="removing node")) == 1
    assert trimtab.complaints() == []


def test_a_bound_volume_grows_only_the_group_in_its_zone(rig):
    create_zonal_groups(rig)
    rig.deploy("database", **volume_in(rig, ZONES["b"]))
    wait_unschedulable(rig, 1)
    trimtab = rig.trimtab()

    assert settled_sizes(rig, trimtab, pods=1) == {"b": 1}
    assert trimtab.complaints() == []


def test_a_role_that_forbids_volume_claims_strands_only_the_pods_that_have_one(rig):
    rbac.create_account(rig.kube, "no-claims", rbac.without("persistentvolumeclaims"))
    rig.control_plane.write_kubeconfig(rig.kubeconfig, rbac.request_token(rig.kube, 3600, "no-claims"))
    create_zonal_groups(rig)
    rig.deploy("database", **volume_in(rig, ZONES["b"]))
    rig.deploy("web", nodeSelector={ZONE: ZONES["c"]})
    wait_unschedulable(rig, 2)
    trimtab = rig.trimtab()

    assert settled_sizes(rig, trimtab, pods=1) == {"c": 1}
    turned_off, stranded = sorted(trimtab.complaints(), key=lambda each: each["msg"] == "cannot place pods")
    assert turned_off["what"] == "volume claims"
    assert turned_off["detail"].startswith("turned off, because persistentvolumeclaims may not be listed")
    assert f"{rig.namespace}/database-" in stranded["pods"]
    assert "cannot evaluate volume claims" in stranded["why"]


# Each rules out the T4, which is the cheaper.
ONLY_THE_L40S = {
    "by name": "device.attributes['gpu.nvidia.com'].productName == 'NVIDIA L40S'",
    "by memory": "device.capacity['gpu.nvidia.com'].memory.compareTo(quantity('40Gi')) >= 0",
}


@pytest.mark.skipif(not SERVES_DRA, reason="this Kubernetes does not serve resource.k8s.io/v1")
@pytest.mark.parametrize("selector", ONLY_THE_L40S.values(), ids=list(ONLY_THE_L40S))
def test_a_gpu_claim_gets_one_node_from_zero_and_keeps_it_until_released(rig, selector):
    rig.kubelet.dra_groups = {"t4", "l40s"}
    rig.kubelet.hold_plugins = True
    rig.aws.create_group("t4", "g4dn.xlarge")
    rig.aws.create_group("l40s", "g6e.xlarge")
    rig.deploy("model", **gpu_where(rig, selector))
    wait_for(lambda: "resourceClaimStatuses" in str(rig.pods()), "the pod's claim")
    wait_unschedulable(rig, 1)
    trimtab = rig.trimtab(*EAGER_SCALE_DOWN)

    rig.wait_nodes(1)
    bought = rig.aws.instances("l40s")
    wait_for(lambda: trimtab.metric('cluster_autoscaler_nodes_count{state="notStarted"}') == 1, "a starting node")
    trimtab.wait_loops()
    assert (rig.aws.sizes(), rig.kube.list(SLICES), rig.running()) == ({"l40s": 1}, [], [])

    rig.kubelet.hold_plugins = False
    assert settled_sizes(rig, trimtab, pods=1) == {"l40s": 1}
    assert "nvidia.com/gpu" not in rig.nodes()[0]["status"]["allocatable"]
    assert rig.aws.instances("l40s") == bought
    assert not trimtab.logged(msg="removing node")

    rig.scale("model", 0)
    rig.wait_nodes(0)
    trimtab.wait_loops()
    assert (rig.aws.sizes(), rig.kube.list(SLICES)) == ({}, [])
    assert len(trimtab.logged(msg="resized group")) == 1
    assert trimtab.complaints() == []


@pytest.mark.skipif(SERVES_DRA, reason="this Kubernetes serves resource.k8s.io/v1")
def test_a_server_without_resource_claims_earns_one_message_and_scales_as_ever(rig):
    rig.aws.create_group("cpu", "m5.xlarge")
    rig.deploy("web")
    wait_unschedulable(rig, 1)
    trimtab = rig.trimtab()

    assert settled_sizes(rig, trimtab, pods=1) == {"cpu": 1}
    assert len(trimtab.logged(what="resource claims", detail=NO_DRA)) == 1
    assert trimtab.complaints() == []
