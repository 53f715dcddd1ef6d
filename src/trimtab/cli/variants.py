"""What `simulate` replays a trace against: the flags as given, and again with each --compare laid over them."""

import dataclasses
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from trimtab.accelerators.equipment import equipment
from trimtab.accelerators.vendors import Vendors
from trimtab.cli.flag import Command, Options, policy_from
from trimtab.cli.flags import COMMANDS
from trimtab.cli.parse import parse
from trimtab.cloud.aws.catalog import load_catalog
from trimtab.cloud.aws.discovery import parse_discovery
from trimtab.files.documents import read_documents
from trimtab.files.groups.whole_catalog import catalog_groups
from trimtab.files.node_list import read_node_list
from trimtab.files.prices import read_prices
from trimtab.files.scene import Scene
from trimtab.files.vendors import read_vendors
from trimtab.fit.trial import node_refusal
from trimtab.model.controls import Priorities
from trimtab.model.errors import BadInput
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import NodeGroup
from trimtab.model.objects import DaemonSet
from trimtab.model.pod import Shape
from trimtab.model.trace import Trace
from trimtab.report.terminal import some
from trimtab.sim.boot import booted
from trimtab.sim.replay import Setup

_ONCE = ("compare", "output", "html")


@dataclass(frozen=True)
class Choice:
    name: str
    flags: str
    options: Options


def choices(options: Options) -> list[Choice]:
    found = [Choice("baseline", "", options)]
    for text in options["compare"]:
        named = re.fullmatch(r"\s*([^-\s][^:]*?)\s*:(.*)", text, re.DOTALL)
        name, flags = (named[1], named[2].strip()) if named else (f"variant {len(found)}", text.strip())
        try:
            if not flags.startswith("-"):
                raise BadInput("it needs flags; write it like --compare='eager: --scale-down-unneeded-time=2m'")
            if any(each.name == name for each in found):
                raise BadInput(f"the name {name} is taken; choose another")
            found.append(Choice(name, flags, _overlaid(options, shlex.split(flags))))
        except (BadInput, ValueError) as error:
            raise BadInput(f"--compare={text!r}: {error}") from error
    return found


def _overlaid(base: Options, arguments: Sequence[str]) -> Options:
    """A flag that repeats replaces the baseline's values too. The environment has had its say in the baseline."""
    flags = tuple(dataclasses.replace(flag, own=False) for flag in COMMANDS["simulate"].flags)
    defaults = {flag.name: () if flag.type.repeats or flag.type.joins else base[flag.field] for flag in flags}
    own = parse(Command("simulate", "", {"": flags}, defaults=defaults), arguments)
    if once := next((name for name in _ONCE if name in own["given"]), None):
        raise BadInput(f"--{once} holds for all variants; give it outside --compare")
    return {**base, **{name: own[name] for name in own["given"]}}


def set_up(options: Options, trace: Trace) -> tuple[Setup, list[str]]:
    """And what had to be assumed for it."""
    vendors, scene = read_vendors(options["accelerators"]), Scene(trace.began)
    tables = [path for path in options["filename"] if path.lower().endswith((".csv", ".csv.gz"))]
    scene.read(read_documents([path for path in options["filename"] if path not in tables]))
    catalog = scene.catalog(load_catalog(options["catalog"]))
    prices = read_prices(options["prices"], options["discounts"])
    rules = (options["node_group_auto_discovery"], options["nodes"]) if options["cloud_provider"] == "aws" else ((), ())
    listing = scene.groups(catalog, prices, parse_discovery(*rules))
    oddities = [*(listing.oddities if listing else ()), *scene.warnings]
    filed = [*(listing.groups if listing else ()), *(g for path in tables for g in read_node_list(path, prices))]
    if listing and not filed:
        raise BadInput(f"no group in the files can be used; {next(iter(oddities), 'check the discovery flags')}")
    notes = [*scene.assumptions, *map(str, oddities)]

    shapes = {task.pod.shape for task in trace.tasks}
    tested = {test.key for s in shapes for term in (s.constraints.selector, *s.constraints.affinity) for test in term}
    groups = [_equipped(group, tested, vendors) for group in filed] or list(trace.groups)
    if not groups:
        every = [
            _equipped(group, tested, vendors)
            for group in catalog_groups(catalog, prices, vendors, dict.fromkeys(shapes, 1), notes.append)
        ]
        groups = sorted(set(_cheapest(shapes, every, vendors)), key=lambda group: group.name)
        names = some([group.name for group in groups], 5) or "there is none"
        notes.append(f"No node groups were given, so each pod's cheapest type stands as one: {names}.")

    objects = [each for each in scene.objects() if isinstance(each, DaemonSet | Priorities)]
    if len(objects) < len(scene.objects()):
        notes.append("Only groups, DaemonSets and the priority ConfigMap are taken from -f. Pods come from the trace.")
    given = {each.key for each in objects}
    objects += [each for each in trace.daemon_sets if each.key not in given]
    groups = list({group.name: group for group in groups}.values())
    return Setup(groups, objects, policy_from(options), vendors, options["boot_delay"], options["plugin_delay"]), notes


def _equipped(group: NodeGroup, tested: set[str], vendors: Vendors) -> NodeGroup:
    """With the partitions that its labels ask for, and whichever labels follow from its type and are selected on."""
    machine = group.machines[0]
    own = equipment(machine, vendors, group.labels, group.resources)
    labels = {key: value for key, value in (machine.likely_labels | own.labels).items() if key in tested}
    resources = group.resources if own.whole else FrozenMap(own.resources | group.resources)
    return replace(group, machines=(machine,), labels=FrozenMap(labels | group.labels), resources=resources)


def _cheapest(shapes: set[Shape], groups: Sequence[NodeGroup], vendors: Vendors) -> Iterator[NodeGroup]:
    whole = (group for group in groups if all(device.share == 1 for device in group.machines[0].devices))
    nodes = [(group, booted(group, vendors)) for group in sorted(whole, key=lambda group: group.price.hourly)]
    for shape in shapes:
        for group, node in nodes:
            if all(n <= node.allocatable.get(r, 0) for r, n in shape.demand.items()) and not node_refusal(shape, node):
                yield group
                break
