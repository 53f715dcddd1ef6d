"""A controller that sleeps through the scans that would change nothing. Months of a trace are mostly such scans.

A plan depends only on the snapshot, the memory and the time. So once one has asked for nothing and left the memory as
it was, each later one does the same, until there is news or the time passes a deadline. A pod that comes or goes on
a node which is too busy to be removed either way is no news. All this needs a cloud that changes only when told to, and
so is for replays alone.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import cast

from msgspec.structs import replace

from trimtab.control.controller import Controller, Step
from trimtab.model.commands import Input, ListGroups, Outcome
from trimtab.model.memory import Memory, Unmovable
from trimtab.model.node import Node
from trimtab.model.notices import Planned
from trimtab.model.objects import Drop, Put
from trimtab.model.plan import Plan
from trimtab.model.pod import Pod
from trimtab.model.reasons import Why
from trimtab.plan.down.consolidation import SEARCH_EVERY
from trimtab.plan.down.utilization import utilization
from trimtab.plan.nodes.learning import SETTLE_TIME

_NOTED = ("lessons", "passed_over", "searched_at", "starting", "unmovable", "unregistered_since")
"""Fields of the memory that a plan has gone by as it changed them, so that the next plan finds nothing new in them."""
_TIMED = (
    *("bookings", "priorities", "settling", "unneeded_since"),
    *("failed_drains", "last_added", "last_failed", "last_removed"),
)
"""The others whose deadlines are known here. While any further field is set, no scan is skipped."""
_BLANK = Memory()
_ROUNDING = 0.001


class RestingController(Controller):
    _rests_until = -math.inf
    _doubted: Mapping[str, Unmovable] = {}
    """The findings that were made before the last news. Any other would come out the same if it were made again."""
    _busy: Mapping[str, float] = {}
    """Nodes whose pods do not matter while they stay above this share of use."""

    def step(self, inputs: Sequence[Input], now: float) -> Step:
        if self._rests_until > -math.inf:
            self._catch_up(now)
        news = [each for each in inputs if not (isinstance(each, Outcome) and isinstance(each.command, ListGroups))]
        before, touched = self.memory, {self._node_of(each) for each in news}
        step = super().step(inputs, now)
        plan = next((each.plan for each in step.notices if isinstance(each, Planned)), None)
        if news:
            self._doubted = before.unmovable
        if plan and not step.commands and self._is_settled(before):
            self._rests_until, self._busy = self._next_deadline(now), self._only_busy(plan)
        elif plan or (news and not self._stay_busy(touched, now)):
            self._rests_until, self._doubted, self._busy = -math.inf, self.memory.unmovable, {}
        elif news:
            self._rests_until = min(self._rests_until, self._next_deadline(now))
        if self._rests_until <= step.wake_at:
            return step
        return Step(step.commands, step.notices, self._pacing.wake_at(now, self._rests_until))

    def _node_of(self, news: Input) -> str | None:
        """Empty for a pod that has none, and None for any other news."""
        if isinstance(news, Put) and isinstance(news.object, Pod):
            return news.object.node
        pods = self.store.all(Pod)
        return pods[news.key].node if isinstance(news, Drop) and news.kind is Pod and news.key in pods else None

    def _only_busy(self, plan: Plan) -> Mapping[str, float]:
        """There are none while anything counts on the room that they have."""
        hosts = map(self.store.host, self.memory.unneeded_since)
        if plan.pending or self.policy.consolidate or any(host and host.workloads for host in hosts):
            return {}
        return {kept.node: cast(float, kept.reason.facts[2]) for kept in plan.kept if kept.reason.why is Why.BUSY}

    def _stay_busy(self, touched: set[str | None], now: float) -> bool:
        nodes = touched - {""}
        if not (self._busy and nodes <= self._busy.keys()):
            return False
        snapshot = self.store.snapshot()
        hosts = (host for host in snapshot.nodes.hosts if host.node.key in nodes)
        return not snapshot.pending and all(
            utilization(host, snapshot, self.policy, now).share > self._busy[host.node.key] for host in hosts
        )

    def _next_deadline(self, now: float) -> float:
        return min((at - _ROUNDING for at in self._deadlines(now) if at + _ROUNDING > now), default=math.inf)

    def _is_settled(self, before: Memory) -> bool:
        memory = replace(self.memory, **{name: getattr(before, name) for name in _NOTED})
        return memory == before and replace(memory, **{n: getattr(_BLANK, n) for n in _NOTED + _TIMED}) == _BLANK

    def _catch_up(self, now: float) -> None:
        """Leave things as the scans before `now` would have."""
        scans = self._pacing.skip_scans(now)
        if not scans:
            return
        scan, timeout = self.policy.scan_interval, self.policy.unremovable_node_recheck_timeout
        first = self._pacing.listed_at - (scans - 1) * scan
        # Each finding that ran out would have been made again, at every so many scans.
        every = max(math.ceil(timeout / scan), 1)
        unmovable = dict(self.memory.unmovable)
        for name, each in unmovable.items():
            if (due := max(math.ceil((each.until - first) / scan), 0)) < scans:
                last = due + (scans - 1 - due) // every * every
                unmovable[name] = replace(each, until=first + last * scan + timeout)
        self.memory = replace(self.memory, unmovable=unmovable)

    def _deadlines(self, now: float) -> Iterator[float]:
        """Beyond the timers of scale-down, for which the controller asks to be woken itself."""
        memory, policy = self.memory, self.policy
        policies = [policy, *(policy.for_group(group) for group in self.store.cloud.groups if group.options)]
        pods = self.store.all(Pod).values()
        # What a node teaches matters only to a purchase, and the plan that makes one learns it first.
        may_buy = policy.consolidate or not all(pod.node for pod in pods)
        for node in self.store.all(Node).values():
            if node.held:
                yield now
            if may_buy:
                yield node.ready_since + SETTLE_TIME
            if node.key in memory.starting:
                yield from (node.created + each.max_node_startup_time for each in policies)
        for pod in pods:
            if pod.deleted is not None:
                yield now
            elif not pod.node:
                yield pod.created + max(policy.new_pod_scale_up_delay, pod.scale_up_delay)
            if pod.key.startswith("kube-system/"):
                yield pod.created + policy.blocking_system_pod_distruption_timeout
        for since in memory.unregistered_since.values():
            yield from (since + each.max_node_provision_time for each in policies)
        for lesson in memory.lessons.values():
            yield (lesson.orphaned or math.inf) + policy.node_info_cache_expire_time
        yield from (max(each.until, now) for name, each in memory.unmovable.items() if each == self._doubted.get(name))
        if policy.consolidate:
            yield memory.searched_at + SEARCH_EVERY
            if policy.consolidation_windows:  # They open and close on the minute.
                yield from (now + 60 - (now + ahead) % 60 for ahead in (0, policy.max_node_provision_time))
            yield from (at + policy.scale_down_delay_after_add for at in memory.last_added.values())
            yield from (at + policy.scale_down_delay_after_delete for at in memory.last_removed.values())
            yield from (at + policy.scale_down_delay_after_failure for at in memory.last_failed.values())
