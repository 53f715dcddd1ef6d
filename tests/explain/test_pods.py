import random

import pytest
from msgspec.structs import replace

from tests.builders import (
    GPU,
    NOW,
    TAG,
    ZONE,
    apart,
    bought,
    daemon_set,
    decide,
    decision,
    group,
    node,
    pod,
    pods,
    together,
)
from tests.explain.cases import case_of, explain, helps, rejected
from tests.gangs.objects import gang, p5
from tests.headroom.objects import quota
from tests.plan.test_volumes import IN_B, claim, mounting
from trimtab.model.controls import Controls, Pause
from trimtab.model.group import LaunchFailure
from trimtab.model.memory import Backoff, Memory
from trimtab.model.policy import Bounds
from trimtab.model.taint import Taint
from trimtab.report.explain.placing import Placing
from trimtab.report.explain.search import Search

TAINTED = {"taints": (Taint(GPU, "NoSchedule"),)}
CPU, L40S, RADEON = group("cpu", "m5.xlarge"), group("l40s-a", "g6e.xlarge", price=1.861), group("amd", "g4ad.xlarge")
LABELLED = {"node_label_families": ("nvidia.com",)}


def requiring(key, operator, *values):
    terms = [{"matchExpressions": [{"key": key, "operator": operator, "values": values}]}]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}


# The first help for the pod p: the groups, the objects and the settings that call for it.
SMALLEST = {
    "tolerate nvidia.com/gpu": ([CPU, replace(L40S, **TAINTED)], [pod("p", {GPU: 1})], {}),
    "tolerate nvidia.com/gpu + raise l40s-a's maximum to 1": (
        [replace(L40S, max_size=0, **TAINTED)],
        [pod("p", {GPU: 1})],
        {},
    ),
    "tolerate a + tolerate b": (
        [replace(CPU, taints=(Taint("a", "NoSchedule"), Taint("b", "NoExecute")))],
        [pod("p")],
        {},
    ),
    "label cpu's nodes a=1 + label cpu's nodes b=2": (
        [replace(CPU, machines=(replace(CPU.machines[0], name="x"),))],
        [pod("p", nodeSelector={"a": "1", "b": "2"})],
        {},
    ),
    "raise cheap's maximum to 1": (
        [replace(CPU, max_size=0), group("cheap", "m5.large", max_size=0)],
        [pod("p")],
        {},
    ),
    "no group has 80 GiB GPUs; p5.48xlarge would fit, at $55.04/h": (
        [CPU, L40S],
        [pod("p", {GPU: 1}, affinity=requiring("nvidia.com/gpu.memory", "Gt", "79000"))],
        LABELLED,
    ),
    "did you mean amd.com/gpu?": ([CPU, L40S, RADEON], [pod("p", {"amd.com/gpus": 1})], {}),
    "did you mean nvidia.com/gpu?": ([CPU, L40S], [pod("p", {"nvidia/gpu": 1})], {}),
    "did you mean team=research?": (
        [group("cpu", "m5.xlarge", tags={f"{TAG}label/team": "research"})],
        [pod("p", nodeSelector={"team": "reserch"})],
        {},
    ),
    "did you mean kubernetes.io/arch=amd64?": ([CPU], [pod("p", nodeSelector={"kubernets.io/arch": "amd64"})], {}),
    "label cpu's nodes team=ml": ([CPU], [pod("p", nodeSelector={"team": "ml"})], {}),
    "set --node-label-families=nvidia.com": (
        [L40S],
        [pod("p", {GPU: 1}, nodeSelector={"nvidia.com/gpu.product": "NVIDIA-L40S"})],
        {},
    ),
    "ask for 3720m cpu, not 4": ([CPU], [pod("p", {"cpu": 4}), daemon_set("agent", {"cpu": "200m"})], {}),
    "set --max-nodes-total=3": (
        [CPU],
        [pod("p", {"cpu": 3}), node("a", "m5.large"), node("b", "m5.large")],
        {"max_nodes_total": 1},
    ),
    "give cpu's nodes 100Gi of ephemeral-storage": ([CPU], [pod("p", {"ephemeral-storage": "100Gi"})], {}),
    "set --cores-total=0:4": ([CPU], [pod("p")], {"cores_total": Bounds(0, 1)}),
    "raise CapacityQuota/cap to 4 cpu": ([CPU], [pod("p"), quota({"cpu": 2})], {"capacity_quotas_enabled": True}),
    "run `trimtab resume --direction=up cpu`": ([CPU], [pod("p"), Controls("c", (Pause("up", "cpu"),))], {}),
    "wait 4m, or run `trimtab forget backoff cpu`": (
        [CPU],
        [pod("p")],
        {"memory": Memory(backoffs={"cpu": Backoff(NOW - 60, 300, "sold out", "SoldOut")})},
    ),
    "wait 50s": ([CPU], [pod("p", age=10)], {"memory": Memory(), "new_pod_scale_up_delay": 60}),
    "give it priority -10": ([CPU], [pod("p", priority=-20)], {}),
    "make its pod affinity preferred": ([CPU], [pod("p", affinity=together(ZONE, app="absent"))], {}),
    "make its anti-affinity preferred": (
        [CPU],
        [pod("p", affinity=apart(ZONE, app="x")), node("n"), pod("x", on="n", labels={"app": "x"})],
        {},
    ),
}


