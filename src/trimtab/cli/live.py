"""One reading of the live cluster and cloud, for `plan`."""

from contextlib import suppress
from dataclasses import dataclass

from trimtab.cli.cluster import connect_cluster, find_cluster, followed
from trimtab.cli.connect import connect_cloud
from trimtab.cli.flag import Options
from trimtab.kube.api import Api
from trimtab.kube.cluster import list_objects
from trimtab.kube.config_maps import fetch
from trimtab.kube.release import read_release
from trimtab.model.errors import Refused
from trimtab.model.group import Listing
from trimtab.model.memory import Memory
from trimtab.model.objects import Change, Object, Replace


@dataclass(frozen=True)
class Live:
    objects: list[Object]
    facts: list[Change]
    """Which kinds could be listed, and the server's release."""
    cloud: Listing
    memory: Memory


def read_live(options: Options) -> Live:
    config = find_cluster(options)
    api, provider = Api(config), connect_cloud(options)
    objects: list[Object] = []
    facts: list[Change] = []
    for resource in followed(options):
        try:
            listing = fetch(api, resource) if resource.only else Replace(resource.kind, list_objects(api, resource))
        except Refused as error:
            if not (absence := resource.absence(error)):
                raise
            listing = absence
        objects += listing.objects
        facts.append(Replace(resource.kind, (), listing.unavailable))
    memory = Memory()
    with suppress(Refused):  # These only refine the answer.
        facts.append(read_release(api))
        memory = connect_cluster(config, options).load_state()
    return Live(objects, facts, provider.list_groups(), memory)
