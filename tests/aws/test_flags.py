"""Each of the cloud's flags, from its spelling on the command line to its effect."""

import pytest
from msgspec.structs import replace

from tests.aws.groups import only_group, types_of
from tests.aws.notices import reclaim
from tests.aws.test_session import override
from tests.builders import catalog
from tests.rig.front import Front
from tests.rig.waiting import wait_for
from trimtab.cloud.aws.catalog import write_catalog
from trimtab.model.errors import BadInput

COVERED = {
    "aws-use-static-instance-list",
    "catalog",
    "cloud-config",
    "cloud-provider",
    "interruption-queue",
    "node-group-auto-discovery",
    "nodes",
    "user-agent",
}


@pytest.fixture(autouse=True)
def one_group(aws):
    aws.create_group("cpu", "m5.large", desired=1, tags={"team": "web"})


def test_cloud_provider_takes_aws_and_refuses_a_cloud_that_is_not_served(connect):
    assert only_group(connect("--cloud-provider=aws")).name == "cpu"
    with pytest.raises(BadInput, match="--cloud-provider=gce"):
        connect("--cloud-provider=gce")


def test_node_group_auto_discovery_chooses_by_tag(connect):
    found = [types_of(connect(f"--node-group-auto-discovery=asg:tag=team={t}").list_groups()) for t in ("web", "ml")]
    assert found == [{"cpu": ["m5.large"]}, {}]


def test_nodes_sets_the_bounds(connect):
    group = only_group(connect("--nodes=1:7:cpu"))
    assert (group.min_size, group.max_size) == (1, 7)


def test_cloud_config_moves_an_endpoint(aws, connect, tmp_path):
    with Front(aws.url) as private:
        (tmp_path / "cloud.conf").write_text(override("autoscaling", private.url))
        connect(f"--cloud-config={tmp_path / 'cloud.conf'}").list_groups()
    assert private.count("DescribeAutoScalingGroups") == 1


def test_user_agent_is_on_reads_and_writes(front, connect):
    connect("--user-agent=platform/2.1").resize("cpu", 1, 2)
    assert ["trimtab platform/2.1" in call.user_agent for call in front.calls] == [True, True]


def test_a_static_instance_list_is_the_catalog_and_not_ec2(connect, tmp_path):
    write_catalog(tmp_path / "ours", {"m5.large": replace(catalog()["m5.large"], vcpus=64)})
    static, ours = "--aws-use-static-instance-list", f"--catalog={tmp_path / 'ours'}"
    found = [only_group(connect(*flags)).machines[0].capacity["cpu"] for flags in ([static, ours], [static], [ours])]
    assert found == [64_000, 2000, 2000]


def test_interruption_queue_is_polled(aws, connect, queue, clock):
    queue.send(reclaim(*aws.instances("cpu"), clock.now))
    provider = connect("--interruption-queue=notices")
    wait_for(lambda: only_group(provider).instances[0].interruption, "the notice")
