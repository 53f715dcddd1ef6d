"""A gang gets all its nodes or none, and is never split by a removal."""

import random

import pytest
from msgspec.structs import replace

from tests.builders import (
    GPU,
    SAFE_TO_EVICT,
    ZONE,
    bought,
    decide,
    decode,
    group,
    kept,
    node,
    pod,
    pods,
    refusals,
    removed,
    together,
)
from tests.gangs.objects import COSCHEDULING, HARD, WHOLE_NODE, gang, members, p5, pod_group, template
from trimtab.model.controls import Priorities
from trimtab.model.gang import CoschedulingGroup, VolcanoGroup
from trimtab.model.objects import Replace
from trimtab.model.policy import Bounds

CPU = group("cpu", "m5.xlarge")
JOB = {"job": "train"}
FITS = {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Schedulable"}]}
FORBIDDEN = [Replace(kind, (), "podgroups may not be listed") for kind in (VolcanoGroup, CoschedulingGroup)]
LAUNCHER = members(1, {"cpu": 1}, name="launcher", nodeSelector={"node.kubernetes.io/instance-type": "m5.xlarge"})

SCENARIOS = {
    "a gang that fits is bought whole": ([p5()], gang(8), {"p5": 8}),
    "one that cannot finish buys nothing": ([p5(max_size=6)], gang(8), {}),
    "it takes the cheap group, and the dear one for the rest": (
        [p5("cheap", 40, max_size=6), p5("dear")],
        gang(8),
        {"cheap": 6, "dear": 2},
    ),
    "free nodes count toward it": ([p5(max_size=8, members=["a"])], [node("a", "p5.48xlarge"), gang(8)], {"p5": 7}),
    "of two gangs with room for one, one is whole": ([p5(max_size=6)], [gang(4), gang(4, name="tune")], {"p5": 4}),
    "small gangs share a node": ([p5()], [gang(4, {GPU: 1}), gang(4, {GPU: 1}, name="tune")], {"p5": 1}),
    "other pods use a gang's spare room": ([p5()], [gang(4, {GPU: 1}), pods(4, {GPU: 1})], {"p5": 1}),
    "other pods get the room that it cannot use": ([p5(max_size=6)], [gang(8), pods(2, WHOLE_NODE)], {"p5": 2}),
    "more urgent pods go first": ([p5(max_size=4)], [gang(4), pods(1, WHOLE_NODE, priority=9)], {"p5": 1}),
    "a more urgent gang goes first": ([p5(max_size=5)], [gang(4, priority=9), pods(3, WHOLE_NODE)], {"p5": 5}),
    "a launcher is bought with its workers": ([CPU, p5()], [pod_group(3), members(2), LAUNCHER], {"cpu": 1, "p5": 2}),
    "and not without them": ([CPU, p5(max_size=1)], [pod_group(3), members(2), LAUNCHER], {}),
    "a gang that lacks pods waits for them": ([p5()], [pod_group(8), members(5)], {}),
    "an elastic gang gets all that it wants": ([p5()], [pod_group(4), members(8)], {"p5": 8}),
    "or else its minimum": ([p5(max_size=6)], [pod_group(4), members(8)], {"p5": 4}),
    "a group that needs one member is no gang": ([p5(max_size=6)], [pod_group(1), members(8)], {"p5": 6}),
    "pods that only wait for the rest count": (
        [p5()],
        [pod_group(4), members(1), members(3, name="fits", status=FITS)],
        {"p5": 4},
    ),
    "a pod that cannot be placed at all holds up the rest": (
        [p5()],
        [pod_group(3), members(2), members(1, name="idle", priority=-20)],
        {},
    ),
    "a lost member is replaced, though another has finished": (
        [p5()],
        [pod_group(3), members(1), members(2, name="done", on="gone", status={"phase": "Succeeded"})],
        {"p5": 1},
    ),
    "scheduler-plugins marks a gang by label": (
        [p5(max_size=6)],
        [pod_group(4, api="scheduling.x-k8s.io"), pods(8, WHOLE_NODE, labels={COSCHEDULING: "train"})],
        {"p5": 4},
    ),
}


@pytest.mark.parametrize("expander", ["cheapest", "price"])
@pytest.mark.parametrize(("groups", "objects", "nodes"), SCENARIOS.values(), ids=list(SCENARIOS))
def test_scale_up(groups, objects, nodes, expander):
    assert bought(decide(groups, objects, expander=(expander,))) == nodes


@pytest.mark.parametrize(
    ("limit", "code"),
    [
        ({"max_nodes_total": 7}, "MaxNodesTotalReached"),
        ({"cores_total": Bounds(0, 7 * 192)}, "ResourceLimitReached"),
        ({"max_nodes_per_scaleup": 7}, "MaxNodesPerScaleUp"),
    ],
)
def test_every_limit_stops_the_whole_gang_and_is_named(limit, code):
    decided = decide([p5()], gang(8), **limit)
    assert (bought(decided), refusals(decided)) == ({}, {"": "GangDoesNotFit", "p5": code})
    (unplaced,) = decided.unplaced
    assert len(unplaced.pods) == 8
    assert str(unplaced.reasons[0][1]) == "PodGroup ns/train needs 8 pods placed together, and there is room for 7"


ONE_ZONE = {
    "pod affinity": {"labels": JOB, "affinity": together(ZONE, **JOB)},
    "a hard network topology": {"spec": HARD},
    "Kueue's annotation": {"annotations": {"kueue.x-k8s.io/podset-required-topology": ZONE}},
}


@pytest.mark.parametrize("asks", ONE_ZONE.values(), ids=list(ONE_ZONE))
def test_a_gang_that_asks_for_one_zone_gets_the_cheapest_that_holds_it_all(asks):
    groups = [p5("a", 30, max_size=6), p5("b", 60, zones="b"), p5("c", 50, zones="c"), p5("any", 20, zones="ab")]
    assert bought(decide(groups, gang(8, **asks), balance_similar_node_groups=True)) == {"c": 8}

    decided = decide([replace(each, max_size=6) for each in groups], gang(8, **asks))
    full = dict.fromkeys("abc", "MaxSizeReached")
    assert (bought(decided), refusals(decided)) == ({}, {"": "GangDoesNotFit", "any": "GroupSpansZones", **full})


def test_the_priority_expander_chooses_the_zone():
    groups, ranks = [p5("a", 30), p5("b", 60, zones="b")], Priorities("ns/ranks", tiers=((10, ("a",)), (20, ("b",))))
    assert bought(decide(groups, gang(4, spec=HARD), ranks, expander=("priority", "cheapest"))) == {"b": 4}


def test_the_rest_of_a_gang_joins_the_zone_that_it_runs_in():
    groups = [p5("a", 30), p5("b", 60, zones="b", members=["n"])]
    running = [node("n", "p5.48xlarge", zone="b"), members(1, name="first", on="n")]
    assert bought(decide(groups, pod_group(2, **HARD), running, members(2))) == {"b": 2}


def test_without_pod_groups_the_pods_are_the_gang_and_that_is_said_once():
    assert not decide([p5()], FORBIDDEN, pods(2, WHOLE_NODE)).oddities

    decided = decide([p5(max_size=6)], FORBIDDEN, members(8), members(3, gang="tune"))
    assert bought(decided) == {"p5": 3}
    assert ["podgroups may not be listed" in each.message for each in decided.oddities] == [True]


def test_without_pod_groups_a_pod_may_show_how_many_are_needed():
    older = {"pod-group.scheduling.sigs.k8s.io/name": "train", "pod-group.scheduling.sigs.k8s.io/min-available": "4"}
    labelled = decide([p5(max_size=6)], FORBIDDEN, pods(8, WHOLE_NODE, labels=older))
    assert (bought(labelled), labelled.oddities) == ({"p5": 4}, [])

    deployment = members(8, gang="podgroup-1f3a", owner="ReplicaSet")
    assert bought(decide([p5(max_size=6)], FORBIDDEN, deployment)) == {"p5": 6}


@pytest.mark.parametrize(("least", "gone"), [(2, []), (1, ["a"])])
def test_scale_down_never_moves_part_of_a_gang(least, gone):
    safe = {"annotations": {SAFE_TO_EVICT: "true"}}
    running = [members(1, {"cpu": 0.1}, name=f"on-{at}", on=at, **safe) for at in "ab"]
    fleet = [node("a"), node("b"), pod("busy", {"cpu": 3}, on="b")]
    decided = decide([group("cpu", "m5.xlarge", members="ab")], fleet, pod_group(least), running)
    assert removed(decided) == gone
    assert gone or kept(decided)["a"] == "GangMember"


@pytest.mark.parametrize("seed", range(60))
def test_a_gang_is_never_partly_bought(seed):
    dice = random.Random(seed)
    kinds = ["p5.48xlarge", "g5.12xlarge", "g5.xlarge", "m5.2xlarge"]
    groups = [
        group(f"g{n}", dice.choice(kinds), zones=dice.choice(["a", "b", "ab"]), max_size=dice.randint(1, 6))
        for n in range(5)
    ]
    sizes = [{GPU: 8}, {GPU: 4}, {GPU: 1}, {"cpu": 3}]
    gangs, one_zone = {}, {f"job{n}": dice.random() < 0.5 for n in range(4)}
    for name in one_zone:
        roles = [(f"{name}-{role}", dice.randint(1, 5), dice.choice(sizes)) for role in "xy"]
        gangs[name] = [p for role, n, size in roles for p in members(n, size, name, role, priority=dice.randint(0, 1))]
    objects = [pod_group(len(own), name, **HARD if one_zone[name] else {}) for name, own in gangs.items()]
    most = dice.randint(4, 20)
    decided = decide(
        groups,
        [objects, list(gangs.values()), pods(dice.randint(0, 4), dice.choice(sizes), priority=dice.randint(0, 2))],
        max_nodes_total=most,
        expander=(dice.choice(["cheapest", "least-waste"]),),
        balance_similar_node_groups=dice.random() < 0.5,
    )

    by_name = {each.name: each for each in groups}
    homes = {key: each.group for each in decided.scale_up for own in each.nodes for key in own}
    homes |= {key: by_name[seat.group] for seat in decided.seated for key in seat.pods}
    unplaced = {key for each in decided.unplaced for key in each.pods}
    for name, own in gangs.items():
        keys = {each.key for each in own}
        assert (keys & homes.keys(), keys & unplaced) in ((keys, set()), (set(), keys))
        if one_zone[name] and keys <= homes.keys():
            assert len({zone for key in keys for zone in homes[key].zones}) == 1
    assert all(own for each in decided.scale_up for own in each.nodes)
    assert all(count <= by_name[name].max_size for name, count in bought(decided).items())
    assert sum(bought(decided).values()) <= most


@pytest.mark.parametrize(("most", "nodes"), [(3, {"p5": 1}), (4, {"p5": 4}), (9, {"p5": 5})])
def test_a_quota_caps_a_gang_and_a_buffer_gets_what_it_leaves(most, nodes):
    limits, spare = {"limits": {"resources": {"nodes": most}}}, {"replicas": 1, "podTemplateRef": {"name": "spare"}}
    quota = decode("CapacityQuota", {"metadata": {"name": "cap"}, "spec": limits})
    buffer = decode("CapacityBuffer", {"metadata": {"name": "spare", "namespace": "ns"}, "spec": spare})
    flags = {f"capacity_{name}_enabled": True for name in ("quotas", "buffer_controller", "buffer_pod_injection")}
    assert bought(decide([p5()], gang(4), quota, buffer, template("spare", WHOLE_NODE), **flags)) == nodes


@pytest.mark.parametrize("others", [pods(4, {GPU: 1}), gang(4, {GPU: 1}, name="tune")], ids=["pods", "a gang"])
def test_those_that_use_a_gangs_spare_room_are_listed_on_its_new_node(others):
    plan = decide([p5()], gang(4, {GPU: 1}), others)
    assert ([len(each) for each in plan.scale_up[0].nodes], list(plan.seated)) == ([8], [])
