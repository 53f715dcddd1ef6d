"""Which nodes can go. A node is unneeded only if every pod on it has a real place on a node that stays, and
it is removed once that has held for long enough without a break."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from operator import attrgetter

import numpy as np

from trimtab.fit.board import rows_of
from trimtab.model.group import NodeGroup
from trimtab.model.memory import DRAINING, Grounds, Unmovable
from trimtab.model.plan import Health, Kept, Move, ScaleDown
from trimtab.model.pod import Pod, Shape
from trimtab.model.quantity import CPU, MEMORY
from trimtab.model.reasons import Reason, Why
from trimtab.model.topology import PodSelector
from trimtab.plan.down.blockers import Evictions, displaced
from trimtab.plan.down.candidates import shortlist
from trimtab.plan.down.destinations import Destinations
from trimtab.plan.down.evacuation import Evacuation
from trimtab.plan.down.timers import Timers
from trimtab.plan.headroom.spare import Spare
from trimtab.plan.nodes.members import Member
from trimtab.plan.outlook import Outlook
from trimtab.plan.up.coupling import is_coupled
from trimtab.plan.up.scale_up import Growth


class Shrink:
    """One pass over the fleet, as the scale-up leaves it. The results are left in the public attributes."""

    def __init__(self, outlook: Outlook, growth: Growth, spare: Spare) -> None:
        self._spare = spare
        self._outlook, self._trial, self._seated = outlook, growth.seating.trial, growth.seating.seated
        self._snapshot, self._fleet, self._memory = outlook.snapshot, outlook.fleet, outlook.memory
        self._policy, self._now = policy, now = outlook.policy, outlook.now
        self._evictions = Evictions(self._snapshot.budgets, self._snapshot.owners, policy, now)
        removals = self._memory.removals
        self._going = Counter(
            pool.group.name
            for pool in (self._fleet.pools if removals else ())
            for instance in pool.group.instances
            if instance.id in removals and not instance.leaving
        )
        self.needed = {seat.node: Why.AWAITED(seat.pods[0]) for seat in self._seated} | growth.muster.held
        self._uprooted: set[PodSelector] = set()
        self._usable = int(self._fleet.usable.sum())
        self.timers = Timers(self._memory, policy, now, (each.group.name for each in growth.scale_up))
        self.due: list[ScaleDown] = []
        self.kept: list[Kept] = []
        self.stranded: dict[str, Reason] = {}
        self.unmovable: dict[str, Unmovable] = {}

    def run(self) -> None:
        evacuations = self._outlook.evacuations
        candidates, self.kept = shortlist(self._outlook, self.timers)
        self._destinations = self._preferred([member for member, _ in candidates])
        self._reserve_for_drains()
        seats = {pod: s.node for s in self._seated if not s.upcoming for pod in s.pods} if evacuations else {}
        verdicts = [(each.member, self._evacuate(each, seats)) for each in evacuations.values()]
        verdicts += [(member, self._consider(member, group)) for member, group in candidates]
        self.kept += [Kept(member.name, reason) for member, reason in verdicts if reason]
        self.kept.sort(key=attrgetter("node"))

    def _preferred(self, candidates: Sequence[Member]) -> Destinations:
        """Pods go to nodes that stay anyway, and then to the candidates least likely to go."""
        last, first = [member.row for member in reversed(candidates) if member.usable], self._fleet.usable
        first[[*last, *self._outlook.evacuations]] = False
        return Destinations(self._trial, np.concatenate([np.flatnonzero(first), rows_of(last)]))

    def _reserve_for_drains(self) -> None:
        """Drains under way have first call on room and on budgets."""
        for member in self._fleet.unusual:
            removal = self._memory.removals.get(member.instance)
            if not (removal and member.group and removal.phase in DRAINING) or member.row in self._outlook.evacuations:
                continue
            pods = [pod for pod in self._displaced(member) if pod.deleted is None]
            self._evictions.promise(pods)
            if isinstance(reason := self._outlook.brakes.on("down", member.group) or self._move(member, pods), Reason):
                self.stranded[member.name] = reason

    def _evacuate(self, evacuation: Evacuation, seats: dict[str, str]) -> Reason | None:
        member, group, pods = evacuation.member, evacuation.group, self._displaced(evacuation.member)
        if evacuation.grounds != "interrupted":
            if member.health is Health.LEAVING:
                self._evictions.promise(evacuation.pods)
                return Why.LEAVING()
            homeless = next((Why.REPLACING(pod.key) for pod in evacuation.pods if pod.key not in seats), None)
            reason = homeless or self._evictions.blocker(pods) or self._outlook.totals.objection(member)
            if evacuation.grounds == "consolidated":
                reason = reason or self._at_minimum(group) or self.over_budget()
            if reason := reason or self.timers.before_evacuating(member, group):
                return reason
        self._take(member, group, pods)
        moves = [Move(pod.key, seats.get(pod.key, "")) for pod in pods]
        self.due.append(ScaleDown(member.host.node, group, member.instance, moves, evacuation.grounds))
        return None

    def _consider(self, member: Member, group: NodeGroup) -> Reason | None:
        pods = self._displaced(member)
        grounds = _grounds(member, pods)
        # At the minimum, the cloud launches another in a broken node's place. That is tried once in a while.
        replaceable = grounds == "broken" and group.name not in self._memory.backoffs
        if (reason := self._at_minimum(group)) and not replaceable:
            return reason
        finishing = [pod for pod in pods if pod.runs_to_completion]
        pods = [pod for pod in pods if not pod.runs_to_completion]
        reason = self.needed.get(member.name) or self._outlook.totals.objection(member)
        reason = reason or self._evictions.orphan(member.host.pods.values()) or self._evictions.blocker(pods)
        moves = reason or self._tie(pods) or self._move_unless_just_tried(member, pods)
        if isinstance(moves, Reason):
            return moves
        self._take(member, group, pods)
        waiting = self.timers.count_down(member, group)
        if reason := Why.COMPLETING(finishing[0].key) if finishing else waiting:
            return reason
        self.due.append(ScaleDown(member.host.node, group, member.instance, moves, grounds))
        return None

    def _at_minimum(self, group: NodeGroup) -> Reason | None:
        return (
            Why.GROUP_AT_MIN(group.name, group.min_size)
            if group.size - self._going[group.name] <= group.min_size
            else None
        )

    def over_budget(self) -> Reason | None:
        censuses = [pool.census for pool in self._fleet.pools]
        out = len(self.due) + sum(each[Health.LEAVING] + each[Health.UNREADY] for each in censuses)
        most = self._policy.consolidation_budget.of(sum(each.total() for each in censuses))
        return Why.DISRUPTED(most) if out >= most else None

    def _take(self, member: Member, group: NodeGroup, pods: Sequence[Pod]) -> None:
        self._evictions.promise(pods)
        self._outlook.totals.take(member)
        self._going[group.name] += member.instance not in self._memory.removals

    def _move_unless_just_tried(self, member: Member, pods: Sequence[Pod]) -> list[Move] | Reason:
        """A failure stands for a while, unless the node's pods or the number of nodes have changed."""
        keys, last = tuple(pod.key for pod in pods), self._memory.unmovable.get(member.name)
        if not (last and self._now < last.until and (last.pods, last.nodes) == (keys, self._usable)):
            moves = self._move(member, pods)
            if not isinstance(moves, Reason):
                return moves
            last = Unmovable(moves, keys, self._usable, self._now + self._policy.unremovable_node_recheck_timeout)
        self.unmovable[member.name] = last
        return last.reason

    def _tie(self, pods: Sequence[Pod]) -> Reason | None:
        """Removals run in any order, so no pod's place may depend on a pod that another removal moves."""
        relied_on = set(self._trial.relied_on)
        for pod in pods if relied_on else [pod for pod in pods if pod.shape.constraints.attracted]:
            drawn_to = {term.pods for term in pod.shape.constraints.attracted}
            if drawn_to & self._uprooted or relied_on.intersection(self._snapshot.census.matched_by(pod)):
                return Why.TIED(pod.key)
        return None

    def _displaced(self, member: Member) -> list[Pod]:
        return displaced(member.host.sorted_pods(), self._policy, self._now)

    def _move(self, member: Member, pods: Sequence[Pod]) -> list[Move] | Reason:
        """Take the node away and place all its pods elsewhere, or leave things as they were."""
        alike: dict[Shape, list[Pod]] = defaultdict(list)
        for pod in sorted(pods, key=_size, reverse=True):
            alike[self._snapshot.shape_of(pod)].append(pod)
        checkpoint = self._trial.checkpoint()
        self._trial.remove_node(member.row)
        moves, homeless = self._rehouse(alike)
        if reason := self._doubt(alike) or (Why.NO_PLACE(homeless.key) if homeless else self._spare.objection()):
            self._trial.roll_back(checkpoint)
            return reason
        self._uprooted.update(*(shape.matched for shape in alike))
        destination = Why.DESTINATION(member.name)
        for move in moves:
            self.needed.setdefault(move.to, destination)
        return moves

    def _rehouse(self, waiting: Mapping[Shape, list[Pod]]) -> tuple[list[Move], Pod | None]:
        """The moves, and the first pod that is left without a place."""
        moves, members = list[Move](), self._fleet.members
        while waiting:
            left, before = {}, len(moves)
            for shape, pods in waiting.items():
                rows = self._spare.move(shape, len(pods), self._destinations)
                for pod, row in zip(pods, rows, strict=False):
                    moves.append(Move(pod.key, members[row].name))
                if len(rows) < len(pods):
                    left[shape] = pods[len(rows) :]
                    # A coupled pod gets another round, as it may have had to wait for one that it is drawn to.
                    if not is_coupled(shape):
                        return moves, next(iter(left.values()))[0]
            if len(moves) == before:
                return moves, next(iter(left.values()))[0]
            waiting = left
        return moves, None

    def _doubt(self, alike: Mapping[Shape, list[Pod]]) -> Reason | None:
        """An error on any one node makes the scheduler give up on a pod, however well the others would do."""
        for shape, pods in alike.items():
            if doubt := shape.constraints.unknown or self._trial.doubts.get(shape):
                return Why.IMMOVABLE(pods[0].key, doubt)
        return None


def _size(pod: Pod) -> tuple[int, int]:
    return pod.shape.demand.get(CPU, 0), pod.shape.demand.get(MEMORY, 0)


def _grounds(member: Member, pods: Sequence[Pod]) -> Grounds:
    if member.health in (Health.UNREADY, Health.SUSPENDED):
        return "unready"
    return "underutilized" if pods else "broken" if member.health is Health.NO_DEVICES else "empty"
