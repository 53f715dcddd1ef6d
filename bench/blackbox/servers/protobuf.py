"""Pods as the API server stores them. It can read JSON from etcd too, but takes minutes over a large cluster of that.

The server itself converts one pod of each workload, and the others differ from it only in strings of fixed length.
"""

from collections.abc import Callable

from bench.blackbox.objects.pods import PODS, Pod
from bench.blackbox.servers import etcd
from tests.rig.kube import Kube

_EXAMPLE = "/registry/pods/default/example"


def convert(pod: Pod, kube: Kube, commit: Callable[[bytes], object]) -> bytes:
    """A template for the `strings` of any pod that has this one's workload, phase, age and restarts."""
    marks = {name: (b"~" + name)[: len(value)].ljust(len(value), b"~") for name, value in pod.strings().items()}
    commit(etcd.write(_EXAMPLE, PODS.typed(pod.json(0, marks))))
    accept = {"Accept": "application/vnd.kubernetes.protobuf"}
    stored = kube.http.get("/api/v1/namespaces/default/pods/example", headers=accept).raise_for_status().content
    commit(etcd.write(_EXAMPLE, None))
    stored = stored.replace(b"%", b"%%")
    for name, mark in marks.items():
        stored = stored.replace(mark, b"%%(%s)s" % name)
    return stored
