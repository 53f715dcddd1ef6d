"""Facts about the simulated world, worked out without any of trimtab's planning code."""

import math
from collections import Counter

from trimtab.accelerators.vendors import bundled_vendors
from trimtab.model.pod import Role


def offered(group):
    machine = group.machines[0]
    return machine.allocatable | bundled_vendors().advertised(machine.devices)


def copies(pod, room, taints, others=()):
    """How many such pods a node holds, beside the others."""
    hard = (taint for taint in taints if taint.effect == "NoSchedule" and taint.key != "trimtab/steering")
    if not all(any(each.key == taint.key for each in pod.shape.constraints.tolerations) for taint in hard):
        return 0
    left = {name: room.get(name, 0) - sum(o.shape.demand.get(name, 0) for o in others) for name in pod.shape.demand}
    return max(min(left[name] // amount for name, amount in pod.shape.demand.items()), 0)


def copies_on_new(run, pod, group):
    return copies(pod, offered(group), group.taints, [each.pod for each in run.cluster.daemon_sets])


def nodes_for(run, pods, group):
    """How many new nodes hold them, even if no two shapes share one."""
    samples, counts = {pod.shape: pod for pod in pods}, Counter(pod.shape for pod in pods)
    return sum(math.ceil(counts[shape] / copies_on_new(run, pod, group)) for shape, pod in samples.items())


def works(node, group):
    return bool(node and node.ready and node.allocatable.keys() >= offered(group).keys())


def living(run, node):
    """The workloads that would be killed with it. One whose grace period is over has had its chance to stop."""
    pods = (pod for pod in run.cluster.pods_on(node) if pod.role is Role.WORKLOAD and not pod.finished)
    return [pod for pod in pods if pod.deleted is None or run.clock.now < pod.deleted]


def is_protected(pod):
    return pod.role is Role.WORKLOAD and bool(pod.gang or pod.safe_to_evict is False or not pod.owner)


def totals(run):
    """By flag: what the fleet has, what it may have, and what a node of each group takes."""
    groups, policy = run.cloud.groups.values(), run.policy
    nodes = {group.name: 1 for group in groups}
    cores = {group.name: group.machines[0].capacity["cpu"] // 1000 for group in groups}
    limits = (
        ("--max-nodes-total", policy.max_nodes_total or 1 << 30, nodes),
        ("--cores-total", policy.cores_total.most, cores),
    )
    return [(flag, sum(group.size * each[group.name] for group in groups), most, each) for flag, most, each in limits]
