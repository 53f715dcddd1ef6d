"""From the flags and the cloud config to a server, and on to a plan."""

import sys
from types import SimpleNamespace

import pytest
from grpc import StatusCode

from tests.builders import GPU, NOW, bought, decide, decision, decode, node, pod, pods, removed
from tests.external import protobuf
from tests.external.servers import Group, ProviderServer
from tests.flags.cases import RUN
from tests.rig.certificates import write_certificates
from tests.rig.ports import LOOPBACK, closed_port
from trimtab.cli.flags.parse import parse
from trimtab.cli.wiring.cloud import connect_cloud
from trimtab.cloud.grpc.endpoint import Endpoint, parse_cloud_config
from trimtab.kube.status_map.account import Account
from trimtab.model.errors import BadInput, Refused, TrimtabError, TryLater
from trimtab.model.group import Price
from trimtab.model.memory import Memory, Resizing
from trimtab.model.node import INSTANCE_TYPE
from trimtab.model.policy import Bounds, Policy

NVIDIA = protobuf.node({"cpu": 8, "memory": "32Gi", GPU: 2}, {INSTANCE_TYPE: "big", "metal/accelerator": "l4"})


@pytest.fixture
def connect(tmp_path):
    def make(address, *flags, notebook=None, **fields):
        config = tmp_path / "cloud-config"
        config.write_text("".join(f"{key}: {value}\n" for key, value in {"address": address, **fields}.items()))
        cluster = f"--kubernetes=http://{LOOPBACK}:{closed_port()}"
        options = parse(RUN, ["--cloud-provider=externalgrpc", f"--cloud-config={config}", cluster, *flags])
        return connect_cloud(options, notebook=notebook)

    return make


def mutual(files):
    return {"cacert": files.authority, "cert": files.client, "key": files.client_key}


@pytest.mark.parametrize("standby", [False, True], ids=["after a restart", "after a wait for the Lease"])
def test_a_group_that_cannot_be_read_at_the_start_is_held_as_the_last_leader_knew_it(serve, connect, standby):
    server, status = serve(ProviderServer({"a": Group(NVIDIA), "b": Group(NVIDIA, most=0)})), {}
    provider = connect(server.address, notebook=SimpleNamespace(read_note=lambda name: status.get(name, "")))
    if standby:
        provider.list_groups()
    buying = Memory(resizes={"a": Resizing(0, 1, NOW)})
    Account(Policy(), ()).write(status, connect(server.address).list_groups(), buying, NOW)
    server.groups["b"].most, server.instead["NodeGroupNodes", "a"] = 5, StatusCode.INTERNAL
    for _ in range(3):
        listing = provider.list_groups()
        assert {each.name: each.size for each in listing.groups} == {"a": 1, "b": 0}
        assert list(dict(listing.unread)) == ["a"]
    assert bought(decide(listing.groups, pod("model", {GPU: 2}))) == {}


def test_both_sides_prove_who_they_are(serve, connect, certificates):
    server = serve(ProviderServer({"a": Group(NVIDIA)}, certificates, mutual=True))
    assert len(connect(server.address, **mutual(certificates)).list_groups().groups) == 1


def test_a_stranger_on_either_side_gets_no_call_through(serve, connect, certificates, tmp_path_factory):
    server = serve(ProviderServer({}, certificates, mutual=True))
    ours, theirs = mutual(certificates), mutual(write_certificates(tmp_path_factory.mktemp("other")))
    with pytest.raises(Refused, match="check the certificates"):
        connect(server.address, **ours | {"cacert": theirs["cacert"]}).list_groups()
    for fields in (theirs | {"cacert": ours["cacert"]}, {}):
        with pytest.raises(TrimtabError, match="TLS"):
            connect(server.address, **fields).list_groups()
    assert server.calls == []


def test_a_server_is_found_as_soon_as_it_is_up_and_with_renewed_certificates(connect, certificates, tmp_path):
    server = ProviderServer({"a": Group(NVIDIA)}, certificates, mutual=True)
    provider = connect(server.address, **mutual(certificates))
    with pytest.raises(TryLater):
        provider.list_groups()
    write_certificates(tmp_path)
    with server:
        assert len(provider.list_groups().groups) == 1


def test_a_broken_certificate_is_named_at_the_start(connect, certificates):
    files = mutual(certificates)
    for wrong, complaint in (
        ({"key": "absent.pem"}, "cannot read absent.pem"),
        ({"cacert": files["key"]}, "client.key is no usable certificate"),
        ({"key": certificates.serving_key}, r"client.crt with the key .*tls.key is no usable"),
    ):
        with pytest.raises(BadInput, match=complaint):
            connect(f"{LOOPBACK}:{closed_port()}", **files | wrong)


