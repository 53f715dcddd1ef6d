"""Pending pods get the nodes that they need, once, and the real scheduler agrees."""

import json

import pytest

from tests.rig import objects
from tests.rig.aws import TEMPLATE_TAG
from tests.rig.rig import EAGER_SCALE_DOWN, STATUS
from tests.rig.waiting import wait_for

GPU = {"nvidia.com/gpu": 1}
INSTANCE_TYPE = "node.kubernetes.io/instance-type"


def types_by_app(rig):
    types = {node["metadata"]["name"]: node["metadata"]["labels"][INSTANCE_TYPE] for node in rig.nodes()}
    return {pod["metadata"]["labels"]["app"]: types[pod["spec"]["nodeName"]] for pod in rig.running()}


@pytest.mark.parametrize(
    ("on_inf2", "on_trn1"), [("neuron", "neuroncore"), ("neuroncore", "neuron")], ids=["chips-cores", "cores-chips"]
)
def test_each_vendors_empty_group_grows_by_one_node_for_one_pod(rig, on_inf2, on_trn1):
    whole_chip = {"neuron": {"aws.amazon.com/neuron": 1}, "neuroncore": {"aws.amazon.com/neuroncore": 2}}
    wants = {
        "g6e.xlarge": GPU,
        "inf2.xlarge": whole_chip[on_inf2],
        "trn1.2xlarge": whole_chip[on_trn1] | {"cpu": 6},
        "g4ad.xlarge": {"amd.com/gpu": 1},
        "dl1.24xlarge": {"habana.ai/gaudi": 1},
    }
    families = {instance_type.partition(".")[0]: instance_type for instance_type in wants}
    for family, instance_type in families.items():
        rig.aws.create_group(family, instance_type)
        # Either Neuron pod could otherwise take the Trainium node.
        only = {INSTANCE_TYPE: instance_type} if family == "inf2" else {}
        rig.deploy(family, requests=wants[instance_type], nodeSelector=only)
    trimtab = rig.trimtab()

    rig.wait_running(5)
    trimtab.wait_loops()

    assert rig.aws.sizes() == dict.fromkeys(families, 1)
    assert types_by_app(rig) == families
    assert trimtab.complaints() == []


def test_nvidia_pods_never_get_amd_nodes_and_share_the_nvidia_ones(rig):
    rig.aws.create_group("amd", "g4ad.xlarge")
    rig.deploy("model", 6, GPU)
    trimtab = rig.trimtab()

    wait_for(lambda: trimtab.metric("trimtab_unplaced_pods") == 6, "the pods to be turned down")
    trimtab.wait_loops()
    assert rig.aws.sizes() == {}
    assert "nvidia.com/gpu" in trimtab.logged(msg="cannot place pods")[0]["why"]

    rig.aws.create_group("nvidia", "g4dn.12xlarge")
    rig.wait_running(6)
    trimtab.wait_loops()
    assert rig.aws.sizes() == {"nvidia": 2}
    assert [(each["old"], each["new"]) for each in trimtab.logged(msg="resized group")] == [("0", "2")]


def test_a_slow_device_plugin_and_a_flap_cause_no_second_purchase_and_no_removal(rig):
    rig.kubelet.hold_plugins = True
    rig.aws.create_group("small", "g5.xlarge")
    rig.aws.create_group("large", "g5.2xlarge")
    rig.deploy("model", requests=GPU)
    trimtab = rig.trimtab(*EAGER_SCALE_DOWN)
    [node] = rig.wait_nodes(1)
    bought = rig.aws.instances("small")

    for ready in ("True", "False", "True"):
        conditions = [{"type": "Ready", "status": ready}]
        rig.kube.patch(f"/api/v1/nodes/{node}/status", {"status": {"conditions": conditions}}, "strategic-merge")
        trimtab.wait_loops()
        assert trimtab.metric('cluster_autoscaler_nodes_count{state="notStarted"}') == 1

    rig.kubelet.hold_plugins = False
    rig.wait_running(1)
    trimtab.wait_loops()
    assert (rig.aws.sizes(), rig.aws.instances("small")) == ({"small": 1}, bought)
    assert not trimtab.logged(msg="removing node")


