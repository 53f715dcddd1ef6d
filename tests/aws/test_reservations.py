"""Capacity that is already paid for."""

from datetime import UTC, datetime

from tests.aws.groups import SPOT, create_group, edit_groups, only_group
from tests.builders import HOUR

RESERVATIONS = "DescribeCapacityReservations"
TARGET = {"CapacityReservationSpecification": {"CapacityReservationTarget": {"CapacityReservationId": "cr-1"}}}


def reservation(name, total, free, **fields):
    return {
        "CapacityReservationId": name,
        "InstanceType": "p5.48xlarge",
        "AvailabilityZone": "us-east-1a",
        "InstancePlatform": "Linux/UNIX",
        "InstanceMatchCriteria": "targeted",
        "TotalInstanceCount": total,
        "AvailableInstanceCount": free,
    } | fields


def test_a_capacity_block_bounds_its_group_until_its_end_nears(aws, front, connect, clock):
    create_group(aws, "block", "p5.48xlarge", TARGET, DesiredCapacity=1)
    end = datetime.fromtimestamp(clock.now + 2 * HOUR, UTC)
    # Of its four places, one is this group's and one is someone else's.
    block = reservation("cr-1", 4, 2, ReservationType="capacity-block", EndDate=end)
    front.answer(RESERVATIONS, {"CapacityReservations": [block, reservation("cr-2", 9, 9)]})
    provider = connect()

    group = only_group(provider)
    assert (group.reserved, group.max_size, group.cannot_grow) == (3, 3, "")

    clock.now += HOUR
    group = only_group(provider)
    assert (group.reserved, group.max_size, "capacity reservation" in group.cannot_grow) == (0, 0, True)


def test_an_open_reservation_pays_for_a_matching_group_and_bounds_none(aws, front, connect):
    create_group(aws, "matches", "p5.48xlarge", {})
    create_group(
        aws, "opts-out", "p5.48xlarge", {"CapacityReservationSpecification": {"CapacityReservationPreference": "none"}}
    )
    create_group(aws, "spot", "p5.48xlarge", SPOT)
    aws.create_group("type", "p4d.24xlarge", max_size=5)
    aws.create_group("zone", "p5.48xlarge", zone="us-east-1b", max_size=5)
    held = [reservation("cr-1", 2, 2, InstanceMatchCriteria="open"), reservation("cr-2", 9, 9)]
    front.answer(RESERVATIONS, {"CapacityReservations": held})

    groups = connect().list_groups().groups

    assert {group.name: group.reserved for group in groups if group.reserved} == {"matches": 2}
    assert ({group.max_size for group in groups}, front.count(RESERVATIONS)) == ({5}, 1)


def test_a_group_that_only_prefers_its_reservation_grows_past_it(aws, front, connect):
    aws.create_group("gpu", "p5.48xlarge")
    preference = {
        "CapacityReservationPreference": "capacity-reservations-first",
        "CapacityReservationTarget": {"CapacityReservationIds": ["cr-1"]},
    }
    edit_groups(front, lambda asg: asg.update(CapacityReservationSpecification=preference))
    front.answer(RESERVATIONS, {"CapacityReservations": [reservation("cr-1", 2, 2)]})

    first = only_group(connect())
    preference["CapacityReservationPreference"] = "capacity-reservations-only"
    only = only_group(connect())

    assert [(group.reserved, group.max_size) for group in (first, only)] == [(2, 20), (2, 2)]


def test_without_the_permission_only_those_who_set_one_up_are_told(aws, front, connect):
    front.deny(RESERVATIONS)
    aws.create_group("plain", "p5.48xlarge")
    assert connect().list_groups().oddities == ()

    for name in ("one", "two"):
        create_group(aws, name, "p5.48xlarge", TARGET)
    listing = connect().list_groups()

    assert [(group.reserved, group.max_size) for group in listing.groups] == [(0, 5), (0, 20), (0, 5)]
    assert ["denied ec2:DescribeCapacityReservations" in odd.message for odd in listing.oddities] == [True]
