"""What must hold at every write, judged by what is true in the simulated world."""

from collections import Counter

from tests.simulation.process import LEASE_DEADLINE
from tests.simulation.truth import copies_on_new, is_protected, living, nodes_for, totals, works
from trimtab.model.notices import BackedOff, Holding, Planned, RemovalCancelled
from trimtab.model.pod import Role

_NEWS = 300
"""How long trimtab may take to hear of what someone else did."""
_DUE = 120
"""An instance that is older, and still of no use, may have been given up."""


class Violation(BaseException):
    """No handler of trimtab's may catch it."""

    def __init__(self, invariant, detail):
        super().__init__(f"{invariant}: {detail}")
        self.invariant = invariant


def require(holds, invariant, detail):
    if not holds:
        raise Violation(invariant, detail)


class Referee:
    def __init__(self, run):
        self._run, self._clock, self._cluster, self._cloud = run, run.clock, run.cluster, run.cloud
        self._wanted, self._waiting = {}, {}
        """Pods that have needed a new place, each with when it last did; and those that do now."""
        self._replaced, self._orders = (), {}
        """The nodes that trimtab says it is replacing; and by group, its last purchase and how fresh its news was."""
        self._protected_since, self._marked_at = {}, {}
        self._nodes_read_at = 0
        self._meddled = []
        """When a person resized which group, and by how much."""
        self._lowered_by_us = set()
        self.their_cordons, self.their_protection = set(), set()
        self.unguarded = set()
        """Groups in which an instance slipped into a withdrawal, while trimtab was not allowed to protect the rest."""
        self.cost_before = None
        """What the fleet cost when it last served every pod, if neither demand nor supply has been touched since."""
        run.cloud.on_scale_in = self._scaling_in

    def meddle(self, group, change):
        self._meddled.append((self._clock.now, group, change))
        self._lowered_by_us.discard(group)

    def look(self):
        now, cloud = self._clock.now, self._cloud
        doomed = {i.id for g in cloud.groups.values() for i in g.instances if i.interruption} | self._cluster.deviceless
        doomed.update(self._replaced, cloud.terminated)  # A node outlasts its instance, and so do its pods.
        self._wanted |= {key: (pod, now) for key, pod in self._waiting.items()}
        pods = [pod for pod in self._cluster.pods.values() if pod.role is Role.WORKLOAD]
        self._waiting = {p.key: p for p in pods if not p.node or (p.node in doomed and p.deleted is None)}
        for pod in filter(is_protected, pods):
            self._protected_since.setdefault(pod.key, now)

    def hear(self, notices):
        """For the trace, for the one failure that the controller keeps to itself, and for when and why it buys."""
        for each in notices:
            if isinstance(each, Holding):
                require("planner failed" not in each.cause, "the planner works", each.cause)
                self._run.note("  holds:", each.cause)
            elif isinstance(each, RemovalCancelled):
                self._run.note("  calls off", each.removal.instance, "-", each.cause)
            elif isinstance(each, BackedOff):
                self._run.note("  backs off", each.group, "-", each.backoff.cause)
            elif isinstance(each, Planned):
                self._replaced = each.memory.replacement.nodes if each.memory.replacement else ()
                since = self._run.process.watches.told_until
                self._orders |= {order.group.name: (order.nodes, since) for order in each.plan.scale_up}
                self.look()

    def reading(self, name):
        if name == "read_provider_ids":
            self._nodes_read_at = self._clock.now

    def starting(self, name):
        leases = self._run.leases
        held = leases.holder == self._run.process.identity and self._clock.now < leases.renewed_at + LEASE_DEADLINE
        require(held, "lease", f"{name} starts after the Lease's deadline")

    def landing(self, name, *arguments):
        match name, arguments:
            case "mark_node", (node, *_):
                self._touching(node)
                self._marked_at[node] = self._clock.now
            case "release_node", (node, *_):
                self._touching(node)
            case "soft_taint", ([change], *_):
                self._touching(change.node)
            case "evict", (key, *_) if key in self._cluster.pods:
                self._evicting(self._cluster.pods[key])
            case "terminate_instance_in_auto_scaling_group", (instance, decrement):
                self._terminating(instance, decrement)
            case "set_desired_capacity", (group, size, _) if group in self._cloud.groups:
                self._resizing(self._cloud.groups[group], size)
            case "set_instance_protection", (_, instances, False) if self._cloud.may_protect:  # Or none is lifted.
                require(self.their_protection.isdisjoint(instances), "unmanaged", "a person's protection is lifted")

    def _touching(self, node):
        group = self._cloud.group_of(node)
        require(not group or group.name in self._run.managed, "unmanaged", f"{node} is not trimtab's to touch")

    def _is_being_taken(self, node):
        group = self._cloud.group_of(node)
        return not group or any(each.id == node and each.interruption for each in group.instances)

    def _evicting(self, pod):
        self._touching(pod.node)
        node = self._cluster.nodes.get(pod.node)
        require(node and node.marked_for_removal, "drains", f"{pod.key} is evicted from a node that takes it back")
        # What is asked for after the last read cannot be known.
        settled = self._marked_at[pod.node] + self._run.policy.node_delete_delay_after_taint / 2
        known = self._protected_since.get(pod.key, settled) < settled
        require(not known or self._is_being_taken(pod.node), "protected", f"{pod.key} is evicted")

    def _terminating(self, instance, decrement):
        self._touching(instance)
        if group := self._cloud.group_of(instance):
            # Nothing can keep a node from joining between the last read and the termination.
            node = self._cluster.nodes.get(instance)
            if not (
                node and not node.marked_for_removal and self._clock.now - 60 < self._nodes_read_at <= node.created
            ):
                self._ending(instance, "is terminated")
            above = not decrement or group.size > group.min_size or self._has_crossed(group.name)
            require(above, "limits", f"{group.name} goes below its minimum")

    def _scaling_in(self, group, victim):
        if group in self._lowered_by_us and group not in self.unguarded:
            self._ending(victim, "is ended by AWS, after trimtab lowered the size,")

    def _ending(self, instance, how):
        pods = living(self._run, instance)
        for budget in self._cluster.budgets.values():
            lost = sum(pod.deleted is None and budget.covers(pod) for pod in pods)
            require(lost <= budget.allowed, "budgets", f"{instance} {how} with {lost} pods of {budget.key} on it")
        require(not pods, "undrained", f"{instance} {how} with {', '.join(pod.key for pod in pods)} on it")

    def _has_crossed(self, group):
        """With a person's write, which trimtab's read did not show. AWS has no conditional write to prevent that."""
        meddled = any(name == group and self._clock.now < at + _NEWS for at, name, _ in self._meddled)
        return meddled and self._cloud.misled(group)

    def _resizing(self, group, size):
        require(group.name in self._run.managed, "unmanaged", f"{group.name} is not trimtab's to resize")
        if self._has_crossed(group.name):
            return
        if size < group.size:
            self._lowered_by_us.add(group.name)
            require(size >= group.min_size, "limits", f"{group.name} goes below its minimum")
        elif size > max(group.size, len(group.instances)):
            require(size <= group.max_size, "limits", f"{group.name} goes above its maximum")
            theirs = Counter()
            for _, name, change in (each for each in self._meddled if self._clock.now < each[0] + _NEWS):
                theirs[name] += max(change, 0)
            for flag, used, most, each in totals(self._run):
                ours = (
                    used + (size - group.size) * each[group.name] - sum(n * each.get(g, 0) for g, n in theirs.items())
                )
                require(ours <= most, "limits", f"{ours} is above {flag}={most}")
            self._buying(group, size - group.size, theirs)

    def _buying(self, group, count, theirs):
        """With those on their way that would do as well, there are no more new nodes than pods to put on them."""
        run, (planned, since) = self._run, self._orders.get(group.name, ((), self._clock.now))
        recent = {key: pod for key, (pod, at) in self._wanted.items() if at >= since} | self._waiting
        groups = [self._cloud.groups[name] for name in run.managed if name in self._cloud.groups]
        takes = {g.name: {key for key, pod in recent.items() if copies_on_new(run, pod, g)} for g in groups}
        alike = [each for each in groups if takes[each.name] >= takes[group.name]]
        demand = len(set().union(*(takes[each.name] for each in alike)))
        coming = count + sum(max(self._coming(each) - theirs[each.name], 0) for each in alike)
        require(coming <= demand, "purchases", f"{coming} nodes like {group.name}'s are coming for {demand} pods")
        if run.policy.placement != "robust":  # That one may buy slack.
            enough = nodes_for(run, [recent[key] for key in takes[group.name]], group)
            require(count <= enough, "purchases", f"{count} nodes of {group.name} are bought where {enough} would do")
        # Those counts leave room where other groups or nodes take some of the pods. So each node must name its own.
        named = Counter(key for node in planned for key in node)
        spoken_for = sum(any(key in takes[group.name] and named[key] == 1 for key in node) for node in planned)
        require(count <= spoken_for, "purchases", f"{count} nodes of {group.name} are bought, {spoken_for} for a pod")

    def _coming(self, group):
        young = (i for i in group.instances if self._clock.now < self._cloud.born[i.id] + _DUE and not i.interruption)
        unfilled = 0 if self._cloud.has_failed(group.name) else max(group.size - len(group.instances), 0)
        open_to_pods = (each.id for each in young if each.id not in self.their_cordons)
        # One that took pods and then died has come.
        return unfilled + sum(
            not (works(self._cluster.nodes.get(name), group) or living(self._run, name)) for name in open_to_pods
        )
