"""ProvisioningRequests, from acceptance to the end of their booking, and the flags of gangs."""

import pytest
from msgspec.structs import asdict

from tests.builders import GPU, ZONE, bought, decide, flat, group, kept, node, pods, refusals, together
from tests.control.worlds import pending, record, sizes, world_of
from tests.flags.cases import Case, buying, deciding, each_of, flags_of
from tests.gangs.objects import CONSUMES, WHOLE_NODE, bare_request, conditions, gang, p5, request, said, template
from trimtab.model.commands import UpdateStatuses
from trimtab.model.gang import ATOMIC, CHECK_CAPACITY, ProvisioningRequest
from trimtab.model.memory import Memory

ON = {"enable_provisioning_requests": True}
FOUND, NOT_FOUND = {"Provisioned": (True, "CapacityIsFound")}, {"Provisioned": (False, "CapacityIsNotFound")}
ON_ITS_WAY = {"Provisioned": (False, "CapacityIsOnItsWay")}
TWO_NODES = [node(name, "p5.48xlarge") for name in "ab"]


def put(world, *objects):
    for each in flat(objects):
        world.cluster.put(each)
    return world


def provisioned(count=2, **settings):
    world = put(world_of(p5(), **ON, **settings), request(count))
    world.run(100)
    assert (sizes(world), conditions(world)) == ({"p5": count}, ON_ITS_WAY)
    world.run(20)
    assert conditions(world) == {"Provisioned": (True, "CapacityIsProvisioned")}
    return world


def test_a_booking_holds_its_nodes_for_ten_minutes_across_a_restart():
    world = provisioned(scale_down_unneeded_time=10, scale_down_delay_after_add=0)
    world.restart()
    world.run(560)
    assert (sizes(world), "BookingExpired" in conditions(world)) == ({"p5": 2}, False)

    world.run(90)
    assert (sizes(world), conditions(world)["BookingExpired"]) == ({}, (True, "CapacityReservationTimeExpired"))


def test_its_pods_use_the_booking_up_and_buy_nothing_more():
    world, consumers = provisioned(), pods(3, WHOLE_NODE, annotations=CONSUMES)
    put(world, consumers[0]).run(30)
    assert "BookingExpired" not in conditions(world)

    put(world, consumers[1:]).run(30)
    assert conditions(world)["BookingExpired"] == (True, "CapacityBookingConsumed")
    assert (sizes(world), len(pending(world))) == ({"p5": 2}, 1)


def test_booked_room_is_not_promised_twice():
    world = put(provisioned(), request(1, name="check", kind=CHECK_CAPACITY), request(2, name="next"))
    world.run(30)
    assert (conditions(world, "check"), conditions(world, "next"), sizes(world)) == (NOT_FOUND, ON_ITS_WAY, {"p5": 4})


def test_a_settled_request_is_not_written_again():
    world = put(world_of(p5(max_size=1), **ON), request(2))
    writes = record(world, UpdateStatuses)
    world.run(600)
    assert len(writes) == 1


def test_consumers_are_neither_bought_for_nor_moved():
    running = pods(1, {"cpu": 0.1}, "runs", on="a", annotations=CONSUMES)
    objects = [node("a"), node("b", "m5.4xlarge"), running, pods(1, WHOLE_NODE, annotations=CONSUMES)]
    decided = decide([p5(), group("cpu", "m5.xlarge", members="a")], objects, **ON)
    assert (bought(decided), refusals(decided)) == ({}, {"": "ConsumesProvisioningRequest"})
    assert kept(decided)["a"] == "GangMember"


@pytest.mark.parametrize(
    ("count", "parameters", "answer"),
    [(2, {}, FOUND), (3, {}, NOT_FOUND), (3, {"noRetry": "true"}, {"Failed": (True, "CapacityIsNotFound")})],
)
def test_a_check_counts_only_the_nodes_that_are_there_and_buys_none(count, parameters, answer):
    asked = request(count, kind=CHECK_CAPACITY, parameters=parameters)
    decided = decide([p5(members="ab", size=3)], TWO_NODES, asked, **ON)
    assert (said(decided), bought(decided)) == ({"train": answer}, {})


def test_the_older_of_two_checks_gets_the_room():
    asked = [request(2, name=name, kind=CHECK_CAPACITY, age=age) for name, age in (("new", 5), ("old", 50))]
    assert said(decide([], TWO_NODES, asked, **ON)) == {"old": FOUND, "new": NOT_FOUND}


