import json
import re
import subprocess
import sys

import pytest

from tests.builders import GPU, ROOT, apart
from tests.cli.manifests import added, bare_node, node_group, replica, template, workload
from tests.rig.environment import isolated
from tests.schemas import schema_of
from trimtab.model.reasons import Why

EXAMPLES, FIXTURES = ROOT / "examples", ROOT / "tests/fixtures"
CPU = node_group("cpu")


def test_the_example(planned):
    plan = planned("-f", EXAMPLES)
    assert added(plan) == {"cpu": 1, "inferentia": 2, "l40s": 2}
    assert plan["cost"]["added"] == 5.622 >= plan["cost"]["lowerBound"] > 0
    shortfall = {"group": "l40s", "reason": "InsufficientResource", "message": f"needs 2 {GPU}, a node offers 1"}
    assert shortfall in plan["unplaced"][0]["reasons"]


def test_unplaced_pods_fail_only_on_request(trimtab):
    assert [trimtab("plan", "-f", EXAMPLES, *flag).code for flag in ([], ["--fail-on-unplaced"])] == [0, 3]


def test_the_schema_lists_every_reason_code():
    assert schema_of("plan")["$defs"]["reason"]["enum"] == sorted({why.code for why in Why})


def test_node_group_version_1(planned, saved):
    tolerant = template(tolerations=[{"key": GPU, "operator": "Exists"}])
    pods = saved(workload(replicas=3, template=tolerant), workload(name="intolerant"))
    plan = planned("-f", FIXTURES / "node-group-v1.yaml", "-f", pods)
    (group,) = plan["groups"]
    assert (added(plan), len(plan["fitExisting"]), len(plan["unplaced"])) == ({"l40s-a": 1}, 2, 1)
    stated = {"zones": ["us-east-1a"], "capacityType": "spot", "hourlyPrice": 1.861, "size": 2, "min": 1, "max": 20}
    assert group.items() >= stated.items()
    assert group["allocatable"].items() >= {"cpu": "3500m", GPU: "1", "example.com/widget": "2"}.items()
    assert group["labels"]["team"] == "ml"


def test_catalog_version_1(planned, saved):
    plan = planned("-f", saved(node_group("z", "z9.xlarge")), "--catalog", FIXTURES / "catalog-v1.jsonl")
    assert plan["groups"][0]["allocatable"]["aws.amazon.com/neuroncore"] == "6"


def test_with_no_groups_the_whole_catalog_is_open(planned, saved):
    plan = planned("-f", saved(workload(template=template({"habana.ai/gaudi": 1}))))
    assert (added(plan), plan["cost"]["estimated"]) == ({"dl1.24xlarge": 1}, True)


GAUDI = workload(name="gaudi", template=template({"habana.ai/gaudi": 8, "cpu": 95}))
SHORTLISTED = {
    "only accelerators": ([GAUDI], {"dl1.24xlarge": 1}, True),
    "and a plain pod": ([GAUDI, workload()], {"dl1.24xlarge": 1, "t4g.xlarge": 1}, True),
    "a type by name": (
        [workload(template=template(nodeSelector={"node.kubernetes.io/instance-type": "m5dn.xlarge"}))],
        {"m5dn.xlarge": 1},
        False,
    ),
}


@pytest.mark.parametrize(("workloads", "nodes", "fewer"), SHORTLISTED.values(), ids=list(SHORTLISTED))
def test_only_types_that_cannot_win_are_left_out(planned, saved, workloads, nodes, fewer):
    plan = planned("-f", saved(*workloads))
    assert (added(plan), len(plan["groups"]) < 1000) == (nodes, fewer)


def test_a_price_of_ones_own_puts_a_type_on_the_shortlist(planned, saved):
    prices = saved("instance_type,usd_per_hour\nm5dn.xlarge,0.01\n")
    assert added(planned("-f", saved(workload()), "--prices", prices)) == {"m5dn.xlarge": 1}


@pytest.mark.parametrize(
    ("test", "nearest"),
    [
        ({"key": "nvidia.com/gpu.product", "operator": "In", "values": ["NVIDIA-L40"]}, "has NVIDIA-L40S"),
        ({"key": "nvidia.com/gpu.count", "operator": "Gt", "values": ["99"]}, "has 8"),
    ],
)
def test_over_the_catalog_a_label_is_refused_with_its_nearest_value(trimtab, saved, test, nearest):
    terms = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [test]}]}}
    pod = template({"nvidia.com/gpu": 1}, affinity={"nodeAffinity": terms})
    out = trimtab("plan", "-f", saved(workload(template=pod))).out
    assert re.search(rf"best of \d+ types: .*{nearest}\n", out)


