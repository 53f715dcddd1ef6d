"""`trimtab plan`."""

import json
import time

from msgspec.structs import replace

from trimtab.cli.flag import Options, policy_from
from trimtab.cloud.aws.catalog import load_catalog
from trimtab.cloud.aws.discovery import parse_discovery
from trimtab.files.documents import read_documents
from trimtab.files.node_groups import catalog_groups
from trimtab.files.prices import read_prices
from trimtab.files.scene import Scene
from trimtab.files.vendors import read_vendors
from trimtab.kube.cel import matches
from trimtab.model.group import Listing
from trimtab.model.memory import Memory
from trimtab.plan.planner import plan
from trimtab.report.document import plan_document
from trimtab.report.text import plan_text
from trimtab.state.store import Store


def main(options: Options) -> int:
    now, began = time.time(), time.perf_counter()
    policy, scene = policy_from(options), Scene(now)
    store = Store(policy, read_vendors(options["accelerators"]), matches)
    documents = list(read_documents(options["filename"]))
    live: Listing | None = None
    memory = Memory()
    if options["live"] or not options["filename"]:
        from trimtab.cli.live import read_live  # The client libraries are slow to import.

        reading = read_live(options)
        live, memory = reading.cloud, reading.memory
        scene.put(reading.objects)
        for fact in reading.facts:
            store.apply(fact)
    scene.read(documents)

    catalog, prices = load_catalog(options["catalog"]), read_prices(options["prices"], options["discounts"])
    filed = scene.groups(catalog, prices, parse_discovery(options["node_group_auto_discovery"], options["nodes"]))
    listings = [each for each in (live, filed) if each is not None]
    store.put(scene.objects())
    store.cloud = scene.with_zones(_merged(listings) if listings else Listing(catalog_groups(catalog, prices)))
    snapshot, read = store.snapshot(), time.perf_counter()

    hypothetical = not listings or not (snapshot.nodes.hosts or memory.lessons)
    if hypothetical and not policy.node_label_families:
        policy = replace(policy, node_label_families=("all",))
    decided = plan(snapshot, replace(memory, timers_run_out=True), policy, now).plan
    seconds = {"read": read - began, "plan": time.perf_counter() - read}

    assumptions = ["No controller state was given, so timers count as run out.", *scene.assumptions]
    if options["filename"] and not documents:
        assumptions.append("The files hold no objects.")
    if not listings:
        assumptions.append(f"No node groups were given, so all {len(decided.groups):,} types in the catalog were open.")
    assumptions += [
        f"{machine.name} has {device.share:g} of one {device.model}, offered as a whole device. Check it is enough."
        for each in decided.scale_up
        for machine in each.group.machines
        for device in machine.devices
        if device.share < 1
    ]
    if labels := ", ".join(decided.assumed_labels):
        assumptions.append(f"New nodes get the labels {labels}. Say which yours get with --node-label-families.")
    if decided.estimated:
        assumptions.append("Some prices are estimates (~). Give real ones with --prices.")
    document = plan_document(decided, assumptions, seconds, whole_catalog=not listings)
    print(json.dumps(document) if options["output"] == "json" else plan_text(document))
    return 3 if decided.unplaced and options["fail_on_unplaced"] else 0


def _merged(listings: list[Listing]) -> Listing:
    """A group in a file replaces the live one of its name."""
    groups = {group.name: group for listing in listings for group in listing.groups}
    return Listing(tuple(groups.values()), tuple(odd for listing in listings for odd in listing.oddities))
