"""One reading of the live cluster, with the flags, memory and groups of the controller that runs there."""

import time
from contextlib import suppress

from msgspec.structs import asdict, replace

from trimtab.cli.flags.flag import Options
from trimtab.cli.inputs.origin import from_flags, with_flags
from trimtab.cli.wiring.cloud import connect_cloud
from trimtab.cli.wiring.cluster import connect_cluster, find_cluster, followed
from trimtab.cloud.prices import PriceList
from trimtab.kube.client.api import Api
from trimtab.kube.cluster import list_objects
from trimtab.kube.codec.resource import Resource
from trimtab.kube.config_maps import fetch
from trimtab.kube.release import read_release
from trimtab.kube.status_map.account import read_account
from trimtab.kube.status_map.stored import read_state
from trimtab.model.duration import format_duration
from trimtab.model.errors import Forbidden, Refused
from trimtab.model.group import Listing
from trimtab.model.objects import Change, Object, Replace
from trimtab.snapshot.situation import Situation

_NAMES_GROUPS = {"cloud_provider", "node_group_auto_discovery", "nodes"}


def read_live(options: Options, prices: PriceList) -> tuple[Situation, list[str]]:
    """The situation, and what was assumed about it."""
    config = find_cluster(options)
    try:
        situation, assumptions = _from_status(connect_cluster(config, options).status_data(), options, prices)
    except Forbidden:
        situation = from_flags(options)
        assumptions = ["The status ConfigMap may not be read, so the flags given here count."]
    provider = None if situation.cloud.groups else connect_cloud(options)
    api = Api(config)
    objects: list[Object] = []
    facts: list[Change] = []
    for resource in followed({**options, **asdict(situation.policy)}):
        try:
            listing = read_once(api, resource)
        except Refused as error:
            if not (absence := resource.absence(error)):
                raise
            listing = absence
        objects += listing.objects
        facts.append(Replace(resource.kind, (), listing.unavailable))
    with suppress(Refused):  # It only refines the answer.
        facts.append(read_release(api))
    cloud = provider.list_groups() if provider else situation.cloud
    return replace(situation, at=time.time(), cloud=cloud, objects=objects, facts=facts), assumptions


def read_once(api: Api, resource: Resource) -> Replace:
    return fetch(api, resource) if resource.only else Replace(resource.kind, list_objects(api, resource))


def _from_status(status: dict[str, str], options: Options, prices: PriceList) -> tuple[Situation, list[str]]:
    """What the controller has written of itself to the status ConfigMap, under the flags given here."""
    account, notes = read_account(status)
    stored, _ = read_state(status)
    if account is None:
        return replace(from_flags(options), memory=replace(stored, timers_run_out=True)), notes
    if _NAMES_GROUPS.intersection(options["given"]):
        account = replace(account, cloud=Listing())
    what = "flags, memory and groups" if account.cloud.groups else "flags and memory"
    age = max(time.time() - account.at, 1)
    doubt = " It may have stopped since." if age > 3 * account.policy.scan_interval + 60 else ""
    account = replace(account, memory=replace(account.memory, lessons=stored.lessons))
    notes.insert(0, f"The controller's {what} are as of {format_duration(age)} ago.{doubt}")
    return with_flags(account, options, prices), notes
