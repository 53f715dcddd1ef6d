"""When an unneeded node is due for removal: its own timer, the cooldowns, and the pauses after failures."""

import math
from collections.abc import Iterable, Iterator

from trimtab.model.group import NodeGroup
from trimtab.model.memory import Memory
from trimtab.model.plan import Health
from trimtab.model.policy import Policy
from trimtab.model.reasons import Reason, Span, Why
from trimtab.plan.nodes.members import Member

_Wait = tuple[float, str]
"""Until when, and after what."""


class Timers:
    def __init__(self, memory: Memory, policy: Policy, now: float, growing: Iterable[str]) -> None:
        self._memory, self._policy, self._now = memory, policy, now
        events = (
            ({**memory.last_added, **dict.fromkeys(growing, now)}, policy.scale_down_delay_after_add, "a scale-up"),
            (memory.last_removed, policy.scale_down_delay_after_delete, "a removal"),
            (memory.last_failed, policy.scale_down_delay_after_failure, "a failed removal"),
        )
        self._cooldowns: dict[str, _Wait] = {}
        """By group, or under the empty name if they hold for all."""
        for last, delay, event in () if memory.timers_run_out else events:
            for group, at in last.items():
                name = group if policy.scale_down_delay_type_local else ""
                if at + delay > self._cooldowns.get(name, (now,))[0]:
                    self._cooldowns[name] = at + delay, event
        self.cooling_down = "" in self._cooldowns
        self.unneeded_since: dict[str, float] = {}
        self.wake_at = math.inf

    def own_cooldown(self, member: Member, group: NodeGroup) -> Reason | None:
        """During its own group's cooldown a node's timer does not run."""
        wait = self._cooldowns.get(group.name)
        return self._first([wait]) if wait and not self._has_waited(member) else None

    def count_down(self, member: Member, group: NodeGroup) -> Reason | None:
        """Note that the node is unneeded. Returns what it still waits for."""
        since = self.unneeded_since[member.name] = self._memory.unneeded_since.get(member.name, self._now)
        if self._memory.timers_run_out:
            return None
        if self._has_waited(member):
            return self._first(self._failures(member, group))
        policy, unready = self._policy.for_group(group), member.health in (Health.UNREADY, Health.SUSPENDED)
        due = since + (policy.scale_down_unready_time if unready else policy.scale_down_unneeded_time)
        if self._now < due:
            self.wake_at = min(self.wake_at, due)
            return (Why.UNREADY_WAITING if unready else Why.WAITING)(Span(due - self._now))
        return self._first([*self._failures(member, group), *([self._cooldowns[""]] if self.cooling_down else [])])

    def before_evacuating(self, member: Member, group: NodeGroup) -> Reason | None:
        """Only failures hold that up."""
        until = self._memory.last_failed.get(group.name, -math.inf) + self._policy.scale_down_delay_after_failure
        return self._first([*self._failures(member, group), (until, "a failed removal")])

    def _failures(self, member: Member, group: NodeGroup) -> Iterator[_Wait]:
        """Draining again soon would evict the same pods for nothing, over and over."""
        long, occupied = self._policy.node_group_backoff_reset_timeout, member.host.workloads
        if refused := self._memory.refused_removals.get(group.name):
            yield refused.failed_at + (long if occupied else refused.length), "a refusal"
        if occupied and member.name in self._memory.failed_drains:
            yield self._memory.failed_drains[member.name] + long, "its last drain failed"

    def _has_waited(self, member: Member) -> bool:
        """An empty node that never worked, or that a gang has let go, has had its wait."""
        group, born = member.group and member.group.name, member.host.node.created
        recent = (s for s in self._memory.setbacks.values() if self._now < s.at + self._policy.max_node_provision_time)
        let_go = any(group in each.groups and each.since <= born for each in recent)
        return (let_go or member.name in self._memory.stillborn) and not member.host.workloads

    def _first(self, waits: Iterable[_Wait]) -> Reason | None:
        for until, event in waits:
            if self._now < until:
                self.wake_at = min(self.wake_at, until)
                return Why.COOLDOWN(Span(until - self._now), event)
        return None
