"""What `kubectl describe` and event exporters are told."""

from types import SimpleNamespace

from msgspec.structs import replace
from structlog.testing import capture_logs

from tests.builders import GPU, group, pod
from tests.control.worlds import failing, intercept
from tests.headroom.objects import buffer
from tests.report.stories import set_ready, two_underused_nodes
from trimtab.kube.events import Event, EventQueue, Subject, write_events
from trimtab.model.commands import Evict, Resize
from trimtab.model.controls import Priorities
from trimtab.model.errors import Forbidden, Refused
from trimtab.model.group import LaunchFailure
from trimtab.model.workload import ReplicaSet

STATUS = "cluster-autoscaler-status"


def test_a_purchase_is_told_to_its_pod_and_to_the_status_map(watch):
    watched = watch("--namespace=ops")
    watched.cluster.put(pod("web"))
    watched.run(30)

    assert watched.told("ScaledUpGroup") == [
        (STATUS, "Scale-up: setting group cpu size to 1 instead of 0 (max: 20)"),
        (STATUS, "Scale-up: group cpu size set to 1 instead of 0 (max: 20)"),
    ]
    assert watched.events("ScaledUpGroup")[0]["involvedObject"]["uid"].endswith(f"/ops/configmaps/{STATUS}")
    [event] = watched.events("TriggeredScaleUp")
    assert event["message"] == "pod triggered scale-up: [{cpu 0->1 (max: 20)}]"
    assert event["involvedObject"] == {
        "apiVersion": "v1",
        "kind": "Pod",
        "namespace": "ns",
        "name": "web",
        "uid": "web",
    }
    assert (event["type"], event["source"]) == ("Normal", {"component": "cluster-autoscaler"})


def test_replicas_that_do_not_exist_yet_get_no_event(watch):
    watched = watch("--enable-proactive-scaleup")
    watched.cluster.put(pod("web", {"cpu": 3}))
    watched.cluster.put(ReplicaSet("ns/owner", 3, eager=True))
    watched.run(30)
    assert watched.told("TriggeredScaleUp") == [("web", "pod triggered scale-up: [{cpu 0->3 (max: 20)}]")]


def test_a_refusal_keeps_the_familiar_phrases_and_adds_the_detail(watch):
    watched = watch(groups=[group("a", "m5.large"), group("b", "m5.xlarge"), group("gpu", "g6e.xlarge", max_size=0)])
    watched.cluster.put(pod("model", {GPU: 1}))
    watched.cluster.put(pod("filler", priority=-100))
    watched.run(30)
    message = (
        f"pod didn't trigger scale-up: 2 Insufficient {GPU} (a, b: needs 1 {GPU}, a node offers 0), "
        "1 max node group size reached (gpu: the group is at its maximum size, 0); help: raise gpu's maximum to 1"
    )
    assert watched.told("NotTriggerScaleUp") == [("model", message)]


def test_a_drain_is_told_to_the_node_its_pod_and_the_status_map(watch):
    watched = two_underused_nodes(watch())
    watched.run(625)
    assert {
        (STATUS, "Scale-down: node cpu-1 removed with drain"),
        (STATUS, "Scale-down: removing node cpu-1 (underutilized), pods to reschedule: ns/web-1"),
        ("cpu-1", "marked the node as toBeDeleted/unschedulable"),
        ("web-1", "deleting pod for node scale down"),
    } <= set(watched.told("ScaleDown"))


def test_a_failed_drain_warns_the_node_and_the_pod(watch):
    watched = two_underused_nodes(watch())
    intercept(watched.world, Evict, failing(Refused("a webhook said no")))
    watched.run(620)
    told = dict(watched.told("ScaleDownFailed"))
    assert (told["web-1"], "a webhook said no" in told["cpu-1"]) == ("failed to delete pod for ScaleDown", True)
    assert {each["type"] for each in watched.events("ScaleDownFailed")} == {"Warning"}


def test_a_leftover_taint_comes_off_and_the_empty_node_goes_later(watch):
    watched = watch()
    watched.cloud.resize("cpu", 0, 1)
    watched.run(61)
    watched.cluster.mark_node("cpu-1", "cpu-1", True, 0)
    watched.run(700)
    assert [name for name, _ in watched.told("ClusterAutoscalerCleanup")] == ["cpu-1"]
    assert [message for _, message in watched.told("ScaleDownEmpty")] == [
        'Scale-down: removing empty node "cpu-1"',
        "Scale-down: empty node cpu-1 removed",
    ]


