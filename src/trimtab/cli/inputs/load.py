"""What a command that plans is given: files, the live cluster and cloud, or both."""

from dataclasses import dataclass

from msgspec.structs import replace

from trimtab.cli.flags.flag import Options
from trimtab.cli.inputs.origin import file_discovery, find_origin
from trimtab.cli.wiring.grpc import connect_expander
from trimtab.cloud.aws.catalog import Catalog, load_catalog
from trimtab.cloud.aws.groups import names_of
from trimtab.cloud.prices import PriceList
from trimtab.files.documents import read_documents
from trimtab.files.groups.shortlist import cheapest_of_each_size, useful_types
from trimtab.files.groups.whole_catalog import catalog_groups
from trimtab.files.prices import read_prices
from trimtab.files.scene import Scene
from trimtab.files.text import name_of
from trimtab.kube.cel.evaluate import matches
from trimtab.model.custom import PodTemplate
from trimtab.model.group import Listing, NodeGroup
from trimtab.model.headroom import Buffer
from trimtab.model.memory import Memory
from trimtab.model.objects import Change, Object
from trimtab.model.policy import Policy
from trimtab.plan.nodes.families import ALL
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
    prices = read_prices(options["prices"], options["discounts"])
    origin = find_origin(options, [document for own in by_path.values() for document in own], prices)
    base = origin.situation
    policy, memory = base.policy, base.memory

    store = Store(policy, base.vendors(), matches)
    store.adviser = connect_expander(options)
    # A manifest's pods are taken to have waited, since the question is where they will go.
    scene = Scene(base.at - policy.new_pod_scale_up_delay)
    scene.put(base.objects)
    if origin.documents:
        scene.read(origin.documents, options["default_namespace"])
    catalog = scene.catalog(load_catalog(options["catalog"]))
    listings = [base.cloud] if origin.has_cloud else []
    if from_files := scene.groups(catalog, prices, file_discovery(options)):
        listings.append(from_files)
    objects = scene.objects()
    for fact in base.facts:
        store.apply(fact)
    store.put(objects)

    snapshot, whole_catalog, notes = store.snapshot(), not listings, []
    if whole_catalog:
        kinds = _shortlist(catalog, prices, snapshot, policy) if narrow else catalog
        pending = {shape: len(pods) for shape, pods in snapshot.pending.items()}
        listings = [Listing(catalog_groups(kinds, prices, snapshot.vendors, pending, scene.assume))]
        notes.append(_about_catalog(catalog, kinds))
    store.cloud = _merged([*listings, Listing((), tuple(scene.warnings))])
    if from_files or memory.timers_run_out:  # A controller's own groups stay as it has them.
        store.cloud = scene.with_zones(store.cloud)

    # With no real node to go by, new ones are taken to get whichever well-known labels the pods select.
    hypothetical = memory.timers_run_out and (whole_catalog or not (snapshot.nodes.hosts or memory.lessons))
    if hypothetical and not policy.node_label_families:
        policy = replace(policy, node_label_families=(ALL,))
    empty = [f"{name_of(path)} holds no objects." for path, own in by_path.items() if not own]
    assumptions = [*origin.assumptions, *scene.assumptions, *empty, *notes]
    return Inputs(
        store, memory, policy, base.at, objects, list(base.facts), catalog, prices, whole_catalog, assumptions
    )


def _about_catalog(catalog: Catalog, shortlist: Catalog) -> str:
    count = sum(kind.runs_linux for kind in catalog.values())
    text = f"No node groups were given, so all {count:,} types in the catalog were open."
    return text if shortlist is catalog else f"{text} The {len(shortlist):,} that could win were weighed."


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
                if not group.instances:
                    group = replace(group, size=old.size, instances=old.instances)
            groups[group.name] = group
    return Listing(tuple(groups.values()), tuple(odd for listing in listings for odd in listing.oddities))
