"""What explanations, snapshots and the status page cost on a large cluster. Times are CPU seconds."""

import json
import random
import time
from collections.abc import Callable

from msgspec.structs import replace

from bench.measure import Figure
from tests.builders import GPU, NOW, group, node, pod, pods
from trimtab.accelerators.vendors import bundled_vendors
from trimtab.control.controller import Controller
from trimtab.kube.cel.evaluate import matches
from trimtab.kube.status_map.account import KEY, Account
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Listing
from trimtab.model.node import HOSTNAME
from trimtab.model.notices import Planned
from trimtab.model.policy import Policy
from trimtab.plan.planner import plan
from trimtab.report.explain.case import Case
from trimtab.report.explain.nodes import explain_node
from trimtab.report.explain.pods import explain_pod
from trimtab.report.run.hints import Hints
from trimtab.report.run.server import Request
from trimtab.report.run.snapshotz import situation_of
from trimtab.report.status.page import StatusPage
from trimtab.snapshot.anonymous import anonymised
from trimtab.snapshot.format import decode, encode

TITLE = "Explaining 5,000 nodes and 150,000 pods in 200 groups"
GROUPS, NODES_EACH, PODS_EACH = 200, 25, 30


def controller_of_a_full_cluster() -> Controller:
    """Every group is at its maximum, and a hundred pods wait for a GPU."""
    controller, dice, groups = Controller(Policy(), bundled_vendors(), matches), random.Random(1), []
    for number in range(GROUPS):
        kind = "m5.4xlarge" if number % 5 else "g5.4xlarge"
        names = [f"i-{dice.getrandbits(68):017x}" for _ in range(NODES_EACH)]
        groups.append(group(f"group-{number}", kind, members=names, max_size=NODES_EACH))
        like, web = node("like", kind), pod("web", {"cpu": "400m"}, labels={"app": f"web-{number}"})
        first = web if number % 5 else pod("model", {GPU: 1})
        for name in names:
            labels = FrozenMap(like.labels | {HOSTNAME: name})
            tenants = enumerate([first, *[web] * (PODS_EACH - 1)])
            controller.store.put([replace(like, key=name, provider_id=f"id:{name}", labels=labels)])
            controller.store.put(replace(each, key=f"ns/{name}-{n}", node=name) for n, each in tenants)
    controller.store.put(pods(100, {GPU: 1}))
    controller.store.cloud, controller.leading = Listing(tuple(groups)), True
    return controller


def run() -> list[Figure]:
    figures, controller = [], controller_of_a_full_cluster()
    store, policy = controller.store, controller.policy

    def timed(name: str, work: Callable[[], object], size: Callable[[object], int] | None = None):
        began = time.process_time()
        result = work()
        seconds = time.process_time() - began
        figures.append(Figure(name, f"{seconds:.3f} s" + (f", {size(result) >> 10:,} KiB" if size else "")))
        return result

    before = plan(store.snapshot(), controller.memory, policy, NOW).memory
    made = timed("one plan, to compare with", lambda: plan(store.snapshot(), before, policy, NOW))
    planned, hints = Planned(made.plan, made.memory, before, NOW), Hints(controller, lambda *_: (), time.process_time)
    status, data = StatusPage(controller, hints, time.time, cluster="", is_open=False), {}
    timed("on the loop: finding the help for an event", lambda: hints.planned(planned))
    assert all(hints.by_pod.values())
    timed("on the loop: later, help and status page", lambda: (hints.planned(planned), status.record([planned], NOW)))
    situation = timed("on the loop: a request for /snapshotz", lambda: situation_of(controller, planned))
    account = Account(policy, ())
    account.write(data, store.cloud, made.memory, NOW)
    timed(
        "off it: the status ConfigMap's key",
        lambda: account.write(data, store.cloud, made.memory, NOW),
        lambda _: len(data[KEY]),
    )
    status.page(Request({"q": "the first also loads the template"}))
    timed("off it: the status page", lambda: status.page(Request()).body, len)
    case = Case(store.snapshot(), before, policy, NOW)
    timed("explain pod, once read", lambda: explain_pod(case, case.pod("ns/p-50"), None))
    timed("explain node, once read", lambda: explain_node(case, case.fleet.members[0]))
    text = timed("writing a snapshot", lambda: json.dumps(encode(situation), separators=(",", ":")), len)
    timed("reading it", lambda: decode(json.loads(text)))
    timed("anonymising it", lambda: anonymised(situation))
    return figures
