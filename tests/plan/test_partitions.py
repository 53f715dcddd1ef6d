"""Devices that are split, shared or advertised twice, and the resources that come with them."""

import pytest
from msgspec.structs import replace

from tests.builders import GPU, TAG, bought, decide, group, kept, node, pod, pods, removed
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Device
from trimtab.model.plan import Health

NEURON, CORE, EFA = "aws.amazon.com/neuron", "aws.amazon.com/neuroncore", "vpc.amazonaws.com/efa"
MIG, CONFIG, STRATEGY = "nvidia.com/mig-1g.5gb", "nvidia.com/mig.config", "nvidia.com/mig.strategy"
PRODUCT = f"{GPU}.product"


def declaring(kind, labels=None, resources=None, **fields):
    tags = {f"{TAG}resources/{name}": str(amount) for name, amount in (resources or {}).items()}
    return group("g", kind, tags=tags, labels=FrozenMap(labels or {}), **fields)


def template(of, *objects):
    return decide([of], *objects, node_label_families=("nvidia.com",)).groups[0].template


def devices(of, *objects):
    return {name: count for name, count in template(of, *objects).allocatable.items() if "/" in name}


def test_four_full_mig_nodes_are_ready_and_sixty_slices_need_two_more():
    full = [[node(n, "p4d.24xlarge", devices=False, offers={MIG: "56"}), pod(n, {MIG: 56}, on=n)] for n in "abcd"]
    decided = decide([declaring("p4d.24xlarge", resources={MIG: 56}, members="abcd")], full, pods(60, {MIG: 1}))
    assert (bought(decided), decided.nodes, decided.groups[0].healthy) == ({"g": 2}, {Health.READY: 4}, True)


BALANCED = {"nvidia.com/mig-1g.10gb": 16, "nvidia.com/mig-2g.20gb": 8, "nvidia.com/mig-3g.40gb": 8}


@pytest.mark.parametrize(
    ("kind", "labels", "offered"),
    [
        ("p4d.24xlarge", {CONFIG: "all-1g.5gb", STRATEGY: "single"}, {GPU: 56}),
        ("p4d.24xlarge", {CONFIG: "all-1g.5gb", STRATEGY: "mixed"}, {MIG: 56}),
        ("p4d.24xlarge", {CONFIG: "all-1g.5gb"}, {GPU: 56, MIG: 56}),
        ("p4d.24xlarge", {CONFIG: "all-disabled", STRATEGY: "mixed"}, {GPU: 8}),
        ("p5.48xlarge", {CONFIG: "all-balanced"}, BALANCED),
        ("g5.xlarge", {CONFIG: "all-1g.5gb"}, {GPU: 1}),
        ("g5.xlarge", {f"{GPU}.replicas": "4"}, {GPU: 4}),
        ("p4d.24xlarge", {CONFIG: "all-1g.5gb", STRATEGY: "mixed", f"{GPU}.replicas": "2"}, {MIG: 112}),
    ],
)
def test_a_groups_labels_say_how_its_gpus_are_split(kind, labels, offered):
    assert devices(declaring(kind, labels)) == offered


def test_the_mig_strategy_is_read_from_any_node():
    assert devices(declaring("p4d.24xlarge", {CONFIG: "all-1g.5gb"}), node("n", labels={STRATEGY: "mixed"})) == {
        MIG: 56
    }


A100 = "NVIDIA-A100-SXM4-40GB"


@pytest.mark.parametrize(
    ("labels", "resources", "expected"),
    [
        (
            {CONFIG: "all-1g.5gb"},
            {GPU: 56},
            {PRODUCT: f"{A100}-MIG-1g.5gb", f"{GPU}.count": "56", f"{GPU}.memory": None},
        ),
        ({}, {MIG: 56}, {PRODUCT: A100, f"{MIG}.count": "56"}),
        ({}, {GPU: 32}, {PRODUCT: f"{A100}-SHARED", f"{GPU}.count": "8", f"{GPU}.replicas": "4"}),
        ({}, {f"{GPU}.shared": 32}, {PRODUCT: A100, f"{GPU}.replicas": "4"}),
    ],
)
def test_the_labels_describe_the_slices_and_the_sharing(labels, resources, expected):
    found = template(declaring("p4d.24xlarge", labels, resources)).labels
    assert {key: found.get(key) for key in expected} == expected


