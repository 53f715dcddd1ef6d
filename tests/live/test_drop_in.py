"""With only the image changed, trimtab scales up and down on the permissions that Cluster Autoscaler had."""

import re

import pytest
from botocore.exceptions import ClientError

from tests.rig import tools
from tests.rig.cycle import grow_and_drain
from tests.rig.rbac import FULL_IAM, MINIMAL_IAM
from tests.rig.rig import DISCOVERY_FLAG, EAGER_SCALE_DOWN

# What Cluster Autoscaler's chart passes when no value is set.
CHART_FLAGS = (
    "--cloud-provider=aws",
    "--namespace=kube-system",
    "--logtostderr=true",
    "--stderrthreshold=info",
    "--v=4",
)


def start(rig, actions, *flags):
    user = rig.aws.create_user(actions)
    # Or the test would pass whatever the policy said.
    ec2 = rig.aws.client("ec2", **{name.lower(): value for name, value in user.items()})
    with pytest.raises(ClientError, match="not authorized to perform: ec2:DescribeInstances"):
        ec2.describe_instances()
    executable = tools.TRIMTAB.with_name("cluster-autoscaler")
    return rig.trimtab(*CHART_FLAGS, *flags, *EAGER_SCALE_DOWN, env=user, executable=executable, command=None)


def assert_only_optional_calls_were_missed(trimtab, actions):
    """Each complaint is of a call that the policy lacks, and is made once."""
    denied = [re.findall(r"AWS denied (\w+:\w+)", str(each)) for each in trimtab.complaints()]
    assert all(denied), trimtab.complaints()
    named = [action for each in denied for action in each]
    assert sorted(named) == sorted(set(named) - actions)
    assert "pricing:GetProducts" in named


def test_the_full_policy_scales_from_zero_drains_and_scales_back_to_zero(rig):
    rig.aws.create_group("cpu", "m5.xlarge")
    trimtab = start(rig, FULL_IAM, DISCOVERY_FLAG)

    grow_and_drain(rig, trimtab, "cpu")
    rig.scale("small", 0)
    rig.wait_nodes(0)

    assert (trimtab.stop(), rig.aws.sizes()) == (0, {})
    assert_only_optional_calls_were_missed(trimtab, FULL_IAM)


def test_the_minimal_policy_serves_a_named_group_that_has_a_node_to_learn_from(rig):
    rig.aws.create_group("cpu", "m5.xlarge", desired=1, discovery=False)
    rig.wait_nodes(1)
    trimtab = start(rig, MINIMAL_IAM, "--nodes=1:5:cpu", "--aws-use-static-instance-list=false")

    grow_and_drain(rig, trimtab, "cpu")

    assert_only_optional_calls_were_missed(trimtab, MINIMAL_IAM)
