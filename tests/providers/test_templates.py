"""Groups that say only what their next node is like: Cluster API's annotations, and what the planner makes of them."""

import json
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.builders import GPU, NOW, bought, decide, decision, node, pod, store_of
from tests.rig.machines import CAPACITY, GROUP
from trimtab.accelerators.vendors import bundled_vendors
from trimtab.cloud.clusterapi.annotations import PRICE, TemplateReader, declare
from trimtab.cloud.clusterapi.discovery import parse_discovery
from trimtab.cloud.clusterapi.wire import InfrastructureStatus, Scalable, decode
from trimtab.cloud.described import complete_group
from trimtab.cloud.prices import PriceList, PriceRow
from trimtab.cloud.soundness import flaws
from trimtab.model.errors import BadInput
from trimtab.model.group import Instance, Price
from trimtab.model.node import ARCH, INSTANCE_TYPE
from trimtab.model.policy import Policy
from trimtab.model.taint import Taint
from trimtab.plan.nodes.families import Families
from trimtab.plan.nodes.templates import build_template
from trimtab.providers import node_group

NAME = "MachineDeployment/fleet/gpu"


def described(stated=(), *, annotations=(), template=None, environment=None, prices=()):
    """The group and its problems. `stated` are capacity annotations."""
    stated = {CAPACITY + key: value for key, value in ({"cpu": "4", "memory": "16Gi"} | dict(stated)).items()}
    metadata = {"name": "gpu", "namespace": "fleet", "annotations": stated | dict(annotations)}
    raw = json.dumps({"kind": "MachineDeployment", "metadata": metadata, "spec": {"template": template or {}}})
    reader = TemplateReader(decode(raw.encode(), Scalable), parse_discovery((), environment or {}))
    group = reader.describe(InfrastructureStatus())
    return complete_group(group, bundled_vendors(), PriceList(prices)), reader.problems


def next_node(group, **flags):
    return decide([group], **flags).groups[0].template


def test_each_annotation_reaches_the_next_node():
    stated = {"ephemeral-disk": "100Gi", "maxPods": "20", "gpu-count": "2", "gpu-type": "amd.com/gpu"}
    stated |= {"labels": "team=ml, empty=", "taints": "a=b:NoSchedule,c:NoExecute"}
    group, problems = described(stated, annotations={f"{GROUP}/autoscaling-options-scaledownunneededtime": "2m"})
    new = next_node(group)
    amounts = {"cpu": 4000, "memory": 16 << 30, "ephemeral-storage": 100 << 30, "pods": 20, "amd.com/gpu": 2}
    assert (new.allocatable, new.labels["team"], new.labels["empty"], problems) == (amounts, "ml", "", [])
    assert new.taints == (Taint("a", "NoSchedule", "b"), Taint("c", "NoExecute"))
    assert group.options == {"scale_down_unneeded_time": 120}


def test_one_mistake_in_a_list_costs_only_itself_and_a_zero_is_no_amount():
    group, problems = described({"labels": "team=ml,oops", "taints": "a:NoShedule,b:NoSchedule", "maxPods": "0"})
    assert (group.labels, group.taints, len(problems)) == ({"team": "ml"}, (Taint("b", "NoSchedule"),), 2)
    assert next_node(group).allocatable["pods"] == 110


def test_only_the_labels_that_cluster_api_passes_on_count_and_annotations_win():
    passed = ["node-role.kubernetes.io/gpu", "a.node-restriction.kubernetes.io/b", "node.cluster.x-k8s.io/c"]
    labels = dict.fromkeys([*passed, "team", "a.node-role.kubernetes.io/b", "xnode.cluster.x-k8s.io/c"], "x")
    taints = [{"key": key, "value": "old", "effect": "NoSchedule", "propagation": "Always"} for key in "ab"]
    template = {"metadata": {"labels": labels}, "spec": {"taints": taints}}
    group, _ = described({"labels": f"{passed[0]}=y", "taints": "a=new:NoSchedule"}, template=template)
    assert group.labels == dict(zip(passed, "yxx", strict=True))
    assert [each.value for each in group.taints] == ["new", "old"]


@pytest.mark.parametrize(("variable", "arch"), [("arm64", "arm64"), ("z80", "amd64")])
def test_the_default_architecture_comes_from_the_environment(variable, arch):
    assert next_node(described(environment={"CAPI_SCALE_ZERO_DEFAULT_ARCH": variable})[0]).labels[ARCH] == arch


def test_a_dra_driver_and_attach_limits_are_there_from_zero():
    group, _ = described({"gpu-count": "2", "dra-driver": "gpu.example.com", "csi-driver": "disk.example.com=8"})
    snapshot = store_of().snapshot()
    policy = Policy(enable_csi_node_aware_scheduling=True)
    template = build_template(group, {}, Families(snapshot, {}, {}, policy), snapshot, policy)
    assert [(each.driver, len(each.devices)) for each in template.slices] == [("gpu.example.com", 2)]
    assert (template.limits.limits, GPU in template.node.allocatable) == ({"disk.example.com": 8}, False)


