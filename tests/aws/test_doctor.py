"""`trimtab doctor` with a cloud and no cluster."""

import pytest

from tests.doctor.schema import checked
from tests.rig.front import Failure
from trimtab.cli.main import main

NO_CLUSTER = ("CheckFailed", "Kubernetes credentials")
WRITES = ("UncheckedPermission", "AWS writes")


@pytest.fixture
def doctor(aws, front, capsys):
    aws.create_group("gpu", "g5.xlarge")
    front.answer("DescribeInstanceRefreshes", {"InstanceRefreshes": []})

    def run(*flags):
        assert main(["doctor", "-ojson", "--nodes=0:3:gpu", *flags]) == 1
        assert all(call.action.startswith(("Describe", "Get")) for call in front.calls)
        return checked(capsys.readouterr().out)

    return run


def test_the_cloud_is_checked_though_the_cluster_cannot_be_and_a_denial_hides_nothing(doctor, front):
    front.deny("DescribeInstanceTypes", "GetProducts")
    front.answer("DescribeCapacityReservations", Failure(412, "DryRunOperation"))
    front.fail("DescribeScalingActivities", 503, "ServiceUnavailable", times=9)
    front.fail("GetCallerIdentity", 503, "ServiceUnavailable")
    _, findings, results = doctor()
    assert findings == {
        NO_CLUSTER,
        WRITES,
        ("MissingOptionalPermission", "ec2:DescribeInstanceTypes"),
        ("UncheckedPermission", "autoscaling:DescribeScalingActivities"),
        ("MissingOptionalPermission", "pricing:GetProducts"),
        ("EstimatedPrice", "prices"),
        ("UntaintedAccelerators", "group gpu"),
    }
    assert (results["AWS credentials"], results["Tags"], results["Templates"]) == ("ok", "ok", "skipped")


def test_a_denial_that_only_the_listing_meets_and_a_queue_that_is_not_there(doctor, front):
    front.amend(
        "DescribeAutoScalingGroups",
        lambda reply: reply["AutoScalingGroups"][0].update(WarmPoolConfiguration={"MinSize": 1}),
    )
    front.deny("DescribeWarmPool")
    findings = doctor("--interruption-queue=absent")[1]
    assert {("MissingOptionalPermission", "AWS"), ("CheckFailed", "interruption queue")} <= findings


def test_groups_that_may_not_be_listed(doctor, front):
    front.fail("DescribeAutoScalingGroups", 403, "AccessDenied", times=9)
    _, findings, results = doctor()
    assert findings == {NO_CLUSTER, WRITES, ("MissingPermission", "autoscaling:DescribeAutoScalingGroups")}
    assert results["Discovery"] == "skipped"


def test_credentials_that_have_expired(doctor, front):
    front.fail("DescribeAutoScalingGroups", 403, "ExpiredToken")
    assert doctor()[1] == {NO_CLUSTER, ("CheckFailed", "AWS credentials")}
