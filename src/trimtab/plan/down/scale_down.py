"""Which nodes can go. A node is unneeded only if every pod on it has a real place on a node that stays, and
it is removed once that has held for long enough without a break."""

from collections import Counter
from collections.abc import Sequence
from operator import attrgetter

from trimtab.model.group import NodeGroup
from trimtab.model.memory import DRAINING, Grounds
from trimtab.model.plan import Health, Kept, Move, ScaleDown
from trimtab.model.pod import Pod
from trimtab.model.reasons import Reason, Why
from trimtab.plan.down.blockers import Evictions, displaced
from trimtab.plan.down.candidates import shortlist
from trimtab.plan.down.evacuation import Evacuation
from trimtab.plan.down.moves import Mover
from trimtab.plan.down.timers import Timers
from trimtab.plan.headroom.spare import Spare
from trimtab.plan.nodes.members import Member
from trimtab.plan.outlook import Outlook
from trimtab.plan.up.scale_up import Growth


class Shrink:
    """One pass over the fleet, as the scale-up leaves it. The results are left in the public attributes."""

    def __init__(self, outlook: Outlook, growth: Growth, spare: Spare) -> None:
        self._outlook, self._seated = outlook, growth.seating.seated
        self._fleet, self._memory, self._policy, self._now = outlook.fleet, outlook.memory, outlook.policy, outlook.now
        self._evictions = Evictions(outlook.snapshot.budgets, outlook.snapshot.owners, self._policy, self._now)
        self._going = _being_removed(outlook)
        self.needed = {seat.node: Why.AWAITED(seat.pods[0]) for seat in self._seated} | growth.muster.held
        self.timers = Timers(self._memory, self._policy, self._now, (each.group.name for each in growth.scale_up))
        self.due: list[ScaleDown] = []
        self.stranded: dict[str, Reason] = {}
        self._candidates, self.kept = shortlist(outlook, self.timers)
        self._mover = Mover(outlook, growth.seating.trial, spare, [each for each, _ in self._candidates], self.needed)
        self.unmovable = self._mover.unmovable

    def run(self) -> None:
        evacuations = self._outlook.evacuations
        self._reserve_for_drains()
        seats = {pod: s.node for s in self._seated if not s.upcoming for pod in s.pods} if evacuations else {}
        verdicts = [(each.member, self._evacuate(each, seats)) for each in evacuations.values()]
        verdicts += [(member, self._consider(member, group)) for member, group in self._candidates]
        self.kept += [Kept(member.name, reason) for member, reason in verdicts if reason]
        self.kept.sort(key=attrgetter("node"))

    def _reserve_for_drains(self) -> None:
        """Drains under way have first call on room and on budgets."""
        for member in self._fleet.unusual:
            removal = self._memory.removals.get(member.instance)
            if not (removal and member.group and removal.phase in DRAINING) or member.row in self._outlook.evacuations:
                continue
            pods = [pod for pod in self._displaced(member) if pod.deleted is None]
            self._evictions.promise(pods)
            outcome = self._outlook.brakes.on("down", member.group) or self._mover.move(member, pods)
            if isinstance(outcome, Reason):
                self.stranded[member.name] = outcome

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
        """Why the candidate stays, for now. If nothing keeps it, it is added to those that are due."""
        displaced_pods = self._displaced(member)
        grounds = _grounds(member, displaced_pods)
        finishing = [pod for pod in displaced_pods if pod.runs_to_completion]
        pods = [pod for pod in displaced_pods if not pod.runs_to_completion]
        if reason := self._obstacle(member, group, pods, grounds):
            return reason
        moves = self._mover.move_unless_just_tried(member, pods)
        if isinstance(moves, Reason):
            return moves
        self._take(member, group, pods)
        waiting = self.timers.count_down(member, group)
        if finishing:
            return Why.COMPLETING(finishing[0].key)
        if not waiting:
            self.due.append(ScaleDown(member.host.node, group, member.instance, moves, grounds))
        return waiting

    def _obstacle(self, member: Member, group: NodeGroup, pods: Sequence[Pod], grounds: Grounds) -> Reason | None:
        """What keeps a node wherever its pods could go."""
        # At the minimum, the cloud launches another in a broken node's place. That is tried once in a while.
        replaceable = grounds == "broken" and group.name not in self._memory.backoffs
        return (
            (None if replaceable else self._at_minimum(group))
            or self.needed.get(member.name)
            or self._outlook.totals.objection(member)
            or self._evictions.orphan(member.host.sorted_pods())
            or self._evictions.blocker(pods)
            or self._mover.tie(pods)
        )

    def _at_minimum(self, group: NodeGroup) -> Reason | None:
        if group.size - self._going[group.name] <= group.min_size:
            return Why.GROUP_AT_MIN(group.name, group.min_size)
        return None

    def over_budget(self) -> Reason | None:
        censuses = [pool.census for pool in self._fleet.pools]
        out = len(self.due) + sum(each[Health.LEAVING] + each[Health.UNREADY] for each in censuses)
        most = self._policy.consolidation_budget.of(sum(each.total() for each in censuses))
        return Why.DISRUPTED(most) if out >= most else None

    def _take(self, member: Member, group: NodeGroup, pods: Sequence[Pod]) -> None:
        self._evictions.promise(pods)
        self._outlook.totals.take(member)
        self._going[group.name] += member.instance not in self._memory.removals

    def _displaced(self, member: Member) -> list[Pod]:
        return displaced(member.host.sorted_pods(), self._policy, self._now)


def _being_removed(outlook: Outlook) -> Counter[str]:
    """By group, the instances that its size still counts."""
    removals = outlook.memory.removals
    groups = (pool.group for pool in outlook.fleet.pools if removals)
    return Counter(
        group.name for group in groups for each in group.instances if each.id in removals and not each.leaving
    )


def _grounds(member: Member, pods: Sequence[Pod]) -> Grounds:
    if member.health in (Health.UNREADY, Health.SUSPENDED):
        return "unready"
    if pods:
        return "underutilized"
    return "broken" if member.health is Health.NO_DEVICES else "empty"
