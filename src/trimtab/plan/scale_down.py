"""Which nodes can go. A node is unneeded only if every pod on it has a real place on a node that stays, and
it is removed once that has held for long enough without a break."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from trimtab.fit.board import rows_of
from trimtab.fit.trial import Trial
from trimtab.model.group import NodeGroup
from trimtab.model.memory import Memory, Phase
from trimtab.model.plan import Health, Kept, Move, ScaleDown, Seated
from trimtab.model.pod import Pod, Shape
from trimtab.model.policy import Policy
from trimtab.model.quantity import CPU, MEMORY
from trimtab.model.reasons import Reason, Span, Why
from trimtab.model.topology import PodSelector
from trimtab.plan.blockers import Evictions, displaced
from trimtab.plan.coupling import is_coupled
from trimtab.plan.fleet import Fleet, Member
from trimtab.plan.utilization import Use, utilization
from trimtab.state.snapshot import Snapshot

_DRAINING = (Phase.TAINTING, Phase.SETTLING, Phase.CHECKING, Phase.EVICTING)


class Shrink:
    """One pass over the fleet. The results are left in the public attributes."""

    def __init__(
        self, trial: Trial, snapshot: Snapshot, fleet: Fleet, memory: Memory, policy: Policy, now: float
    ) -> None:
        self._trial, self._snapshot, self._fleet = trial, snapshot, fleet
        self._memory, self._policy, self._now = memory, policy, now
        self._evictions = Evictions(snapshot.budgets, policy, now)
        self._going = Counter(
            pool.group.name
            for pool in fleet.pools
            for instance in pool.group.instances
            if instance.id in memory.removals and not instance.leaving
        )
        self._needed: dict[str, Reason] = {}
        self._uprooted: set[PodSelector] = set()
        self._destinations = rows_of([])
        self.due: list[ScaleDown] = []
        self.kept: list[Kept] = []
        self.stranded: dict[str, Reason] = {}
        self.unneeded_since: dict[str, float] = {}
        self.wake_at = math.inf

    def run(self, seated: Sequence[Seated]) -> None:
        self._needed = {seat.node: Why.AWAITED(seat.pods[0]) for seat in seated}
        candidates = self._candidates()
        # Pods go to nodes that stay anyway, and then to the candidates least likely to go.
        rows = {member.row for member, _ in candidates}
        others = [member for member in self._fleet.members if member.row not in rows]
        preferred = [*others, *(member for member, _ in reversed(candidates))]
        self._destinations = rows_of([member.row for member in preferred if member.usable])
        self._reserve_for_drains()
        for member, group in candidates:
            if reason := self._consider(member, group):
                self.kept.append(Kept(member.name, reason))
        self.kept.sort(key=lambda kept: kept.node)

    def _candidates(self) -> list[tuple[Member, NodeGroup]]:
        """Empty nodes first; then those already counting down, so that the choice is stable."""
        ranked = []
        for member in self._fleet.members:
            use = self._use(member)
            if isinstance(use, Reason):
                self.kept.append(Kept(member.name, use))
            elif member.group:
                since = self._memory.unneeded_since.get(member.name, math.inf)
                rank = member.host.workloads > 0, since, -member.group.price.hourly, use.share, member.name
                ranked.append((rank, member, member.group))
        return [(member, group) for _, member, group in sorted(ranked, key=lambda each: each[0])]

    def _use(self, member: Member) -> Use | Reason:
        """How little the node is used, or why it is no candidate."""
        node = member.host.node
        if node.fault:
            return Why.UNREADABLE(node.fault)
        if member.health is Health.LEAVING:
            return Why.LEAVING()
        if member.group is None:
            return Why.UNMANAGED()
        if not self._policy.scale_down_enabled:
            return Why.SCALE_DOWN_OFF()
        if node.scale_down_disabled:
            return Why.ANNOTATED()
        if member.health is Health.STARTING:
            return Why.STARTING(member.trouble)
        if member.host.nominated:
            return Why.AWAITED(min(member.host.nominated))
        use = utilization(member.host, self._snapshot, self._policy)
        if use.share > use.threshold and not (member.health is Health.NO_DEVICES and not member.host.workloads):
            return Why.BUSY(use.share, use.resource, use.threshold)
        return use

    def _reserve_for_drains(self) -> None:
        """Drains under way have first call on room and on budgets."""
        for member in self._fleet.members:
            removal = self._memory.removals.get(member.instance)
            if removal and removal.phase in _DRAINING:
                pods = [pod for pod in self._displaced(member) if pod.deleted is None]
                self._evictions.promise(pods)
                if isinstance(reason := self._move(member, pods), Reason):
                    self.stranded[member.name] = reason

    def _consider(self, member: Member, group: NodeGroup) -> Reason | None:
        if group.size - self._going[group.name] <= group.min_size:
            return Why.GROUP_AT_MIN(group.name, group.min_size)
        pods = self._displaced(member)
        if reason := self._needed.get(member.name) or self._evictions.blocker(pods) or self._tie(pods):
            return reason
        moves = self._move(member, pods)
        if isinstance(moves, Reason):
            return moves
        self._evictions.promise(pods)
        self._going[group.name] += 1
        self._destinations = self._destinations[self._destinations != member.row]
        since = self.unneeded_since[member.name] = self._memory.unneeded_since.get(member.name, self._now)
        if reason := self._wait(member, group, since):
            return reason
        self.due.append(ScaleDown(member.host.node, group, member.instance, moves))
        return None

    def _tie(self, pods: Sequence[Pod]) -> Reason | None:
        """Removals run in any order, so no pod's place may depend on a pod that another removal moves."""
        relied_on = set(self._trial.relied_on)
        for pod in pods if relied_on or self._uprooted else ():
            drawn_to = {term.pods for term in pod.shape.constraints.attracted}
            if drawn_to & self._uprooted or relied_on.intersection(self._snapshot.census.matched_by(pod)):
                return Why.TIED(pod.key)
        return None

    def _displaced(self, member: Member) -> list[Pod]:
        return displaced(member.host.sorted_pods(), self._policy, self._now)

    def _move(self, member: Member, pods: Sequence[Pod]) -> list[Move] | Reason:
        """Take the node away and place all its pods elsewhere, or leave things as they were."""
        waiting: dict[Shape, list[Pod]] = defaultdict(list)
        for pod in sorted(pods, key=lambda pod: [-pod.shape.demand.get(name, 0) for name in (CPU, MEMORY)]):
            waiting[self._snapshot.shape_of(pod)].append(pod)
        samples = {shape: alike[0] for shape, alike in waiting.items()}
        rows = self._destinations[self._destinations != member.row]
        checkpoint, moves, moved = self._trial.checkpoint(), list[Move](), -1
        self._trial.remove_node(member.row)
        # A pod may have had to wait for one that it is drawn to.
        while waiting and moved != (moved := len(moves)):
            for shape, alike in waiting.items():
                targets = self._trial.place(shape, len(alike), rows).each_pod()
                moves += [Move(alike.pop(0).key, self._fleet.members[row].name) for row in targets]
                if alike and not is_coupled(shape):
                    moved = len(moves)
                    break
            waiting = {shape: alike for shape, alike in waiting.items() if alike}
        # An error on any one node makes the scheduler give up on a pod, however well the others would do.
        doubts = ((pod, shape.constraints.unknown or self._trial.doubts.get(shape)) for shape, pod in samples.items())
        reason = next((Why.IMMOVABLE(pod.key, doubt) for pod, doubt in doubts if doubt), None)
        if reason := reason or next((Why.NO_PLACE(alike[0].key) for alike in waiting.values()), None):
            self._trial.roll_back(checkpoint)
            return reason
        self._uprooted.update(selector for shape in samples for selector in shape.matched)
        for move in moves:
            self._needed.setdefault(move.to, Why.DESTINATION(member.name))
        return moves

    def _wait(self, member: Member, group: NodeGroup, since: float) -> Reason | None:
        memory, policy, now = self._memory, self._policy, self._now
        if memory.timers_run_out:
            return None
        # Draining again soon after a failure would evict the same pods for nothing, over and over.
        refused, long = memory.refused_removals.get(group.name), policy.node_group_backoff_reset_timeout
        pauses = (
            [(refused.failed_at, long if member.host.workloads else refused.length, "a refusal")] if refused else []
        )
        if member.host.workloads and member.name in memory.failed_drains:
            pauses.append((memory.failed_drains[member.name], long, "its last drain failed"))
        # An empty node that never worked has had its wait, and its place is wanted.
        if member.name not in memory.stillborn or member.host.workloads:
            unready = member.health is Health.UNREADY
            due = since + (policy.scale_down_unready_time if unready else policy.scale_down_unneeded_time)
            if now < due:
                self.wake_at = min(self.wake_at, due)
                return Why.WAITING(Span(due - now))
            cooldowns = (
                (memory.last_added, policy.scale_down_delay_after_add, "a scale-up"),
                (memory.last_removed, policy.scale_down_delay_after_delete, "a removal"),
                (memory.last_failed, policy.scale_down_delay_after_failure, "a failed removal"),
            )
            pauses += [(last, delay, event) for last, delay, event in cooldowns if last is not None]
        for last, delay, event in pauses:
            if now < last + delay:
                self.wake_at = min(self.wake_at, last + delay)
                return Why.COOLDOWN(Span(last + delay - now), event)
        return None
