"""A group's machines, and whether lowering its replicas would end the one that we mean.

Cluster API ends as many Machines as exceed the replicas, those marked for deletion first. So a mark means nothing
until the replicas are lowered, and then any mark counts, whoever left it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from trimtab.cloud.clusterapi.discovery import Discovery
from trimtab.cloud.clusterapi.nodes import NodeIndex
from trimtab.cloud.clusterapi.wire import DEPLOYMENT, POOL, Failure, Machine, Scalable
from trimtab.kube.codec.selectors import label_selector
from trimtab.kube.codec.wire import Node
from trimtab.model.group import Instance
from trimtab.model.selector import selects, whole_number

OUR_MARK = "trimtab"
_REVISION = "machinedeployment.clusters.x-k8s.io/revision"


@dataclass(frozen=True)
class Member:
    id: str
    provider_id: str
    machine: Machine | None
    """Many kinds of pool have none."""
    node: Node | None
    mark: str | None
    """The value of its delete-machine annotation."""
    outdated: bool

    @property
    def node_provider_id(self) -> str:
        """As its Node spells it, which the controller goes by."""
        stated = self.node.spec.provider_id if self.node else ""
        return stated or self.provider_id or self.id

    @property
    def deleting(self) -> bool:
        return bool(self.machine and self.machine.metadata.deletion_timestamp)

    @property
    def joined(self) -> bool:
        return bool(self.node or (self.machine and self.machine.status.node_ref))

    @property
    def failure(self) -> Failure | None:
        """Of its launch. One that fails later is an unready node like any other."""
        return self.machine.status.failure if self.machine and not self.joined else None

    @property
    def launched(self) -> bool:
        return self.joined or bool(self.provider_id and not self.failure)


@dataclass(frozen=True)
class Roster:
    """A group with its members, as one reading shows them."""

    group: Scalable
    members: Sequence[Member]
    rolling_out: bool

    @property
    def size(self) -> int:
        return self.group.spec.replicas or 0

    @property
    def fault(self) -> str:
        faults = (self.group.fault, *(each.machine.fault for each in self.members if each.machine))
        return next(filter(None, faults), "")

    @cached_property
    def staying(self) -> list[Member]:
        """Neither being deleted, nor sure to be."""
        live = [each for each in self.members if not each.deleting]
        unmarked = [each for each in live if each.mark is None]
        return unmarked if len(unmarked) >= self.size else live

    def instances(self) -> tuple[Instance, ...]:
        """What is not launched yet, or failed to be, shows as a size that is not filled."""
        staying = {each.id for each in self.staying}
        return tuple(
            Instance(each.id, each.node_provider_id, leaving=each.id not in staying, outdated=each.outdated)
            for each in self.members
            if each.launched
        )

    def obstacle(self) -> str:
        """Why fewer replicas might end the wrong machine, until a person or a rollout moves on."""
        if self.rolling_out:
            return "it is rolling out, so Cluster API would choose which node goes"
        if any(each.machine is None for each in self.staying):
            return "it is a MachinePool without Machines, so it cannot be told which node goes"
        if other := next((each for each in self.staying if each.mark not in (None, OUR_MARK)), None):
            return f"{other.id} is marked for deletion and would go first; remove its delete-machine annotation"
        return ""


class MachineIndex:
    """The Machines and MachineSets of one reading, by group."""

    def __init__(self, discovery: Discovery, machines: Iterable[Machine], sets: Iterable[Scalable]) -> None:
        self._discovery = discovery
        self._by_label: dict[tuple[str, str, str], list[Machine]] = defaultdict(list)
        self._by_namespace: dict[str, list[Machine]] = defaultdict(list)
        self._by_owner: dict[str, list[Machine]] = defaultdict(list)
        self._sets: dict[str, list[Scalable]] = defaultdict(list)
        for machine in machines:
            self._by_namespace[machine.metadata.namespace].append(machine)
            self._by_owner[machine.owner].append(machine)
            for key, value in machine.metadata.labels.items():
                self._by_label[machine.metadata.namespace, key, value].append(machine)
        for each in sets:
            self._sets[each.owner].append(each)

    def roster(self, group: Scalable, nodes: NodeIndex) -> Roster:
        sets = self._sets.get(group.id, []) if group.kind == DEPLOYMENT else []
        newest = max(map(_revision, (group, *sets)))
        older = {each.id: each for each in sets if _revision(each) < newest}

        def member(name: str, provider_id: str, machine: Machine | None) -> Member:
            mark = machine.metadata.annotations.get(self._discovery.key("delete-machine")) if machine else None
            outdated = bool(older and machine and machine.owner in older)
            return Member(name, provider_id, machine, nodes.find(provider_id, machine), mark, outdated)

        if group.kind == POOL:
            # By provider id, since a pool's Machine comes later than its instance, if at all.
            own = {each.spec.provider_id: each for each in self._of_pool(group) if each.spec.provider_id}
            members = [member(each, each, own.get(each)) for each in dict.fromkeys((*group.spec.provider_ids, *own))]
        else:
            owners = {"", group.id, *(each.id for each in sets)}
            selected = (each for each in self._selected(group) if each.owner in owners)
            members = [member(each.id, each.spec.provider_id or "", each) for each in selected]
        lingering = any(each.outdated and not each.deleting for each in members)
        return Roster(group, members, lingering or any(each.spec.replicas for each in older.values()))

    def _of_pool(self, pool: Scalable) -> list[Machine]:
        label = pool.metadata.namespace, self._discovery.key("pool-name"), pool.metadata.name
        return [*self._by_label.get(label, ()), *self._by_owner.get(pool.id, ())]

    def _selected(self, group: Scalable) -> Iterable[Machine]:
        namespace, stated = group.metadata.namespace, group.spec.selector
        if not (selector := label_selector(stated)):
            return ()
        narrowed = (self._by_label.get((namespace, *label), []) for label in stated.match_labels.items())
        candidates = min(narrowed, key=len, default=self._by_namespace.get(namespace, []))
        return (each for each in candidates if selects(selector, each.metadata.labels))


def _revision(each: Scalable) -> int:
    return whole_number(each.metadata.annotations.get(_REVISION)) or 0
