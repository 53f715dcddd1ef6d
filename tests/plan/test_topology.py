"""Pods whose place depends on other pods."""

import pytest

from tests.builders import (
    HOSTNAME,
    ZONE,
    apart,
    bought,
    daemon_set,
    decide,
    decode,
    group,
    kept,
    node,
    pod,
    pods,
    refusals,
    removed,
    spread,
    together,
)

WEB, CACHE = {"app": "web"}, {"app": "cache"}
BIG, SMALL = {"cpu": 3}, {"cpu": "100m"}
both_ways = pytest.mark.parametrize("expander", [("cheapest",), ("least-waste",)], ids=["cheapest", "least-waste"])


def zonal(zones="abc", members="", **fields):
    return [group(zone, "m5.xlarge", zones=zone, members=[f"n-{zone}"] * (zone in members), **fields) for zone in zones]


def spread_pods(count, requests, name="p", on="", **fields):
    return pods(count, requests, name, on=on, labels=WEB, topologySpreadConstraints=spread(fields=fields, **WEB))


def full(zones):
    return [[node(f"n-{zone}", zone=zone), pod(f"filler-{zone}", {"cpu": 3.9}, on=f"n-{zone}")] for zone in zones]


def lone(count, name="p", key=HOSTNAME, **details):
    return pods(count, SMALL, name, labels=WEB, affinity=apart(key, **WEB), **details)


@both_ways
def test_zone_spread_grows_every_zone_in_one_loop(expander):
    decided = decide(zonal(members="abc"), full("abc"), spread_pods(12, BIG), expander=expander)
    assert bought(decided) == {"a": 4, "b": 4, "c": 4}


SPREAD_FROM_ZERO = {
    "empty zones are opened where that costs nothing": (spread_pods(6, BIG), {"a": 2, "b": 2, "c": 2}),
    "but not for nodes that the scheduler would leave empty": (spread_pods(3, SMALL), {"a": 1}),
    "unless the pods insist": (spread_pods(3, SMALL, minDomains=3), {"a": 1, "b": 1, "c": 1}),
    "in which case too few zones take one pod each": (spread_pods(5, BIG, minDomains=4), {"a": 1, "b": 1, "c": 1}),
}


@both_ways
@pytest.mark.parametrize(("pending", "expected"), SPREAD_FROM_ZERO.values(), ids=list(SPREAD_FROM_ZERO))
def test_domains_that_exist_only_as_empty_groups(pending, expected, expander):
    assert bought(decide(zonal(), pending, expander=expander)) == expected


def test_a_zone_that_cannot_grow_holds_the_others_back():
    groups = [*zonal("ab", members="ab"), *zonal("c", members="c", max_size=1)]
    decided = decide(groups, full("abc"), spread_pods(6, BIG))
    assert bought(decided) == {"a": 1, "b": 1}
    assert refusals(decided) == {"a": "TopologySpread", "b": "TopologySpread", "c": "MaxSizeReached"}


def test_a_small_zone_is_not_opened_if_that_would_strand_pods():
    decided = decide([*zonal("ab"), *zonal("c", max_size=1)], spread_pods(8, BIG))
    assert (bought(decided), decided.unplaced) == ({"a": 4, "b": 4}, [])


def test_one_new_node_unblocks_the_room_in_other_zones():
    roomy = node("n-a"), spread_pods(1, SMALL, "old", on="n-a")
    decided = decide(zonal("ab", members="ab"), *roomy, full("b"), spread_pods(9, SMALL))
    assert (bought(decided), sum(len(each.pods) for each in decided.seated)) == ({"b": 1}, 4)


def test_a_group_that_spans_zones_is_counted_on_to_launch_in_the_emptiest():
    wide = group("wide", "m5.xlarge", zones="abc", members=["n-a", "n-b", "n-c"])
    decided = decide([wide], full("abc"), spread_pods(3, SMALL))
    assert (bought(decided), decided.unplaced) == ({"wide": 3}, [])


def test_spread_over_hosts_gives_each_new_node_its_share():
    pending = pods(6, SMALL, labels=WEB, topologySpreadConstraints=spread(HOSTNAME, 2, **WEB))
    assert bought(decide(zonal("a", members="a"), full("a"), pending)) == {"a": 3}


def test_spread_over_at_least_three_hosts_buys_three():
    pending = pods(9, SMALL, labels=WEB, topologySpreadConstraints=spread(HOSTNAME, 1, {"minDomains": 3}, **WEB))
    decided = decide(zonal("a"), pending)
    assert [len(each) for each in decided.scale_up[0].nodes] == [3, 3, 3]


def test_spread_needs_its_label_on_the_new_node():
    pending = pods(2, SMALL, labels=WEB, topologySpreadConstraints=spread("rack", **WEB))
    assert refusals(decide(zonal("a"), pending)) == {"a": "TopologyLabelMissing"}


