"""The faults of machines and of drains."""

from msgspec.structs import replace

from tests.builders import budget, pod
from tests.simulation.events import shake
from tests.simulation.faults import EVICT, MARK, RESIZE, after, some_node, watch_stalls
from tests.simulation.truth import living, offered
from trimtab.model.commands import CloudChanged
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Interruption
from trimtab.sim.cluster import STOP_TIME

# Faults of capacity and of nodes.


def shortage(run, group, stock, seconds):
    run.cloud.stock[group] = stock
    after(run, seconds, lambda: run.cloud.stock.pop(group, None))


def capacity_returns_mid_withdrawal(run):
    def slip_in(group, size, _):
        if group not in run.cloud.groups or size >= run.cloud.groups[group].size:
            return False
        run.cloud.stock.pop(group, None)
        run.cloud.tend(group)
        run.referee.unguarded |= set() if run.cloud.may_protect else {group}
        return True

    run.wire.traps[RESIZE].append(slip_in)


def protection_is_denied(run):
    run.cloud.may_protect = False


def _reclaim(run, instance, notice):
    shake(run)
    run.cloud.interrupt(instance, Interruption("reclaim", run.clock.now + notice))
    run.process.submit([CloudChanged()])
    after(run, notice, lambda: shake(run))


def spot_reclaim(run, number, notice):
    if name := some_node(run, number):
        _reclaim(run, name, notice)


def spot_reclaims_all(run, group):
    for each in run.cloud.groups[group].instances if group in run.cloud.groups else ():
        _reclaim(run, each.id, 120)


def duds(run, group, *flaws):
    run.cloud.duds[group] += flaws


def joins_late_and_unseen(run, group, seconds):
    run.cloud.duds[group].append(seconds)
    run.cloud.on_late_boot = lambda: watch_stalls(run, "nodes", 75)


def node_flaps(run, number, times, seconds):
    def set_ready(ready):
        if name not in run.cluster.dead:
            shake(run)
            run.cluster.change(run.cluster.nodes, name, ready=ready, ready_since=run.clock.now)

    if name := some_node(run, number):
        for turn in range(2 * times):
            after(run, turn * seconds, lambda ready=bool(turn % 2): set_ready(ready))


def node_dies(run, number):
    if name := some_node(run, number):
        shake(run)
        run.cluster.lose_kubelet(name)


def plugins_are_late(run, delay, seconds):
    usual, run.cloud.plugin_delay = 45, delay
    after(run, seconds, lambda: setattr(run.cloud, "plugin_delay", usual))


def plugin_dies(run, number, seconds):
    """With no `seconds` it never comes back."""

    def advertise(allocatable):
        shake(run)
        run.cluster.change(run.cluster.nodes, name, allocatable=FrozenMap(allocatable))

    equipped = [i.id for g in run.cloud.groups.values() for i in g.instances if g.machines[0].devices]
    if (name := equipped and equipped[number % len(equipped)]) and name in run.cluster.nodes:
        group = run.cloud.group_of(name)
        run.cluster.deviceless.add(name)
        advertise(group.machines[0].allocatable)
        if seconds:
            after(run, seconds, lambda: advertise(offered(group)))


# Faults of drains.


def evictions_stick(run, seconds):
    run.upset(seconds)
    run.cluster.evictions_stuck_until = run.clock.now + seconds


def finalizers_stick(run, seconds):
    run.upset(seconds)
    run.cluster.finalizers_until = run.clock.now + seconds


def budget_is_spent(run, seconds, others=0):
    """Between trimtab's last read and its eviction, once that many others have gone through."""

    def spend(key, *_):
        app = key in run.cluster.pods and run.cluster.pods[key].labels.get("app")
        if app and (due := len(run.cluster.evicted) >= others):
            run.cluster.protect(budget(app, 0, app=app))
            after(run, seconds, lambda: run.cluster.protect(budget(app, 9, app=app)))
        return app and due

    run.wire.traps[EVICT].append(spend)


def _land(run, node):
    shake(run)
    watch_stalls(run, "pods", 8)
    run.cluster.put(replace(pod(f"bare-{len(run.trace)}", {"cpu": 0.01}, owner=None), node=node))


def pod_lands_with_the_taint(run):
    def land(node, *_):
        if node in run.cluster.nodes:
            _land(run, node)
        return node in run.cluster.nodes

    run.wire.traps[MARK].append(land)


def pod_lands_as_the_last_one_leaves(run):
    def await_stop(key, *_):
        def land_if_it_goes():
            if key in run.cluster.pods and (node := run.cluster.pods[key].node):
                run.clock.after(0.002, lambda: node in run.cluster.nodes and _land(run, node))

        run.clock.after(STOP_TIME - 0.001, land_if_it_goes)
        return True

    run.wire.traps[EVICT].append(await_stop)


def pod_is_pinned_unseen(run, others=0):
    """As its node is tainted, once that many others have been evicted."""

    def pin(node, *_):
        pods = living(run, node) if len(run.cluster.evicted) >= others else []
        if pods:
            watch_stalls(run, "pods", 30)
            run.cluster.put(replace(pods[0], safe_to_evict=False))
            run.referee.look()
        if pods and run.cluster.budgets:  # What has moved already may have no way back.
            shake(run)
        return bool(pods)

    run.wire.traps[MARK].append(pin)
