"""What a command that plans is given: files, the live cluster and cloud, or both."""

from dataclasses import dataclass

from msgspec.structs import replace

from trimtab.cli.flags.flag import Options
from trimtab.cli.inputs.origin import find_origin
from trimtab.cli.wiring.grpc import connect_expander
from trimtab.cloud.aws.catalog import Catalog, load_catalog
from trimtab.cloud.aws.discovery import parse_discovery
from trimtab.cloud.aws.groups import names_of
from trimtab.cloud.prices import PriceList
from trimtab.files.documents import read_documents
from trimtab.files.groups.shortlist import cheapest_of_each_size, useful_types
from trimtab.files.groups.whole_catalog import catalog_groups
from trimtab.files.prices import read_prices
from trimtab.files.scene import Scene
from trimtab.files.text import name_of
from trimtab.kube.cel import matches
from trimtab.model.custom import PodTemplate
from trimtab.model.group import Listing, NodeGroup
from trimtab.model.headroom import Buffer
from trimtab.model.memory import Memory
from trimtab.model.objects import Change, Object
from trimtab.model.policy import Policy
from trimtab.state.snapshot import Snapshot
from trimtab.state.store import Store


@dataclass(frozen=True)
class Inputs:
    store: Store
    memory: Memory
    policy: Policy
    now: float
    objects: list[Object]
    facts: list[Change]
    """These two, and its `cloud`, are what the store was given."""
    catalog: Catalog
    prices: PriceList
    whole_catalog: bool
    """No groups were given, so each instance type stands as one."""
    assumptions: list[str]


def load_inputs(options: Options, *, narrow: bool = False) -> Inputs:
    """`narrow` leaves out the catalog's types that one plan could not choose."""
    by_path = {path: list(read_documents([path])) for path in dict.fromkeys(options["filename"])}
    documents = [document for own in by_path.values() for document in own]
    prices = read_prices(options["prices"], options["discounts"])
    origin = find_origin(options, documents, prices)
    base, live = origin.situation, origin.situation.cloud if origin.has_cloud else None
    now, policy, memory, facts = base.at, base.policy, base.memory, list(base.facts)
    # A manifest's pods are taken to have waited, since the question is where they will go.
    scene, store = Scene(now - policy.new_pod_scale_up_delay), Store(policy, base.vendors(), matches)
    store.adviser = connect_expander(options)
    scene.put(base.objects)
    if origin.documents:
        scene.read(origin.documents, options.get("default_namespace", ""))

    catalog = scene.catalog(load_catalog(options["catalog"]))
    rules = (options["node_group_auto_discovery"], options["nodes"]) if options["cloud_provider"] == "aws" else ((), ())
    filed = scene.groups(catalog, prices, parse_discovery(*rules))
    listings = [each for each in (live, filed) if each is not None]
    for fact in facts:
        store.apply(fact)
    store.put(objects := scene.objects())
    snapshot = store.snapshot()
    pending = {shape: len(pods) for shape, pods in snapshot.pending.items()}
    kinds = _shortlist(catalog, prices, snapshot, policy) if narrow and not listings else catalog
    offered = listings or [Listing(catalog_groups(kinds, prices, snapshot.vendors, pending, scene.assume))]
    store.cloud = _merged([*offered, Listing((), tuple(scene.warnings))])
    if filed or memory.timers_run_out:  # A controller's own groups stay as it has them.
        store.cloud = scene.with_zones(store.cloud)

    hypothetical = memory.timers_run_out and (not listings or not (snapshot.nodes.hosts or memory.lessons))
    if hypothetical and not policy.node_label_families:
        policy = replace(policy, node_label_families=("all",))
    assumptions = [*origin.assumptions, *scene.assumptions]
    assumptions += [f"{name_of(path)} holds no objects." for path, own in by_path.items() if not own]
    if not listings:
        count = sum(kind.runs_linux for kind in catalog.values())
        listed = f" The {len(kinds):,} that could win were weighed." * (kinds is not catalog)
        assumptions.append(f"No node groups were given, so all {count:,} types in the catalog were open.{listed}")
    return Inputs(store, memory, policy, now, objects, facts, catalog, prices, not listings, assumptions)


def _shortlist(catalog: Catalog, prices: PriceList, snapshot: Snapshot, policy: Policy) -> Catalog:
    shapes = {snapshot.shape_of(pod) for pods in snapshot.pending.values() for pod in pods.values()}
    yet_to_be_made = len(snapshot.all(Buffer)) + len(snapshot.all(PodTemplate))
    if yet_to_be_made or not shapes or policy.expander != ("cheapest",):
        return catalog
    daemons = (each.pod.shape for each in snapshot.daemon_sets)
    return cheapest_of_each_size(useful_types(catalog, snapshot.vendors, shapes), prices, [*shapes, *daemons])


def _merged(listings: list[Listing]) -> Listing:
    """A later group replaces the one that has its name, in AWS or in eksctl, and keeps its nodes if it names none."""
    groups: dict[str, NodeGroup] = {}
    for listing in listings:
        earlier = {name: old for old in groups.values() for name in names_of(old)}
        for group in listing.groups:
            if old := earlier.get(group.name):
                groups.pop(old.name, None)
                group = group if group.instances else replace(group, size=old.size, instances=old.instances)
            groups[group.name] = group
    return Listing(tuple(groups.values()), tuple(odd for listing in listings for odd in listing.oddities))
