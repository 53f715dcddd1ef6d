"""Real gRPC servers on loopback: any service, and a provider with its cloud in memory."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import grpc

from tests.external.protobuf import Fields, encode
from tests.rig.ports import LOOPBACK, free_port

RUNNING, CREATING, DELETING = 1, 2, 3
HANG = object()
"""In place of an answer: none, until the client gives up."""


class Server(grpc.GenericRpcHandler):
    """It answers with its method of the call's name, unless `instead` has something for that name, or for that name
    and a group: a reply, a status code, a function of the request, or `HANG`."""

    name = "grpcplugin.Expander"

    def __init__(self, certificates=None, *, mutual=False):
        self.address, self.instead, self.calls = f"{LOOPBACK}:{free_port()}", {}, []
        self.certificates, self._mutual = certificates, mutual

    def __enter__(self):
        self._server = grpc.server(ThreadPoolExecutor(32), [self])
        if files := self.certificates:
            pair = files.serving_key.read_bytes(), files.serving.read_bytes()
            authority = files.authority.read_bytes() if self._mutual else None
            self._server.add_secure_port(self.address, grpc.ssl_server_credentials([pair], authority, self._mutual))
        else:
            self._server.add_insecure_port(self.address)
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(None).wait()

    def requests(self, method):
        return [request for name, request in self.calls if name == method]

    def service(self, details):
        _, service, method = details.method.split("/")
        if service == self.name:
            return grpc.unary_unary_rpc_method_handler(lambda data, context: self._answer(method, data, context))
        return None

    def _answer(self, method, data, context):
        self.calls.append((method, request := Fields(data)))
        answer = self.instead.get(method, getattr(self, method, grpc.StatusCode.UNIMPLEMENTED))
        for key, special in list(self.instead.items()):
            if isinstance(key, tuple) and key[0] == method and request.text(1) == key[1]:
                answer = special
        if callable(answer):
            answer = answer(request)
        if answer is HANG:
            if context.add_callback((ended := threading.Event()).set):
                ended.wait()
            answer = grpc.StatusCode.CANCELLED
        if isinstance(answer, grpc.StatusCode):
            context.abort(answer, "it broke")
        return answer if isinstance(answer, bytes) else encode(answer or {})


@dataclass
class Group:
    template: dict | bytes | None = None
    least: int = 0
    most: int = 10
    size: int = 0
    instances: dict = field(default_factory=dict)
    """By provider ID, an InstanceStatus."""
    launches: bool = True


class ProviderServer(Server):
    """`old` speaks as Cluster Autoscaler did up to 1.34. Like the real ones, it lowers a size without looking."""

    name = "clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider"

    def __init__(self, groups, *arguments, old=False, **details):
        super().__init__(*arguments, **details)
        self.groups, self.old, self._numbers = groups, old, itertools.count(1)
        for name in groups:
            self._fill(name)

    def _fill(self, name):
        group = self.groups[name]
        while group.launches and len(group.instances) < group.size:
            group.instances[f"metal://{name}-{next(self._numbers)}"] = {1: RUNNING}

    def Refresh(self, _):
        pass

    def Cleanup(self, _):
        pass

    def GPULabel(self, _):
        return {1: "metal/accelerator"}

    def NodeGroups(self, _):
        return {1: [{1: name, 2: group.least, 3: group.most, 4: "debug"} for name, group in self.groups.items()]}

    def NodeGroupForNode(self, request):
        return {1: {1: next((name for name, each in self.groups.items() if request[1].text(1) in each.instances), "")}}

    def NodeGroupTargetSize(self, request):
        return {1: self.groups[request.text(1)].size}

    def NodeGroupNodes(self, request):
        return {1: [{1: name, 2: status} for name, status in self.groups[request.text(1)].instances.items()]}

    def NodeGroupTemplateNodeInfo(self, request):
        template = self.groups[request.text(1)].template
        return {1 if self.old else 2: template} if template else grpc.StatusCode.UNIMPLEMENTED

    def NodeGroupIncreaseSize(self, request):
        assert request.number(1) > 0
        self.groups[request.text(2)].size += request.number(1)
        self._fill(request.text(2))

    def NodeGroupDecreaseTargetSize(self, request):
        assert request.number(1) < 0
        self.groups[request.text(2)].size += request.number(1)

    def NodeGroupDeleteNodes(self, request):
        group = self.groups[request.text(2)]
        for each in request.all(1):
            group.size -= 1
            group.instances.pop(each.text(1), None)
