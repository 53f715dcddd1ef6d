import pytest
from msgspec.structs import replace

from tests.builders import GPU, NOW, SAFE_TO_EVICT, TAG, budget, daemon_set, group, node, pod, pods
from tests.explain.cases import explain, helps, rejected
from tests.headroom.objects import buffer
from trimtab.model.controls import Controls, Pause
from trimtab.model.frozen import FrozenMap
from trimtab.model.memory import Memory
from trimtab.model.taint import Taint

OWN, ROOMY = group("cpu", "m5.xlarge", members=["n"], price=0.2), node("roomy", "m5.4xlarge")
WEB = {"labels": {"app": "web"}, "on": "n"}
DISABLED = {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}

# The first help for the node n: its group, the objects and the settings that call for it.
SMALLEST = {
    "lower cpu's minimum to 0": (replace(OWN, min_size=1), [], {}),
    "remove the scale-down-disabled annotation from n": (OWN, [node("n", annotations=DISABLED)], {}),
    "set --scale-down-enabled=true": (OWN, [], {"scale_down_enabled": False}),
    "run `trimtab resume --direction=down`": (OWN, [Controls("c", (Pause("down"), Pause("down", "cpu")))], {}),
    "set --scale-down-utilization-threshold=0.77": (OWN, [pod("p", {"cpu": 3}, on="n")], {}),
    "raise cpu's own scale-down-utilization-threshold to 0.77": (
        replace(OWN, options=FrozenMap({"scale_down_utilization_threshold": 0.6})),
        [pod("p", {"cpu": 3}, on="n")],
        {},
    ),
    f"annotate ns/p {SAFE_TO_EVICT}=true": (OWN, [pod("p", on="n", owner=None)], {}),
    "let the budget ns/web allow 3 disruptions": (OWN, [pods(3, **WEB), budget("web", 0, app="web")], {}),
    f"annotate ns/p {SAFE_TO_EVICT}=true + let the budget ns/web allow 1 disruption": (
        OWN,
        [pod("p", annotations={SAFE_TO_EVICT: "false"}, **WEB), budget("web", 0, app="web")],
        {},
    ),
    "delete the budget ns/two": (OWN, [pod("p", **WEB), budget("one", 1, app="web"), budget("two", 1, app="web")], {}),
    "delete the budget ns/b + delete the budget ns/c": (
        OWN,
        [pod("p", **WEB), [budget(n, 1, app="web") for n in "abc"]],
        {},
    ),
    "let ns/p end": (OWN, [pod("p", on="n", nodeSelector={"kubernetes.io/hostname": "n"})], {}),
    "delete the CapacityBuffer ns/spare": (
        OWN,
        [buffer(1, {"cpu": 1}, nodeSelector={"node.kubernetes.io/instance-type": "m5.xlarge"})],
        {"capacity_buffer_controller_enabled": True, "capacity_buffer_pod_injection_enabled": True},
    ),
    "wait 4m": (OWN, [], {"memory": Memory(unneeded_since={"n": NOW - 360})}),
    "wait 4m + wait 5m": (OWN, [], {"memory": Memory(unneeded_since={"n": NOW - 360}, last_added={"cpu": NOW - 60})}),
}


@pytest.mark.parametrize("expected", SMALLEST)
def test_the_smallest_change_that_lets_a_node_go_comes_first(expected):
    own, objects, settings = SMALLEST[expected]
    explained = explain("node", "n", [own], node("n"), ROOMY, objects, **settings)
    assert (explained["verdict"], helps(explained)[0]) == ("Kept", expected)


def test_a_change_starts_the_controllers_timer_and_says_so():
    [change] = explain("node", "n", [replace(OWN, min_size=1)], node("n"), memory=Memory())["changes"]
    assert change["result"] == "it is then unneeded, and due for removal in 10m"


def test_a_threshold_is_not_blamed_where_the_pods_have_nowhere_to_go():
    assert helps(explain("node", "n", [OWN], node("n"), pod("p", {"cpu": 3}, on="n"))) == ["let ns/p end"]


