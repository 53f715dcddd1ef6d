"""Templates against nodes, hazards, and the tags for the way back."""

import json
import shlex

import pytest
import yaml
from msgspec.structs import replace

from tests.builders import GPU, NOW, TAG, group, node, pod, store_of
from trimtab.accelerators.vendors import vendors_with
from trimtab.cloud.aws.checks.commands import Commands
from trimtab.cloud.aws.checks.way_back import way_back
from trimtab.files.prices import read_prices
from trimtab.model.group import Device, Instance, Listing, Price
from trimtab.model.memory import Memory
from trimtab.model.policy import Policy
from trimtab.plan.checks.hazards import check_hazards
from trimtab.plan.checks.templates import check_templates
from trimtab.plan.nodes.fleet import survey

COMMANDS = Commands("us-east-1")
TAINT = {"key": "dedicated", "value": "ml", "effect": "NoSchedule"}
TAINTED = {f"{TAG}taint/dedicated": "ml:NoSchedule"}
G5 = "g5.12xlarge"


def surveyed(made, *objects):
    store = store_of(*objects)
    store.cloud = Listing((made,))
    snapshot = store.snapshot()
    return survey(snapshot, Memory(), Policy(), NOW), snapshot


def mismatches(made, *objects):
    return list(check_templates(*surveyed(made, *objects), Policy(), NOW, COMMANDS.declare))


def hazards(made, *objects):
    fleet, snapshot = surveyed(made, *objects)
    return {each.code.name: each for each in check_hazards(fleet, snapshot.vendors, COMMANDS.declare)}


def tags_set_by(paste):
    return {each["Key"]: each["Value"] for each in json.loads(shlex.split(paste)[-1])}


def picky(**labels):
    return pod("picky", nodeSelector=labels)


MISJUDGED = {
    "time-slicing": (G5, {}, [node("n", G5, offers={GPU: "16"})], f"resources/{GPU}", "16"),
    "too much declared": (G5, {f"{TAG}resources/{GPU}": "8"}, [node("n", G5)], f"resources/{GPU}", "4"),
    "fewer pods": ("m5.xlarge", {}, [node("n", offers={"pods": "20"})], "resources/pods", "20"),
    "less memory": ("m5.xlarge", {}, [node("n", offers={"memory": "10000000Ki"})], "resources/memory", "9765Mi"),
    "a resource that pods ask for": (
        "m5.xlarge",
        {},
        [node("n", offers={"a.io/key": "2"}), pod("p", {"a.io/key": 1})],
        "resources/a.io/key",
        "2",
    ),
    "a label that pods select": (
        "m5.xlarge",
        {},
        [node("n", labels={"team": "ml"}), picky(team="ml")],
        "label/team",
        "ml",
    ),
    "a label's value": (
        "m5.xlarge",
        {f"{TAG}label/team": "web"},
        [node("n", labels={"team": "ml"})],
        "label/team",
        "ml",
    ),
    "a taint": ("m5.xlarge", {}, [node("n", taints=[TAINT])], "taint/dedicated", "ml:NoSchedule"),
}


@pytest.mark.parametrize(("kind", "tags", "objects", "key", "value"), MISJUDGED.values(), ids=list(MISJUDGED))
def test_the_tag_that_is_offered_ends_the_mismatch(kind, tags, objects, key, value):
    (finding,) = mismatches(group(kind, members=["n"], tags=tags), *objects)
    assert tags_set_by(finding.paste) == {TAG + key: value}
    assert not mismatches(group(kind, members=["n"], tags=tags | {TAG + key: value}), *objects)


@pytest.mark.parametrize(("tags", "code"), [(TAINTED, "TaintMismatch"), ({f"{TAG}label/a": "b"}, "LabelMismatch")])
def test_what_is_declared_and_no_node_has(tags, code):
    (finding,) = mismatches(group("m5.xlarge", members=["n"], tags=tags), node("n"))
    assert (finding.code.name, finding.paste) == (code, "")


HARMLESS = {
    "a little more memory": ("m5.xlarge", [node("a", offers={"memory": "15000Mi"})]),
    "what no pod goes by": ("m5.xlarge", [node("a", offers={"a.io/key": "2"}, labels={"team": "ml"})]),
    "one node lost a device": (G5, [node("a", G5), node("b", G5, offers={GPU: "3"})]),
    "a node whose plugin is down": (G5, [node("a", G5, devices=False)]),
    "one node tainted by hand": ("m5.xlarge", [node("a"), node("b", taints=[TAINT])]),
    "a passing taint": ("m5.xlarge", [node("a", taints=[TAINT | {"key": "node.kubernetes.io/memory-pressure"}])]),
    "only the larger type runs": ("m5.xlarge m5.4xlarge", [node("a", "m5.4xlarge")]),
}


@pytest.mark.parametrize(("kinds", "nodes"), HARMLESS.values(), ids=list(HARMLESS))
def test_a_difference_that_does_no_harm(kinds, nodes):
    assert not mismatches(group("g", kinds, members=[each.key for each in nodes]), *nodes)


