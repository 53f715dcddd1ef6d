"""Simulated clusters in which much goes on at once, and each of their decisions as a snapshot."""

import json
import random

from msgspec.structs import replace

from tests.builders import GPU, HOSTNAME, TAG, ZONE, apart, budget, daemon_set, flat, group, pod, spread
from tests.control.worlds import world_of
from tests.gangs.objects import gang
from tests.headroom.objects import buffer
from tests.plan.test_volumes import IN_B, claim, mounting
from trimtab.kube.cel.evaluate import matches
from trimtab.model.controls import Controls, Pause, Priorities
from trimtab.model.notices import Planned
from trimtab.model.profile import Profile
from trimtab.model.selector import Requirement
from trimtab.model.taint import Taint
from trimtab.plan.planner import plan
from trimtab.report.plan.document import plan_document
from trimtab.report.run.snapshotz import situation_of
from trimtab.snapshot.format import decode, encode

SECRET = "hush"
"""It is part of every name and label that a user has chosen."""
_TEAM, _TAINT = f"{SECRET}.example/team", f"{SECRET}-only"


def watching(world):
    """Each decision from now on, after the situation in which it was made."""
    decisions, check = [], world.on_notice

    def note(notice):
        check(notice)
        if isinstance(notice, Planned):
            decisions.append((situation_of(world.controller, notice), notice))

    world.on_notice = note
    return decisions


def lively(seed):
    dice = random.Random(seed)
    small = group(f"{SECRET}-small", "m5.xlarge", zones="ab", max_size=4, tags={f"{TAG}label/{_TEAM}": SECRET})
    gpu = group(f"{SECRET}.gpu", "g6e.xlarge", max_size=3, taints=(Taint(_TAINT, "NoSchedule", SECRET),))
    settings = {
        "expander": dice.choice([("cheapest",), ("least-waste",), ("random",), ("priority", "least-waste")]),
        "scale_down_unneeded_time": 120,
        "scale_down_delay_after_add": 60,
        "scan_interval": 30,
        "consolidate": dice.random() < 0.5,
        "balance_similar_node_groups": dice.random() < 0.3,
        "capacity_buffer_controller_enabled": True,
        "capacity_buffer_pod_injection_enabled": True,
        "scheduler_config_file": dice.choice([Profile(), Profile(added_affinity=(((Requirement(ZONE, "Exists")),),))]),
    }
    world = world_of(small, group(f"{SECRET}-large", "m5.4xlarge", zones="b", max_size=3), gpu, **settings)
    world.cloud.sold_out = {each for each in world.cloud.groups if dice.random() < 0.15}
    world.cluster.add_daemon_set(daemon_set(f"{SECRET}-agent", {"cpu": "100m"}))
    world.cluster.put(Priorities("kube-system/priorities", ((10, ("sm.ll",)), (5, (".*",)))))
    decisions, workloads = watching(world), list(_workloads())
    for _ in range(5):
        for template in dice.sample(workloads, 3):
            world.cluster.deploy(template, dice.choice([0, 0, 1, 3, 7]))
        for each in dice.choice(list(_happenings())):
            world.cluster.put(each)
        world.run(240)
    return decisions


def _workloads():
    def named(name, requests, namespace=SECRET, **details):
        made = pod(f"{namespace}/{SECRET}-{name}", requests, labels={"app": f"{SECRET}-{name}"}, **details)
        return replace(made, owner=replace(made.owner, name=made.name))

    tolerations = [{"key": _TAINT, "value": SECRET}]
    yield named("web", {"cpu": 1.5}, "ns")
    yield named("dns", {"cpu": 0.3}, "kube-system")
    yield named("team", {"cpu": 2.5}, f"a{SECRET}", nodeSelector={_TEAM: SECRET})
    yield named("lone", {"cpu": 0.5}, affinity=apart(HOSTNAME, app=f"{SECRET}-lone"))
    yield named("even", {"cpu": 1}, f"z{SECRET}", topologySpreadConstraints=spread(ZONE, app=f"{SECRET}-even"))
    yield named("model", {GPU: 1}, tolerations=tolerations)
    yield named("huge", {"cpu": 9})


def _happenings():
    yield []
    yield [budget(SECRET, 0, app=f"{SECRET}-web")]
    yield [Controls("kube-system/status", (Pause("down", f"{SECRET}-small", reason=f"ask {SECRET}"),))]
    yield buffer(2, {"cpu": 2}, SECRET, nodeSelector={_TEAM: SECRET})
    yield [IN_B["node affinity"], claim(SECRET, "v"), mounting(SECRET, requests={"cpu": 3})]
    yield flat(gang(3, {"cpu": 3}, f"{SECRET}-gang", nodeSelector={_TEAM: SECRET}))


def reread(situation):
    restored, notes = decode(json.loads(json.dumps(encode(situation))))
    assert not notes
    return restored


def decided(situation):
    return plan(situation.store(matches).snapshot(), situation.memory, situation.policy, situation.at)


def outline(made):
    """All of a plan that can be told without names. Each stands as a number, and groups and nodes keep their order."""
    document, numbers = plan_document(made, [], {}), {}

    def numbered(value):
        if isinstance(value, dict):
            return {k: v if k == "reason" else numbered(v) for k, v in value.items() if k != "message"}
        if isinstance(value, list):
            return [numbered(each) for each in value]
        return numbers.setdefault(value, len(numbers)) if isinstance(value, str) else value

    parts = "scaleUp", "fitExisting", "unplaced", "scaleDown", "replace", "kept", "cost"
    replaced = [each | {"add": list(map(list, each["add"].items()))} for each in document["replace"]]
    fleet = [[view.group.name, *view.members] for view in made.groups]
    return numbered([fleet, *((document | {"replace": replaced})[key] for key in parts)])
