"""Each flag that shapes a template changes a decision, from its spelling on the command line."""

import json

import pytest
from msgspec.structs import asdict

from tests.builders import GPU, NOW, ROOT, bought, daemon_set, decide, decision, decode, group, kept, node, pod, pods
from tests.cli.manifests import node_group
from tests.plan.test_lessons import buys, cpu, taught
from tests.plan.test_volumes import EBS, storage_class, waiting
from trimtab.cli.flags.flag import policy_from
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import COMMANDS, TEMPLATES
from trimtab.cli.main import main

TAINT = [{"key": "example.com/agent", "effect": "NoSchedule"}]


def settings(arguments):
    return asdict(policy_from(parse(COMMANDS["run"], arguments)))


def a_young_tainted_node(arguments):
    return kept(decide(cpu(members="n"), node("n", age=200, taints=TAINT), pod("p"), **settings(arguments))).get("n")


def an_old_tainted_node(arguments):
    return bought(decide(cpu(members="n"), node("n", taints=TAINT), pod("p", age=10), **settings(arguments)))


def a_daemon_too_large_for_the_node(arguments):
    cluster = node("n"), pod("user", {"cpu": 3}, on="n"), daemon_set("huge", {"cpu": 8})
    return bought(decide(cpu(members="n"), *cluster, pod("p", {"cpu": 3}, age=10), **settings(arguments)))


def a_cordoned_node_with_a_label(arguments):
    cordoned, choosy = node("n", labels={"team": "ml"}, unschedulable=True), pod("p", nodeSelector={"team": "ml"})
    return bought(decide(cpu(members="n"), cordoned, choosy, **settings(arguments)))


def two_hours_at_zero(arguments):
    memory = decision(cpu(), memory=taught(cpu(members="n"), node("n", offers={"cpu": "2"}))).memory
    return buys(cpu(), memory, pods(3, {"cpu": 1}), now=NOW + 7200, **settings(arguments))


def volumes_at_zero(arguments):
    drivers = [{"name": EBS, "allocatable": {"count": 2}}]
    limits = [decode("CSINode", {"metadata": {"name": name}, "spec": {"drivers": drivers}}) for name in "no"]
    memory = taught(cpu(members="n"), node("n"), limits[0])
    return buys(cpu(), memory, limits[1], storage_class(), waiting(*"wxyz"), **settings(arguments))


def a_pod_that_selects_a_product(arguments):
    choosy = pod("p", {GPU: 1}, nodeSelector={f"{GPU}.product": "Tesla-T4"})
    return bought(decide([group("g", "g4dn.xlarge")], choosy, **settings(arguments)))


def twenty_minutes_without_a_gpu(arguments):
    slow = node("n", "g5.xlarge", devices=False, age=1200)
    return kept(decide([group("g", "g5.xlarge", members="n")], slow, **settings(arguments))).get("n")


CASES = {
    "startup-taint=example.com/agent": (a_young_tainted_node, None, "Starting"),
    "startup-taint-prefix=example.com/": (a_young_tainted_node, None, "Starting"),
    "ignore-taint=example.com/agent": (a_young_tainted_node, None, "Starting"),
    "status-taint=example.com/agent": (an_old_tainted_node, {}, {"g": 1}),
    "force-ds": (a_daemon_too_large_for_the_node, {"g": 1}, {}),
    "scale-from-unschedulable": (a_cordoned_node_with_a_label, {}, {"g": 1}),
    "node-info-cache-expire-time=1h": (two_hours_at_zero, {"g": 2}, {"g": 1}),
    "enable-csi-node-aware-scheduling=false": (volumes_at_zero, {"g": 2}, {"g": 1}),
    "node-label-families=nvidia.com": (a_pod_that_selects_a_product, {}, {"g": 1}),
    "max-node-startup-time=30m": (twenty_minutes_without_a_gpu, None, "Starting"),
}
COVERED = {flag.partition("=")[0] for flag in CASES} | {"accelerators"}


@pytest.mark.parametrize("flag", CASES)
def test_the_flag_changes_the_decision(flag):
    scenario, without, given = CASES[flag]
    assert (scenario([]), scenario([f"--{flag}"])) == (without, given)


def test_accelerators_changes_what_a_node_will_offer(tmp_path, capsys):
    def cores(*arguments):
        main(["plan", "-o", "json", "-f", str(path), *arguments])
        return json.loads(capsys.readouterr().out)["groups"][0]["allocatable"]["aws.amazon.com/neuroncore"]

    path = tmp_path / "group.json"
    path.write_text(json.dumps(node_group("g", "trn2.48xlarge")))
    assert (cores(), cores(f"--accelerators={ROOT}/tests/fixtures/accelerators-v1.yaml")) == ("64", "128")


def test_no_template_flag_is_left_out():
    assert {flag.name for flag in TEMPLATES} <= COVERED
