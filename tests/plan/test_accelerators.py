import pytest
from msgspec.structs import replace

from tests.builders import GPU, TAG, bought, daemon_set, decide, group, kept, node, pod, pods, refusals, removed
from trimtab.model.group import Device
from trimtab.model.plan import Health

NEURON, CORE, MIG = "aws.amazon.com/neuron", "aws.amazon.com/neuroncore", "nvidia.com/mig-1g.5gb"
FAMILIES = [
    ("g6e.xlarge", GPU),
    ("inf2.xlarge", NEURON),
    ("inf2.xlarge", CORE),
    ("trn1.2xlarge", NEURON),
    ("trn1.2xlarge", CORE),
    ("g4ad.xlarge", "amd.com/gpu"),
    ("dl1.24xlarge", "habana.ai/gaudi"),
    ("dl2q.24xlarge", "qualcomm.com/qaic"),
]
each_family = pytest.mark.parametrize(("kind", "resource"), FAMILIES)


@each_family
def test_an_empty_group_with_no_tags_grows_by_one(kind, resource):
    assert bought(decide([group(kind), group("m5.xlarge")], pod("p", {resource: 1}))) == {kind: 1}


@each_family
def test_a_node_ready_before_its_plugin_is_starting(kind, resource):
    groups = [group(kind, members=["n"]), group("spare", kind)]
    decided = decide(groups, node("n", kind, devices=False, age=360), pod("p", {resource: 1}))
    assert (bought(decided), kept(decided)) == ({}, {"n": "Starting"})


@each_family
def test_an_accelerator_node_is_judged_by_its_accelerators_alone(kind, resource):
    idle, busy = node("idle", kind), node("busy", kind)
    hog = pod("hog", {"cpu": f"{idle.allocatable['cpu']}m"}, on="idle", owner="DaemonSet")
    user = pod("user", {resource: busy.allocatable[resource]}, on="busy")
    decided = decide([group(kind, members=["idle", "busy"])], idle, busy, hog, user)
    assert (removed(decided), kept(decided)) == (["idle"], {"busy": "NotUnderutilized"})


def test_six_gpu_pods_fill_two_four_gpu_nodes():
    assert bought(decide([group("g4dn.12xlarge")], pods(6, {GPU: 1}))) == {"g4dn.12xlarge": 2}


def test_four_half_node_neuron_pods_fill_two_nodes():
    assert bought(decide([group("inf2.24xlarge")], pods(4, {NEURON: 3}))) == {"inf2.24xlarge": 2}


def test_an_nvidia_pod_never_gets_another_vendors_node():
    decided = decide([group("g4ad.xlarge"), group("dl1.24xlarge")], pod("p", {GPU: 1}))
    assert (bought(decided), set(refusals(decided).values())) == ({}, {"InsufficientResource"})


@pytest.mark.parametrize("expander", ["least-waste", "cheapest", "price"])
@pytest.mark.parametrize(("requests", "choice"), [({GPU: 1}, "g5.2xlarge"), ({"cpu": 4}, "m5.2xlarge")])
def test_the_machine_is_right_sized(expander, requests, choice):
    groups = [group("m5.2xlarge"), group("g5.2xlarge"), group("p4d.24xlarge")]
    assert bought(decide(groups, pod("p", requests), expander=(expander,))) == {choice: 1}


def test_least_waste_breaks_ties_by_accelerators_then_price():
    groups = [group("a", "g5.2xlarge", price=0.1), group("b", "m5.2xlarge", price=2), group("c", "m5.2xlarge", price=1)]
    assert bought(decide(groups, pod("p", {"cpu": 4}), expander=("least-waste",))) == {"c": 1}


def test_a_cpu_pod_gets_an_accelerator_only_if_nothing_else_serves():
    gpu, cpu = group("g5.xlarge", price=0.01), group("m5.xlarge", max_size=1)
    assert bought(decide([gpu, cpu], pods(2, {"cpu": 3}))) == {"g5.xlarge": 1, "m5.xlarge": 1}


def test_chips_and_cores_in_use_come_out_of_one_pool():
    users = pod("a", {NEURON: 2}, on="n"), pod("b", {CORE: 4}, on="n")
    decided = decide([group("inf2.24xlarge", members=["n"])], node("n", "inf2.24xlarge"), *users)
    assert str(decided.kept[0].reason).startswith("67% of its aws.amazon.com/neuron")


def test_a_node_that_offers_only_partitions_is_ready_and_teaches_its_group():
    full = node("n", "p4d.24xlarge", devices=False, offers={MIG: "56"}, age=120), pod("user", {MIG: 56}, on="n")
    decided = decide([group("p4d.24xlarge", members=["n"])], *full, pods(60, {MIG: 1}))
    assert (bought(decided), decided.nodes) == ({"p4d.24xlarge": 2}, {Health.READY: 1})


def test_a_partition_tag_stands_in_for_the_whole_gpus():
    partitioned = group("p4d.24xlarge", tags={f"{TAG}resources/{MIG}": "56"})
    assert bought(decide([partitioned], pod("p", {GPU: 1}))) == {}
    assert bought(decide([partitioned], pod("p", {MIG: 1}))) == {"p4d.24xlarge": 1}


def test_a_resource_tag_beats_the_instance_type():
    shared = group("g4dn.2xlarge", tags={f"{TAG}resources/{GPU}": "4"})
    assert bought(decide([shared], pods(8, {GPU: 1}))) == {"g4dn.2xlarge": 2}


@pytest.mark.parametrize("gpus", ["0", "3"])
def test_a_node_with_failed_devices_is_no_template(gpus):
    broken = node("n", "g4dn.12xlarge", offers={GPU: gpus})
    assert bought(decide([group("g4dn.12xlarge", members=["n"])], broken, pod("p", {GPU: 4}, age=10))) == {
        "g4dn.12xlarge": 1
    }


def test_an_accelerator_label_makes_any_node_wait_for_a_device():
    labelled = node("n", labels={"k8s.amazonaws.com/accelerator": "x"}, age=60)
    assert kept(decide([group("m5.xlarge", members=["n"])], labelled)) == {"n": "Starting"}


def test_a_resource_that_no_vendor_row_knows_still_schedules():
    tagged = group("m5.xlarge", tags={f"{TAG}resources/example.com/widget": "2"})
    assert bought(decide([tagged], pods(3, {"example.com/widget": 1}))) == {"m5.xlarge": 2}


def test_an_unknown_manufacturer_is_reported():
    plain = group("m5.xlarge")
    novel = replace(plain, machines=(replace(plain.machines[0], devices=(Device("Acme", "Rocket", 2),)),))
    assert "'Acme'" in str(decide([novel]).oddities[0])


def test_a_daemon_set_for_gpu_nodes_weighs_only_on_them():
    plugin = daemon_set("plugin", {"cpu": 2}, nodeSelector={"node.kubernetes.io/instance-type": "g5.xlarge"})
    decided = decide(
        [group("g5.xlarge"), group("m5.xlarge")], plugin, pod("a", {"cpu": 3}), pod("b", {"cpu": 3, GPU: 1})
    )
    assert (bought(decided), decided.unplaced[0].pods) == ({"m5.xlarge": 1}, ["ns/b"])
