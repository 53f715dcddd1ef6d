"""What a CapacityBuffer is told."""

from tests.builders import group
from tests.headroom.objects import buffer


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