@pytest.mark.parametrize("expected", SMALLEST)
def test_the_smallest_change_comes_first(expected):
    groups, objects, settings = SMALLEST[expected]
    explained = explain("pod", "p", groups, objects, **settings)
    assert (explained["verdict"], helps(explained)[0]) == ("Unplaced", expected)


def test_a_maximum_is_raised_just_far_enough_for_the_pod_that_was_asked_about():
    cluster = [replace(L40S, max_size=4)], pods(9, {GPU: 1})
    [change] = explain("pod", "p-5", *cluster)["changes"]
    assert change == {
        "steps": [
            {
                "code": "RaiseMaximum",
                "message": "raise l40s-a's maximum to 6",
                "note": "9 would place 3 more of the waiting pods",
            }
        ],
        "result": "it then gets a new node in l40s-a, at $1.861/h",
    }


def test_a_gang_is_given_the_maximum_that_all_of_it_needs():
    explained = explain("pod", "train-0", [p5(max_size=2)], gang(5))
    assert [each["reason"] for each in explained["because"]] == ["GangDoesNotFit"]
    assert helps(explained) == ["raise p5's maximum to 5"]


def test_a_change_to_a_gangs_pod_is_made_to_all_of_them():
    assert helps(explain("pod", "train-1", [p5(**TAINTED)], gang(3))) == ["tolerate nvidia.com/gpu"]


def test_a_change_that_would_not_help_is_not_offered():
    """The taint is the only refusal that a plan names, but the node is too small as well."""
    explained = explain("pod", "p", [replace(L40S, **TAINTED)], pod("p", {"example.com/dongle": 1}))
    assert rejected(explained, "group") == {
        "l40s-a": ["does not tolerate nvidia.com/gpu:NoSchedule", "needs 1 example.com/dongle, a node offers 0"]
    }
    assert helps(explained) == []


def test_another_vendors_device_is_suggested_after_a_group_that_has_the_one_asked_for():
    first, second, _ = helps(explain("pod", "p", [CPU, RADEON], pod("p", {GPU: 1})))
    assert first.startswith("no group has nvidia.com/gpu; g6e.xlarge would fit")
    assert second == "did you mean amd.com/gpu?"


def test_a_new_type_keeps_to_the_architecture_in_use_and_goes_where_the_volume_is():
    objects = IN_B["node affinity"], claim("p", "v"), mounting("p", requests={"cpu": 40})
    [step] = explain("pod", "p", [CPU], *objects)["changes"][0]["steps"]
    assert "; m5.12xlarge would fit" in step["message"]
    assert step["note"] == "its nodes must be labelled topology.ebs.csi.aws.com/zone=us-east-1b"


def test_where_no_type_is_quite_large_enough_the_nearest_is_named():
    [change] = explain("pod", "p", [CPU], pod("p", {GPU: 8, "cpu": 192}))["changes"]
    assert [each["code"] for each in change["steps"]] == ["AddGroup", "AskForLess"]
    assert "p5.48xlarge" in change["steps"][0]["message"]


def test_a_launch_that_has_just_failed_is_waited_out_once():
    failed = replace(CPU, size=1, max_size=1, failure=LaunchFailure("SoldOut", "there is no capacity"))
    assert helps(explain("pod", "p", [failed], pod("p"), memory=Memory()))[0].startswith("wait 5m, or run")


def test_no_type_is_suggested_for_another_clouds_groups():
    foreign = replace(CPU, machines=(replace(CPU.machines[0], name="n2-standard-4"),))
    assert helps(explain("pod", "p", [foreign], pod("p", {"cpu": 40}))) == ["ask for 3920m cpu, not 40"]


