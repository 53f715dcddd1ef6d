"""The `Provider` for Cluster API."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain

from msgspec.structs import replace

from trimtab.cloud.clusterapi.annotations import CAPACITY, TemplateReader
from trimtab.cloud.clusterapi.discovery import Discovery, bounds_of, why_left_alone
from trimtab.cloud.clusterapi.members import MachineIndex, Roster
from trimtab.cloud.clusterapi.nodes import WorkloadNodes
from trimtab.cloud.clusterapi.server import Served, Server
from trimtab.cloud.clusterapi.sizing import Sizing
from trimtab.cloud.clusterapi.wire import (
    DEPLOYMENT,
    GROUP_KINDS,
    MACHINE,
    SET,
    Infrastructure,
    InfrastructureStatus,
    Machine,
    Reference,
    Scalable,
)
from trimtab.kube.client.api import Api
from trimtab.model.errors import BadInput, Forbidden, NotFound, TrimtabError
from trimtab.model.frozen import NO_RESOURCES, FrozenMap, Resources
from trimtab.model.group import LaunchFailure, Listing, NodeGroup, Oddity
from trimtab.model.quantity import CPU, MEMORY, parse_resources

_Templates = Mapping[str, Infrastructure] | TrimtabError
"""Those of one kind in one namespace, by name, or why they cannot be read."""


class ClusterApiProvider:
    def __init__(self, management: Api, workload: Api, discovery: Discovery) -> None:
        self._discovery = discovery
        self._server, self._nodes = Server(management, discovery), WorkloadNodes(workload, discovery)
        self._sizing = Sizing(self._server, discovery, self._nodes)
        self._seen: dict[str, Resources] = {}
        """The CPU and memory of a node of each group that does not state them."""
        self._here: set[str] = set()
        """The clusters of which a node has been seen in the workload cluster."""

    def list_groups(self) -> Listing:
        server, namespaces = self._server, self._discovery.namespaces
        server.discover()
        # Machines first, so that none is newer than the set that owns it.
        machines = server.list(MACHINE, Machine, namespaces)
        found = {kind: server.list(kind, Scalable, namespaces) for kind in GROUP_KINDS}
        oddities: list[Oddity] = []
        ours = self._managed(chain(*found.values()), oddities)
        rosters, foreign = self._rosters(ours, machines, found[SET])
        templates = self._templates(ours)
        groups, unread = [], []
        for roster in rosters:
            try:
                self._require_usable(roster, foreign)
                if group := self._describe(roster, templates[_template_key(roster.group)], oddities):
                    groups.append(group)
            except TrimtabError as error:
                unread.append((roster.group.id, str(error)))
        if not (ours or oddities):
            key = self._discovery.key("cluster-api-autoscaler-node-group-max-size")
            fix = "annotate one, and check --node-group-auto-discovery"
            oddities.append(Oddity("discovery", f"no group that the rules match has the annotation {key}; {fix}"))
        self._seen = {each.id: self._seen[each.id] for each in ours if each.id in self._seen}
        return Listing(tuple(groups), tuple(oddities), tuple(unread))

    def resize(self, group: str, expected: int, size: int) -> None:
        self._sizing.resize(group, expected, size)

    def terminate(self, group: str, instance: str, force: bool = False) -> None:
        self._sizing.terminate(group, instance, force)

    def close(self) -> None:
        """It holds nothing."""

    def _managed(self, candidates: Iterable[Scalable], oddities: list[Oddity]) -> list[Scalable]:
        managed = []
        for group in sorted(candidates, key=lambda each: each.id):
            # A MachineDeployment sizes its own sets. Of a group that cannot be read, no rule can tell.
            if group.owner.startswith(f"{DEPLOYMENT}/") or not (group.fault or self._discovery.matches(group)):
                continue
            try:
                if not bounds_of(group, self._discovery)[1]:
                    continue
                why = "" if group.fault else why_left_alone(group, self._discovery)
            except BadInput as error:
                why = str(error)
            if why:
                oddities.append(Oddity(f"group {group.id}", f"skipped, because {why}"))
            else:
                managed.append(group)
        return managed

    def _rosters(
        self, groups: Sequence[Scalable], machines: Sequence[Machine], sets: Sequence[Scalable]
    ) -> tuple[list[Roster], set[str]]:
        """With the foreign clusters. The Nodes are listed again only if those that we know leave something open."""
        index = MachineIndex(self._discovery, machines, sets)

        def match() -> tuple[list[Roster], set[str]]:
            return [index.roster(each, self._nodes.index) for each in groups], self._foreign_clusters(groups, machines)

        rosters, foreign = match()
        if foreign or not all(each.node or each.deleting for roster in rosters for each in roster.members):
            self._nodes.refresh()
            return match()
        return rosters, foreign

    def _foreign_clusters(self, groups: Sequence[Scalable], machines: Sequence[Machine]) -> set[str]:
        """Those whose nodes are all somewhere else. Their machines would be ended for not joining ours."""
        index = self._nodes.index
        joined = [each for each in machines if each.status.node_ref and not each.metadata.deletion_timestamp]
        self._here |= {self._cluster(each) for each in joined if index.find(each.spec.provider_id or "", each)}
        return set(map(self._cluster, joined)).intersection(map(self._cluster, groups)) - self._here

    def _require_usable(self, roster: Roster, foreign: Collection[str]) -> None:
        if (cluster := self._cluster(roster.group)) in foreign:
            fix = "check --kubeconfig, and name the cluster in --node-group-auto-discovery"
            raise BadInput(f"no node of its cluster, {cluster}, is in the workload cluster; {fix}")
        if roster.fault:
            raise BadInput(roster.fault)

    def _cluster(self, each: Scalable | Machine) -> str:
        return f"{each.metadata.namespace}/{self._discovery.cluster_of(each)}"

    def _templates(self, groups: Collection[Scalable]) -> dict[tuple[str, Reference], _Templates]:
        served: dict[Reference, Served] = {}
        found: dict[tuple[str, Reference], _Templates] = {}
        for namespace, kind in set(map(_template_key, groups)):
            try:
                served[kind] = served.get(kind) or self._server.find(kind)
                found[namespace, kind] = self._server.templates(served[kind], namespace)
            except TrimtabError as error:
                found[namespace, kind] = error
        return found

    def _describe(self, roster: Roster, templates: _Templates, oddities: list[Oddity]) -> NodeGroup | None:
        """None if it is skipped."""
        group, subject = roster.group, f"group {roster.group.id}"
        if isinstance(templates, TrimtabError) and not isinstance(templates, Forbidden | NotFound):
            raise templates
        stated = None if isinstance(templates, TrimtabError) else templates.get(_reference(group).name)
        reader = TemplateReader(group, self._discovery)
        made = reader.describe(stated.status if stated else InfrastructureStatus())
        oddities += [Oddity(subject, problem) for problem in reader.problems]
        if stated and stated.fault:
            oddities.append(Oddity(subject, stated.fault))
        least, most = bounds_of(group, self._discovery)
        if not _is_sized(made):
            made = self._sized_by_a_node(made, roster)
            kind = _reference(group).kind
            cause = f"{templates}, or" if isinstance(templates, Forbidden) else f"its {kind} has no status.capacity;"
            lack = f"the size of a new node is unknown: {cause} add the annotations {CAPACITY}cpu and memory"
            if not (roster.size or _is_sized(made)):
                oddities.append(Oddity(subject, f"skipped, because {lack}"))
                return None
            if not least:
                oddities.append(Oddity(subject, f"after a restart it could not grow from zero, because {lack}"))
        return _with_members(made, roster, least, most)

    def _sized_by_a_node(self, made: NodeGroup, roster: Roster) -> NodeGroup:
        """With a node's CPU and memory, so that it has a price and counts toward limits."""
        if node := next((each.node for each in roster.members if each.node and not each.outdated), None):
            self._seen[made.name] = parse_resources({key: node.status.capacity.get(key, 0) for key in (CPU, MEMORY)})
        [machine] = made.machines
        seen = self._seen.get(made.name, NO_RESOURCES)
        amounts = FrozenMap({name: amount or seen.get(name, 0) for name, amount in machine.capacity.items()})
        return replace(made, machines=(replace(machine, capacity=amounts, allocatable=amounts),))


def _reference(group: Scalable) -> Reference:
    return group.spec.template.spec.infrastructure_ref


def _template_key(group: Scalable) -> tuple[str, Reference]:
    return group.metadata.namespace, replace(_reference(group), name="")


def _is_sized(group: NodeGroup) -> bool:
    return all(group.machines[0].capacity[name] for name in (CPU, MEMORY))


def _with_members(made: NodeGroup, roster: Roster, least: int, most: int) -> NodeGroup:
    failure = next(filter(None, (each.failure for each in roster.staying)), None)
    obstacle = roster.obstacle()
    short = len(roster.staying) < roster.size
    late = short or not all(each.joined for each in roster.staying)
    # Only a minimum stops the controller from giving up on machines that are late, and that too is a shrinking.
    floor = min(roster.size, most) if obstacle and late else 0
    return replace(
        made,
        size=roster.size,
        min_size=max(least, floor),
        max_size=most,
        floor=floor,
        instances=roster.instances(),
        failure=failure and LaunchFailure(failure.failure_reason or "MachineFailed", failure.failure_message or ""),
        cannot_shrink=obstacle or ("Cluster API has yet to make all its Machines" if short else ""),
    )
