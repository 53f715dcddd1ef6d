"""The `Provider` for Cluster API."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from trimtab.cloud.clusterapi.annotations import CAPACITY, Template, bounds_of, why_left_alone
from trimtab.cloud.clusterapi.discovery import Discovery
from trimtab.cloud.clusterapi.members import Census, Roster
from trimtab.cloud.clusterapi.nodes import Nodes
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
from trimtab.kube.api import Api
from trimtab.model.errors import BadInput, Forbidden, NotFound, TrimtabError
from trimtab.model.frozen import NO_RESOURCES, FrozenMap, Resources
from trimtab.model.group import LaunchFailure, Listing, NodeGroup, Oddity
from trimtab.model.quantity import CPU, MEMORY, parse_resources

Found = Mapping[str, Infrastructure] | TrimtabError
"""The templates of one kind in one namespace."""


class ClusterApiProvider:
    def __init__(self, management: Api, workload: Api, discovery: Discovery) -> None:
        self._discovery = discovery
        self._server, self._nodes = Server(management, discovery), Nodes(workload, discovery)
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
        free = (each for kind in found.values() for each in kind if not each.owner.startswith(f"{DEPLOYMENT}/"))
        oddities: list[Oddity] = []
        ours = list(self._managed([each for each in free if each.fault or self._discovery.matches(each)], oddities))
        census = Census(self._discovery, machines, found[SET])
        rosters, strays = self._matched(census, ours, machines)
        if strays or not all(each.node or each.deleting for roster in rosters for each in roster.members):
            self._nodes.refresh()
            rosters, strays = self._matched(census, ours, machines)
        templates, groups, unread = self._templates(ours), [], []
        for roster in rosters:
            try:
                if (cluster := self._cluster(roster.group)) in strays:
                    fix = "check --kubeconfig, and name the cluster in --node-group-auto-discovery"
                    raise BadInput(f"no node of its cluster, {cluster}, is in the workload cluster; {fix}")
                if roster.fault:
                    raise BadInput(roster.fault)
                groups += self._described(roster, templates[_source(roster.group)], oddities)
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

    def _managed(self, candidates: Sequence[Scalable], oddities: list[Oddity]) -> Iterator[Scalable]:
        for group in sorted(candidates, key=lambda each: each.id):
            try:
                if not bounds_of(group, self._discovery)[1]:
                    continue
                why = "" if group.fault else why_left_alone(group, self._discovery)
            except BadInput as error:
                why = str(error)
            if why:
                oddities.append(Oddity(f"group {group.id}", f"skipped, because {why}"))
            else:
                yield group

    def _matched(
        self, census: Census, groups: Sequence[Scalable], machines: Sequence[Machine]
    ) -> tuple[list[Roster], set[str]]:
        """With the clusters whose nodes are all somewhere else. Their machines would be ended for not joining ours."""
        index = self._nodes.index
        joined = [each for each in machines if each.status.node_ref and not each.metadata.deletion_timestamp]
        self._here |= {self._cluster(each) for each in joined if index.find(each.spec.provider_id or "", each)}
        strays = set(map(self._cluster, joined)).intersection(map(self._cluster, groups)) - self._here
        return [census.roster(each, index) for each in groups], strays

    def _cluster(self, each: Scalable | Machine) -> str:
        return f"{each.metadata.namespace}/{self._discovery.cluster_of(each)}"

    def _templates(self, groups: Collection[Scalable]) -> dict[tuple[str, Reference], Found]:
        served: dict[Reference, Served] = {}
        found: dict[tuple[str, Reference], Found] = {}
        for namespace, kind in set(map(_source, groups)):
            try:
                served[kind] = served.get(kind) or self._server.find(kind)
                found[namespace, kind] = self._server.templates(served[kind], namespace)
            except TrimtabError as error:
                found[namespace, kind] = error
        return found

    def _described(self, roster: Roster, templates: Found, oddities: list[Oddity]) -> list[NodeGroup]:
        """Empty if it is skipped."""
        group, subject = roster.group, f"group {roster.group.id}"
        if isinstance(templates, TrimtabError) and not isinstance(templates, Forbidden | NotFound):
            raise templates
        stated = None if isinstance(templates, TrimtabError) else templates.get(_reference(group).name)
        template = Template(group, self._discovery)
        made = template.describe(stated.status if stated else InfrastructureStatus())
        oddities += [Oddity(subject, problem) for problem in (*template.problems, stated and stated.fault) if problem]
        least, most = bounds_of(group, self._discovery)
        if not _is_sized(made):
            made, kind = self._sized(made, roster), _reference(group).kind
            cause = f"{templates}, or" if isinstance(templates, Forbidden) else f"its {kind} has no status.capacity;"
            lack = f"the size of a new node is unknown: {cause} add the annotations {CAPACITY}cpu and memory"
            if not (roster.size or _is_sized(made)):
                oddities.append(Oddity(subject, f"skipped, because {lack}"))
                return []
            if not least:
                oddities.append(Oddity(subject, f"after a restart it could not grow from zero, because {lack}"))
        return [_filled(made, roster, least, most)]

    def _sized(self, made: NodeGroup, roster: Roster) -> NodeGroup:
        """With a node's CPU and memory, so that it has a price and counts toward limits."""
        if node := next((each.node for each in roster.members if each.node and not each.outdated), None):
            self._seen[made.name] = parse_resources({key: node.status.capacity.get(key, 0) for key in (CPU, MEMORY)})
        [machine], seen = made.machines, self._seen.get(made.name, NO_RESOURCES)
        amounts = FrozenMap({name: amount or seen.get(name, 0) for name, amount in machine.capacity.items()})
        return replace(made, machines=(replace(machine, capacity=amounts, allocatable=amounts),))


def _reference(group: Scalable) -> Reference:
    return group.spec.template.spec.infrastructure_ref


def _source(group: Scalable) -> tuple[str, Reference]:
    return group.metadata.namespace, replace(_reference(group), name="")


def _is_sized(group: NodeGroup) -> bool:
    return all(group.machines[0].capacity[name] for name in (CPU, MEMORY))


def _filled(made: NodeGroup, roster: Roster, least: int, most: int) -> NodeGroup:
    failure = next(filter(None, (each.failure for each in roster.staying)), None)
    obstacle, instances = roster.obstacle(), roster.instances()
    late = roster.size > len(roster.staying) or not all(each.joined for each in roster.staying)
    # Only a minimum stops the controller from giving up on machines that are late, and that too is a shrinking.
    floor = min(roster.size, most) if obstacle and late else 0
    return replace(
        made,
        size=roster.size,
        min_size=max(least, floor),
        max_size=most,
        floor=floor,
        instances=instances,
        failure=failure and LaunchFailure(failure.failure_reason or "MachineFailed", failure.failure_message or ""),
        cannot_shrink=obstacle or "Cluster API has yet to make all its Machines" * (len(roster.staying) < roster.size),
    )
