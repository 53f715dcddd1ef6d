"""What one decision rests on, and what-ifs on top of it. None of them touches the store, so a controller may ask."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from trimtab.model.frozen import FrozenMap
from trimtab.model.group import NodeGroup
from trimtab.model.memory import Memory
from trimtab.model.notices import Planned
from trimtab.model.objects import Budget
from trimtab.model.plan import Decision, Plan
from trimtab.model.pod import Pod, Shape
from trimtab.model.policy import Policy
from trimtab.plan.nodes.fleet import Fleet, survey
from trimtab.plan.planner import plan
from trimtab.state.host import Host
from trimtab.state.snapshot import K, Snapshot
from trimtab.state.table import NodeTable


@dataclass(frozen=True)
class Case:
    snapshot: Snapshot
    memory: Memory
    policy: Policy
    now: float
    edited: Mapping[str, Pod] = field(default_factory=dict)
    """The pending pods that a what-if has changed."""

    @cached_property
    def decision(self) -> Decision:
        return plan(self.snapshot, self.memory, self.policy, self.now)

    @classmethod
    def decided(cls, snapshot: Snapshot, policy: Policy, planned: Planned) -> "Case":
        """One that a controller has just planned, and that need not be planned again."""
        case = cls(snapshot, planned.before, policy, planned.at)
        vars(case)["decision"] = Decision(planned.plan, planned.memory, math.inf)  # Where `cached_property` looks.
        return case

    @property
    def plan(self) -> Plan:
        return self.decision.plan

    @cached_property
    def fleet(self) -> Fleet:
        return survey(self.snapshot, self.memory, self.policy, self.now)

    @cached_property
    def groups(self) -> Mapping[str, NodeGroup]:
        return {group.name: group for group in self.snapshot.cloud.groups}

    def pod(self, key: str) -> Pod | None:
        return self.edited.get(key) or self.snapshot.all(Pod).get(key)

    def host(self, name: str) -> Host:
        return self.snapshot.nodes.hosts[self.snapshot.nodes.rows[name]]

    def later(self, seconds: float) -> "Case":
        """With the timers that this decision starts, and without the launches that it gives up on."""
        after = self.decision.memory
        waited = self.with_memory(
            unneeded_since=after.unneeded_since, backoffs=after.backoffs, shortages=after.shortages
        )
        for each in self.plan.give_up:
            waited = waited.with_group(each.group.name, size=each.group.size - each.unfilled, failure=None)
        return dataclasses.replace(waited, now=self.now + seconds + 0.001)

    def with_policy(self, **fields: Any) -> "Case":
        return dataclasses.replace(self, policy=replace(self.policy, **fields))

    def with_memory(self, **fields: Any) -> "Case":
        return dataclasses.replace(self, memory=replace(self.memory, **fields))

    def with_snapshot(self, **fields: Any) -> "Case":
        return dataclasses.replace(self, snapshot=dataclasses.replace(self.snapshot, **fields))

    def with_object(self, kind: type[K], key: str, edit: Callable[[K], K | None]) -> "Case":
        """For a budget, or a kind that the store does not index. One that `edit` makes None is deleted."""
        others = dict(self.snapshot.all(kind))
        if key in others and (new := edit(others.pop(key))):
            others[key] = new
        objects = {**self.snapshot.objects, kind: others}
        return self.with_snapshot(objects=objects, budgets=[each for _, each in sorted(objects[Budget].items())])

    def with_groups(self, groups: Iterable[NodeGroup]) -> "Case":
        return self.with_snapshot(cloud=replace(self.snapshot.cloud, groups=tuple(groups)))

    def with_group(self, name: str, **fields: Any) -> "Case":
        """A field that is a map is added to."""

        def edited(group: NodeGroup) -> NodeGroup:
            maps = {k: FrozenMap(getattr(group, k) | v) for k, v in fields.items() if isinstance(v, dict)}
            return replace(group, **fields | maps)

        return self.with_groups(edited(each) if each.name == name else each for each in self.groups.values())

    def with_waiting(self, keys: Iterable[str], edit: Callable[[Shape], Shape]) -> "Case":
        """For pods that have no node."""
        pods = list(filter(None, map(self.pod, keys)))
        shapes = {shape: edit(shape) for shape in {pod.shape for pod in pods}}
        new = {pod.key: replace(pod, shape=shapes[pod.shape]) for pod in pods}
        pending: dict[Shape, dict[str, Pod]] = defaultdict(dict)
        for alike in self.snapshot.pending.values():
            for key, old in alike.items():
                pod = new.get(key, old)
                pending[pod.shape][key] = pod
        owners, gangs = self.snapshot.owners, self.snapshot.owners.gangs
        members = {name: {key: new.get(key, old) for key, old in own.items()} for name, own in gangs.members.items()}
        owners = dataclasses.replace(owners, gangs=dataclasses.replace(gangs, members=members))
        return dataclasses.replace(
            self.with_snapshot(pending=dict(pending), owners=owners), edited={**self.edited, **new}
        )

    def with_host(self, name: str, edit: Callable[[Pod], Pod | None] = lambda pod: pod, **fields: Any) -> "Case":
        """A pod that `edit` makes None has ended."""
        old = self.host(name)
        new = Host(replace(old.node, **fields), filter(None, map(edit, old.pods.values())))
        new.nominated, new.expendable = old.nominated, old.expendable
        return self.with_snapshot(nodes=NodeTable([new if h is old else h for h in self.snapshot.nodes.hosts]))