@both_ways
@pytest.mark.parametrize(("size", "expected"), [(3, {"m5.large": 10}), (13, {})])
def test_anti_affinity_buys_a_node_for_each_replica_once(size, expected, expander):
    names = ["x", "y", "z"]
    running = [[node(name, "m5.large"), lone(1, name, on=name)] for name in names]
    assert (
        bought(decide([group("m5.large", members=names, size=size)], running, lone(10), expander=expander)) == expected
    )


@both_ways
def test_anti_affinity_by_zone_stops_at_the_last_zone(expander):
    decided = decide(zonal("ab"), lone(3, key=ZONE), expander=expander)
    assert (bought(decided), set(refusals(decided).values())) == ({"a": 1, "b": 1}, {"PodAntiAffinity"})


def test_a_running_pods_anti_affinity_keeps_others_out_of_its_zone():
    hermit = node("n-a"), pod("hermit", on="n-a", affinity=apart(ZONE, **WEB))
    assert bought(decide(zonal("ab", members="a"), *hermit, pod("p", labels=WEB), pod("other"))) == {"b": 1}


def test_pending_pods_that_repel_each_other_get_separate_nodes():
    pending = pods(2, SMALL, "cache", labels=CACHE, affinity=apart(**WEB)), pods(2, SMALL, "web", labels=WEB)
    assert [len(each) for each in decide(zonal("a"), *pending).scale_up[0].nodes] == [2, 2]


def test_workloads_that_repel_only_themselves_share_nodes():
    assert bought(decide(zonal("a"), lone(3), pods(3, SMALL, "c", labels=CACHE, affinity=apart(**CACHE)))) == {"a": 3}


def test_a_daemon_set_can_repel_a_pod_from_every_new_node():
    hermit = daemon_set("hermit", SMALL, affinity=apart(**WEB))
    assert refusals(decide(zonal("a"), hermit, pod("p", labels=WEB))) == {"a": "ExistingPodAntiAffinity"}


@both_ways
def test_affinity_buys_in_the_zone_of_the_pods_it_is_drawn_to(expander):
    cache = node("n-b", zone="b"), pod("cache", BIG, on="n-b", labels=CACHE)
    decided = decide(zonal(members="b"), *cache, pods(2, BIG, affinity=together(ZONE, **CACHE)), expander=expander)
    assert bought(decided) == {"b": 2}


def test_a_self_affine_set_goes_whole_to_a_zone_that_can_hold_it():
    groups = [*zonal("a", max_size=2, price=0.1), *zonal("b")]
    assert bought(decide(groups, pods(4, BIG, labels=WEB, affinity=together(ZONE, **WEB)))) == {"b": 4}


def test_a_set_that_must_share_a_host_gets_one_large_enough():
    pending = pods(4, BIG, labels=WEB, affinity=together(**WEB))
    assert bought(decide([group("m5.xlarge", price=0.01), group("m5.4xlarge")], pending)) == {"m5.4xlarge": 1}


def test_nodes_are_sized_for_the_pods_that_must_join_them():
    caches = pods(3, BIG, "cache", labels=CACHE, affinity=apart(**CACHE))
    webs = pods(3, BIG, "web", labels=WEB, affinity=apart(**WEB) | together(**CACHE))
    decided = decide([group("m5.xlarge"), group("m5.2xlarge")], caches, webs)
    assert (bought(decided), decided.unplaced) == ({"m5.2xlarge": 3}, [])


def test_affinity_to_nobody_buys_nothing():
    assert refusals(decide(zonal("a"), pod("p", affinity=together(ZONE, **CACHE)))) == {"a": "PodAffinityMismatch"}


def with_port(name, count=1, on="", **port):
    container = {"name": "c", "ports": [{"containerPort": 80, "hostPort": 80} | port]}
    return pods(count, name=name, on=on, containers=[container])


@pytest.mark.parametrize(("other", "nodes"), [({}, 4), ({"hostIP": "10.0.0.1"}, 4), ({"protocol": "UDP"}, 2)])
def test_host_ports(other, nodes):
    assert bought(decide(zonal("a"), with_port("x", 2), with_port("y", 2, **other))) == {"a": nodes}


def test_a_pod_does_not_move_beside_its_twin():
    twins = [[node(name), lone(1, name, on=name)] for name in "xy"]
    assert set(kept(decide([group("m5.xlarge", members="xy")], twins)).values()) == {"NoPlaceToMovePods"}


def test_a_pod_is_not_repelled_by_itself_when_it_moves():
    assert removed(decide([group("m5.xlarge", members="x")], node("x"), node("y"), lone(1, key=ZONE, on="x"))) == ["x"]


