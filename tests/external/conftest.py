from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from tests.builders import NOW
from tests.external.servers import ProviderServer
from tests.rig.certificates import write_certificates
from trimtab.cloud.grpc.endpoint import Endpoint
from trimtab.cloud.grpc.provider import GrpcProvider
from trimtab.cloud.grpc.service import Service
from trimtab.model.policy import Policy


class Link:
    """A provider, its server, the cluster's nodes by provider ID, and the time."""

    def __init__(self, server, timeout, before_write):
        self.server, self.nodes, self.now = server, {}, NOW
        service = Service(Endpoint(server.address, timeout=timeout))
        nodes = SimpleNamespace(
            find=self.nodes.get, all=lambda: [replace(each, provider_id=key) for key, (each, _) in self.nodes.items()]
        )
        self.provider = GrpcProvider(service, nodes, Policy(), before_write, lambda: self.now)

    def group(self, name="a"):
        return next(each for each in self.provider.list_groups().groups if each.name == name)


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def link(serve):
    def make(*, old=False, timeout=30, before_write=lambda: None, **groups):
        return Link(serve(ProviderServer(groups, old=old)), timeout, before_write)

    return make


@pytest.fixture
def certificates(tmp_path):
    return write_certificates(tmp_path)
