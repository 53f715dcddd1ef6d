"""Fixed bytes that owe nothing to trimtab's schema.

The Node and the Pod are from kube-apiserver 1.34.3, less their managed fields. The rest is spelled out from the field
numbers: a tag, then a length or a value.
"""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.builders import pod
from tests.external.servers import ProviderServer
from trimtab.cloud.grpc.endpoint import Endpoint
from trimtab.cloud.grpc.kubernetes import decode_template, encode_node, encode_pod
from trimtab.cloud.grpc.schema import wire
from trimtab.cloud.grpc.service import NamedNode, Service
from trimtab.cloud.soundness import flaws
from trimtab.model.errors import TrimtabError
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Instance, LaunchFailure
from trimtab.model.node import ARCH, OS, Node
from trimtab.model.policy import Policy
from trimtab.model.quantity import GIB
from trimtab.model.taint import Taint

NODE = bytes.fromhex("""
    0a510a0874656d706c61746512001a0022002a2462366665303464632d356234382d343239372d616630642d666435353530346233316165
    32003800420808c5f9bad90610005a0b0a04706f6f6c120367707512200a0012001a0020002a160a0367707512037965731a0a4e6f536368
    6564756c651a92010a120a0b616d642e636f6d2f67707512030a01320a0a0a0363707512030a01380a100a066d656d6f727912060a043332
    476912120a0b616d642e636f6d2f67707512030a0132120e0a0363707512070a05373530306d12100a066d656d6f727912060a0433304769
    1a0032040a0208003a200a0012001a0022002a0032003a0042004a0777696e646f7773520561726d3634
""")
POD = bytes.fromhex("""
    0a700a05747261696e12001a06746573742d3122002a2466653066356165612d306336302d343238632d616236382d636233393961323766
    36653132003801420808c5f9bad90610005a0a0a047465616d12026d6c6a1b0a034a6f621a05747261696e2201312a0862617463682f7631
    300112c90312720a046d61696e1201782a0042370a120a0b616d642e636f6d2f67707512030a013112120a0b616d642e636f6d2f67707512
    030a0131120d0a0363707512060a043530306d6a142f6465762f7465726d696e6174696f6e2d6c6f677206416c7761797380010088010090
    0100a2010446696c651a06416c77617973201e320c436c757374657246697273743a0b0a04706f6f6c120367707542004a00520058006000
    680072008201008a01009201330a310a2f0a2d0a100a047261636b1202496e1a01311a013212190a0d6d657461646174612e6e616d651205
    4e6f74496e1a016e9a011164656661756c742d7363686564756c6572a80100b2011d0a036770751205457175616c1a03796573220a4e6f53
    63686564756c65b201360a1c6e6f64652e6b756265726e657465732e696f2f6e6f742d726561647912064578697374731a0022094e6f4578
    656375746528ac02b201380a1e6e6f64652e6b756265726e657465732e696f2f756e726561636861626c6512064578697374731a0022094e
    6f4578656375746528ac02c2011773797374656d2d636c75737465722d637269746963616cc80180a8d6b907f00101fa0114507265656d70
    744c6f7765725072696f726974791a230a0750656e64696e671a0022002a0032004a09427572737461626c655a007200880100
""")
CAPACITY = FrozenMap({"cpu": 8000, "memory": 32 * GIB, "amd.com/gpu": 2})
ALLOCATABLE = FrozenMap({"cpu": 7500, "memory": 30 * GIB, "amd.com/gpu": 2})
TAINT = Taint("gpu", "NoSchedule", "yes")
NAMED, NAMED_BYTES = NamedNode("p", "n", {"k": "v"}, {"a": "b"}), "0a0170 12016e 1a06 0a016b120176 2206 0a0161120162"


@pytest.fixture(scope="module")
def ends():
    with ProviderServer({}) as server:
        yield server, Service(Endpoint(server.address, timeout=30))


def test_kubernetes_own_node_is_read():
    group = decode_template("g", wire.Node.FromString(NODE))
    [machine] = group.machines
    assert (machine.capacity, machine.allocatable) == (CAPACITY | {"pods": 110}, ALLOCATABLE | {"pods": 110})
    assert (machine.labels, group.labels, group.taints) == ({ARCH: "arm64", OS: "windows"}, {"pool": "gpu"}, (TAINT,))


def known(kind, data):
    message = kind.FromString(data)
    message.DiscardUnknownFields()
    return message