def test_where_nothing_would_let_a_node_go_it_says_what_was_tried():
    explained = explain("node", "n", [OWN], node("n", annotations=DISABLED), pod("p"))
    assert (helps(explained), explained["facts"][-1]) == (
        [],
        "It would not be enough to remove the scale-down-disabled annotation from n: "
        "ns/p is about to be scheduled on it.",
    )


def test_every_blocking_pod_is_listed_and_not_only_the_first():
    objects = node("n"), pod("bare", on="n", owner=None), pods(2, **WEB), budget("web", 0, app="web")
    assert rejected(explain("node", "n", [OWN], *objects), "pod") == {
        "ns/bare": ["ns/bare has no controller to recreate it"],
        "ns/p-0 ns/p-1": ["ns/web allows 0 disruptions"],
    }


def test_the_nodes_that_will_not_take_a_pod_say_why():
    others = node("small", "m5.large", offers={"cpu": "1"}), node("off", unschedulable=True)
    explained = explain("node", "n", [OWN], node("n"), *others, pod("p", {"cpu": 1.5}, on="n"))
    assert rejected(explained, "node") == {
        "off": ["the node is cordoned"],
        "small": ["needs 1500m cpu, a node offers 1"],
    }


def test_a_node_that_goes_says_where_its_pods_do():
    explained = explain("node", "n", [OWN], node("n"), ROOMY, pods(2, on="n"))
    assert (explained["message"], explained["facts"][-1]) == (
        "is removed, as underutilized",
        "roomy has room for ns/p-0, ns/p-1.",
    )


def test_nothing_is_suggested_for_a_node_in_no_group():
    explained = explain("node", "roomy", [], ROOMY)
    assert ([each["reason"] for each in explained["because"]], helps(explained)) == (["NotAutoscaled"], [])


def test_a_group_at_its_maximum_is_told_how_far_to_raise_it():
    explained = explain("group", "cpu", [group("cpu", "m5.xlarge", max_size=0, price=0.2)], pods(2, {"cpu": 3}))
    assert (explained["verdict"], helps(explained)) == ("Blocked", ["raise cpu's maximum to 1"])
    assert explained["changes"][0]["result"] == "it then grows by 1 node, at $0.200/h, for ns/p-0"
    assert rejected(explained, "pod") == {"ns/p-0 ns/p-1": ["the group is at its maximum size, 0"]}


def test_a_group_that_turns_pods_down_names_the_pods_to_change():
    gpu = group("gpu", "g6e.xlarge", taints=(Taint(GPU, "NoSchedule"),))
    explained = explain("group", "gpu", [gpu], pods(4, {GPU: 1}))
    assert (explained["verdict"], helps(explained)) == ("Steady", ["ns/p-0 and 3 more: tolerate nvidia.com/gpu"])


def test_a_paused_group_is_explained_though_no_pod_waits():
    [change] = explain("group", "m5.large", [group("m5.large")], Controls("c", (Pause("up"),)))["changes"]
    assert (change["steps"][0]["code"], change["result"]) == ("Resume", "it can then grow, once a pod needs it to")


def test_a_group_that_does_not_shrink_is_told_of_the_node_that_is_nearest_to_going():
    own = group("cpu", "m5.xlarge", members="abc", min_size=3)
    explained = explain("group", "cpu", [own], [node(n) for n in "abc"], [pod(n, {"cpu": 3}, on=n) for n in "ab"])
    assert list(rejected(explained, "node")) == ["a b", "c"]
    assert (helps(explained), explained["changes"][0]["result"]) == (["lower cpu's minimum to 2"], "c is then removed")


def test_a_groups_template_shows_what_daemons_take():
    tagged = group("cpu", "m5.xlarge", tags={f"{TAG}resources/cpu": "3"})
    values = explain("group", "cpu", [tagged], daemon_set("agent", {"cpu": "200m"}))["template"]["values"]
    assert values[0] == {"kind": "resource", "name": "cpu", "value": "3", "source": "tag", "daemons": "200m"}
