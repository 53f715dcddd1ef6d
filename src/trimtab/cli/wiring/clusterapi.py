"""The management and workload clusters of Cluster API, as the flags describe them."""

import os
from collections.abc import Iterator
from functools import partial

from lightkube import SingleConfig

from trimtab.cli.flags.flag import Options
from trimtab.cli.wiring.cluster import find_cluster
from trimtab.cloud.clusterapi.discovery import parse_discovery
from trimtab.cloud.clusterapi.provider import ClusterApiProvider
from trimtab.cloud.clusterapi.server import Server
from trimtab.cloud.clusterapi.wire import MACHINE, SET
from trimtab.kube.checks.access import Need, check_access
from trimtab.kube.client.api import Api
from trimtab.kube.client.config import load_config
from trimtab.model.errors import BadInput
from trimtab.model.finding import Finding
from trimtab.model.group import Listing
from trimtab.model.protocols import Provider, Settings


def connect_provider(options: Options, settings: Settings) -> Provider:
    discovery = parse_discovery(settings.node_group_auto_discovery, os.environ)
    management = Api(_management(options), before_write=settings.before_write)
    return ClusterApiProvider(management, Api(find_cluster(options)), discovery)


def check_writes(options: Options, listing: Listing) -> Iterator[Finding]:
    """A listing has shown that the reads of whole kinds are allowed."""
    discovery = parse_discovery(options["node_group_auto_discovery"], os.environ)
    api = Api(_management(options))
    kinds = Server(api, discovery).kinds
    wanted: list[Need] = []
    for kind, namespace in sorted({tuple(group.name.split("/")[:2]) for group in listing.groups}):
        plural = kinds[kind].plural
        need = partial(Need, discovery.group, verbs=("get", "update"), namespace=namespace)
        wanted += need(plural, verbs=("get",)), need(kinds[MACHINE].plural)
        if kind != SET or any(check_access(api, [need(plural)])):  # A MachineSet can be resized either way.
            wanted.append(need(f"{plural}/scale"))
    return check_access(api, list(dict.fromkeys(wanted)))


def _management(options: Options) -> SingleConfig:
    if not (options["cloud_config"] or options["clusterapi_cloud_config_authoritative"]):
        return find_cluster(options)
    try:
        return load_config(options["cloud_config"])
    except BadInput as error:
        raise BadInput(str(error).replace("--kubeconfig", "--cloud-config")) from error
