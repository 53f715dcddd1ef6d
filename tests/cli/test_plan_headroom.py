"""Buffers and quotas in the files of `plan`."""

from tests.cli.manifests import added, node_group, workload
from tests.headroom.objects import WHOLE, manifest, template_json

FLAGS = "--capacity-buffer-controller-enabled", "--capacity-buffer-pod-injection-enabled", "--capacity-quotas-enabled"
WEB = {"apiGroup": "apps", "kind": "Deployment", "name": "web"}
SCENE = (
    node_group("cpu"),
    workload(replicas=2),
    manifest("PodTemplate", "chunk", "v1", template=template_json(WHOLE)),
    manifest("CapacityBuffer", "fixed", spec={"podTemplateRef": {"name": "chunk"}, "replicas": 2}),
    manifest("CapacityBuffer", "half", "autoscaling.x-k8s.io/v1alpha1", spec={"scalableRef": WEB, "percentage": 50}),
)


def test_buffers_add_to_the_purchase_but_not_to_the_pending_pods(planned, saved):
    plan = planned("-f", saved(*SCENE), *FLAGS)
    assert (added(plan), plan["pendingPods"]) == ({"cpu": 5}, 2)


def test_what_keeps_a_buffer_from_its_room_is_a_warning(planned, saved):
    cap = manifest("CapacityQuota", "cap", namespace="", spec={"limits": {"resources": {"nodes": 2}}})
    plan = planned(
        "-f", saved(*SCENE, cap, manifest("CapacityBuffer", "odd", spec="text")), "--fail-on-unplaced", *FLAGS
    )
    warnings = "\n".join(plan["warnings"])
    assert added(plan) == {"cpu": 2}
    assert "CapacityBuffer ns/fixed: no room can be bought for 2 of its pods (ResourceLimitReached)" in warnings
    assert "CapacityBuffer ns/odd: it keeps no room, because its spec is malformed" in warnings


def test_without_the_flags_it_says_that_they_are_needed(planned, saved):
    plan = planned("-f", saved(*SCENE))
    assert added(plan) == {"cpu": 2}
    assert "--capacity-buffer-controller-enabled" in plan["warnings"][0]
