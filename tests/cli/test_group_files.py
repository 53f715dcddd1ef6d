"""Groups from the AWS CLI's output, from eksctl's file, and from the catalog alone."""

import json

import pytest
import yaml

from tests.builders import GPU
from tests.cli.manifests import SAMPLES, added, bare_node, groups_of, node_group, sample, template, workload
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import COMMANDS
from trimtab.cli.inputs.load import load_inputs
from trimtab.cloud.aws.catalog import load_catalog

AWS, EKSCTL, EFA = SAMPLES / "aws.yaml", SAMPLES / "eksctl.yaml", "vpc.amazonaws.com/efa"
ASGS, TEMPLATES, *_ = yaml.safe_load_all(AWS.read_text())


def described(*arguments):
    inputs = load_inputs(parse(COMMANDS["plan"], list(map(str, arguments))))
    return {group.name: group for group in inputs.store.cloud.groups}


def sizes(group):
    return group["min"], group["size"], group["max"]


def test_a_node_group_takes_option_tags_and_may_be_wholly_reserved(saved):
    tags = {"k8s.io/cluster-autoscaler/node-template/autoscaling-options/scaledownunneededtime": "2h"}
    group = described("-f", saved(node_group("g", maxSize=4, capacityType="reserved", tags=tags)))["g"]
    assert (group.reserved, group.options) == (4, {"scale_down_unneeded_time": 7200})


def test_each_answer_of_aws_shapes_the_group(planned):
    plan = planned("-f", AWS)
    gpu, weighted = groups_of(plan).values()
    assert gpu["allocatable"].items() >= {GPU: "3", EFA: "1", "ephemeral-storage": "90214Mi"}.items()
    assert (gpu["instanceTypes"], gpu["labels"]["team"], sizes(gpu)) == (["g99.xlarge"], "ml", (0, 1, 4))
    assert (weighted["capacityType"], weighted["max"], weighted["allocatable"]["ephemeral-storage"]) == (
        "spot",
        10,
        "181452Mi",
    )
    assert list(map(str, described("-f", AWS)["eks-gpu-1234"].taints)) == [f"{GPU}:NoSchedule"]
    assert plan["warnings"] == []


def test_a_missing_answer_is_named_with_the_command_that_gives_it(planned, saved):
    plan = planned("-f", saved(ASGS))
    assert list(groups_of(plan)) == ["weighted"]
    assert "skipped, because version $Default of launch template gpu is not in the input" in plan["warnings"][0]
    assert "`aws ec2 describe-launch-template-versions --launch-template-id lt-1`" in plan["warnings"][1]


def test_without_its_launch_template_a_group_has_the_type_of_its_nodes(planned, saved):
    entries = saved(json.dumps(ASGS["AutoScalingGroups"][:1]))  # As --query leaves them.
    plan = planned("-f", entries, "-f", saved(sample("cluster.yaml", "List")["items"][0]))
    assert (plan["groups"][0]["instanceTypes"], plan["scaleDown"][0]["node"]) == (["g5.xlarge"], "one")


def test_an_empty_answer_opens_no_catalog_and_a_partial_one_is_said_to_be(planned, saved):
    plan = planned("-f", saved({"AutoScalingGroups": [], "NextToken": "x"}, workload()))
    assert plan["unplaced"][0]["reasons"][0]["reason"] == "NoNodeGroups"
    assert "one page of several" in plan["warnings"][0]


def test_eksctl_groups(planned):
    blend, fabric, picked = groups_of(planned("-f", EKSCTL)).values()
    assert [sizes(each) for each in (blend, fabric, picked)] == [(0, 0, 5), (0, 0, 1), (1, 1, 3)]
    assert (blend["zones"], blend["capacityType"], blend["labels"]["team"]) == (["us-east-1b"], "spot", "web")
    assert blend["allocatable"].items() >= {"cpu": "3920m", "pods": "20", "ephemeral-storage": "181452Mi"}.items()
    assert (fabric["allocatable"][EFA], fabric["labels"]["eks.amazonaws.com/nodegroup"]) == ("4", "fabric")
    assert (picked["instanceTypes"], picked["labels"]["eks.amazonaws.com/capacityType"]) == (["g6e.xlarge"], "SPOT")
    taints = [str(taint) for group in described("-f", EKSCTL).values() for taint in group.taints]
    assert taints == ["dedicated=web:NoSchedule", f"{GPU}:NoSchedule"]


def test_eksctl_groups_have_the_discovery_tags_that_eksctl_gives(planned):
    plan = planned("-f", EKSCTL, "--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/prod")
    assert list(groups_of(plan)) == ["fabric", "picked"]
    assert "Skipped the groups that no discovery flag matches: blend." in plan["assumptions"]


