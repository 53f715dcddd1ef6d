import pytest

from tests.builders import (
    GPU,
    NOW,
    TAG,
    ZONE,
    apart,
    bought,
    daemon_set,
    decide,
    group,
    node,
    pod,
    pods,
    refusals,
    spread,
)
from trimtab.model.memory import Backoff, Memory
from trimtab.model.taint import Taint

SMALL, LARGE = group("small", "m5.xlarge", price=0.2), group("large", "m5.4xlarge", price=0.7)


def requiring(*terms):
    required = {"nodeSelectorTerms": [{"matchExpressions": list(term)} for term in terms]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}


def expression(key, operator, *values):
    return {"key": key, "operator": operator, "values": list(values)}


CHEAPEST = {
    "one pod takes the small node": (pods(1, {"cpu": 3}), {"small": 1}),
    "five fill the large one": (pods(5, {"cpu": 3}), {"large": 1}),
    "the remainder takes a small one": (pods(6, {"cpu": 3}), {"large": 1, "small": 1}),
    "unlike pods share a node": ([pod("a", {"cpu": 3}), pod("b", {"memory": "12Gi"})], {"small": 1}),
    "the pod limit counts": (pods(59, {}), {"small": 2}),
    "a pod too large for all buys nothing": (pods(1, {"cpu": 64}), {}),
    "huge requests do not overflow": (pods(3, {"memory": "8Ei", "cpu": "1e30"}), {}),
}


@pytest.mark.parametrize(("pending", "expected"), CHEAPEST.values(), ids=list(CHEAPEST))
def test_cheapest(pending, expected):
    assert bought(decide([SMALL, LARGE], pending)) == expected


@pytest.mark.parametrize("expander", ["cheapest", "least-waste", "most-pods", "least-nodes", "price", "random"])
def test_several_groups_grow_in_one_loop(expander):
    groups = [group("g6e.xlarge"), group("g4ad.xlarge")]
    decided = decide(groups, pods(2, {GPU: 1}), pod("amd", {"amd.com/gpu": 1}), expander=(expander,))
    assert bought(decided) == {"g6e.xlarge": 2, "g4ad.xlarge": 1}


@pytest.mark.parametrize(
    ("chain", "expected"),
    [
        (("least-waste",), {"small": 2}),
        (("least-nodes",), {"large": 1}),
        (("most-pods", "least-nodes"), {"large": 1}),
        (("most-pods", "price"), {"small": 2}),
    ],
)
def test_expanders_and_chains(chain, expected):
    assert bought(decide([SMALL, LARGE], pods(2, {"cpu": 3}), expander=chain)) == expected


MATCHES = {
    "selector": ({"nodeSelector": {"team": "ml"}}, None),
    "wrong selector": ({"nodeSelector": {"team": "web"}}, "NodeSelectorMismatch"),
    "older label": ({"nodeSelector": {"beta.kubernetes.io/instance-type": "m5.xlarge"}}, None),
    "wrong architecture": ({"nodeSelector": {"kubernetes.io/arch": "arm64"}}, "NodeSelectorMismatch"),
    "one host": ({"nodeSelector": {"kubernetes.io/hostname": "n"}}, "NodeSelectorMismatch"),
    "second term": ({"affinity": requiring([expression("x", "Exists")], [expression("rank", "Gt", "4")])}, None),
    "not less": ({"affinity": requiring([expression("rank", "Lt", "5")])}, "NodeAffinityMismatch"),
    "absent label": ({"affinity": requiring([expression("x", "NotIn", "1"), expression("x", "DoesNotExist")])}, None),
    "empty term": ({"affinity": requiring([])}, "NodeAffinityMismatch"),
    "either zone": ({"affinity": requiring([expression(ZONE, "In", "us-east-1a", "us-east-1b")])}, None),
    "a zone it may miss": ({"nodeSelector": {ZONE: "us-east-1a"}}, "NodeSelectorMismatch"),
    "a zone it may hit": ({"affinity": requiring([expression(ZONE, "NotIn", "us-east-1b")])}, "NodeAffinityMismatch"),
}


@pytest.mark.parametrize(("spec", "refusal"), MATCHES.values(), ids=list(MATCHES))
def test_labels(spec, refusal):
    labelled = group("g", "m5.xlarge", zones="ab", tags={f"{TAG}label/team": "ml", f"{TAG}label/rank": "5"})
    decided = decide([labelled], pod("p", **spec))
    assert (bought(decided), refusals(decided)) == (({}, {"g": refusal}) if refusal else ({"g": 1}, {}))


@pytest.mark.parametrize(
    ("effect", "toleration", "fits"),
    [
        ("NoSchedule", {"key": "other", "operator": "Exists"}, False),
        ("NoExecute", {"key": "k", "value": "v", "effect": "NoSchedule"}, False),
        ("NoSchedule", {"key": "k", "value": "w"}, False),
        ("NoSchedule", {"key": "k", "value": "v"}, True),
        ("NoExecute", {"operator": "Exists"}, True),
        ("PreferNoSchedule", {"key": "other"}, True),
    ],
)
def test_taints(effect, toleration, fits):
    tainted = group("m5.xlarge", tags={f"{TAG}taint/k": f"v:{effect}"})
    assert bool(decide([tainted], pod("p", tolerations=[toleration])).scale_up) == fits


