"""What must hold once the faults have stopped."""

from collections import Counter

from tests.simulation.referee import Violation, require
from tests.simulation.truth import copies, copies_on_new, living, totals, works


def loose_end(run):
    try:
        _pods_run(run)
        _nothing_leaks(run)
        _no_marks(run)
        before, cost = run.referee.cost_before, run.cloud.hourly_cost
        require(before is None or cost <= before + 1e-6, "cost", f"left alone, the fleet went from {before} to {cost}")
    except Violation as violation:
        return violation
    return None


def _managed(run):
    return [group for name, group in run.cloud.groups.items() if name in run.managed]


def _pods_run(run):
    waiting = [pod for pod in run.cluster.pods.values() if not pod.node]
    gangs = Counter(pod.gang for pod in waiting)
    for pod in waiting:
        needed = gangs[pod.gang] if pod.gang else 1
        require(_room_for(run, pod) < needed, "pods run", f"{pod.key} could run, and waits")


def _room_for(run, pod):
    """On the nodes there are, and on as many new ones as the limits allow."""
    nodes = [node for node in run.cluster.nodes.values() if node.ready and not node.cordoned]
    others = {node.key: [each for each in run.cluster.pods_on(node.key) if not each.finished] for node in nodes}
    room = sum(copies(pod, node.allocatable, node.taints, others[node.key]) for node in nodes)
    left = [[most - used, each] for _, used, most, each in totals(run)]
    for group in _managed(run):
        each_holds = copies_on_new(run, pod, group)
        more = max(min(group.max_size - group.size, *(spare // each[group.name] for spare, each in left)), 0)
        for limit in left if each_holds else ():
            limit[0] -= more * limit[1][group.name]
        room += more * each_holds
    return room


def _nothing_leaks(run):
    """A gang that cannot run binds no pod, so half of one shows as empty nodes."""
    for group in _managed(run):
        count = len(group.instances)
        # A person who protects instances, and lowers the size below them, means to keep them.
        kept = count > group.size and all(each.id in run.referee.their_protection for each in group.instances)
        require(group.size == count or kept, "leaks", f"{group.name} has the size {group.size}, and {count} instances")
        for each in group.instances if group.size > group.min_size else ():
            state = "empty" if works(run.cluster.nodes.get(each.id), group) else "of no use"
            require(living(run, each.id), "leaks", f"{each.id} is {state}, and still runs")


def _no_marks(run):
    referee = run.referee
    for name, node in run.cluster.nodes.items():
        group = run.cloud.group_of(name)
        awaits_drain = group and not works(node, group) and living(run, name)
        soft = node.candidate_taint and not awaits_drain
        require(not (node.marked_for_removal or soft or node.held), "marks", f"{name} is still tainted")
        require(node.cordoned <= (name in referee.their_cordons), "marks", f"{name} is still cordoned")
        require(node.cordoned >= (name in referee.their_cordons), "unmanaged", f"a person's cordon is off {name}")
    ours = sorted(each for each in run.cloud.protected - referee.their_protection if run.cloud.group_of(each))
    require(not ours, "marks", f"{', '.join(ours)} stay protected from scale-in")