def test_an_eksctl_groups_members_are_the_nodes_with_its_label(planned, saved):
    node = bare_node("n") | {"metadata": {"name": "n", "labels": {"alpha.eksctl.io/nodegroup-name": "blend"}}}
    assert planned("-f", EKSCTL, "-f", saved(node))["scaleDown"] == [{"node": "n", "group": "blend", "moves": []}]


def test_a_group_in_both_eksctls_file_and_the_answer_of_aws_counts_once(planned):
    assert list(groups_of(planned("-f", EKSCTL, "-f", AWS))) == ["blend", "eks-gpu-1234", "picked", "weighted"]


def test_an_eksctl_group_takes_its_launch_template_from_the_input(planned, saved):
    config = sample("eksctl.yaml", "ClusterConfig") | {"nodeGroups": None}
    config["managedNodeGroups"] = [
        {"name": "g", "instanceTypes": ["m5.large"], "launchTemplate": {"id": "lt-1", "version": 10}}
    ]
    assert planned("-f", saved(config, TEMPLATES))["groups"][0]["allocatable"]["ephemeral-storage"] == "181452Mi"


def test_mistakes_in_an_eksctl_file(refused, saved):
    said = refused("-f", saved(EKSCTL.read_text().replace('"web:NoSchedule"', "[web]")))
    assert ":22: taints.dedicated is a list" in said
    said = refused("-f", saved(EKSCTL.read_text().replace("minSize: 0\n    maxSize: 5", "maxSize: 1")))
    assert ":10: group blend has minSize 2, desiredCapacity 2 and maxSize 1" in said


@pytest.fixture
def few_types(monkeypatch):
    """A plan over all of them takes a quarter of a second."""
    names = ("m5.large", "m6g.large", "m5.2xlarge", "c5n.18xlarge", "g6e.xlarge", "g6e.12xlarge", "p4d.24xlarge")
    catalog = {name: kind for name, kind in load_catalog().items() if name in names}
    monkeypatch.setattr("trimtab.cli.inputs.load.load_catalog", lambda _: catalog)


def asking(name="web", requests=None, **selector):
    return workload(name=name, template=template(requests or {"cpu": 1}, nodeSelector=selector))


SET_UPS = {
    "a large disk": ([asking(requests={"ephemeral-storage": "500Gi"})], {"m6g.large": 1}, "disk large enough"),
    "EFA": ([asking(requests={EFA: 1})], {"c5n.18xlarge": 1}, "every EFA interface"),
    "hugepages, out of memory": (
        [asking(requests={"memory": "4Gi", "hugepages-2Mi": "4Gi"})],
        {"m5.2xlarge": 1},
        "set aside the hugepages-2Mi",
    ),
    "a partition, beside a whole device": (
        [asking("part", {"nvidia.com/mig-1g.5gb": 1}), asking("whole", {GPU: 1})],
        {"p4d.24xlarge+mig-1g.5gb": 1, "g6e.xlarge": 1},
        "nvidia.com/mig.config=all-1g.5gb",
    ),
    "two zones": (
        [asking(zone, **{"topology.kubernetes.io/zone": f"us-east-1{zone}"}) for zone in "ab"],
        {"m6g.large+us-east-1a": 1, "m6g.large+us-east-1b": 1},
        "which is arm64",
    ),
    "spot": ([asking(**{"karpenter.sh/capacity-type": "spot"})], {"m6g.large": 1}, "estimates"),
    "Windows": ([asking(**{"kubernetes.io/os": "windows"})], {"m5.large": 1}, "estimates"),
}


@pytest.mark.parametrize(("documents", "nodes", "said"), SET_UPS.values(), ids=list(SET_UPS))
def test_the_catalogs_groups_are_set_up_as_the_pods_ask(planned, saved, few_types, documents, nodes, said):
    plan = planned("-f", saved(*documents))
    assert added(plan) == nodes
    assert said in " ".join(plan["assumptions"])


def test_a_pod_that_selects_its_clusters_own_label_is_told_what_it_needs_otherwise(planned, saved, few_types):
    prices = saved("instance_type,usd_per_hour\ng6e.xlarge,1.861")
    plan = planned("-f", saved(asking(requests={GPU: 1}, pool="gpu")), "--prices", prices)
    assert (added(plan), len(plan["unplaced"])) == ({}, 1)
    assert plan["warnings"][0].endswith("Those labels aside, the pods need 1 x g6e.xlarge, at $1.861/h")


def test_the_nearest_miss_comes_first(trimtab, saved, few_types):
    out = trimtab("plan", "-f", saved(asking(requests={GPU: 9}))).out
    assert f"p4d.24xlarge, best of 3 types:  needs 9 {GPU}, a node offers 8" in out