def test_daemon_sets_take_their_share_of_a_new_node():
    groups = [group("c6g.large"), group("c6g.xlarge")]
    assert bought(decide(groups, pod("p", {"memory": "2Gi"}))) == {"c6g.large": 1}
    assert bought(decide(groups, pod("p", {"memory": "2Gi"}), daemon_set("d", {"memory": "1500Mi"}))) == {
        "c6g.xlarge": 1
    }


@pytest.mark.parametrize("elsewhere", [daemon_set("d", {"cpu": 2, GPU: 1}), daemon_set("d", {"cpu": 2}, on="one-node")])
def test_a_daemon_set_that_cannot_land_takes_none(elsewhere):
    assert bought(decide([SMALL], pod("p", {"cpu": 3}), elsewhere)) == {"small": 1}


def test_a_daemon_set_that_a_taint_keeps_off_takes_none():
    tainted = group("m5.xlarge", taints=(Taint("k", "NoSchedule"),))
    waiting = pod("p", {"cpu": 3}, tolerations=[{"operator": "Exists"}])
    assert bought(decide([tainted], waiting, daemon_set("d", {"cpu": 2}))) == {"m5.xlarge": 1}


@pytest.mark.parametrize("kinds", ["m5.4xlarge m5.xlarge", "m5.xlarge m5.4xlarge"])
def test_a_mixed_group_offers_the_least_of_its_types(kinds):
    assert bought(decide([group("mixed", kinds, price=0.1), LARGE], pod("p", {"cpu": 10}))) == {"large": 1}


def test_a_live_node_teaches_labels_taints_and_size_but_not_its_own_state():
    taints = [{"key": key, "effect": "NoSchedule"} for key in ("team", "node.kubernetes.io/memory-pressure")]
    live = node("n", offers={"cpu": "2"}, labels={"team": "ml"}, taints=taints)
    pending = pods(2, {"cpu": 2}, nodeSelector={"team": "ml"}, tolerations=[{"key": "team", "operator": "Exists"}])
    decided = decide([group("m5.xlarge", members=["n"])], live, pod("busy", {"cpu": 2}, on="n"), pending, pod("plain"))
    assert (bought(decided), refusals(decided)) == ({"m5.xlarge": 2}, {"m5.xlarge": "UntoleratedTaint"})


def test_a_wrong_tag_buys_one_node_and_not_the_whole_group():
    mistagged = group("m5.xlarge", members=["n"], tags={f"{TAG}label/team": "ml"})
    decided = decide([mistagged], node("n", age=120), pod("p", nodeSelector={"team": "ml"}, age=300))
    assert refusals(decided) == {"m5.xlarge": "NewNodeDidNotHelp"}


ON_THE_WAY = {
    "not launched": (group("m5.xlarge", size=1), []),
    "not registered": (group("m5.xlarge", members=["n"]), []),
    "not ready": (group("m5.xlarge", members=["n"]), [node("n", ready=False, age=60)]),
    "held by a start-up taint": (
        group("m5.xlarge", members=["n"]),
        [node("n", age=60, taints=[{"key": "cni", "effect": "NoSchedule"}])],
    ),
    "here, and not yet bound": (group("m5.xlarge", members=["n"]), [node("n", age=5)]),
}


@pytest.mark.parametrize(("promising", "nodes"), ON_THE_WAY.values(), ids=list(ON_THE_WAY))
def test_only_pods_beyond_the_nodes_on_their_way_are_bought_for(promising, nodes):
    decided = decide([promising], nodes, pods(3, {"cpu": 3}), startup_taint=("cni",))
    assert bought(decided) == {"m5.xlarge": 2}


def test_a_starting_node_has_no_room_that_its_pods_have_taken():
    starting = node("n", "g5.xlarge", devices=False, age=60), pod("squatter", {"cpu": 3}, on="n")
    decided = decide([group("g5.xlarge", members=["n"])], *starting, pod("p", {"cpu": 2, GPU: 1}))
    assert bought(decided) == {"g5.xlarge": 1}


def test_a_later_node_does_not_make_earlier_ones_redundant():
    groups = [group("m5.large", price=0.096), group("m5.2xlarge", price=0.384)]
    assert bought(decide(groups, pods(2, {"cpu": 1.7}), pod("deep", {"cpu": 0.2, "memory": "7Gi"}))) == {
        "m5.2xlarge": 1
    }


def test_a_full_group_spills_into_the_next():
    decided = decide([group("small", "m5.xlarge", price=0.1, max_size=2), LARGE], pods(7, {"cpu": 3}))
    assert bought(decided) == {"small": 2, "large": 1}


