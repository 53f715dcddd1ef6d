"""Under Cluster Autoscaler's two documented IAM policies."""

import pytest

from tests.aws.groups import NO_SPOT, only_group
from tests.rig.rbac import FULL_IAM

POLICIES = {"full": FULL_IAM, "minimal": {action for action in FULL_IAM if not action.startswith("ec2:")}}


@pytest.mark.parametrize("policy", POLICIES)
def test_a_group_is_grown_withdrawn_from_and_shrunk(aws, connect, shortage, monkeypatch, policy):
    aws.create_group("gpu", "g5.xlarge", desired=1)
    for name, value in aws.create_user(POLICIES[policy]).items():
        monkeypatch.setenv(name, value)
    shortage.dry, shortage.fails_with = {"gpu"}, NO_SPOT
    provider = connect("--nodes=0:5:gpu")

    provider.resize("gpu", 1, 3)
    assert only_group(provider).failure
    shortage.dry.clear()
    provider.resize("gpu", 3, 1)
    provider.terminate("gpu", *aws.instances("gpu"))

    listing = provider.list_groups()
    assert [(group.size, group.cannot_grow) for group in listing.groups] == [(0, "")]
    denied = [odd.message.split()[2] for odd in listing.oddities if odd.subject == "permissions"]
    lacking = ["ec2:DescribeLaunchTemplateVersions;"] if policy == "minimal" else []
    assert denied == [*lacking, "autoscaling:SetInstanceProtection;"]