def test_several_pod_sets_are_bought_together_and_in_one_zone_if_they_ask():
    job = {"labels": {"job": "train"}, "affinity": together(ZONE, job="train")}
    sets = [{"podTemplateRef": {"name": name}, "count": count} for name, count in (("head", 1), ("worker", 3))]
    asked = bare_request({"provisioningClassName": ATOMIC, "podSets": sets})
    templates = [template("head", {GPU: 1}, **job), template("worker", WHOLE_NODE, **job)]
    groups = [p5("a", 30, max_size=2), p5("b", zones="b"), *(group(f"small-{z}", "g5.xlarge", zones=z) for z in "ab")]
    assert bought(decide(groups, asked, templates, **ON)) == {"b": 3, "small-b": 1}


def of(*sets):
    return {"provisioningClassName": ATOMIC, "podSets": [{"podTemplateRef": {"name": n}, "count": c} for n, c in sets]}


MALFORMED = {
    "podSets": of(),
    "podSets[0].count": of(("train", 0)),
    "podSets[1].count": of(("train", 1), ("train", "many")),
    "100,000 pods": of(("train", 2**31 - 1)),
    "PodTemplate ns/absent": of(("train", 1), ("absent", 1)),
    "provisioningClassName": {},
    "Expected `object`": "text",
}


@pytest.mark.parametrize(("cause", "spec"), MALFORMED.items(), ids=list(MALFORMED))
def test_a_malformed_request_says_why_and_buys_nothing(cause, spec):
    decided = decide([p5()], bare_request(spec), template("train", WHOLE_NODE), request(1, name="sound"), **ON)
    assert said(decided) == {"train": {"Failed": (True, "FailedToCreatePods")}, "sound": ON_ITS_WAY}
    assert cause in decided.statuses[0].status.condition("Failed").message
    assert bought(decided) == {"p5": 1}


def test_a_template_may_come_a_moment_after_its_request():
    asked, late = request(1)
    world = put(world_of(p5(), **ON), asked)
    world.run(15)
    assert conditions(world) == {"Provisioned": (False, "FailedToCreatePods")}
    put(world, late).run(15)
    assert conditions(world) == ON_ITS_WAY


def test_a_template_that_cannot_be_planned_for_is_named():
    decided = decide([p5()], request(1, priority=-20), **ON)
    assert (said(decided), bought(decided)) == ({"train": {"Provisioned": (False, "FailedToCheckCapacity")}}, {})


def test_an_old_request_expires_and_another_class_is_left_alone():
    foreign = bare_request({"provisioningClassName": "queued.example.com"}, "foreign")
    decided = decide([p5()], request(1, age=8 * 24 * 3600), foreign, memory=Memory(), **ON)
    assert (said(decided), bought(decided)) == ({"train": {"Failed": (True, "Expired")}}, {})


def found_at(minute):
    """When a check succeeds, if the room appears at that minute."""

    def scenario(policy):
        world = put(world_of(**asdict(policy)), request(2, kind=CHECK_CAPACITY))
        began = world.clock.now
        world.run(minute * 60)
        put(world, TWO_NODES).run(600)
        since = world.cluster.others[ProvisioningRequest]["ns/train"].status.condition("Provisioned").since
        return (since - began) // 60

    return scenario


def ended_after_five_minutes(policy):
    world = put(world_of(p5(), **asdict(policy)), gang(3))
    world.cloud.stock = {"p5": 2}
    world.run(300)
    return len(world.cloud.terminated)


SERVING = "--enable-provisioning-requests"
ADDRESSED = [
    request(1, name="plain", kind=CHECK_CAPACITY),
    request(1, name="atomic"),
    request(1, name="named", kind=CHECK_CAPACITY, parameters={"processorInstance": "mine"}),
    request(1, name="prefixed", kind="mine" + CHECK_CAPACITY),
]
CASES = [
    Case("--gang-hold-time=3m", ended_after_five_minutes, 0, 2),
    Case(SERVING, buying([p5()], request(2)), {}, {"p5": 2}),
    Case("--provisioning-request-initial-backoff-time=5m", found_at(2), 3, 5, SERVING),
    Case("--provisioning-request-max-backoff-time=2m", found_at(4), 7, 5, SERVING),
    Case(
        "--check-capacity-processor-instance=mine",
        deciding(lambda decided: set(said(decided)), [p5()], ADDRESSED),
        {"plain", "atomic"},
        {"named", "prefixed"},
        SERVING,
    ),
]
COVERED = flags_of(CASES)


@each_of(CASES)
def test_the_flag_has_its_effect(case):
    case.check()
