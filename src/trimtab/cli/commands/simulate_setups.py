"""What `simulate` replays a trace against: a variant's files and flags, as groups, DaemonSets and a policy."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from trimtab.accelerators.equipment import equipment
from trimtab.accelerators.vendors import Vendors
from trimtab.cli.flags.flag import Options
from trimtab.cli.inputs.origin import file_discovery, find_origin, from_flags
from trimtab.cloud.aws.catalog import load_catalog
from trimtab.cloud.prices import PriceList
from trimtab.files.documents import read_documents
from trimtab.files.groups.gather import PROMISED_NODES
from trimtab.files.groups.whole_catalog import catalog_groups, caveats
from trimtab.files.prices import read_prices
from trimtab.files.scene import Scene
from trimtab.files.traces.alibaba import read_node_list
from trimtab.fit.trial import node_refusal
from trimtab.model.advice import ADVISED
from trimtab.model.controls import Priorities
from trimtab.model.errors import BadInput
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import NodeGroup
from trimtab.model.objects import DaemonSet
from trimtab.model.pod import Shape
from trimtab.model.trace import Trace
from trimtab.report.words import some
from trimtab.sim.boot import booted
from trimtab.sim.replay import Setup


class Setups:
    """Each file is read once, however many variants name it, since it may be a pipe."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._shapes = dict.fromkeys((task.pod.shape for task in trace.tasks), 1)
        self._documents = cache(lambda path: list(read_documents([path])))
        self._prices, self._catalog = cache(read_prices), cache(load_catalog)
        self.assumptions: list[str] = []

    def of(self, options: Options) -> Setup:
        node_lists = [path for path in options["filename"] if path.lower().endswith((".csv", ".csv.gz"))]
        documents = [each for path in options["filename"] if path not in node_lists for each in self._documents(path)]
        prices = self._prices(options["prices"], options["discounts"])
        origin = find_origin({**options, "live": False}, documents, prices) if documents else None
        base = origin.situation if origin else from_flags(options)
        if ADVISED in base.policy.expander:
            raise BadInput(f"a replay asks no {ADVISED} expander; give --expander without it")
        scene = Scene(self._trace.began)
        scene.put(base.objects)
        scene.read(origin.documents if origin else ())
        vendors = base.vendors()
        given = [*base.cloud.groups, *(group for path in node_lists for group in read_node_list(path, prices))]
        groups = self._groups(options, scene, prices, vendors, given)

        objects = {each.key: each for each in scene.objects() if isinstance(each, DaemonSet | Priorities)}
        if len(objects) < len(scene.objects()):
            scene.assume("The pods and nodes in -f are left out. Groups start at their minimum, with the trace's pods.")
        # A replay starts each group at its minimum, whatever size its file promises.
        self.assumptions += [each for each in scene.assumptions if each != PROMISED_NODES]
        recorded = [each for each in self._trace.daemon_sets if each.key not in objects]
        delays = options["boot_delay"], options["plugin_delay"]
        return Setup(groups, [*objects.values(), *recorded], base.policy, vendors, *delays)

    def _groups(
        self, options: Options, scene: Scene, prices: PriceList, vendors: Vendors, given: list[NodeGroup]
    ) -> list[NodeGroup]:
        catalog = scene.catalog(self._catalog(options["catalog"]))
        listing = scene.groups(catalog, prices, file_discovery(options))
        oddities = [*(listing.oddities if listing else ()), *scene.warnings]
        self.assumptions += map(str, oddities)
        filed = [*given, *(listing.groups if listing else ())]
        if listing and not filed:
            raise BadInput(f"no group in the files can be used; {next(iter(oddities), 'check the discovery flags')}")

        terms = (term for shape in self._shapes for term in (shape.constraints.selector, *shape.constraints.affinity))
        tested = {test.key for term in terms for test in term}
        groups = {group.name: _equipped(group, tested, vendors) for group in filed}
        if groups or self._trace.groups:
            return list(groups.values() or self._trace.groups)
        for_sale = catalog_groups(catalog, prices, vendors, self._shapes, scene.assume)
        every = [_equipped(group, tested, vendors) for group in for_sale]
        cheapest = sorted(set(_cheapest(self._shapes, every, vendors)), key=lambda group: group.name)
        names = some([group.name for group in cheapest], 5) or "there is none"
        scene.assume(f"No node groups were given, so each pod's cheapest type stands as one: {names}.")
        for caveat in (each for group in cheapest for each in caveats(catalog[group.machines[0].name])):
            scene.assume(caveat)
        return cheapest


def _equipped(group: NodeGroup, tested: set[str], vendors: Vendors) -> NodeGroup:
    """With the partitions that its labels ask for, and whichever labels follow from its type and are selected on."""
    machine = group.machines[0]
    own = equipment(machine, vendors, group.labels, group.resources)
    labels = {key: value for key, value in (machine.likely_labels | own.labels).items() if key in tested}
    resources = group.resources if own.whole else FrozenMap(own.resources | group.resources)
    return replace(group, machines=(machine,), labels=FrozenMap(labels | group.labels), resources=resources)


def _cheapest(shapes: Iterable[Shape], groups: Sequence[NodeGroup], vendors: Vendors) -> Iterator[NodeGroup]:
    """For each shape that any can hold. Types with only part of a device are left out."""
    whole = (group for group in groups if all(device.share == 1 for device in group.machines[0].devices))
    nodes = [(group, booted(group, vendors)) for group in sorted(whole, key=lambda group: group.price.hourly)]
    for shape in shapes:
        for group, node in nodes:
            if all(n <= node.allocatable.get(r, 0) for r, n in shape.demand.items()) and not node_refusal(shape, node):
                yield group
                break