@pytest.mark.parametrize(("other_in_a", "gone"), [(True, []), (False, ["n-a"])])
def test_a_move_must_keep_the_spread_of_the_cluster_as_it_will_be(other_in_a, gone):
    cluster = [[node(f"n-{zone}", zone=zone), spread_pods(1, SMALL, zone, on=f"n-{zone}")] for zone in "ab"]
    cluster += [node("full-a"), pod("filler", {"cpu": 3.9}, on="full-a")] if other_in_a else []
    assert removed(decide(zonal("a", members="a"), cluster)) == gone


def test_pods_that_are_drawn_to_each_other_move_together():
    pair = pod("cache", SMALL, on="x", labels=CACHE), pod("web", {"cpu": 1}, on="x", affinity=together(**CACHE))
    assert removed(decide([group("m5.xlarge", members="x")], node("x"), node("y"), *pair)) == ["x"]


def nominated(priority):
    return pod("nominee", BIG, priority=priority, status={"nominatedNodeName": "x"})


@pytest.mark.parametrize(("priority", "expected"), [(0, {"m5.xlarge": 1}), (-1, {})])
def test_a_nominated_pod_holds_room_against_its_equals(priority, expected):
    decided = decide([group("m5.xlarge", members="x")], node("x"), nominated(priority), pod("p", BIG))
    assert (bought(decided), kept(decided)) == (expected, {"x": "NeededByPendingPod"})


@pytest.mark.parametrize(("policy", "expected"), [("PreemptLowerPriority", {}), ("Never", {"m5.xlarge": 1})])
def test_an_expendable_pod_is_in_the_way_only_of_one_that_never_preempts(policy, expected):
    cluster = node("x"), pod("spare", BIG, on="x", priority=-20), pod("p", BIG, preemptionPolicy=policy)
    assert bought(decide([group("m5.xlarge", members="x")], *cluster)) == expected


def test_a_namespace_selector_follows_the_namespaces_labels():
    affinity = apart(**WEB)
    affinity["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][0]["namespaceSelector"] = {
        "matchLabels": {"team": "a"}
    }
    cluster = node("x"), pod("other/web", on="x", labels=WEB), pod("p", affinity=affinity)
    for team, expected in (("a", {"m5.xlarge": 1}), ("b", {})):
        namespace = decode("Namespace", {"metadata": {"name": "other", "labels": {"team": team}}})
        assert bought(decide([group("m5.xlarge", members="x")], namespace, *cluster)) == expected


def test_one_plan_does_not_move_both_a_pod_and_the_pod_it_is_drawn_to():
    follower = node("x"), pod("web", SMALL, on="x", affinity=together(ZONE, **CACHE))
    leader = node("y"), pod("cache", {"cpu": 1}, on="y", labels=CACHE)
    decided = decide([group("m5.xlarge", members="xy")], *follower, *leader, node("z"))
    assert (removed(decided), kept(decided)["y"]) == (["x"], "TiedByAffinity")


@both_ways
def test_the_cluster_limit_cuts_every_zone_alike(expander):
    decided = decide(zonal(members="abc"), full("abc"), spread_pods(30, BIG), max_nodes_total=12, expander=expander)
    assert bought(decided) == {"a": 3, "b": 3, "c": 3}


def test_a_group_that_spans_zones_grows_for_anti_affinity_by_zone():
    wide = group("wide", "m5.xlarge", zones="abc", members=["n"])
    assert bought(decide([wide], node("n"), lone(1, "old", ZONE, on="n"), lone(2, key=ZONE))) == {"wide": 2}


@pytest.mark.parametrize(("zones", "expected"), [("ab", {"wide": 1}), ("a", {})])
def test_a_group_that_spans_zones_grows_for_affinity_only_if_any_zone_would_do(zones, expected):
    caches = [pod(f"cache-{zone}", {}, on=f"n-{zone}", labels=CACHE) for zone in zones]
    wide = group("wide", "m5.xlarge", zones="ab", members=["n-a", "n-b"])
    assert bought(decide([wide], full("ab"), caches, pod("p", BIG, affinity=together(ZONE, **CACHE)))) == expected


@both_ways
def test_a_zone_opened_for_other_pods_counts_toward_the_spread(expander):
    other = pod("gpu", {"cpu": 3.5, "nvidia.com/gpu": 1})
    decided = decide([*zonal("ab"), group("c", "g5.xlarge", zones="c")], spread_pods(6, BIG), other, expander=expander)
    assert bought(decided) == {"a": 2, "b": 2, "c": 3}


@both_ways
@pytest.mark.parametrize("key", [ZONE, HOSTNAME])
def test_a_pod_is_bought_a_place_where_its_follower_can_join_it(key, expander):
    pending = pod("cache", labels=CACHE), pod("gpu", {"nvidia.com/gpu": 1}, affinity=together(key, **CACHE))
    decided = decide([*zonal("a"), group("c", "g5.xlarge", zones="c")], *pending, expander=expander)
    assert (bought(decided), decided.unplaced) == ({"c": 1}, [])
