"""Whether AWS would let the controller do its work, found out by reads alone."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from botocore.exceptions import ClientError
from msgspec import Struct

from trimtab.cloud.aws.asg import EKS_CLUSTER, EKS_GROUP, Json, tags_of
from trimtab.cloud.aws.checks.groups import Groups
from trimtab.cloud.aws.denials import Denial
from trimtab.cloud.aws.errors import iam_name
from trimtab.cloud.aws.price_calls import on_demand_price, spot_prices
from trimtab.cloud.aws.session import Session
from trimtab.model.errors import Forbidden, TrimtabError
from trimtab.model.finding import Code, Finding, command, finding_from
from trimtab.model.group import Listing

_ANY_TYPE = "m5.large"
# AWS gives these only to a caller that may make the call.
_PROOF = ("DryRunOperation", "ResourceNotFoundException")
_NO_QUEUE = ("QueueDoesNotExist", "AWS.SimpleQueueService.NonExistentQueue")


class Need(Struct, frozen=True):
    action: str
    purpose: str = ""
    """What is lost without it. Empty if the controller cannot do without."""
    probe: Callable[[], object] | None = None
    """None for a write: Auto Scaling and SQS have no dry run."""


def caller(session: Session) -> str:
    """Empty if STS cannot be asked, as from a private network with no endpoint for it."""
    with suppress(TrimtabError):
        return str(session.call("sts", "get_caller_identity")["Arn"])
    return ""


def every_group(session: Session) -> dict[str, Json]:
    return {asg["AutoScalingGroupName"]: asg for asg in session.groups()}


def needs(session: Session, managed: Groups, listing: Listing, queue: str) -> Iterator[Need]:
    """Only those that these groups call for."""

    def read(service: str, action: str, purpose: str, **arguments: Any) -> Need:
        return Need(iam_name(service, action), purpose, partial(session.call, service, action, **arguments))

    def first(test: Callable[[Json], object]) -> Json | None:
        return next(filter(test, managed.values()), None)

    yield read("autoscaling", "describe_auto_scaling_groups", "", MaxRecords=1)
    yield Need("autoscaling:SetDesiredCapacity")
    yield Need("autoscaling:TerminateInstanceInAutoScalingGroup")
    yield Need("autoscaling:SetInstanceProtection", "protecting busy nodes while it withdraws a failed launch")
    if first(lambda asg: asg.get("LaunchConfigurationName")):
        yield read("autoscaling", "describe_launch_configurations", "empty groups", MaxRecords=1)
    yield read("ec2", "describe_launch_template_versions", "empty groups", Versions=["$Default"], DryRun=True)
    yield read("ec2", "describe_instance_types", "types newer than its catalog", InstanceTypes=[_ANY_TYPE], DryRun=True)
    yield read("ec2", "describe_images", "an image's system and disk", Owners=["self"], DryRun=True)
    yield read("ec2", "describe_capacity_reservations", "capacity reservations", DryRun=True)
    if asg := next(iter(managed.values()), None):
        one = {"AutoScalingGroupName": asg["AutoScalingGroupName"], "MaxRecords": 1}
        yield read("autoscaling", "describe_scaling_activities", "prompt news of failed launches", **one)
        yield read("autoscaling", "describe_instance_refreshes", "knowing when an instance refresh ends", **one)
    if asg := first(lambda asg: {EKS_CLUSTER, EKS_GROUP} <= tags_of(asg).keys()):
        which = {"clusterName": tags_of(asg)[EKS_CLUSTER], "nodegroupName": tags_of(asg)[EKS_GROUP]}
        yield read("eks", "describe_nodegroup", "the labels and taints of managed node groups", **which)
    markets = {group.capacity_type for group in listing.groups if group.price.estimated}
    if markets & {"on-demand", "spot"}:
        yield Need("pricing:GetProducts", "on-demand prices", partial(on_demand_price, session, _ANY_TYPE, False))
    if "spot" in markets:
        yield Need("ec2:DescribeSpotPriceHistory", "spot prices", partial(spot_prices, session, _ANY_TYPE, False))
    if queue:
        if "://" not in queue:
            yield read("sqs", "get_queue_url", "interruption notices", QueueName=queue)
        yield Need("sqs:ReceiveMessage", "interruption notices")
        yield Need("sqs:DeleteMessage", "interruption notices")


def check_access(wanted: Sequence[Need], listing: Listing, arn: str) -> Iterator[Finding]:
    for need in wanted:
        try:
            if need.probe:
                need.probe()
        except Forbidden:
            yield _denied(need)
        except TrimtabError as error:
            cause = error.__cause__
            code = cause.response.get("Error", {}).get("Code", "") if isinstance(cause, ClientError) else ""
            if code in _NO_QUEUE:
                fix = "check --interruption-queue and AWS_REGION"
                yield Finding("error", Code.CheckFailed, "interruption queue", "there is no such queue", fix)
            elif code not in _PROOF:
                yield _unchecked(need.action, f"it could not be checked: {error}", [need], arn)
    # A call that only some groups need, such as DescribeWarmPool, has been tried by the listing.
    for oddity in listing.oddities:
        if isinstance(oddity, Denial) and all(need.action != oddity.action for need in wanted):
            yield finding_from("warning", Code.MissingOptionalPermission, "AWS", oddity.message)
    if writes := [need for need in wanted if not need.probe]:
        told = ", ".join(f"{need.action} ({'optional' if need.purpose else 'required'})" for need in writes)
        yield _unchecked("AWS writes", f"these cannot be checked without making them: {told}", writes, arn)


def _denied(need: Need) -> Finding:
    return Finding(
        "warning" if need.purpose else "error",
        Code.MissingOptionalPermission if need.purpose else Code.MissingPermission,
        need.action,
        "AWS denies it, " + (f"so trimtab would do without {need.purpose}" if need.purpose else "and trimtab needs it"),
        "add this statement to the role's policy",
        json.dumps({"Effect": "Allow", "Action": need.action, "Resource": "*"}),
    )


def _unchecked(subject: str, message: str, wanted: Sequence[Need], arn: str) -> Finding:
    # A session's ARN leaves out its role's path, so the role's own has to be looked up.
    role = arn.split("/")[1] if ":assumed-role/" in arn else ""
    lookup = f"arn=$({command('aws', 'iam', 'get-role', f'--role-name={role}', '--query=Role.Arn', '--output=text')})"
    simulate = command("aws", "iam", "simulate-principal-policy", "--action-names", *(need.action for need in wanted))
    setting = lookup if role else f"arn={command(arn or 'ROLE_ARN')}"
    paste = f'{setting}\n{simulate} \\\n  --policy-source-arn "$arn"'
    fix = "read the role's policy, or simulate it; one that is scoped to groups or tags needs those named too"
    return Finding("note", Code.UncheckedPermission, subject, message, fix, paste)