def test_alike_groups_are_one_line_and_the_nearest_come_first():
    groups = [CPU, RADEON, L40S, group("l40s-x4", "g6e.12xlarge")]
    assert list(rejected(explain("pod", "p", groups, pod("p", {GPU: 8})), "group").items()) == [
        ("l40s-a l40s-x4", ["needs 8 nvidia.com/gpu, a node offers at most 4"]),
        ("amd cpu", ["needs 8 nvidia.com/gpu, a node offers 0"]),
    ]


def test_a_pod_that_gets_a_node_is_told_why_not_each_other():
    groups = [CPU, group("dear", "m5.4xlarge", price=9), group("full", "m5.xlarge", max_size=0), group("m5.large")]
    explained = explain("pod", "p", groups, pod("p", {"cpu": 3}), node("small", "m5.large"))
    assert (explained["verdict"], explained["template"]["group"]) == ("ScaleUp", "cpu")
    assert rejected(explained, "group") == {
        "dear": ["would do, at $9.000/h a node, but --expander=cheapest chose otherwise"],
        "full": ["the group is at its maximum size, 0"],
        "m5.large": ["needs 3 cpu, a node offers 1930m"],
    }
    assert explained["rejected"][0]["causes"][0]["reason"] == "PassedOver"
    assert list(rejected(explained, "node")) == ["small"]


def test_each_value_of_a_template_says_where_it_came_from():
    tags = {f"{TAG}resources/cpu": "3", f"{TAG}taint/team": "ml:NoSchedule"}
    live = group("g", "m5.xlarge", tags=tags, members=["n"])
    wanting = pod("p", {"cpu": 4, "memory": "1Gi"}, nodeSelector={ZONE: "us-east-1a"})

    def sources(*cluster, **settings):
        return {
            each["name"]: each["source"] for each in explain("pod", "p", *cluster, **settings)["template"]["values"]
        }

    empty, learned = replace(live, size=0, instances=()), decision([live], node("n")).memory
    assert sources([empty], wanting) == {"cpu": "tag", "memory": "catalog", ZONE: "cloud", "team": "tag"}
    assert sources([live], wanting, node("n"))["memory"] == "live node"
    assert sources([empty], wanting, memory=learned)["memory"] == "learned"


VERDICTS = {
    ("FitsExisting", "fits on n"): ([CPU], pod("p"), node("n")),
    ("Upcoming", "waits for a node of cpu, which is on its way"): ([replace(CPU, size=1)], pod("p")),
    ("Running", "is on n"): ([CPU], pod("p", on="n"), node("n")),
    ("Moving", "is evicted from a, which is removed, and fits on b"): (
        [group("cpu", "m5.xlarge", members=["a"])],
        [pod("p", on="a"), node("a"), node("b")],
    ),
    ("NotPending", "needs no node: it has finished"): ([CPU], pod("p", on="n", status={"phase": "Succeeded"})),
}


@pytest.mark.parametrize("verdict", VERDICTS, ids=[code for code, _ in VERDICTS])
def test_a_pod_that_needs_no_purchase(verdict):
    explained = explain("pod", "p", *VERDICTS[verdict])
    assert (explained["verdict"], explained["message"]) == verdict


@pytest.mark.parametrize("seed", range(12))
def test_a_raised_maximum_places_the_pod_in_a_fresh_plan_and_one_less_does_not(seed):
    dice = random.Random(seed)
    groups = [
        group(kind, max_size=dice.randint(0, 2)) for kind in dice.sample(["m5.xlarge", "c5.2xlarge", "r5.xlarge"], 2)
    ]
    waiting = [pods(dice.randint(9, 12), {"cpu": cpu}, name) for name, cpu in (("a", 3), ("b", dice.choice([1, 2.5])))]
    case = case_of(groups, waiting, expander=("least-waste",))
    before, key = bought(case.plan), dice.choice(case.plan.unplaced[0].pods)

    def is_placed(name, most):
        raised = [replace(each, max_size=most) if each.name == name else each for each in groups]
        return all(key not in each.pods for each in decide(raised, waiting, expander=("least-waste",)).unplaced)

    [change] = Search(case, Placing(key)).fixes(1)[0].changes
    _, name, *_, most = change.text.replace("'s", "").split()
    assert (is_placed(name, int(most)), is_placed(name, int(most) - 1)) == (True, False)
    assert bought(case.with_policy().plan) == before, "the search has changed the store"