CONFIGS = {
    "address: provider.kube-system:8086": Endpoint("provider.kube-system:8086"),
    '{"Address": "[::1]:1", "grpc_timeout": "1m30s", "more": 1}': Endpoint("[::1]:1", timeout=90),
    "address: ':8086'\ncert: ''\nkey:\ncacert: unused": Endpoint("localhost:8086"),
    "address: unix:/run/p.sock\ncert: c\nkey: k\ncacert: a": Endpoint("unix:/run/p.sock", "a", "c", "k"),
}
BAD_CONFIGS = {
    "": "write YAML like",
    "[Global]\nzone=a": "write YAML like",
    "cert: c": "address",
    "address: provider": "write HOST:PORT",
    "address: http://provider:80": "write HOST:PORT",
    "address: provider:70000": "write HOST:PORT",
    "address: p:1\ncert: c": "give all three",
    "address: p:1\ngrpc_timeout: 5": "grpc_timeout",
    "address: p:1\ngrpc_timeout: soon": "not a duration",
    "address: p:1\ngrpc_timeout: 0s": "like 5s",
}


@pytest.mark.parametrize(("text", "endpoint"), CONFIGS.items())
def test_cluster_autoscalers_cloud_config_is_read(text, endpoint):
    assert parse_cloud_config("config", text) == endpoint


@pytest.mark.parametrize(("text", "complaint"), BAD_CONFIGS.items())
def test_a_bad_cloud_config_gets_one_line(text, complaint):
    with pytest.raises(BadInput, match=f"^config.*{complaint}.*$"):
        parse_cloud_config("config", text)


def test_the_cloud_config_is_asked_for():
    with pytest.raises(BadInput, match="pass --cloud-config"):
        connect_cloud(parse(RUN, ["--cloud-provider=externalgrpc"]))


def test_a_missing_extra_says_how_to_install_it(connect, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("trimtab.cloud.grpc.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "grpc", None)
    with pytest.raises(BadInput, match=r"pip install '\.\[grpc\]'"):
        connect(f"{LOOPBACK}:{closed_port()}")


def test_the_users_prices_beat_the_servers(serve, connect, tmp_path):
    server = serve(ProviderServer({"a": Group(NVIDIA), "b": Group(protobuf.node({"cpu": 1, "memory": "1Gi"}))}))
    server.instead["PricingNodePrice"] = {1: 3.0}
    (tmp_path / "prices.csv").write_text("instance_type,usd_per_hour\nbig,2\n")
    groups = connect(server.address, f"--prices={tmp_path / 'prices.csv'}").list_groups().groups
    assert [each.price for each in groups] == [Price(2), Price(3)]


def test_accelerators_are_limited_by_the_label_that_the_server_names(serve, connect):
    groups = connect(serve(ProviderServer({"a": Group(NVIDIA)})).address).list_groups().groups
    assert bought(decide(groups, pods(8, {GPU: 1}))) == {"a": 4}
    assert bought(decide(groups, pods(8, {GPU: 1}), gpu_total=(Bounds(0, 4, "l4"),))) == {"a": 2}


def test_nothing_is_removed_from_a_group_that_cannot_be_read(serve, connect):
    server = serve(ProviderServer({"a": Group(NVIDIA, size=1), "b": Group(NVIDIA, size=1)}))
    provider = connect(server.address)
    idle = [node(name, "g6.xlarge", providerID=f"metal://{name}") for name in ("a-1", "b-2")]
    assert removed(decide(provider.list_groups().groups, idle)) == ["a-1", "b-2"]
    server.instead["NodeGroupNodes", "a"] = StatusCode.INTERNAL
    assert removed(decide(provider.list_groups().groups, idle)) == ["b-2"]


@pytest.mark.parametrize("template", [protobuf.node({"cpu": 4, "memory": "16Gi"}), None], ids=["template", "none"])
def test_devices_that_no_template_can_carry_are_learned_from_a_node(serve, connect, template):
    server = serve(ProviderServer({"a": Group(template, size=1)}))
    pool, devices = {"name": "n", "generation": 1, "resourceSliceCount": 1}, [{"name": "gpu-0"}]
    spec = {"driver": "gpu.amd.com", "nodeName": "n", "pool": pool, "devices": devices}
    published = decode("ResourceSlice", {"metadata": {"name": "n"}, "spec": spec})
    kind = decode("DeviceClass", {"metadata": {"name": "gpu"}, "spec": {}})
    wanted = {"devices": {"requests": [{"name": "gpu", "exactly": {"deviceClassName": "gpu"}}]}}
    claim = decode("ResourceClaim", {"metadata": {"name": "c", "namespace": "ns"}, "spec": wanted})
    waiting = [kind, claim, pod("p", resourceClaims=[{"name": "gpu", "resourceClaimName": "c"}])]

    def groups():
        return connect(server.address).list_groups().groups

    memory = decision(groups(), node("n", providerID="metal://a-1"), published).memory
    server.groups["a"] = Group(template)
    assert bought(decide(groups(), waiting)) == {}
    assert bought(decide(groups(), waiting, memory=memory)) == {"a": 1}


def test_a_group_with_no_template_counts_against_the_limits_by_its_lesson(serve, connect):
    server = serve(ProviderServer({"a": Group(size=1)}))
    memory = decision(connect(server.address).list_groups().groups, node("n", providerID="metal://a-1")).memory
    server.groups["a"] = Group()
    groups = connect(server.address).list_groups().groups
    assert bought(decide(groups, pods(5, {"cpu": 3}), memory=memory, cores_total=Bounds(0, 8))) == {"a": 2}
