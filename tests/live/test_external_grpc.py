"""The controller, a gRPC provider behind mutual TLS and a gRPC expander, with the real scheduler."""

import json

from grpc import StatusCode

from tests.doctor.schema import checked
from tests.external.protobuf import Fields
from tests.external.servers import RUNNING, Group, ProviderServer, Server
from tests.rig.certificates import write_certificates
from tests.rig.kubelet import node_name
from tests.rig.rig import EAGER_SCALE_DOWN
from tests.rig.waiting import wait_for

ZONE = "us-east-1a"
KINDS = {"nvidia": "g6e.xlarge", "amd": "g4ad.xlarge"}


class Hosting(ProviderServer):
    """Its machines are the rig's instances, since those get kubelets. trimtab knows nothing of that."""

    def __init__(self, rig, groups, certificates):
        self._aws = rig.aws
        super().__init__(groups, certificates, mutual=True)

    def _fill(self, name):
        self._aws.resize(name, self.groups[name].size)
        self.groups[name].instances = {f"aws:///{ZONE}/{each}": {1: RUNNING} for each in self._aws.instances(name)}

    def NodeGroupDeleteNodes(self, request):
        instances = {node_name(each): each for each in self._aws.instances(request.text(2))}
        for node in request.all(1):  # By name, which only the cluster can have told.
            self._aws.autoscaling.terminate_instance_in_auto_scaling_group(
                InstanceId=instances[node.text(2)], ShouldDecrementDesiredCapacity=True
            )
        super().NodeGroupDeleteNodes(request)


def template(rig, vendor):
    """As Kubernetes itself encodes it."""
    node = {"metadata": {"name": "template"}, "status": {"capacity": {"cpu": 4, "memory": "14Gi", "pods": 8}}}
    node["status"]["capacity"][f"{vendor}.com/gpu"] = 1
    wanted = {"Accept": "application/vnd.kubernetes.protobuf"}
    reply = rig.kube.http.post("/api/v1/nodes?dryRun=All", json=node, headers=wanted).raise_for_status()
    return Fields(reply.content.removeprefix(b"k8s\0"))[2].data


def test_nvidia_and_amd_groups_go_from_zero_to_one_and_back(rig, tmp_path):
    files = write_certificates(tmp_path)
    for vendor, kind in KINDS.items():
        rig.aws.create_group(vendor, kind, discovery=False)
        rig.deploy(vendor, requests={f"{vendor}.com/gpu": 1})
    groups = {vendor: Group(template(rig, vendor)) for vendor in KINDS}
    with Hosting(rig, groups, files) as provider, Server(files) as expander:
        expander.instead["BestOptions"] = lambda request: {1: request[1].data}
        paths = {"cacert": files.authority, "cert": files.client, "key": files.client_key}
        config = tmp_path / "cloud-config"
        config.write_text(json.dumps({"address": provider.address, **paths, "grpc_timeout": "30s"}, default=str))
        flags = (
            "--cloud-provider=externalgrpc",
            f"--cloud-config={config}",
            "--expander=grpc,cheapest",
            f"--grpc-expander-url={expander.address}",
            f"--grpc-expander-cert={files.authority}",
        )
        wait_for(lambda: sum("conditions" in pod["status"] for pod in rig.pods()) == 2, "the scheduler to try both")
        planned = json.loads(rig.command("plan", "--live", "-ojson", *flags).stdout)
        assert {each["group"]: each["add"] for each in planned["scaleUp"]} == {"nvidia": 1, "amd": 1}

        expander.calls.clear()
        trimtab = rig.trimtab(*flags, *EAGER_SCALE_DOWN)
        rig.wait_running(2)
        assert rig.aws.sizes() == {"nvidia": 1, "amd": 1}
        assert expander.calls
        assert trimtab.complaints() == []

        provider.instead["NodeGroupNodes", "amd"] = StatusCode.INTERNAL
        doctor = rig.command("doctor", "-ojson", *flags)
        assert (doctor.returncode, ("GroupSkipped", "group amd") in checked(doctor.stdout)[1]) == (1, True)
        assert "for a made-up pod it chose 1 of 1" in doctor.stdout
        wait_for(lambda: trimtab.logged(what="group amd"), "the fault to be noticed")
        for vendor in KINDS:
            rig.scale(vendor, 0)
        rig.wait_nodes(1)
        trimtab.wait_loops()
        assert rig.aws.sizes() == {"amd": 1}

        provider.instead.clear()
        rig.wait_nodes(0)
        assert rig.aws.sizes() == {}
        assert [len(provider.requests(f"NodeGroup{write}")) for write in ("IncreaseSize", "DeleteNodes")] == [2, 2]
