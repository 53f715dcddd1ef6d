"""Groups whose desired capacity counts something other than instances."""

import pytest

from tests.aws.groups import create_asg, create_template, edit_groups, instance, mixed, only_group
from trimtab.cloud.aws.units import Units
from trimtab.model.errors import Refused

SIZES = {
    "nodes": (Units(3, {"a": 1}, 1), 3),
    "nodes to spare": (Units(1, {"a": 1, "b": 1}, 1), 1),
    "the unfilled part is of the lightest type": (Units(10, {"a": 4}, 2), 4),
    "an odd unit still takes a node": (Units(5, {"a": 4}, 2), 2),
    "an overshoot leaves none to spare": (Units(5, {"a": 4, "b": 4}, 1), 2),
}


@pytest.mark.parametrize(("units", "nodes"), SIZES.values(), ids=list(SIZES))
def test_a_size_counts_nodes(units, nodes):
    assert units.size == nodes


def writes(front):
    return [
        call.arguments.get("DesiredCapacity") or call.arguments["ShouldDecrementDesiredCapacity"]
        for call in front.calls
        if call.action.startswith(("Set", "Terminate"))
    ]


@pytest.fixture
def weighted(aws, front):
    """Wants 9 units of 4 to 20, and has overshot to 12."""
    create_template(aws, {})
    weights = {"m5.xlarge": "2", "m5.4xlarge": "8"}
    create_asg(aws, "cpu", **mixed(*({"InstanceType": name, "WeightedCapacity": w} for name, w in weights.items())))
    members = [instance(name, WeightedCapacity=w) for name, w in {"i-1": "2", "i-2": "2", "i-3": "8"}.items()]
    state = {"Instances": members, "DesiredCapacity": 9, "MinSize": 4, "MaxSize": 20}
    edit_groups(front, lambda asg: asg.update(state))
    for action in ("SetDesiredCapacity", "TerminateInstanceInAutoScalingGroup"):
        front.answer(action, {})
    return state


def test_a_weighted_group_grows_by_its_lightest_type(weighted, front, connect):
    provider = connect()
    group = only_group(provider)
    provider.resize("cpu", 3, 5)
    assert (group.min_size, group.size, group.max_size, writes(front)) == (2, 3, 7, ["16"])


def test_ending_a_heavy_instance_after_an_overshoot_leaves_aws_none_to_end(weighted, front, connect):
    connect().terminate("cpu", "i-3")
    assert writes(front) == ["12", "true"]

    weighted["MinSize"] = 5
    with pytest.raises(Refused, match="minimum"):
        connect().terminate("cpu", "i-3")


@pytest.mark.parametrize(("unit", "one"), [("vcpu", 4), ("memory-mib", 16384)])
def test_a_size_in_vcpus_or_memory_counts_nodes_too(aws, front, connect, unit, one):
    create_template(aws, {})
    create_asg(aws, "cpu", **mixed({"InstanceRequirements": {"VCpuCount": {"Min": 4}, "MemoryMiB": {"Min": 1}}}))
    matches = [{"InstanceType": name} for name in ("m5.xlarge", "m5.2xlarge")]
    front.answer("GetInstanceTypesFromInstanceRequirements", {"InstanceTypes": matches})
    front.answer("SetDesiredCapacity", {})
    state = {"DesiredCapacityType": unit, "DesiredCapacity": 2 * one, "MaxSize": 10 * one}
    edit_groups(front, lambda asg: asg.update(state, Instances=[instance("i-1", InstanceType="m5.2xlarge")]))
    provider = connect()

    group = only_group(provider)
    provider.resize("cpu", 1, 2)

    assert (group.size, group.max_size, writes(front)) == (1, 9, [str(3 * one)])