def test_a_buffer_is_told_what_was_bought_for_it_and_what_could_not_be(watch):
    flags = "--capacity-buffer-controller-enabled", "--capacity-buffer-pod-injection-enabled"
    watched = watch(*flags, groups=[group("cpu", "m5.xlarge", max_size=2)])
    for each in buffer(3):
        watched.cluster.put(each)
    watched.run(30)

    [event] = watched.events("TriggeredScaleUp")
    assert event["message"] == "capacity buffer 2 fake pods triggered scale-up: [{cpu 0->2 (max: 2)}]"
    assert event["involvedObject"]["apiVersion"] == "autoscaling.x-k8s.io/v1beta1"
    [(name, refusal)] = watched.told("NotTriggerScaleUp")
    assert name == "spare"
    assert refusal.startswith("capacity buffer 1 fake pods didn't trigger scale-up: 1 max node group size reached")


def warnings(watched):
    return {each["reason"]: each["message"] for each in watched.events() if each["type"] == "Warning"}


def test_a_refused_resize_is_one_warning(watch):
    watched = watch()
    intercept(watched.world, Resize, failing(Refused("denied")))
    watched.cluster.put(pod("web"))
    watched.run(30)
    assert warnings(watched) == {"FailedToScaleUpGroup": "Scale-up failed for group cpu: denied"}
    assert not watched.events("TriggeredScaleUp")


def test_a_failed_launch_carries_the_clouds_code(watch):
    failure = LaunchFailure("InsufficientInstanceCapacity", "none left")
    watched = watch(groups=[group("cpu", "m5.large", size=2, failure=failure)])
    watched.run(30)
    expected = "Failed adding 2 nodes to group cpu due to InsufficientInstanceCapacity; source errors: none left"
    assert warnings(watched) == {"ScaleUpFailed": expected}


def test_an_instance_that_never_joins_times_out_and_is_removed(watch):
    watched = watch()
    watched.cloud.boot_delay = float("inf")
    watched.cluster.put(pod("web"))
    watched.run(960)
    assert warnings(watched)["ScaleUpTimedOut"].startswith("Nodes added to group cpu failed to register within 15m")
    assert watched.told("DeleteUnregistered") == [(STATUS, "Removed unregistered node cpu-1")]


def test_the_cluster_wide_stops_are_warnings(watch):
    watched = watch("--max-nodes-total=4")
    set_ready(watched, False)
    watched.cluster.deploy(pod("web", {"cpu": 3}), 5)
    set_ready(watched, True)
    assert warnings(watched) == {
        "ClusterUnhealthy": "Cluster is unhealthy: 4 of the cluster's 4 nodes are unready",
        "MaxNodesTotalReached": "Max total nodes in cluster reached: 4",
    }


def test_the_priority_map_hears_what_is_wrong_with_it(watch):
    watched = watch("--expander=priority")
    watched.cluster.put(priorities := Priorities("kube-system/priorities", ((10, ("spot",)),), uid="its-uid"))
    watched.cluster.put(pod("web"))
    watched.run(30)
    watched.cluster.put(replace(priorities, fault="line 2 is wrong"))
    watched.run(30)
    assert set(warnings(watched)) == {f"PriorityConfigMap{x}" for x in ("Invalid", "NotMatchedGroup", "NoGroupMatched")}
    assert watched.events("PriorityConfigMapInvalid")[0]["involvedObject"]["uid"] == "its-uid"


def on_pods(count, reason):
    return (Event(Subject("Pod", f"ns/{reason}-{number}", "uid"), reason, "") for number in range(count))


def test_a_flood_of_pod_events_is_cut_short_and_goes_last():
    queue, flood = EventQueue(repeat=False), on_pods(20_000, "NotTriggerScaleUp")
    queue.offer(flood, 0)
    queue.offer(on_pods(1, "ScaleDown"), 0)
    queue.offer([Event(Subject("Node", "n", "uid"), "ScaleDown", "")], 0)
    queue.close()
    written = [event.subject.key for event, _ in iter(queue.take, None)]
    assert (written[:2], len(written), len(list(flood))) == (["n", "ns/ScaleDown-0"], 502, 19_499)


def test_pods_that_found_no_room_get_the_next_turn():
    queue = EventQueue(repeat=False)
    queue.offer(on_pods(501, "p"), 0)
    queue.take()
    queue.offer(on_pods(501, "p"), 10)
    queue.close()
    assert [event.subject.key for event, _ in iter(queue.take, None)][-2:] == ["ns/p-499", "ns/p-500"]


def test_a_role_without_events_earns_one_line():
    def refuse(*_):
        raise Forbidden("cannot create events")

    queue = EventQueue(repeat=False)
    queue.offer(on_pods(3, "p"), 0)
    queue.close()
    with capture_logs() as lines:
        write_events(SimpleNamespace(write=refuse), queue)
    assert ([str(line["cause"]) for line in lines], queue.take()) == (["cannot create events"], None)
