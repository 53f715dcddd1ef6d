"""Manifests whose pods have claims that no controller has made yet."""

import pytest

from tests.builders import DATA, ZONE, needs_data, spread
from tests.cli.manifests import added, node_group, template, workload

GROUPS = [node_group(zone, zones=[f"us-east-1{zone}"]) for zone in "ab"]
CLAIM = {"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"]}}
ONLY_B = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {"name": "b", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
    "provisioner": "ebs.csi.aws.com",
    "volumeBindingMode": "WaitForFirstConsumer",
    "allowedTopologies": [{"matchLabelExpressions": [{"key": ZONE, "values": ["us-east-1b"]}]}],
}
MOUNTING = {
    "claim template": workload("StatefulSet", replicas=2, volumeClaimTemplates=[CLAIM]),
    "ephemeral": workload(
        replicas=2, template=template(volumes=[{"name": "v", "ephemeral": {"volumeClaimTemplate": CLAIM}}])
    ),
}


@pytest.mark.parametrize("mounting", MOUNTING.values(), ids=list(MOUNTING))
def test_claims_follow_their_class_or_are_assumed_to_mount_anywhere(planned, saved, mounting):
    assert added(planned("-f", saved(*GROUPS, ONLY_B, mounting))) == {"b": 2}
    without = planned("-f", saved(*GROUPS, mounting))
    assert added(without) == {"a": 2}
    assert "any node can mount it" in without["assumptions"][1]


def test_a_workloads_selectors_look_in_its_own_namespace(planned, saved):
    spreading = workload(replicas=4, template=template(topologySpreadConstraints=spread(app="web")))
    assert added(planned("-f", saved(*GROUPS, spreading))) == {"a": 2, "b": 2}


def test_zone_spread_works_with_groups_that_name_no_zone(planned, saved):
    spreading = workload(replicas=4, template=template(topologySpreadConstraints=spread(app="web")))
    plan = planned("-f", saved(node_group("g"), spreading))
    assert (added(plan), "name no zone" in plan["assumptions"][1]) == ({"g": 4}, True)


@needs_data
@pytest.mark.parametrize(
    ("manifest", "kind", "nodes", "unplaced"),
    [
        ("dra-shared-claim", "g4dn.xlarge", 1, set()),
        ("dra-template-cel", "p4d.24xlarge", 0, {"UnsupportedConstraint"}),
        ("deployment-vllm-amd", "g4ad.2xlarge", 1, set()),
        ("statefulset-volumes", "m5.large", 1, set()),
    ],
)
def test_real_manifests(planned, saved, manifest, kind, nodes, unplaced):
    plan = planned("-f", saved(node_group("g", kind)), "-f", DATA / f"manifests/{manifest}.yaml")
    assert (added(plan).get("g", 0), {each["reasons"][0]["reason"] for each in plan["unplaced"]}) == (nodes, unplaced)
