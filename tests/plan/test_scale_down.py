import pytest
from msgspec.structs import replace

from tests.builders import HOUR, NOW, SAFE_TO_EVICT, budget, decide, decision, group, kept, node, pod, pods, removed
from trimtab.model.memory import Memory

DISABLED = {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
SCRATCH = [{"name": "scratch", "emptyDir": {}}]
ROOMY = [node("roomy", "m5.4xlarge")]
WEB = {"app": "web"}


def fleet(*names, **fields):
    return [group("m5.xlarge", members=names, **fields)]


BLOCKERS = {
    "replicated": ({}, None),
    "annotated unsafe": ({"annotations": {SAFE_TO_EVICT: "false"}}, "NotSafeToEvict"),
    "must run to completion": ({"annotations": {SAFE_TO_EVICT: "on-completion"}}, "BlockedByOnCompletionPod"),
    "bare": ({"owner": None}, "NoController"),
    "bare, but annotated safe": ({"owner": None, "annotations": {SAFE_TO_EVICT: "true"}}, None),
    "bare, but finished": ({"owner": None, "status": {"phase": "Succeeded"}}, None),
    "bare, but expendable": ({"owner": None, "priority": -11}, None),
    "static": ({"owner": None, "annotations": {"kubernetes.io/config.mirror": "x"}}, None),
    "custom controller": ({"owner": "RayCluster"}, "CustomController"),
    "scratch space": ({"volumes": SCRATCH}, "LocalStorage"),
    "host path": ({"volumes": [{"name": "v", "hostPath": {"path": "/"}}]}, "LocalStorage"),
    "memory volume": ({"volumes": [{"name": "v", "emptyDir": {"medium": "Memory"}}]}, None),
    "scratch marked safe": ({"volumes": SCRATCH, "annotations": {f"{SAFE_TO_EVICT}-local-volumes": "x,scratch"}}, None),
    "nowhere to go": ({"nodeSelector": {"kubernetes.io/hostname": "n"}}, "NoPlaceToMovePods"),
}


@pytest.mark.parametrize(("details", "reason"), BLOCKERS.values(), ids=list(BLOCKERS))
def test_blockers(details, reason):
    decided = decide(fleet("n"), ROOMY, node("n"), pod("p", on="n", **details))
    assert (kept(decided).get("n"), removed(decided)) == (reason, [] if reason else ["n"])


SETTINGS = {
    "skip_nodes_with_local_storage": (False, pod("p", on="n", volumes=SCRATCH)),
    "skip_nodes_with_custom_controller_pods": (False, pod("p", on="n", owner="RayCluster")),
    "skip_nodes_with_system_pods": (False, pod("kube-system/p", on="n", age=600)),
    "blocking_system_pod_distruption_timeout": (300, pod("kube-system/p", on="n", age=600)),
    "scale_down_utilization_threshold": (0.8, pod("p", {"cpu": 3}, on="n")),
    "ignore_daemonsets_utilization": (True, pod("p", {"memory": "9Gi"}, on="n", owner="DaemonSet")),
    "expendable_pods_priority_cutoff": (1, pod("p", on="n", owner=None)),
}


@pytest.mark.parametrize("setting", SETTINGS)
def test_settings_that_free_a_node(setting):
    value, resident = SETTINGS[setting]
    assert removed(decide(fleet("n"), ROOMY, node("n"), resident)) == []
    assert removed(decide(fleet("n"), ROOMY, node("n"), resident, **{setting: value})) == ["n"]


def test_the_accelerator_threshold_is_its_own():
    cluster = node("n", "g4dn.12xlarge"), node("other", "g4dn.12xlarge"), pod("p", {"nvidia.com/gpu": 2}, on="n")
    groups = [group("g4dn.12xlarge", members=["n"])]
    assert removed(decide(groups, *cluster, scale_down_utilization_threshold=0.1)) == ["n"]
    assert removed(decide(groups, *cluster, scale_down_gpu_utilization_threshold=0.4)) == []


def test_nodes_that_stay_whatever_their_use():
    nodes = [node("annotated", annotations=DISABLED), node("stranger"), node("a"), node("b")]
    decided = decide(fleet("annotated", "a", "b", min_size=2), nodes)
    assert removed(decided) == ["a"]
    assert kept(decided) == {
        "annotated": "ScaleDownDisabledAnnotation",
        "stranger": "NotAutoscaled",
        "b": "MinSizeReached",
    }
    assert removed(decide(fleet("a"), nodes, scale_down_enabled=False)) == []


def test_moves_add_up_and_their_destination_stays():
    names = ["a", "b", "c"]
    decided = decide(fleet(*names), [[node(name), pod(f"p-{name}", {"cpu": 1.5}, on=name)] for name in names])
    assert [(move.pod, move.to) for each in decided.scale_down for move in each.moves] == [("ns/p-a", "c")]
    assert kept(decided) == {"b": "NoPlaceToMovePods", "c": "ReceivesMovedPods"}


def test_a_failed_simulation_gives_its_room_back():
    stuck = [node("a"), pod("big", {"cpu": 1}, on="a"), pod("pinned", {"cpu": 0.1}, on="a", nodeSelector={"x": "y"})]
    spare = [node("roomy"), pod("filler", {"cpu": 2}, on="roomy")]
    assert removed(
        decide(
            fleet("a", "b"),
            stuck,
            spare,
            node("b", taints=[{"key": "k", "effect": "NoSchedule"}]),
            pod("p", {"cpu": 1.5}, on="b"),
        )
    ) == ["b"]


@pytest.mark.parametrize("unfit", [{"ready": False}, {"unschedulable": True}])
def test_pods_move_only_to_usable_nodes(unfit):
    assert removed(decide(fleet("n"), node("other", **unfit), node("n"), pod("p", on="n"))) == []


def test_an_empty_node_that_a_pending_pod_will_take_stays():
    assert kept(decide(fleet("n"), node("n"), pod("p"))) == {"n": "NeededByPendingPod"}


def replicas(*names):
    return [[node(name), pod(f"web-{name}", {"cpu": 0.8}, on=name, labels=WEB)] for name in names]


def test_a_budget_is_shared_by_all_removals():
    decided = decide(fleet(*"abc"), ROOMY, replicas(*"abc"), budget("web", 1, **WEB))
    assert (removed(decided), kept(decided)["b"], kept(decided)["c"]) == (["a"], "DisruptionBudget", "DisruptionBudget")


def test_a_spent_budget_is_named():
    decided = decide(fleet("a"), ROOMY, replicas("a"), budget("web", 0, **WEB))
    assert str(decided.kept[0].reason) == "ns/web allows 0 disruptions"


REFUSED = {
    "two budgets": [pod("p", on="n", labels=WEB), budget("x", 5, **WEB), budget("y", 5)],
    "two pods, one disruption": [pods(2, on="n", labels=WEB), budget("x", 1, **WEB)],
    "safe to evict, no disruption": [pod("p", on="n", annotations={SAFE_TO_EVICT: "true"}), budget("x", 0)],
}


@pytest.mark.parametrize("objects", REFUSED.values(), ids=list(REFUSED))
def test_no_drain_starts_that_the_eviction_api_would_refuse(objects):
    assert kept(decide(fleet("n"), ROOMY, node("n"), objects))["n"] == "DisruptionBudget"


@pytest.mark.parametrize(("ready", "wait"), [(True, 600), (False, 1200)])
def test_a_node_must_be_unneeded_for_long_enough(ready, wait):
    first = decision(fleet("n"), node("n", ready=ready), memory=Memory())
    assert first.wake_at == NOW + wait
    assert removed(decide(fleet("n"), node("n", ready=ready), memory=first.memory, now=NOW + wait - 1)) == []
    assert removed(decide(fleet("n"), node("n", ready=ready), memory=first.memory, now=NOW + wait)) == ["n"]


def test_a_moment_of_use_restarts_the_wait():
    memory = Memory(unneeded_since={"n": NOW - HOUR})
    memory = decision(fleet("n"), node("n"), pod("p", {"cpu": 3}, on="n"), memory=memory).memory
    assert kept(decide(fleet("n"), node("n"), memory=memory)) == {"n": "NotUnneededLongEnough"}


@pytest.mark.parametrize(("event", "flag"), [("added", "add"), ("removed", "delete"), ("failed", "failure")])
def test_cooldowns(event, flag):
    memory = replace(Memory(unneeded_since={"n": NOW - HOUR}), **{f"last_{event}": {"g": NOW - 50}})
    assert kept(decide(fleet("n"), node("n"), memory=memory, **{f"scale_down_delay_after_{flag}": 51})) == {
        "n": "Cooldown"
    }
    assert removed(decide(fleet("n"), node("n"), memory=memory, **{f"scale_down_delay_after_{flag}": 50})) == ["n"]


def test_a_stale_node_object_does_not_end_the_instance_that_another_runs_on():
    stale = node("old-name", ready=False, providerID="id:n")
    decided = decide(fleet("n"), node("n"), stale, pod("p", on="n", annotations={SAFE_TO_EVICT: "false"}))
    assert (removed(decided), len(decided.oddities)) == ([], 2)