def test_a_terminal_is_pointed_to_explain(trimtab, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert "trimtab explain pod ml/train-0\n" in trimtab("plan", "-f", EXAMPLES).out


@pytest.mark.parametrize(
    ("memory", "declared", "said"), [("15Gi", {}, True), ("20Gi", {}, False), ("15Gi", {"memory": "14Gi"}, False)]
)
def test_a_refusal_within_the_catalogs_margin_of_memory_says_so(planned, saved, memory, declared, said):
    plan = planned("-f", saved(node_group("m5", allocatable=declared), workload(template=template({"memory": memory}))))
    assert len(plan["unplaced"]) == 1
    assert ("The memory of m5 is an estimate" in str(plan["assumptions"])) == said


def test_a_group_of_an_unknown_type_is_skipped_and_named(planned, saved):
    plan = planned("-f", saved(CPU, node_group("typo", "m5.xlrge"), workload()))
    assert added(plan) == {"cpu": 1}
    assert "did you mean m5.xlarge?" in plan["warnings"][0]


def test_discovery_flags_choose_among_the_groups_in_files(planned, saved):
    groups = saved(node_group("a", tags={"k": "v"}), node_group("b", tags={"k": "w"}), node_group("c"))
    plan = planned("-f", groups, "--node-group-auto-discovery=asg:tag=k=v", "--nodes=1:2:c")
    assert [(each["name"], each["max"]) for each in plan["groups"]] == [("a", 1000), ("c", 2)]


COUNTS = {
    "one by default": ([workload()], 1),
    "scaled to zero": ([workload(replicas=0)], 0),
    "stateful set": ([workload("StatefulSet", replicas=2)], 2),
    "job": ([workload("Job", parallelism=5, completions=3)], 3),
    "suspended job": ([workload("Job", suspend=True)], 0),
    "cron job": ([workload("CronJob", jobTemplate={"spec": {"parallelism": 2, "template": template()}})], 2),
    "namesakes of two kinds": ([workload(), workload("Job")], 2),
    "given twice": ([workload(replicas=5), workload(replicas=2)], 2),
    "a dump with its pods": ([workload(metadata={"uid": "u"}), replica("web-5d9c-a", "", 1)], 1),
    "a dump, edited": ([workload(metadata={"uid": "u"}, replicas=9), replica("web-5d9c-a", "")], 9),
    "a dump with its replica set": (
        [
            workload(metadata={"uid": "u"}, replicas=2),
            workload(
                "ReplicaSet", "web-5d9c", {"ownerReferences": [{"kind": "Deployment", "name": "web"}]}, replicas=2
            ),
        ],
        2,
    ),
    "more replicas of what runs": ([workload(replicas=3), bare_node("n"), replica("web-5d9c-a", "n")], 2),
    "so does new anti-affinity": (
        [workload(template=template(affinity=apart(app="web"))), bare_node("n"), replica("web-5d9c-a", "n")],
        1,
    ),
    "a changed template replaces what runs": ([workload(replicas=3), bare_node("n"), replica("web-5d9c-a", "n", 1)], 3),
}


@pytest.mark.parametrize(("documents", "count"), COUNTS.values(), ids=list(COUNTS))
def test_workloads_become_their_pods(planned, saved, documents, count):
    assert planned("-f", saved(CPU, *documents))["pendingPods"] == count


@pytest.mark.parametrize(
    ("limit", "gone"), [({"minAvailable": 3}, 0), ({"minAvailable": "50%"}, 1), ({"maxUnavailable": 2}, 2)]
)
def test_scale_down_under_a_budget_with_no_status(planned, saved, limit, gone):
    spec = {"selector": {"matchLabels": {"app": "web"}}} | limit
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "b", "namespace": "ns"}}
    items = [each for name in "abc" for each in (bare_node(name), replica(f"web-{name}", name, 0.5))]
    files = saved(node_group("cpu", nodes=list("abc"), hourlyPrice=0.25), budget | {"spec": spec})
    plan = planned("-f", files, "-f", saved(json.dumps({"kind": "List", "items": items})))
    assert (len(plan["scaleDown"]), plan["cost"]["removed"]) == (gone, gone * 0.25)


def test_a_new_daemon_set_takes_room_on_the_nodes_there_are(planned, saved):
    cluster = node_group("cpu", nodes=["n"], allocatable={"cpu": 8}), bare_node("n"), workload()
    assert added(planned("-f", saved(*cluster))) == {}
    assert added(planned("-f", saved(*cluster, workload("DaemonSet", "agent")))) == {"cpu": 1}


def test_names_stay_text_in_the_terminal(trimtab, saved):
    out = trimtab("plan", "-f", saved(CPU, workload(name="a\x1b[2J\nPlan: free"))).out
    assert "\x1b" not in out
    assert out.count("\nPlan:") == 1


def test_a_name_that_the_locale_cannot_show_is_escaped(saved):
    command = [sys.executable, "-m", "trimtab", "plan", "-f", saved(CPU, workload(name="zo\u00eb"))]
    assert rb"zo\xeb" in subprocess.check_output(command, env=isolated(PYTHONIOENCODING="ascii"))


@pytest.mark.parametrize("expander", ["cheapest", "least-waste"])
def test_the_plan_is_the_same_under_any_hash_seed(saved, expander):
    groups = [
        node_group(f"{kind}-{z}", kind, zones=[f"us-east-1{z}"], maxSize=3)
        for kind in ("m5.xlarge", "g5.xlarge")
        for z in "abc"
    ]
    sizes = [{"cpu": 1 + n % 3, "memory": f"{1 + n % 5}Gi", GPU: n % 2} for n in range(20)]
    pending = [workload(name=f"w{n}", replicas=1 + n % 3, template=template(size)) for n, size in enumerate(sizes)]
    running = [each for name in "pqrs" for each in (bare_node(name, memory="1Gi"), replica(f"web-{name}", name, 0.1))]
    path = saved(*groups, node_group("old", nodes=list("pqrs"), maxSize=4), *pending, *running)
    command = [sys.executable, "-m", "trimtab", "plan", "-f", path, "-ojson", f"--expander={expander}"]
    plans = [
        json.loads(
            subprocess.check_output([*command, "--balance-similar-node-groups"], env=isolated(PYTHONHASHSEED=seed))
        )
        | {"seconds": None}
        for seed in ("0", "1", "2", "77")
    ]
    assert all(plans[0][part] for part in ("scaleUp", "unplaced", "kept"))
    assert plans == [plans[0]] * 4
