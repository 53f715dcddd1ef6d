"""A controller that sleeps through the scans that would change nothing. Months of a trace are mostly such scans.

A plan depends only on the snapshot, the memory and the time. So once one has asked for nothing and left the memory as
it was, each later one does the same, until there is news or the time passes a deadline. That needs a cloud which
changes only when told to, and so is for replays alone.
"""

import math
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from trimtab.control.controller import Controller, Step
from trimtab.model.commands import Input, ListGroups, Outcome
from trimtab.model.memory import Memory
from trimtab.model.node import Node
from trimtab.model.notices import Planned
from trimtab.model.pod import Pod
from trimtab.plan.down.consolidation import SEARCH_EVERY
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
    _calm_since, _rests_until = math.inf, -math.inf

    def step(self, inputs: Sequence[Input], now: float) -> Step:
        if self._calm_since < math.inf:
            self._catch_up(now)
        before = self.memory
        step = super().step(inputs, now)
        planned = any(isinstance(each, Planned) for each in step.notices)
        calm = planned and not step.commands and self._is_settled(before)
        news = not all(isinstance(each, Outcome) and isinstance(each.command, ListGroups) for each in inputs)
        if news or (planned and not calm):
            self._calm_since, self._rests_until = math.inf, -math.inf
        if calm:
            self._calm_since = min(self._calm_since, now)
            deadlines = (at - _ROUNDING for at in self._deadlines(now) if at + _ROUNDING > now)
            self._rests_until = min(deadlines, default=math.inf)
        if self._rests_until <= step.wake_at:
            return step
        return Step(step.commands, step.notices, self._pacing.wake_at(now, self._rests_until))

    def _is_settled(self, before: Memory) -> bool:
        memory = replace(self.memory, **{name: getattr(before, name) for name in _NOTED})
        return memory == before and replace(memory, **{n: getattr(_BLANK, n) for n in _NOTED + _TIMED}) == _BLANK

    def _catch_up(self, now: float) -> None:
        """Leave things as the scans before `now` would have."""
        scans = self._pacing.skip_scans(now)
        if not scans:
            return
        first, scan = self._pacing.listed_at - (scans - 1) * self.policy.scan_interval, self.policy.scan_interval
        timeout = self.policy.unremovable_node_recheck_timeout
        every, unmovable = max(math.ceil(timeout / scan), 1), dict(self.memory.unmovable)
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
        # A node that was found unmovable during this calm will be found so each time, which `_catch_up` allows for.
        checked = self._calm_since + policy.unremovable_node_recheck_timeout
        yield from (each.until for each in memory.unmovable.values() if each.until < checked)
        if policy.consolidate:
            yield memory.searched_at + SEARCH_EVERY
            if policy.consolidation_windows:  # They open and close on the minute.
                yield from (now + 60 - (now + ahead) % 60 for ahead in (0, policy.max_node_provision_time))
            yield from (at + policy.scale_down_delay_after_add for at in memory.last_added.values())
            yield from (at + policy.scale_down_delay_after_delete for at in memory.last_removed.values())
            yield from (at + policy.scale_down_delay_after_failure for at in memory.last_failed.values())
