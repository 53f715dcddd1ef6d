"""A template has the labels that follow from its hardware only where nodes are known to get them."""

import pytest
from msgspec.structs import replace

from tests.builders import GPU, bought, decide, group, kept, node, pod
from tests.plan.test_lessons import buys, taught
from trimtab.model.frozen import FrozenMap

PRODUCT, PRESENT = f"{GPU}.product", f"{GPU}.present"
NAME, KIND = "karpenter.k8s.aws/instance-gpu-name", "k8s.amazonaws.com/accelerator"
L40S = group("l40s", "g6e.xlarge")
ON_L40S = pod("p", {GPU: 1}, nodeSelector={PRODUCT: "NVIDIA-L40S"})


def t4(labels, **details):
    return node("n", "g4dn.xlarge", labels=labels, **details), pod("user", {GPU: 1}, on="n")


def t4s(**fields):
    return group("t4", "g4dn.xlarge", **fields)


def requiring(key, operator, *values, requests=None):
    terms = [{"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    return pod("p", requests or {GPU: 1}, affinity={"nodeAffinity": required})


@pytest.mark.parametrize(
    ("kind", "labels"),
    [
        (
            "g4dn.12xlarge",
            {PRODUCT: "Tesla-T4", f"{GPU}.memory": "15360", f"{GPU}.count": "4", KIND: "nvidia-tesla-t4"},
        ),
        ("g6e.xlarge", {f"{GPU}.family": "ada-lovelace", f"{GPU}.compute.major": "8", PRESENT: "true", NAME: "l40s"}),
        ("p5.48xlarge", {PRODUCT: "NVIDIA-H100-80GB-HBM3", "eks.amazonaws.com/instance-gpu-memory": "81920"}),
        ("g6f.large", {PRODUCT: "NVIDIA-L4-3Q", f"{GPU}.memory": "3072", f"{GPU}.count": "1"}),
        ("g4ad.xlarge", {"amd.com/gpu.vram": "8G", NAME: "radeon-pro-v520"}),
        ("inf2.xlarge", {"karpenter.k8s.aws/instance-accelerator-name": "inferentia2"}),
        ("m5.xlarge", {"karpenter.k8s.aws/instance-family": "m5"}),
    ],
)
def test_a_derived_label_is_counted_on_only_if_its_family_is_declared(kind, labels):
    choosy, families = pod("p", nodeSelector=labels), tuple(key.partition("/")[0] for key in labels)
    assert bought(decide([group(kind)], choosy)) == {}
    assert bought(decide([group(kind)], choosy, node_label_families=families)) == {kind: 1}


def test_feature_discovery_on_any_node_shows_that_the_next_gets_it_too():
    assert bought(decide([L40S], *t4({PRODUCT: "Tesla-T4"}), ON_L40S)) == {"l40s": 1}


def test_a_presence_label_alone_does_not():
    assert bought(decide([L40S], *t4({PRESENT: "true"}), ON_L40S)) == {}
    assert bought(decide([L40S], *t4({PRESENT: "true"}), requiring(PRESENT, "In", "true"))) == {"l40s": 1}


def test_a_tag_for_one_of_its_labels_declares_the_rest():
    tagged = replace(L40S, labels=FrozenMap({PRODUCT: "NVIDIA-L40S"}))
    assert bought(decide([tagged, t4s()], requiring(f"{GPU}.memory", "Gt", "10000"))) == {"l40s": 1}


def test_what_was_seen_outlives_the_last_gpu_node():
    memory = taught([t4s(members="n"), L40S], *t4({PRODUCT: "Tesla-T4"}))
    assert buys([t4s(), L40S], memory, ON_L40S) == {"l40s": 1}


def test_it_outlives_a_new_revision_of_the_only_gpu_group_too():
    system = group("m5.xlarge", members="s")
    memory = taught([t4s(members="n"), system], *t4({PRODUCT: "Tesla-T4"}), node("s"))
    memory = taught([t4s(revision="2"), system], node("s"), memory=memory)
    choosy = pod("p", {GPU: 1}, nodeSelector={PRODUCT: "Tesla-T4"})
    assert buys([t4s(revision="2"), system], memory, node("s"), choosy) == {"t4": 1}


@pytest.mark.parametrize(("age", "nodes"), [(3600, {"l40s": 1}), (2000, {})])
def test_it_survives_a_labeller_that_stops_and_ends_when_a_newer_node_goes_without(age, nodes):
    groups, bare = [t4s(members="n"), L40S], t4({}, age=age)
    memory = taught(groups, *bare, memory=taught(groups, *t4({PRODUCT: "Tesla-T4"}, age=3600)))
    assert buys(groups, memory, *bare, ON_L40S) == nodes


def test_a_group_whose_nodes_went_without_gets_the_labels_only_if_the_tool_is_newer_than_that():
    plain, labelled = node("o", "g6e.xlarge"), t4({PRODUCT: "Tesla-T4"})
    members = [group("l40s", "g6e.xlarge", members="o")]
    assert buys([L40S], taught(members, plain, *labelled), *labelled, ON_L40S) == {}
    assert buys([L40S], taught(members, plain), *labelled, ON_L40S) == {"l40s": 1}


def test_another_autoscalers_nodes_do_not_show_what_ours_get():
    assert bought(decide([L40S], *t4({NAME: "t4"}), requiring(NAME, "In", "l40s"))) == {}


def test_a_label_that_our_own_nodes_are_launched_with_is_expected_of_the_rest():
    assert bought(decide([t4s(members="n"), L40S], *t4({NAME: "t4"}), requiring(NAME, "In", "l40s"))) == {"l40s": 1}


def test_unless_it_is_spelt_another_way_or_only_one_groups_tag():
    wanted = requiring(KIND, "In", "nvidia-l40s")
    assert bought(decide([t4s(members="n"), L40S], *t4({KIND: "small"}), wanted)) == {}
    own = FrozenMap({KIND: "nvidia-tesla-t4"})
    assert bought(decide([t4s(members="n", labels=own), L40S], *t4(own), wanted)) == {}


def test_a_pod_that_avoids_a_label_is_not_bought_a_node_that_may_get_it():
    assert bought(decide([t4s(), L40S], requiring(PRODUCT, "NotIn", "Tesla-T4"))) == {"l40s": 1}
    assert bought(decide([t4s()], requiring(PRESENT, "DoesNotExist", requests={"cpu": 1}))) == {}


def test_a_young_node_is_starting_until_feature_discovery_reaches_it():
    groups, young = [group("l40s", "g6e.xlarge", members="y"), group("spare", "g6e.xlarge")], {"age": 200}
    waiting = decide(groups, node("y", "g6e.xlarge", **young), ON_L40S, node_label_families=("nvidia.com",))
    assert (bought(waiting), kept(waiting)) == ({}, {"y": "Starting"})
    reached = node("y", "g6e.xlarge", labels={PRODUCT: "NVIDIA-L40S"}, **young)
    assert kept(decide(groups, reached, ON_L40S, node_label_families=("nvidia.com",))) == {"y": "NeededByPendingPod"}


def test_a_young_node_waits_for_the_labels_of_its_elders():
    labels = {"nvidia.com/cuda.driver.major": "580"}
    decided = decide([t4s(members="ny")], *t4(labels), node("y", "g4dn.xlarge", age=200))
    assert kept(decided)["y"] == "Starting"
