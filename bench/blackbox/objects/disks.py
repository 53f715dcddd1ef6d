"""The claim, the volume and the attachment behind each pod of a StatefulSet."""

from collections.abc import Iterator

from bench.blackbox.objects.item import Plain, Resource, metadata, uid
from bench.blackbox.objects.managed_fields import managed
from bench.blackbox.objects.nodes import DISK_DRIVER, Node
from bench.blackbox.objects.pods import Pod

CLAIMS = Resource("PersistentVolumeClaim", "v1", "persistentvolumeclaims")
VOLUMES = Resource("PersistentVolume", "v1", "persistentvolumes")
ATTACHMENTS = Resource("VolumeAttachment", "storage.k8s.io/v1", "volumeattachments")


def disk_of(pod: Pod, node: Node) -> Iterator[Plain]:
    claim, namespace = f"data-{pod.name}", pod.workload.namespace
    volume, size = f"pvc-{uid(claim)}", {"storage": "100Gi"}
    common = {"accessModes": ["ReadWriteOnce"], "storageClassName": "gp3", "volumeMode": "Filesystem"}
    in_zone = {"key": f"topology.{DISK_DRIVER}/zone", "operator": "In", "values": [node.group.zone]}
    bodies = {
        CLAIMS: {
            "metadata": metadata(claim, namespace, annotations={"pv.kubernetes.io/bind-completed": "yes"}),
            "spec": common | {"resources": {"requests": size}, "volumeName": volume},
            "status": {"phase": "Bound", "capacity": size},
        },
        VOLUMES: {
            "metadata": metadata(volume),
            "spec": {
                "capacity": size,
                "csi": {"driver": DISK_DRIVER, "volumeHandle": f"vol-{pod.serial:017x}", "fsType": "ext4"},
                "claimRef": {"namespace": namespace, "name": claim, "uid": uid(claim)},
                "persistentVolumeReclaimPolicy": "Delete",
                "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [in_zone]}]}},
                **common,
            },
            "status": {"phase": "Bound"},
        },
        ATTACHMENTS: {
            "metadata": metadata(f"csi-{volume}"),
            "spec": {"attacher": DISK_DRIVER, "source": {"persistentVolumeName": volume}, "nodeName": node.key},
            "status": {"attached": True},
        },
    }
    return (Plain(resource, managed(body, "kube-controller-manager")) for resource, body in bodies.items())
