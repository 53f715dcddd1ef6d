"""A scenario that takes every write trimtab makes, for the tests of what a set of permissions allows."""

from tests.rig.rig import Rig, Trimtab
from tests.rig.waiting import wait_for

_EVICTED = 'cluster_autoscaler_evicted_pods_total{eviction_result="succeeded"}'


def grow_and_drain(rig: Rig, trimtab: Trimtab, group: str) -> None:
    """Takes a group of 4-CPU nodes up to two, and down to one by a drain. The Deployment `small` stays on it."""
    trimtab.wait_loops(1)
    rig.deploy("big", 2, {"cpu": "2500m"})
    rig.wait_running(2)
    events = f"/api/v1/namespaces/{rig.namespace}/events"
    wait_for(lambda: rig.kube.list(events, fieldSelector="reason=TriggeredScaleUp"), "the event")
    # Each node has room for one.
    rig.deploy("small", 2, {"cpu": "900m"})
    rig.wait_running(4)
    assert rig.aws.sizes() == {group: 2}

    rig.scale("big", 0)
    rig.wait_nodes(1)
    rig.wait_running(2)
    wait_for(lambda: trimtab.metric(_EVICTED) == 1, "one eviction")
    assert rig.aws.sizes() == {group: 1}
