"""Buffers and quotas on a real API server, under Cluster Autoscaler's role."""

import json

from tests.headroom.objects import manifest
from tests.rig import crds, objects
from tests.rig.waiting import wait_for
from trimtab.kube.codec.kinds import AUTOSCALING

FLAGS = "--capacity-buffer-controller-enabled", "--capacity-buffer-pod-injection-enabled", "--capacity-quotas-enabled"
THEIRS = {"type": "Audited", "status": "Unknown", "reason": "Soon", "message": ""}
THEIRS |= {"lastTransitionTime": "2020-01-02T03:04:05Z"}


def test_room_is_bought_and_bought_again_up_to_a_quota(rig):
    kube, namespace = rig.kube, rig.namespace
    rig.aws.create_group("cpu", "m5.xlarge")
    rig.deploy("web", 0, {"cpu": 3})
    chunk = objects.deployment("chunk", 0, {"cpu": 3})["spec"]["template"]
    kube.create(f"/api/v1/namespaces/{namespace}/podtemplates", {"metadata": {"name": "chunk"}, "template": chunk})

    def status(path):
        return kube.get(path).get("status", {})

    def conditions(path):
        return {each["type"]: each for each in status(path).get("conditions", ())}

    def told(reason):
        return kube.list(
            f"/api/v1/namespaces/{namespace}/events", fieldSelector=f"reason={reason},involvedObject.name=web"
        )

    with (
        crds.installed(kube, AUTOSCALING, "CapacityBuffer", namespace=namespace) as buffers,
        crds.installed(kube, AUTOSCALING, "CapacityQuota") as quotas,
    ):
        for name, spec in {
            "fixed": {"podTemplateRef": {"name": "chunk"}, "replicas": 1},
            "web": {"scalableRef": {"apiGroup": "apps", "kind": "Deployment", "name": "web"}, "percentage": 100},
            "odd": {"podTemplateRef": {"name": "chunk"}, "replicas": "many"},
        }.items():
            kube.create(buffers, manifest("CapacityBuffer", name, namespace=namespace, spec=spec))
        kube.patch(f"{buffers}/fixed/status", {"status": {"conditions": [THEIRS]}})
        kube.create(
            quotas, manifest("CapacityQuota", "cap", namespace="", spec={"limits": {"resources": {"nodes": 2}}})
        )
        assert [each["add"] for each in json.loads(rig.command("plan", "-ojson", *FLAGS).stdout)["scaleUp"]] == [1]

        trimtab = rig.trimtab(*FLAGS)
        rig.wait_nodes(1)
        wait_for(lambda: "Provisioning" in conditions(f"{buffers}/odd"), "the malformed buffer's status")
        assert "$.replicas" in conditions(f"{buffers}/odd")["ReadyForProvisioning"]["message"]
        assert conditions(f"{buffers}/fixed")["Audited"] == THEIRS
        assert conditions(f"{buffers}/fixed")["Provisioning"]["reason"] == "FakePodsInjected"

        rig.scale("web", 1)
        rig.wait_running(1)
        wait_for(lambda: status(f"{quotas}/cap").get("used") == {"resources": {"nodes": "2"}}, "the quota to be used")
        wait_for(lambda: told("NotTriggerScaleUp"), "the refusal")
        assert "CapacityQuota/cap" in told("NotTriggerScaleUp")[0]["message"]
        assert len(rig.nodes()) == 2
        assert len(trimtab.logged(what="ResourceQuotas for buffers")) == 1
        assert not trimtab.logged(level="error")
