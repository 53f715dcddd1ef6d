"""Things that happen to a watched world, shared by the tests of each kind of report."""

from msgspec.structs import replace

from tests.builders import node, pod
from tests.control.worlds import WEB

CA = "cluster_autoscaler_"


def two_underused_nodes(watched):
    """cpu-1 and cpu-2 have one small replica each, and an unmanaged node has room for both."""
    watched.cloud.resize("cpu", 0, 2)
    watched.run(61)
    watched.cluster.deploy(pod("web", {"cpu": 0.8}, labels=WEB), 2)
    watched.run(1)
    watched.cluster.put(node("roomy", "m5.4xlarge"))
    return watched


def with_a_pod_too_large(watched, seconds=5):
    watched.cluster.put(pod("huge", {"cpu": 100}))
    watched.run(seconds)
    return watched


def set_ready(watched, ready):
    for number in range(4):
        watched.cluster.put(replace(node(f"other-{number}"), ready=ready))
    watched.run(30)
