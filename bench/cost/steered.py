"""The real controller, with its watches and its writes, over a cloud whose nodes register when they are told to."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from bench.cost.bursts import NO_LIMIT, Burst, Offer, node_groups
from bench.cost.scheduler import Scheduler
from tests.rig.waiting import wait_for
from trimtab.accelerators.vendors import bundled_vendors
from trimtab.cli.flags.flag import policy_from
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import COMMANDS
from trimtab.cli.wiring.cluster import connect_cluster, find_cluster, followed
from trimtab.control.controller import Controller, Step
from trimtab.control.runtime import Runtime
from trimtab.kube.cel.evaluate import matches
from trimtab.kube.client.api import Api
from trimtab.kube.release import read_release
from trimtab.kube.watch import Watcher
from trimtab.model.commands import Elected, WatchState
from trimtab.model.group import Instance, Listing
from trimtab.model.notices import Planned
from trimtab.model.objects import KINDS

_TAINT = {"key": "trimtab/steering", "effect": "NoSchedule"}
_ONE_BY_ONE, _LOTS = 20, 4
"""A larger purchase arrives in lots: the controller takes about a second over each."""
_FLAGS = (
    "--placement=steered",
    f"--max-nodes-per-scaleup={NO_LIMIT}",
    "--scale-down-enabled=false",
    "--write-status-configmap=false",
    "--kube-client-qps=1000",
)


class _Cloud:
    def __init__(self, groups: Sequence[Offer]) -> None:
        self.groups = {each.name: each for each in node_groups(groups)}
        self.booting: dict[str, deque[str]] = defaultdict(deque)

    def list_groups(self) -> Listing:
        return Listing(tuple(self.groups.values()))

    def resize(self, group: str, expected: int, size: int) -> None:
        names = [f"{group}-{number}" for number in range(size)]
        self.groups[group] = replace(self.groups[group], size=size, instances=tuple(Instance(n, n) for n in names))
        self.booting[group] += names[expected:]


def steered(scheduler: Scheduler, pods: Burst, groups: Sequence[Offer], arrange: Callable) -> Iterator[list[Offer]]:
    """Yields each purchase. The controller goes on deciding while nodes arrive, and all that it buys counts."""
    cloud, named, purchases = _Cloud(groups), {each.name: each for each in groups}, deque()

    def observe(step: Step, _: float) -> None:
        for decided in (each.plan for each in step.notices if isinstance(each, Planned) and each.plan.scale_up):
            purchases.append([named[each.group.name] for each in decided.in_launch_order for _ in each.nodes])

    scheduler.begin(pods, explained=True)
    with _controller(scheduler, cloud, observe):
        while wait_for(lambda: purchases or not scheduler.pending, "a purchase") and scheduler.pending:
            nodes = arrange(purchases.popleft())
            lot = 1 if len(nodes) <= _ONE_BY_ONE else -(-len(nodes) // _LOTS)
            for start in range(0, len(nodes), lot):
                for name in [_register(scheduler, cloud, offer) for offer in nodes[start : start + lot]]:
                    scheduler.await_filling(name)
            yield nodes
    yield from purchases


def _register(scheduler: Scheduler, cloud: _Cloud, offer: Offer) -> str:
    name, group = wait_for(lambda: cloud.booting[offer.name], "a resize").popleft(), cloud.groups[offer.name]
    labels = group.machines[0].labels | {key: values[0] for key, values in group.placement.items()}
    return scheduler.add_node(offer, name, labels, [_TAINT])


@contextmanager
def _controller(scheduler: Scheduler, cloud: _Cloud, observe: Callable[[Step, float], None]) -> Iterator[None]:
    options = parse(COMMANDS["run"], [f"--kubeconfig={scheduler.admin_kubeconfig}", *_FLAGS])
    config, resources, stop = find_cluster(options), followed(options), threading.Event()
    controller, api = Controller(policy_from(options), bundled_vendors(), matches), Api(config)
    runtime = Runtime(controller, connect_cluster(config, options), cloud, observe)
    for resource in resources:
        threading.Thread(target=Watcher(api, resource, runtime.submit).run, args=(stop,), daemon=True).start()
    unwatched = set(KINDS) - {each.kind for each in resources}
    runtime.submit([*(WatchState(kind, live=True) for kind in unwatched), read_release(api), Elected()])
    loop = threading.Thread(target=runtime.run, daemon=True)
    loop.start()
    try:
        yield
    finally:
        runtime.stop()
        loop.join()
        stop.set()