def test_a_crash_while_nodes_boot_buys_nothing_twice(rig):
    def booked():
        state = json.loads(rig.kube.get(STATUS)["data"]["trimtab-state"])
        return sorted((each["group"], each["nodes"], *each["seats"].values()) for each in state["bookings"])

    rig.kubelet.hold_boot = True
    rig.aws.create_group("cpu", "m5.xlarge")
    rig.aws.create_group("gpu", "g5.xlarge")
    rig.deploy("web", 4, {"cpu": "1500m"}, nodeSelector={INSTANCE_TYPE: "m5.xlarge"})
    rig.deploy("model", 1, GPU)
    wait_for(lambda: str(rig.pods()).count("Unschedulable") == 5, "the scheduler to give up on every pod")
    first = rig.trimtab("--leader-elect=false")
    wait_for(lambda: rig.aws.sizes() == {"cpu": 2, "gpu": 1}, "the purchase")
    first.kill()
    assert booked() == [("cpu", 2, 2), ("gpu", 1, 1)]

    second = rig.trimtab("--leader-elect=false")
    second.wait_loops()
    assert booked() == [("cpu", 2, 2), ("gpu", 1, 1)]

    rig.kubelet.hold_boot = False
    rig.wait_running(5)
    wait_for(lambda: booked() == [], "the bookings to be used up")
    assert rig.aws.sizes() == {"cpu": 2, "gpu": 1}


def test_label_and_taint_tags_decide_which_pods_a_group_is_for(rig):
    tags = {f"{TEMPLATE_TAG}/label/team": "ml", f"{TEMPLATE_TAG}/taint/dedicated": "ml:NoSchedule"}
    rig.aws.create_group("ml", "m5.large", tags=tags)
    rig.aws.create_group("anyone", "m5.2xlarge")
    toleration = {"key": "dedicated", "value": "ml"}
    rig.deploy("member", nodeSelector={"team": "ml"}, tolerations=[toleration])
    rig.deploy("gatecrasher", nodeSelector={"team": "ml"})
    rig.deploy("web")
    trimtab = rig.trimtab()

    rig.wait_running(2)
    trimtab.wait_loops()

    assert rig.aws.sizes() == {"ml": 1, "anyone": 1}
    assert types_by_app(rig) == {"member": "m5.large", "web": "m5.2xlarge"}
    assert trimtab.metric("trimtab_unplaced_pods") == 1


def test_daemon_sets_take_their_share_of_a_new_node(rig):
    rig.aws.create_group("small", "c6g.large")
    rig.aws.create_group("large", "c6g.xlarge")
    agent = objects.deployment("agent", 1, {"memory": "1500Mi"}) | {"kind": "DaemonSet"}
    del agent["spec"]["replicas"]
    rig.kube.create(f"/apis/apps/v1/namespaces/{rig.namespace}/daemonsets", agent)
    rig.deploy("web", requests={"memory": "2Gi"})
    trimtab = rig.trimtab()

    rig.wait_running(2)
    trimtab.wait_loops()

    assert rig.aws.sizes() == {"large": 1}


def test_a_group_named_by_flag_grows_to_the_flags_maximum_with_only_aws_region_set(rig):
    rig.aws.create_group("named", "m5.large", discovery=False)
    rig.aws.create_group("tagged", "m5.large")
    rig.deploy("web", 3, {"cpu": "1500m"})
    trimtab = rig.trimtab("--nodes=0:2:named", env={"AWS_DEFAULT_REGION": None})

    rig.wait_running(2)
    trimtab.wait_loops()

    assert rig.aws.sizes() == {"named": 2}


def test_odd_nodes_and_groups_are_reported_once_and_left_alone(rig):
    odd_nodes = {"fargate-ip-10-0-0-1": "aws:///us-east-1a/0f1e2d/fargate-ip-10-0-0-1", "on-premises": ""}
    for name, provider_id in odd_nodes.items():
        status = {"conditions": [{"type": "Ready", "status": "True"}], "allocatable": {"cpu": "250m", "pods": "1"}}
        node = {"metadata": {"name": name}, "spec": {"providerID": provider_id}, "status": status}
        rig.kube.create("/api/v1/nodes", node)
    rig.aws.create_group("unheard-of", "zz9.huge")
    rig.aws.create_group("sound", "m5.large")
    rig.deploy("web", requests={"cpu": "1500m"})
    trimtab = rig.trimtab(*EAGER_SCALE_DOWN)

    rig.wait_running(1)
    wait_for(lambda: len(trimtab.complaints()) >= 3, "the three reports")
    trimtab.wait_loops()

    assert rig.aws.sizes() == {"sound": 1}
    assert sorted(each["what"] for each in trimtab.complaints()) == [
        "group unheard-of",
        "node fargate-ip-10-0-0-1",
        "node on-premises",
    ]
    assert len(rig.nodes()) == 3
    assert not trimtab.logged(msg="removing node")
