"""Gangs and ProvisioningRequests in files."""

import pytest

from tests.builders import ROOT

GROUPS = """
apiVersion: trimtab/v1
kind: NodeGroup
metadata: {name: h100}
spec: {instanceTypes: [p5.48xlarge], maxSize: %d}
"""
POD = """
    metadata:
      annotations: {scheduling.k8s.io/group-name: train}
    spec:
      containers: [{name: main, resources: {limits: {nvidia.com/gpu: 8}}}]
"""
GANG = f"""
apiVersion: scheduling.volcano.sh/v1beta1
kind: PodGroup
metadata: {{name: train, namespace: ml}}
spec: {{minMember: 8}}
---
apiVersion: batch/v1
kind: Job
metadata: {{name: train, namespace: ml}}
spec:
  parallelism: 8
  template: {POD}
"""
REQUEST = f"""
apiVersion: v1
kind: PodTemplate
metadata: {{name: worker}}
template: {POD}
---
apiVersion: autoscaling.x-k8s.io/v1
kind: ProvisioningRequest
metadata: {{name: train}}
spec:
  provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
  podSets: [{{podTemplateRef: {{name: worker}}, count: 8}}]
"""
SERVING = "--enable-provisioning-requests"


def added(plan):
    return sum(each["add"] for each in plan["scaleUp"])


@pytest.mark.parametrize("text", [GANG, REQUEST], ids=["gang", "request"])
def test_it_is_bought_whole_or_refused_with_reasons(planned, saved, text):
    assert added(planned("-f", saved(text), "-f", saved(GROUPS % 8), SERVING)) == 8

    plan = planned("-f", saved(text), "-f", saved(GROUPS % 6), SERVING)
    assert (added(plan), len(plan["unplaced"])) == (0, 8)
    assert [each["reason"] for each in plan["unplaced"][0]["reasons"]] == ["GangDoesNotFit", "MaxSizeReached"]


def test_the_docs_show_what_a_refusal_looks_like(trimtab, saved):
    refusal = trimtab("plan", "-f", saved(GANG), "-f", saved(GROUPS % 6)).out.partition("\n\n")[0]
    assert refusal in (ROOT / "docs/reference/gangs.md").read_text()


def test_a_gang_that_asks_for_one_zone_is_bought_from_the_catalog(planned, saved):
    assert added(planned("-f", saved(GANG.replace("minMember: 8", "minMember: 8, networkTopology: {mode: hard}")))) == 8


def test_a_request_without_its_flag_is_a_warning(planned, saved):
    plan = planned("-f", saved(REQUEST), "-f", saved(GROUPS % 8))
    assert (added(plan), plan["warnings"]) == (
        0,
        [f"ProvisioningRequest default/train: it is ignored without {SERVING}"],
    )


def test_a_malformed_pod_group_is_named(trimtab, saved):
    result = trimtab("plan", "-f", saved(GANG.replace("minMember: 8", "minMember: all")))
    assert result.code == 2
    assert "PodGroup train" in result.err
    assert "minMember" in result.err