@pytest.mark.parametrize("expander", ["cheapest", "least-waste"])
def test_under_the_cluster_limit_priority_goes_first(expander):
    full = node("unmanaged"), pod("busy", {"cpu": 3}, on="unmanaged")
    pending = pod("low", {"cpu": 3.9}), pod("high", {"cpu": 10}, priority=9)
    groups = [SMALL, group("large", "m5.4xlarge")]
    decided = decide(groups, *full, *pending, pod("next", {"cpu": 3}), max_nodes_total=2, expander=(expander,))
    assert (bought(decided), refusals(decided)["small"]) == ({"large": 1}, "MaxNodesTotalReached")


def test_a_scarce_group_goes_to_the_pod_with_no_other_choice():
    scarce = group("scarce", "m5.xlarge", price=0.1, max_size=1, tags={f"{TAG}label/ssd": "yes"})
    decided = decide([scarce, SMALL], pod("any", {"cpu": 3.5}), pod("choosy", {"cpu": 1}, nodeSelector={"ssd": "yes"}))
    assert (bought(decided), decided.unplaced) == ({"scarce": 1, "small": 1}, [])


def test_a_paused_group_is_passed_over():
    memory = Memory(backoffs={"small": Backoff(NOW - 10, 300, "no capacity", "timeout")})
    assert bought(decide([SMALL, LARGE], pod("p"), memory=memory)) == {"large": 1}
    assert bought(decide([SMALL, LARGE], pod("p"), memory=memory, now=NOW + 300)) == {"small": 1}


@pytest.mark.parametrize("expander", ["cheapest", "least-waste"])
def test_similar_groups_grow_evenly(expander):
    groups = [group(zone, "m5.xlarge", zones=zone, members=["n"] * (zone == "a")) for zone in "abc"]
    cluster = [node("n", labels={"learned": "x"}), pod("busy", {"cpu": 3}, on="n"), pods(5, {"cpu": 3})]
    balanced = decide([*groups, group("r5.xlarge")], cluster, balance_similar_node_groups=True, expander=(expander,))
    assert bought(balanced) == {"a": 1, "b": 2, "c": 2}
    assert bought(decide(groups, cluster, expander=(expander,))) == {"a": 5}


def test_balancing_keeps_a_pod_in_its_zone():
    groups = [group(zone, "m5.xlarge", zones=zone) for zone in "ab"]
    pending = pods(2, {"cpu": 3}, nodeSelector={ZONE: "us-east-1b"})
    assert bought(decide(groups, pending, balance_similar_node_groups=True)) == {"b": 2}


NOT_OURS = {
    "not yet tried by the scheduler": pod("p", status={}),
    "gated": pod(
        "p", status={"conditions": [{"type": "PodScheduled", "status": "False", "reason": "SchedulingGated"}]}
    ),
    "a daemon": pod("p", owner="DaemonSet"),
    "expendable": pod("p", priority=-11),
    "too young": pod("p", age=20),
}


@pytest.mark.parametrize("waiting", NOT_OURS.values(), ids=list(NOT_OURS))
def test_pods_that_buy_nothing(waiting):
    settings = {"memory": Memory(), "new_pod_scale_up_delay": 30}
    assert bought(decide([SMALL], waiting, **settings)) == {}
    assert bought(decide([SMALL], pod("p", priority=-10, age=30), **settings)) == {"small": 1}


def test_the_limit_on_one_loop_delays_a_purchase_and_makes_it_no_dearer():
    groups = [group("small", "m5.xlarge", price=0.1), group("large", "m5.4xlarge", price=2)]
    waiting = pods(6, {"cpu": 3}), pod("urgent", {"cpu": 2.5}, priority=10)
    decided = decide(groups, *waiting, max_nodes_per_scaleup=2)
    assert bought(decided) == {"small": 2}
    assert ["ns/urgent"] in decided.scale_up[0].nodes


def test_a_limit_on_nodes_goes_furthest_for_pods_that_spread_too():
    waiting = pods(12, {"cpu": 1.2}, labels={"app": "web"}, topologySpreadConstraints=spread(app="web"))
    assert bought(decide([group("m5.large", price=0.01), group("m5.4xlarge")], waiting, max_nodes_total=2)) == {
        "m5.4xlarge": 1
    }


def test_balancing_gives_way_where_it_would_leave_pods_pending():
    groups = [group(zone, "m5.xlarge", zones=zone, max_size=4) for zone in "ab"]
    waiting = pods(4, {"cpu": 3}, "free", priority=1), pods(4, {"cpu": 3}, nodeSelector={ZONE: "us-east-1b"})
    assert bought(decide(groups, *waiting, balance_similar_node_groups=True)) == {"a": 4, "b": 4}


def test_a_pod_that_must_take_an_accelerator_node_takes_a_reserved_one():
    assert bought(decide([group("open", "g5.xlarge"), group("paid", "g5.xlarge", reserved=2)], pod("p"))) == {"paid": 1}


def test_pods_that_look_alike_are_told_apart_by_their_namespace():
    own = {"app": "web"}
    guard = pod("ns/guard", on="n", affinity=apart(**own))
    decided = decide([group("m5.xlarge")], node("n"), guard, pod("ns/web", labels=own), pod("other/web", labels=own))
    assert [each.pods for each in decided.seated] == [["other/web"]]
    assert [each.nodes for each in decided.scale_up] == [[["ns/web"]]]
