"""One reading of the live cluster and cloud, for `plan`."""

from contextlib import suppress

from trimtab.cli.connect import connect_cloud
from trimtab.cli.flag import Options
from trimtab.kube.api import Api
from trimtab.kube.cluster import KubeCluster, list_objects
from trimtab.kube.config import load_config
from trimtab.kube.kinds import RESOURCES
from trimtab.kube.release import read_release
from trimtab.model.errors import Refused
from trimtab.model.group import Listing
from trimtab.model.memory import Booking
from trimtab.model.objects import Change, Object


def read_live(options: Options) -> tuple[list[Object], list[Change], Listing, tuple[Booking, ...]]:
    api, provider = Api(load_config(options["kubeconfig"])), connect_cloud(options)
    objects: list[Object] = []
    facts: list[Change] = []
    for resource in RESOURCES:
        try:
            objects += list_objects(api, resource)
        except Refused as error:
            if not (absence := resource.absence(error)):
                raise
            facts.append(absence)
    bookings: tuple[Booking, ...] = ()
    with suppress(Refused):  # These only refine the answer.
        facts.append(read_release(api))
        bookings = KubeCluster(api, options["namespace"]).load_bookings()
    return objects, facts, provider.list_groups(), bookings
