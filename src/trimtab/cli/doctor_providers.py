"""What `doctor` asks of a provider other than AWS."""

from collections.abc import Iterator

from trimtab.cli.clusterapi import check_writes
from trimtab.cli.flag import Options
from trimtab.cloud.clusterapi.annotations import declare
from trimtab.model.finding import Code, Finding, finding_from
from trimtab.model.group import Listing
from trimtab.plan.checks.templates import Declare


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
    groups = {group.name: group for group in listing.groups}
    if options["cloud_provider"] == "clusterapi":
        return lambda name, *declared: declare(groups[name], *declared)
    return lambda *_: ""
