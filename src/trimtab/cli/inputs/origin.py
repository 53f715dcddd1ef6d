"""What manifests and flags are laid on: a snapshot, the live cluster, or nothing."""

import time
from typing import NamedTuple

from msgspec.structs import replace

from trimtab.cli.flags.flag import Options, policy_from
from trimtab.cloud.aws.discovery import Discovery, parse_discovery
from trimtab.cloud.prices import PriceList
from trimtab.files.documents import Document
from trimtab.files.vendors import read_vendors
from trimtab.kube.codec.times import format_time
from trimtab.model.errors import BadInput
from trimtab.model.group import Listing, NodeGroup
from trimtab.model.memory import Memory
from trimtab.snapshot.situation import Situation


class Origin(NamedTuple):
    situation: Situation
    has_cloud: bool
    """A snapshot or the live cloud says which groups there are, even if that is none."""
    documents: list[Document]
    """Those that are left to read."""
    assumptions: list[str]


def find_origin(options: Options, documents: list[Document], prices: PriceList) -> Origin:
    saved = [each for each in documents if _is_snapshot(each)]
    live = options["live"] or not options["filename"]
    if len(saved) > 1 or (saved and live):
        other = "--live" if live else saved[1].file
        raise BadInput(f"{saved[0].file} and {other} each give a whole cluster; keep one")
    if live:
        from trimtab.cli.inputs.live import read_live  # The client libraries are slow to import.

        situation, assumptions = read_live(options, prices)
    elif saved:
        situation, assumptions = _read_snapshot(saved[0], options, prices)
    else:
        situation, assumptions = from_flags(options), []
    if situation.memory.timers_run_out:
        assumptions.insert(0, "No controller state was given, so timers count as run out.")
    return Origin(situation, bool(live or saved), [each for each in documents if not _is_snapshot(each)], assumptions)


def _is_snapshot(document: Document) -> bool:
    return (document.api_group, document.kind) == ("trimtab", "Snapshot")


def from_flags(options: Options) -> Situation:
    """An empty cluster, with no controller."""
    return Situation(
        at=time.time(),
        policy=policy_from(options),
        memory=Memory(timers_run_out=True),
        cloud=Listing(),
        accelerators=read_vendors(options["accelerators"]).given,
    )


def file_discovery(options: Options) -> Discovery:
    """Which of the groups in files are managed. Another provider's rules say nothing about those."""
    if options["cloud_provider"] != "aws":
        return parse_discovery((), ())
    return parse_discovery(options["node_group_auto_discovery"], options["nodes"])


def with_flags(situation: Situation, options: Options, prices: PriceList) -> Situation:
    """A flag that is given beats what the controller had, which makes it a what-if."""
    if options["discounts"] and situation.cloud.groups:
        raise BadInput("--discounts cannot apply to prices that a controller has worked out; use --prices")
    return replace(
        situation,
        policy=policy_from(options, situation.policy),
        cloud=replace(situation.cloud, groups=tuple(_repriced(group, prices) for group in situation.cloud.groups)),
        accelerators=read_vendors(options["accelerators"]).given or situation.accelerators,
    )


def _repriced(group: NodeGroup, prices: PriceList) -> NodeGroup:
    stated = prices.price([each.name for each in group.machines], group.zones, group.capacity_type, lambda _: 0)
    return group if stated.estimated or not stated.hourly else replace(group, price=stated)


def _read_snapshot(document: Document, options: Options, prices: PriceList) -> tuple[Situation, list[str]]:
    from trimtab.snapshot.format import decode

    try:
        if not document.text.lstrip().startswith("{"):  # Other documents lose their nulls.
            raise BadInput("a snapshot is a JSON file of its own; give it as `trimtab snapshot` wrote it")
        situation, notes = decode(document.body)
    except BadInput as error:
        raise BadInput(f"{document.file}: {error}") from error
    notes.insert(0, f"It is {format_time(situation.at)}, as in the snapshot.")
    return with_flags(situation, options, prices), notes