def test_a_price_is_from_the_file_then_the_annotation_then_an_estimate():
    typed, annotated = {"labels": f"{INSTANCE_TYPE}=Standard_NC6"}, {PRICE: "1.25"}
    assert described(annotations=annotated)[0].price == Price(1.25)
    assert described(typed, annotations=annotated, prices=[PriceRow("standard_nc6", 2)])[0].price == Price(2)
    assert described(prices=[PriceRow(NAME.lower(), 3)])[0].price == Price(3)
    plain, gpu = (described(each)[0].price for each in ({}, {"gpu-count": "1", "gpu-type": GPU}))
    assert (plain.estimated, 0 < plain.hourly < gpu.hourly) == (True, True)


MISTAKES = {
    "memory": "16 gigs",
    "gpu-count": "1",
    "gpu-type": "nvidia-tesla-t4",
    "labels": "team",
    "taints": "a=b:Never",
    "csi-driver": "disk=many",
    "maxpods": "20",
}


@pytest.mark.parametrize("word", MISTAKES)
def test_a_bad_annotation_is_named_and_the_rest_stands(word):
    group, [problem] = described({word: MISTAKES[word]})
    assert (CAPACITY + word in problem, group.machines[0].capacity["cpu"]) == (True, 4000)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.dictionaries(
        st.sampled_from([*MISTAKES, "cpu", "maxPods", "dra-driver"]),
        st.text("01e9.-=,:/aGi \u0663", max_size=8) | st.sampled_from([GPU, "a=b:NoSchedule", "1e999", "2"]),
    ),
    st.text("01e9.-naif", max_size=5),
)
def test_whatever_the_annotations_hold_the_group_can_be_planned_on(stated, price):
    group, _ = described(stated, annotations={PRICE: price})
    assert (list(flaws([group])), len(decide([group], pod("web")).groups)) == ([], 1)


@pytest.mark.parametrize("rule", ["asg:tag=a", "clusterapi", "clusterapi:team", "clusterapi:=ml"])
def test_a_bad_rule_is_answered_with_the_form(rule):
    with pytest.raises(BadInput, match="write clusterapi:namespace="):
        parse_discovery([rule], {})


def test_doctors_command_adds_to_what_is_declared():
    group, _ = described({"labels": "team=ml"})
    words = shlex.split(
        declare(group, {"cpu": 3500, GPU: 2}, {"a": "b c"}, [Taint(GPU, "NoSchedule")]).replace("\\\n", "")
    )
    assert words[:7] == ["kubectl", "annotate", "--overwrite", "-n", "fleet", "machinedeployment", "gpu"]
    new = next_node(described(annotations=(each.split("=", 1) for each in words[7:]))[0])
    assert (new.allocatable["cpu"], new.allocatable[GPU], new.taints) == (3500, 2, (Taint(GPU, "NoSchedule"),))
    assert (new.labels["team"], new.labels["a"]) == ("ml", "b c")


def offering(**resources):
    made = node_group("gpu", size=0, max_size=9, resources={"cpu": 4, "memory": "16Gi"} | resources)
    return complete_group(made, bundled_vendors(), PriceList())


DEVICES = [
    {GPU: 2},
    {GPU: 1 << 40},
    {"nvidia.com/mig-1g.5gb": 7},
    {GPU: 1, "nvidia.com/mig-1g.5gb": 7},
    {"aws.amazon.com/neuron": 2, "aws.amazon.com/neuroncore": 4},
    {"gpu.intel.com/xe": 1},
    {"example.com/fpga": 1},
]


@pytest.mark.parametrize("devices", DEVICES, ids=" ".join)
def test_a_node_is_bought_for_any_vendors_devices_and_then_awaited(devices):
    group, wants = offering(**devices), pod("model", {max(devices): 1})
    assert devices.items() <= next_node(group).allocatable.items()
    assert bought(decide([group], wants)) == {"gpu": 1}
    launched = replace(group, size=1, instances=(Instance("new", "id:new"),))
    assert bought(decide([launched], wants, node("new", age=90))) == {}


def test_what_a_node_offers_is_learned_whatever_instance_type_it_names():
    group = offering(**{GPU: 1})
    launched = replace(group, size=1, instances=(Instance("old", "id:old"),))
    memory = decision([launched], node("old", "g5.xlarge", offers={GPU: "4"})).memory
    new = next_node(group, memory=memory, now=NOW + 60)
    assert (new.allocatable[GPU], new.allocatable["cpu"] < 4000, new.labels[INSTANCE_TYPE]) == (4, True, "g5.xlarge")