def test_renamed_replicas_stand_in_for_the_gpu():
    assert devices(declaring("g5.xlarge", resources={f"{GPU}.shared": 4})) == {f"{GPU}.shared": 4}


@pytest.mark.parametrize(
    ("labels", "state"), [({STRATEGY: "mixed"}, {}), ({}, {"nvidia.com/mig.config.state": "pending"})]
)
def test_a_young_node_whose_gpus_are_still_whole_is_starting(labels, state):
    labels = labels | {CONFIG: "all-1g.5gb"}
    young = node("n", "p4d.24xlarge", labels=labels | state, age=200)
    decided = decide([declaring("p4d.24xlarge", labels, members="n")], young, pod("p", {MIG: 1}))
    assert (bought(decided), kept(decided)) == ({}, {"n": "Starting"})


def test_eight_pods_need_two_time_sliced_nodes_by_a_full_nodes_example():
    full = node("n", "g4dn.2xlarge", offers={GPU: "4"}), pod("user", {GPU: 4}, on="n")
    assert bought(decide([group("g4dn.2xlarge", members="n")], *full, pods(8, {GPU: 1}))) == {"g4dn.2xlarge": 2}


def test_a_fraction_of_a_gpu_takes_one_pod():
    assert bought(decide([group("g6f.xlarge")], pods(2, {GPU: 1}))) == {"g6f.xlarge": 2}


def test_amd_partitions_follow_from_a_label_or_a_tag():
    def instinct(**declared):
        made = declaring("m5.xlarge", **declared)
        return replace(made, machines=(replace(made.machines[0], devices=(Device("AMD", "MI300X", 8),)),))

    layout = {"amd.com/compute-memory-partition": "cpx_nps4"}
    assert devices(instinct(labels=layout)) == {"amd.com/gpu": 64, "amd.com/cpx_nps4": 64}
    assert devices(instinct(resources={"amd.com/cpx_nps4": 64})) == {"amd.com/cpx_nps4": 64}


@pytest.mark.parametrize("expander", ["cheapest", "least-waste"])
@pytest.mark.parametrize(("cores", "nodes"), [(4, 1), (5, 2)])
def test_chips_and_cores_are_planned_from_one_pool(expander, cores, nodes):
    pending = pods(4, {NEURON: 1}, "chip"), pods(cores, {CORE: 1}, "core")
    decided = decide([group("g", "inf2.24xlarge")], *pending, expander=(expander,))
    assert (bought(decided), decided.unplaced) == ({"g": nodes}, [])


def test_a_pod_that_asks_for_chips_and_cores_takes_both():
    assert bought(decide([group("g", "inf2.24xlarge")], pods(2, {NEURON: 2, CORE: 4}))) == {"g": 2}


@pytest.mark.parametrize(("chips", "gone"), [(5, ["a"]), (6, [])])
def test_cores_are_not_moved_onto_chips_that_are_in_use(chips, gone):
    users = pod("cores", {CORE: 2}, on="a"), pod("chips", {NEURON: chips}, on="b")
    decided = decide([group("inf2.24xlarge", members="ab")], [node(n, "inf2.24xlarge") for n in "ab"], *users)
    assert removed(decided) == gone


@pytest.mark.parametrize("companion", [EFA, "hugepages-2Mi"])
def test_a_node_that_lacks_a_companion_is_starting_and_then_corrects_its_group(companion):
    groups, needy = [declaring("p4d.24xlarge", resources={companion: 4}, members="n")], pod("p", {GPU: 8, companion: 4})
    young = decide(groups, node("n", "p4d.24xlarge", age=200), needy)
    assert (bought(young), kept(young)) == ({}, {"n": "Starting"})
    old = decide(groups, node("n", "p4d.24xlarge"), needy)
    assert (bought(old), old.nodes) == ({}, {Health.READY: 1})
