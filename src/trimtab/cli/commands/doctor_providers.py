"""What `doctor` asks of a provider other than AWS, and of an expander outside trimtab."""

from collections.abc import Iterator

from trimtab.cli.flags.flag import Options
from trimtab.cli.wiring.clusterapi import check_writes
from trimtab.cli.wiring.grpc import connect_expander
from trimtab.cloud.clusterapi.annotations import declare
from trimtab.model.advice import Proposal
from trimtab.model.finding import Code, Finding, finding_from
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Listing
from trimtab.model.pod import Pod, Shape
from trimtab.model.quantity import CPU, PODS
from trimtab.plan.checks.templates import Declare
from trimtab.plan.nodes.fleet import Fleet


def check_provided(options: Options, listing: Listing) -> Iterator[Finding]:
    listed = {f"group {group.name}" for group in listing.groups}
    for odd in listing.oddities:
        if odd.subject.startswith("group ") and odd.subject not in listed:
            yield finding_from("error", Code.GroupSkipped, odd.subject, odd.message)
        elif odd.subject == "discovery":
            yield finding_from("error", Code.NothingDiscovered, odd.subject, odd.message)
        else:
            yield finding_from("warning", Code.GroupTrouble, odd.subject, odd.message)
    if options["cloud_provider"] == "clusterapi":
        yield from check_writes(options, listing)


def declarer(options: Options, listing: Listing) -> Declare:
    """Only Cluster API has a place for declarations that we know of."""
    if options["cloud_provider"] != "clusterapi":
        return lambda *_: ""
    groups = {group.name: group for group in listing.groups}
    return lambda name, *declared: declare(groups[name], *declared)


def ask_expander(options: Options, fleet: Fleet, now: float) -> str:
    """About a made-up pod, since a server need not expect a request that has no options, or one that has no pods."""
    pod = Pod("default/trimtab-doctor", Shape(FrozenMap({CPU: 1, PODS: 1})))
    chosen = connect_expander(options)([Proposal(p.group, p.template.node, 1, [pod]) for p in fleet.pools], now)
    return f"for a made-up pod it chose {len(chosen)} of {len(fleet.pools)}"
