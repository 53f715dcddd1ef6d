"""`trimtab doctor` with a cloud and no cluster."""

import pytest

from tests.doctor.schema import checked
from trimtab.cli.main import main

NO_CLUSTER = ("CheckFailed", "Kubernetes credentials")
WRITES = ("UncheckedPermission", "AWS writes")


@pytest.fixture
def doctor(aws, front, capsys):
    def run(*flags):
        aws.create_group("gpu", "g5.xlarge")
        assert main(["doctor", "-ojson", "--nodes=0:3:gpu", *flags]) == 1
        assert all(call.action.startswith(("Describe", "Get")) for call in front.calls)
        return checked(capsys.readouterr().out)

    return run


def test_the_cloud_is_checked_though_the_cluster_cannot_be_and_a_denial_hides_nothing(doctor, front, tmp_path):
    (prices := tmp_path / "prices.csv").write_text("instance_type,usd_per_hour\ng5.xlarge,1")
    front.fail("DescribeInstanceTypes", 403, "UnauthorizedOperation", times=9)
    front.fail("DescribeScalingActivities", 503, "ServiceUnavailable", times=9)
    front.fail("GetCallerIdentity", 503, "ServiceUnavailable")
    _, findings, results = doctor(f"--prices={prices}")
    assert findings == {
        NO_CLUSTER,
        WRITES,
        ("MissingOptionalPermission", "ec2:DescribeInstanceTypes"),
        ("UncheckedPermission", "autoscaling:DescribeScalingActivities"),
        ("UntaintedAccelerators", "group gpu"),
    }
    assert (results["AWS credentials"], results["Tags"], results["Templates"]) == ("ok", "ok", "skipped")


def test_groups_that_may_not_be_listed(doctor, front):
    front.fail("DescribeAutoScalingGroups", 403, "AccessDenied", times=9)
    _, findings, results = doctor()
    assert findings == {NO_CLUSTER, WRITES, ("MissingPermission", "autoscaling:DescribeAutoScalingGroups")}
    assert results["Discovery"] == "skipped"


def test_credentials_that_have_expired(doctor, front):
    front.fail("DescribeAutoScalingGroups", 403, "ExpiredToken")
    assert doctor()[1] == {NO_CLUSTER, ("CheckFailed", "AWS credentials")}
