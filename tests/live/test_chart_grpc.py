"""The chart's pod finds a gRPC provider and expander through the files that the chart mounts."""

import base64
from pathlib import Path

from tests.external import protobuf
from tests.external.servers import Group, ProviderServer, Server
from tests.live.test_chart import install
from tests.rig import rbac
from tests.rig.certificates import write_certificates
from tests.rig.waiting import wait_for


def mount(rig, namespace, pod, root):
    """Does what a kubelet would, under `root`. Returns the pod's arguments, whose paths then lead there too."""
    [container], volumes = pod["spec"]["containers"], {each["name"]: each for each in pod["spec"]["volumes"]}
    for each in container["volumeMounts"]:
        volume, folder = volumes[each["name"]], Path(f"{root}{each['mountPath']}")
        folder.mkdir(parents=True)
        path = (
            f"secrets/{volume['secret']['secretName']}"
            if "secret" in volume
            else f"configmaps/{volume['configMap']['name']}"
        )
        for key, value in rig.kube.get(f"/api/v1/namespaces/{namespace}/{path}")["data"].items():
            text = base64.b64decode(value).decode() if "secret" in volume else value.replace("/etc/", f"{root}/etc/")
            (folder / key).write_text(text)
    return [each.replace("/etc/", f"{root}/etc/") for each in container["args"]]


def test_an_installed_release_buys_over_mutual_tls(rig, tmp_path):
    files = write_certificates(tmp_path)
    template = protobuf.encode(protobuf.node({"cpu": 4, "memory": "16Gi", "pods": 20}))
    with (
        ProviderServer({"a": Group(template), "b": Group(template)}, files, mutual=True) as provider,
        Server(files) as expander,
    ):
        expander.instead["BestOptions"] = {1: {1: "b"}}
        namespace = install(
            rig,
            cloudProvider="externalgrpc",
            externalGrpc={"address": provider.address, "tlsSecret": "tls", "timeout": "30s"},
            grpcExpander={"url": expander.address, "certSecret": "tls"},
            extraArgs={"expander": "grpc,cheapest"},
        )
        keys = {"ca.crt": files.authority, "tls.crt": files.client, "tls.key": files.client_key}
        secret = {"metadata": {"name": "tls"}, "stringData": {key: path.read_text() for key, path in keys.items()}}
        rig.kube.create(f"/api/v1/namespaces/{namespace}/secrets", secret)
        [pod] = wait_for(lambda: rig.kube.list(f"/api/v1/namespaces/{namespace}/pods"), "the chart's pod")
        token = rbac.request_token(rig.kube, 3600, pod["spec"]["serviceAccountName"], namespace)
        rig.control_plane.write_kubeconfig(rig.kubeconfig, token)
        rig.deploy("web")
        rig.trimtab(*mount(rig, namespace, pod, tmp_path))

        wait_for(lambda: any(each.size for each in provider.groups.values()), "a purchase")
        assert (sum(each.size for each in provider.groups.values()), bool(expander.calls)) == (1, True)