def test_a_node_is_written_as_kubernetes_writes_it():
    node = Node("", ALLOCATABLE, labels=FrozenMap({"pool": "gpu"}), taints=(TAINT,))
    theirs = known(wire.Node, NODE)
    for message, field in ((theirs.metadata, "uid"), (theirs.metadata, "created"), (theirs.status, "system")):
        message.ClearField(field)
    assert known(wire.Node, encode_node("template", node, CAPACITY)) == theirs


def test_a_pod_is_written_as_kubernetes_writes_it():
    term = {
        "matchExpressions": [{"key": "rack", "operator": "In", "values": ["1", "2"]}],
        "matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["n"]}],
    }
    ours = pod(
        "test-1/train",
        {"cpu": "500m", "amd.com/gpu": 1},
        labels={"team": "ml"},
        owner="Job",
        priority=2_000_000_000,
        schedulerName="default-scheduler",
        nodeSelector={"pool": "gpu"},
        tolerations=[{"key": "gpu", "operator": "Equal", "value": "yes", "effect": "NoSchedule"}],
        affinity={"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}},
    )
    theirs = known(wire.Pod, POD)
    del theirs.spec.tolerations[1:]  # Admission added those.
    theirs.metadata.uid, theirs.metadata.owners[0].name = ours.uid, ours.owner.name
    theirs.metadata.created.seconds = int(ours.created)
    assert known(wire.Pod, encode_pod(ours)) == theirs


CALLS = {
    "NodeGroups": (lambda s: s.bounds(), "", "0a0b 0a0167 1001 18e807 220178", [("g", 1, 1000)]),
    "GPULabel": (lambda s: s.accelerator_label(), "", "0a016c", "l"),
    "NodeGroupForNode": (lambda s: s.group_of(NAMED), f"0a16 {NAMED_BYTES}", "0a03 0a0167", "g"),
    "NodeGroupTargetSize": (lambda s: s.size("g"), "0a0167", "08ac02", 300),
    "NodeGroupIncreaseSize": (lambda s: s.resize("g", 2), "0802 120167", "", None),
    "NodeGroupDecreaseTargetSize": (lambda s: s.resize("g", -2), "08feffffffffffffffff01 120167", "", None),
    "NodeGroupDeleteNodes": (lambda s: s.delete("g", [NAMED]), f"0a16 {NAMED_BYTES} 120167", "", None),
    "NodeGroupNodes": (
        lambda s: s.members("g"),
        "0a0167",
        "0a07 0a0161 1202 0803  0a11 0a0162 120c 0802 1208 0a0163 12016d 1801",
        ((Instance("a", "a", leaving=True),), {"b": LaunchFailure("c", "m")}),
    ),
    "PricingNodePrice": (
        lambda s: s.hourly_price(NAMED, 1),
        f"0a16 {NAMED_BYTES} 12020801 1a0308911c 22020801 2a0308911c",
        "09 000000000000f83f",
        1.5,
    ),
    "NodeGroupGetOptions": (
        lambda s: s.options(
            "g", Policy(scale_down_unneeded_time=1, scale_down_unready_time=0, max_node_provision_time=2)
        ),
        """0a0167 122e 09000000000000e03f 11000000000000e03f
        1a06 088094ebdc03 2200 2a06 0880a8d6b907  4202 0801 4a00 5202 0802""",
        "0a16 09000000000000e03f 11000000000000e03f 4202 083c",
        ({"scale_down_unneeded_time": 60}, False),
    ),
}


@pytest.mark.parametrize("method", CALLS)
def test_each_call_sends_and_reads_these_bytes(ends, method):
    (server, service), (call, request, reply, result) = ends, CALLS[method]
    server.instead = {method: bytes.fromhex(reply)}
    assert call(service) == result
    assert server.requests(method)[-1].data == bytes.fromhex(request)


@pytest.mark.parametrize("tag", ["0a", "12"], ids=["up to 1.34", "since 1.35"])
def test_a_template_is_found_under_either_number(ends, tag):
    server, service = ends
    server.instead = {"NodeGroupTemplateNodeInfo": bytes([int(tag, 16), len(NODE) & 127 | 128, len(NODE) >> 7]) + NODE}
    assert service.template("g").taints == (TAINT,)


@given(st.integers(0, len(NODE) - 1), st.binary(max_size=3))
def test_a_damaged_template_is_read_or_refused(ends, at, damage):
    server, service = ends
    server.instead = {"NodeGroupTemplateNodeInfo": {2: NODE[:at] + damage + NODE[at + 1 :]}}
    with suppress(TrimtabError):
        template = service.template("g")
        assert template is None or not list(flaws([template]))
