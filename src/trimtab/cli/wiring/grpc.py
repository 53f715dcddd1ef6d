"""The gRPC provider and expander, as the flags describe them. Their libraries are optional, and slow to import."""

import os
from contextlib import AbstractContextManager

from trimtab.cli.flags.flag import Options, policy_from
from trimtab.cli.wiring.plugins import needing
from trimtab.files.text import read_text
from trimtab.model.advice import ADVISED, Adviser, no_adviser
from trimtab.model.errors import BadInput
from trimtab.model.protocols import Provider, Settings


def connect_provider(options: Options, settings: Settings) -> Provider:
    from trimtab.cli.wiring.cluster import find_cluster
    from trimtab.kube.client.api import Api
    from trimtab.kube.node_finder import NodeFinder

    with _importing("--cloud-provider=externalgrpc"):
        from trimtab.cloud.grpc.endpoint import parse_cloud_config
        from trimtab.cloud.grpc.provider import GrpcProvider
        from trimtab.cloud.grpc.service import Service

    if not (path := settings.cloud_config):
        raise BadInput("externalgrpc needs its server's address; pass --cloud-config a file with `address: HOST:PORT`")
    service = Service(parse_cloud_config(path, read_text(path)))
    return GrpcProvider(service, NodeFinder(Api(find_cluster(options))), policy_from(options), settings.before_write)


def connect_expander(options: Options) -> Adviser:
    if ADVISED not in options["expander"]:
        return no_adviser
    with _importing("--expander=grpc"):
        from trimtab.cloud.grpc.endpoint import Endpoint, parse_address
        from trimtab.cloud.grpc.expander import GrpcExpander

    address, authority = options["grpc_expander_url"], options["grpc_expander_cert"]
    if not (address and authority):
        raise BadInput("--expander=grpc needs a server, over TLS; pass --grpc-expander-url and --grpc-expander-cert")
    # Go's client also takes the name of a resolver, as in dns:///HOST:PORT.
    return GrpcExpander(Endpoint(parse_address(address.rpartition(":///")[2]), cacert=authority))


def _importing(flag: str) -> AbstractContextManager[None]:
    # The library would write its own account of each failed handshake to stderr, in a format that is not our log's.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    return needing("grpc", flag)
