"""One trace, played against the real controller under one set of groups and settings."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from trimtab.accelerators.vendors import Vendors
from trimtab.kube.cel.evaluate import matches
from trimtab.model.errors import TrimtabError
from trimtab.model.group import NodeGroup
from trimtab.model.notices import Holding, Notice, Planned
from trimtab.model.objects import DaemonSet, Drop, Object, Put
from trimtab.model.plan import Unplaced
from trimtab.model.pod import Pod
from trimtab.model.policy import Policy
from trimtab.model.trace import Replayed, Task, Trace
from trimtab.sim.meter import Meter
from trimtab.sim.resting import RestingController
from trimtab.sim.world import World

_HOUR = 3600
_HEAD_START = 1800


@dataclass(frozen=True)
class Setup:
    groups: Sequence[NodeGroup]
    objects: Sequence[Object]
    policy: Policy
    vendors: Vendors
    boot_delay: float
    plugin_delay: float


@dataclass(slots=True)
class _Life:
    """A task, through however many pods its evictions make of it."""

    task: Task
    left: float
    """The seconds that it has yet to run."""
    key: str = ""
    """Of its present pod."""
    running_since: float | None = None
    accelerators: float = 0
    first_started: float = math.inf
    ended: float = math.inf
    unplaced: Unplaced | None = None


class Replay:
    def __init__(self, trace: Trace, setup: Setup) -> None:
        self._trace, self._setup = trace, setup
        # Nothing restarts, so stored state would never be read.
        policy = replace(setup.policy, write_status_configmap=False, dry_run=False)
        empty = [
            replace(group, size=0, instances=(), failure=None, cannot_grow="", cannot_shrink="")
            for group in setup.groups
        ]
        self.world = world = World(empty, policy, setup.vendors)
        world.controller = RestingController(policy, setup.vendors, matches)
        world.cloud.boot_delay, world.cloud.plugin_delay = setup.boot_delay, setup.plugin_delay
        world.on_tick, world.on_notice = self._watch, self._noticed
        self._meter = Meter(setup.groups, setup.vendors)
        self._lives = [_Life(task, task.runs) for task in trace.tasks]
        self._by_pod: dict[str, _Life] = {}
        self._submitted = self._pending = self._evictions = 0
        self._in_use = self._last_event = 0.0

    @property
    def _now(self) -> float:
        return self.world.clock.now - self._trace.began

    def run(self, progress: Callable[[float], None] = lambda _: None) -> Replayed:
        """`progress` is told what share of the pods has arrived."""
        self._prepare()
        tasks, stops = self._trace.tasks, self._trace.stops
        fixed = (at for task in tasks for at in (task.arrives, task.ends) if at < math.inf)
        last = stops if stops < math.inf else max(fixed)
        # By the clock's own numbers, or a rounding could leave a moment that it never reaches.
        clock, began = self.world.clock, self._trace.began
        while clock.now < began + last or (stops == math.inf and self._may_change()):
            self.world.run(min(_HOUR, began + stops - clock.now))
            progress((self._submitted - self._evictions) / len(tasks))
        end = min(stops, max(last, self._last_event, self._meter.levels[-1].at))
        unserved = [life for life in self._lives if life.first_started == math.inf]
        counted = (life for life in self._lives if life.task.arrives >= 0)
        return Replayed(
            end=end,
            levels=self._meter.levels,
            sizes=self._meter.sizes,
            launched=self._meter.launched,
            waits=[(life.task.arrives, min(life.first_started, life.ended)) for life in counted],
            never_ran=len(unserved),
            unplaced={life.task.pod.key: life.unplaced.reasons for life in unserved if life.unplaced},
            evictions=self._evictions,
        )

    def _prepare(self) -> None:
        """The groups' minimums and the pods that were running already get a head start, which is not counted."""
        world, setup = self.world, self._setup
        lead = _HEAD_START + setup.boot_delay + setup.plugin_delay + setup.policy.new_pod_scale_up_delay
        # Whole scans, so that one falls on the trace's first moment whatever the delays are.
        scan = setup.policy.scan_interval
        world.clock.now = self._trace.began - math.ceil(lead / scan) * scan
        for each in setup.objects:
            if isinstance(each, DaemonSet):
                world.cluster.add_daemon_set(each)
            else:
                world.cluster.put(each)
        for group in setup.groups:
            world.cloud.resize(group.name, 0, group.min_size)
        for life in self._lives:
            arrives = life.task.arrives
            world.clock.after(arrives - self._now if arrives >= 0 else 0, partial(self._submit, life))
            world.clock.after(life.task.ends - self._now, partial(self._end, life))
        world.run(-self._now)

    def _may_change(self) -> bool:
        """Is a job still running, or might a timer be? A fleet that churns for ever is given a day."""
        if any(life.running_since is not None and life.left < math.inf for life in self._by_pod.values()):
            return True
        policies = map(self._setup.policy.for_group, self._setup.groups)
        timers = (
            p.scale_down_unneeded_time + p.scale_down_delay_after_add + p.new_pod_scale_up_delay for p in policies
        )
        changed = min(max(self._meter.levels[-1].at, self._last_event), self._last_event + 24 * _HOUR)
        return self._now < changed + max(timers, default=0) + _HOUR

    def _submit(self, life: _Life) -> None:
        self._submitted += 1
        if life.ended == math.inf:
            life.key = f"{life.task.pod.key}#{self._submitted}"
            self._by_pod[life.key] = life
            self._last_event = self._now
            self._pending += 1
            self.world.cluster.put(replace(life.task.pod, key=life.key, uid=life.key, created=self.world.clock.now))

    def _start(self, life: _Life, node: str) -> None:
        life.running_since = self._last_event = self._now
        life.first_started = min(life.first_started, self._now)
        offered, vendors = self.world.cluster.nodes[node].allocatable, self._setup.vendors
        share, _ = vendors.usage(offered, life.task.pod.shape.demand) or (0, "")
        life.accelerators = share * vendors.count(offered)
        self._in_use += life.accelerators
        self._pending -= 1
        key = life.key
        self.world.clock.after(life.left, lambda: self._end(life) if key in self._by_pod else None)

    def _stop(self, life: _Life) -> None:
        del self._by_pod[life.key]
        if life.running_since is None:
            self._pending -= 1
        else:
            life.left -= self._now - life.running_since
            self._in_use -= life.accelerators
        life.running_since, self._last_event = None, self._now

    def _end(self, life: _Life) -> None:
        life.ended = min(life.ended, self._now)
        if life.key in self._by_pod:
            self._stop(life)
            self.world.cluster.drop_pod(life.key)

    def _watch(self) -> None:
        """Start the tasks whose pods were bound, and submit anew those whose pods were evicted or lost."""
        for change in self.world.cluster.changes:
            match change:
                case Put(Pod(deleted=None) as pod):
                    if pod.node and (life := self._by_pod.get(pod.key)) and life.running_since is None:
                        self._start(life, pod.node)
                case Put(Pod(key=key)) | Drop(key=key) if life := self._by_pod.get(key):
                    self._stop(life)
                    self._evictions += 1
                    self.world.clock.after(0, partial(self._submit, life))
        self._meter.read(self._now, self.world.cloud.groups, self._in_use, self._pending)

    def _noticed(self, notice: Notice) -> None:
        if isinstance(notice, Planned):
            for each in notice.plan.unplaced:
                for life in filter(None, map(self._by_pod.get, each.pods)):
                    life.unplaced = each
        elif isinstance(notice, Holding):
            raise TrimtabError(f"the replay stopped {self._now:,.0f} s into the trace, because {notice.cause}")
