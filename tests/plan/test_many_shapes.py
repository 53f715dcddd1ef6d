"""Beyond some count of shapes, nodes are bought in bulk and the expanders' options are estimated. Most of these tests
lower that count, to reach the same code with a few pods."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from tests.builders import (
    GPU,
    ZONE,
    apart,
    bought,
    decide,
    decision,
    group,
    node,
    pod,
    pods,
    refusals,
    spread,
    together,
)
from trimtab.model.policy import Bounds
from trimtab.plan.up import bulk, optimum, options
from trimtab.plan.up.order import Order

KINDS = "m5.xlarge", "c5.4xlarge", "r5.2xlarge", "g5.2xlarge"
RULES = (), (), ("zones",), ("hosts",), ("zones", "hosts")


@pytest.fixture
def in_bulk(monkeypatch):
    monkeypatch.setattr(bulk, "MANY_SHAPES", 0)
    monkeypatch.setattr(bulk, "_LOT", 16)
    monkeypatch.setattr(bulk, "_FRONT", 4)
    monkeypatch.setattr(optimum, "WORK", ((0, 0, 0),))


def zonal(kinds=KINDS, **fields):
    return [group(f"{kind}/{zone}", kind, zones=zone, **{"max_size": 500} | fields) for kind in kinds for zone in "abc"]


def sized(dice, count, name, asks=None, **details):
    """Each of a size of its own."""
    sizes = ({"cpu": f"{dice.randint(100, 3000)}m", "memory": f"{dice.randint(64, 9000)}Mi"} for _ in range(count))
    return [pod(f"{name}-{number}", size | (asks or {}), **details) for number, size in enumerate(sizes)]


def burst(seed):
    """The pods, and the rules of each app. Two workloads may be of one app, as they are during a rollout."""
    dice, waiting = random.Random(seed), []
    rules = {app: dice.choice(RULES) for app in "uvwx"}
    for number in range(6):
        own = {"app": dice.choice(list(rules))}
        details = {"topologySpreadConstraints": spread(**own)} if "zones" in rules[own["app"]] else {}
        details |= {"affinity": apart(**own)} if "hosts" in rules[own["app"]] else {}
        for each in sized(
            dice, dice.randint(1, 6), f"w{number}", dice.choice([{}, {}, {GPU: 1}]), labels=own, **details
        ):
            waiting += [replace(each, key=f"{each.key}-{replica}") for replica in range(dice.choice([1, 1, 4]))]
    return waiting, rules


@pytest.mark.usefixtures("in_bulk")
@pytest.mark.parametrize("seed", range(24))
def test_a_bulk_purchase_keeps_every_rule_and_is_not_made_twice(seed):
    (waiting, rules), groups = burst(seed), zonal()
    nodes = [node(f"old-{zone}", zone=zone, offers={"cpu": "50m"}) for zone in "abc"]
    settings = {"expander": (("cheapest", "least-waste")[seed % 2],), "balance_similar_node_groups": seed % 3 == 0}
    made = decision(groups, nodes, waiting, placement="tight", **settings)
    known, offers = {each.key: each for each in waiting}, {v.group.name: v.template for v in made.plan.groups}
    zones = {app: Counter(dict.fromkeys("abc", 0)) for app in rules}
    for purchase in made.plan.scale_up:
        for names in purchase.nodes:
            housed = [known.pop(name) for name in names]
            demand = sum((Counter(each.shape.demand) for each in housed), Counter())
            assert housed
            assert demand <= Counter(offers[purchase.group.name].allocatable)
            for app, count in Counter(each.labels["app"] for each in housed).items():
                assert count == 1 or "hosts" not in rules[app]
                zones[app][purchase.group.name[-1]] += count
    assert not known
    assert all(max(zones[app].values()) - min(zones[app].values()) <= 1 for app in rules if "zones" in rules[app])
    grown = [replace(each, size=bought(made.plan).get(each.name, 0)) for each in groups]
    assert bought(decide(grown, nodes, waiting, memory=made.memory, placement="tight", **settings)) == {}


@pytest.mark.usefixtures("in_bulk")
@pytest.mark.parametrize("seed", range(30))
def test_under_limits_a_bulk_purchase_keeps_every_rule_in_whatever_order_the_pods_came(seed):
    dice, (waiting, rules) = random.Random(seed), burst(seed)
    ranks = {f"ns/w{number}": dice.choice([0, 0, 5]) for number in range(6)}
    waiting = [replace(each, shape=replace(each.shape, priority=ranks[each.key[:5]])) for each in waiting]
    groups = [replace(each, max_size=dice.choice([0, 1, 2, 20])) for each in zonal()]
    nodes = [node(f"old-{zone}", zone=zone, offers={"cpu": dice.choice(["50m", "2", "3"])}) for zone in "abc"]
    settings = {
        "expander": (("cheapest", "least-waste")[seed % 2],),
        "balance_similar_node_groups": seed % 3 == 0,
        "cores_total": Bounds(0, dice.choice([50, 100, 10_000])),
        "placement": "tight",
    }
    decided = decide(groups, nodes, waiting, **settings)
    assert decided == decide(groups, nodes[::-1], dice.sample(waiting, len(waiting)), **settings)

    assert all(len(each.nodes) <= each.group.max_size for each in decided.scale_up)
    cores = sum(len(each.nodes) * each.group.machines[0].capacity["cpu"] for each in decided.scale_up)
    assert cores + sum(each.capacity["cpu"] for each in nodes) <= 1000 * settings["cores_total"].most

    offers, known = {each.group.name: each.template for each in decided.groups}, {each.key: each for each in waiting}
    homes = [(old, [name for s in decided.seated if s.node == old.key for name in s.pods]) for old in nodes]
    homes += [(offers[each.group.name], names) for each in decided.scale_up for names in each.nodes]
    zones = {app: Counter({f"us-east-1{zone}": 0 for zone in "abc"}) for app in rules}
    for home, names in homes:
        housed = [known.pop(name) for name in names]
        assert housed or home in nodes
        assert sum((Counter(each.shape.demand) for each in housed), Counter()) <= Counter(home.allocatable)
        for app, count in Counter(each.labels["app"] for each in housed).items():
            assert count == 1 or "hosts" not in rules[app]
            zones[app][home.labels[ZONE]] += count
    assert all(max(zones[app].values()) - min(zones[app].values()) <= 1 for app in rules if "zones" in rules[app])
    assert sorted(known) == sorted(name for each in decided.unplaced for name in each.pods)


@pytest.mark.usefixtures("in_bulk")
def test_a_node_takes_more_pods_than_are_looked_at_first():
    waiting = [pod(f"p{number}", {"cpu": f"{10 + number}m"}) for number in range(16)]
    assert bought(decide([group("m5.xlarge")], waiting, expander=("least-waste",))) == {"m5.xlarge": 1}


@pytest.mark.usefixtures("in_bulk")
@pytest.mark.parametrize("spreads", ["", "u"], ids=["in one line", "in two"])
def test_apps_that_each_want_a_node_for_every_pod_share_those_nodes(spreads):
    dice, waiting = random.Random(1), []
    for app in "uv":
        rules = {"topologySpreadConstraints": spread(app=app)} if app in spreads else {}
        waiting += sized(dice, 8, app, labels={"app": app}, affinity=apart(app=app), **rules)
    assert bought(decide([group("m5.4xlarge")], waiting, expander=("least-waste",))) == {"m5.4xlarge": 8}


@pytest.mark.usefixtures("in_bulk")
@pytest.mark.parametrize("expander", ["cheapest", "least-waste"])
def test_bulk_leaves_a_groups_last_node_to_pods_that_have_no_other(expander):
    groups = [group("a", "m5.4xlarge", max_size=1, price=0.5), group("b", "m5.4xlarge", zones="b", price=0.7)]
    rules = {"nodeSelector": {ZONE: "us-east-1a"}, "affinity": together(ZONE, app="db")}
    choosy = pod("db", {"cpu": 8}, labels={"app": "db"}, **rules)
    assert not decide(groups, sized(random.Random(1), 20, "p"), choosy, expander=(expander,)).unplaced


@pytest.mark.usefixtures("in_bulk")
def test_pods_that_cannot_all_spread_in_bulk_keep_their_turn():
    web = {"app": "web"}
    waiting = pods(8, {"cpu": 3}, "web", labels=web, topologySpreadConstraints=spread(**web))
    groups = [group("a", "m5.xlarge", max_size=3), group("b", "m5.xlarge", zones="b", max_size=1)]
    decided = decide(groups, waiting, pods(4, {"cpu": 2}, "other"), expander=("least-waste",))
    assert sum(name.startswith("ns/web") for each in decided.scale_up for name in each.pods) == 3


@pytest.mark.usefixtures("in_bulk")
@pytest.mark.parametrize("expander", ["cheapest", "least-waste"])
def test_spread_and_anti_affinity_need_no_trial_of_each_shape(expander, monkeypatch):
    dice, web, db = random.Random(1), {"app": "web"}, {"app": "db"}
    waiting = sized(dice, 20, "web", labels=web, topologySpreadConstraints=spread(**web))
    waiting += sized(dice, 20, "db", labels=db, topologySpreadConstraints=spread(**db), affinity=apart(**db))
    monkeypatch.delattr(Order, "place")
    assert not decide(zonal(), waiting, sized(dice, 20, "plain"), expander=(expander,)).unplaced


def test_over_a_thousand_shapes_cost_less_in_bulk_than_one_by_one(monkeypatch):
    def cost():
        decided = decide(zonal(("m5.xlarge", "m5.8xlarge", "c5.9xlarge", "r5.4xlarge")), waiting)
        assert not decided.unplaced
        return sum(each.hourly_cost for each in decided.scale_up)

    waiting = sized(random.Random(1), bulk.MANY_SHAPES + 1, "p")
    together_cost = cost()
    monkeypatch.setattr(bulk, "MANY_SHAPES", len(waiting))
    assert together_cost < cost()


@pytest.mark.usefixtures("in_bulk")
@pytest.mark.parametrize("expander", ["cheapest", "least-waste"])
def test_under_a_limit_the_higher_priority_is_served_in_bulk_first(expander):
    dice = random.Random(1)
    waiting = sized(dice, 20, "low") + sized(dice, 20, "high", priority=10)
    decided = decide([group("m5.4xlarge", max_size=3)], waiting, expander=(expander,))
    assert bought(decided) == {"m5.4xlarge": 3}
    assert {name.partition("-")[0] for each in decided.unplaced for name in each.pods} == {"ns/low"}
    assert refusals(decided) == {"m5.4xlarge": "MaxSizeReached"}


@pytest.mark.usefixtures("in_bulk")
def test_a_zone_that_runs_out_holds_back_the_others_in_bulk_too():
    own = {"app": "web"}
    waiting = sized(
        random.Random(1), 12, "web", labels=own, topologySpreadConstraints=spread(**own), affinity=apart(**own)
    )
    groups = [group(zone, "m5.xlarge", zones=zone, max_size=1 if zone == "c" else 20) for zone in "abc"]
    assert bought(decide(groups, waiting, expander=("least-waste",))) == {"a": 2, "b": 2, "c": 1}


@pytest.mark.usefixtures("in_bulk")
def test_room_that_a_bulk_purchase_unblocks_is_used():
    own = {"app": "web"}
    waiting = sized(random.Random(1), 10, "web", labels=own, topologySpreadConstraints=spread(**own))
    nodes = [node("roomy", "m5.8xlarge", zone="a"), node("full", zone="b", offers={"cpu": "50m"})]
    decided = decide([group(zone, "m5.8xlarge", zones=zone) for zone in "ab"], nodes, waiting)
    assert (bought(decided), sum(len(each.pods) for each in decided.seated)) == ({"b": 1}, 5)


@pytest.mark.usefixtures("in_bulk")
def test_pods_that_others_are_drawn_to_are_not_packed_tight_in_bulk():
    caches = pods(4, {"cpu": "900m"}, "cache", labels={"app": "cache"})
    assert not decide([group("m5.xlarge")], caches, pods(4, {"cpu": 1}, "web", affinity=together(app="cache"))).unplaced


@pytest.mark.parametrize("seed", range(12))
def test_estimated_options_lead_to_the_plan_that_tried_ones_do(seed, monkeypatch):
    def planned(most_tried):
        monkeypatch.setattr(options, "MOST_TRIED", most_tried)
        return decide(groups, waiting, expander=(("least-waste", "most-pods", "price")[seed % 3],)).scale_up

    (waiting, _), groups = burst(seed), zonal(max_size=(2, 500)[seed % 2])
    assert planned(0) == planned(1_000_000)