def test_a_node_from_an_older_launch_template_is_no_witness():
    made = group("m5.xlarge", size=1, instances=(Instance("n", "id:n", outdated=True),))
    assert not mismatches(made, node("n", offers={"pods": "20"}))


HAZARDS = {
    "sister types": (group("g", "c4.xlarge c5.xlarge", price=1), [], set()),
    "unlike sizes": (group("g", "m5.xlarge c5.xlarge", price=1), [], {"UnlikeTypes"}),
    "unlike devices": (group("g", "g5.xlarge g6.xlarge", price=1, tags=TAINTED), [], {"UnlikeTypes"}),
    "no taint": (group(G5, price=1), [], {"UntaintedAccelerators"}),
    "a soft taint": (group(G5, price=1, tags={f"{TAG}taint/a": ":PreferNoSchedule"}), [], {"UntaintedAccelerators"}),
    "a taint on its nodes": (group(G5, price=1, members=["n"]), [node("n", G5, taints=[TAINT])], set()),
    "no devices": (group(G5, price=1, members=["n"], tags=TAINTED), [node("n", G5, devices=False)], {"MissingDevices"}),
    "no devices yet": (group(G5, price=1, members=["n"], tags=TAINTED), [node("n", G5, devices=False, age=9)], set()),
}


@pytest.mark.parametrize(("made", "nodes", "codes"), HAZARDS.values(), ids=list(HAZARDS))
def test_hazards(made, nodes, codes):
    assert hazards(made, *nodes).keys() == codes


def test_the_row_for_an_unknown_manufacturer_can_be_read_back():
    made, device = group(G5, price=1, tags=TAINTED), Device('Acme: "Chips"', "Z1", 2)
    made = replace(made, machines=(replace(made.machines[0], devices=(device,)),))
    assert vendors_with([yaml.safe_load(hazards(made)["UnknownManufacturer"].paste)]).maker(device)


def test_the_table_for_estimated_prices_can_be_filled_in(tmp_path):
    table = tmp_path / "prices.csv"
    table.write_text(hazards(group("m5.xlarge", capacity_type="spot"))["EstimatedPrice"].paste + "0.07")
    assert read_prices(str(table)).price(["m5.xlarge"], (), "spot", len) == Price(0.07)


def back(kind, *objects, tags=None, **fields):
    own = {"Tags": [{"Key": key, "Value": value} for key, value in (tags or {}).items()]}
    return list(way_back(*surveyed(group("g", kind, tags=tags, **fields), *objects), {"g": own}, COMMANDS))


@pytest.mark.parametrize(
    ("kind", "resources"),
    [
        ("m5.xlarge", {}),
        (G5, {}),
        ("g6f.xlarge", {GPU: "1"}),
        ("g4ad.xlarge", {"amd.com/gpu": "1", GPU: "0"}),
        ("inf2.xlarge", {"aws.amazon.com/neuron": "1", "aws.amazon.com/neuroncore": "2"}),
    ],
)
def test_the_way_back_tags_what_cluster_autoscaler_would_get_wrong(kind, resources):
    (found,) = back(kind)
    expected = {
        f"{TAG}resources/{name}": value for name, value in (resources | {"ephemeral-storage": "17223Mi"}).items()
    }
    assert found.tags == tags_set_by(found.paste) == expected


def test_the_way_back_keeps_the_labels_and_taints_that_matter():
    labels = {"team": "ml", "nvidia.com/gpu.product": "A10G", "nvidia.com/gpu.count": "4", "k8s.io/hash": "1"}
    objects = node("n", G5, labels=labels, taints=[TAINT]), picky(**{"nvidia.com/gpu.product": "A10G"})
    disk = {f"{TAG}resources/ephemeral-storage": "10Gi"}
    (found,) = back(G5, *objects, members=["n"], tags=disk | {f"{TAG}taint/dedicated": "wrong"})
    lacking = {f"{TAG}label/team": "ml", f"{TAG}label/nvidia.com/gpu.product": "A10G"} | TAINTED
    assert (tags_set_by(found.paste), found.tags) == (lacking, lacking | disk)


def test_a_group_that_is_never_empty_needs_no_tags():
    assert not back("inf2.xlarge", min_size=1)


def test_the_tags_that_eks_puts_on_a_managed_group_promise_no_labels():
    managed = group("g", "m5.xlarge", members="n", tags={"eks:cluster-name": "prod", "eks:nodegroup-name": "g"})
    assert mismatches(managed, node("n")) == []


def test_a_mismatch_says_where_the_expectation_came_from():
    made = group("g", G5, members="n", tags={f"{TAG}resources/{GPU}": "8"})
    [finding] = mismatches(made, node("n", G5, offers={"pods": "20"}))
    assert f"{GPU} 4 (tag: 8), pods 20 (catalog: " in finding.message
