"""Buffers and quotas as people write them, and as the planner gets them."""

import json

from tests.builders import decode, pod_json
from trimtab.kube.codec.kinds import AUTOSCALING, RESOURCES, with_template

BUFFERS = {"capacity_buffer_controller_enabled": True, "capacity_buffer_pod_injection_enabled": True}
QUOTAS = {"capacity_quotas_enabled": True}
WHOLE = {"cpu": 3.5}
"""It needs an m5.xlarge to itself."""


def manifest(kind, name, api_version=AUTOSCALING, namespace="ns", **body):
    metadata = {"name": name, "generation": 1} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata} | body


def template_json(requests, labels=None, **spec):
    return {"metadata": {"labels": labels or {}}, "spec": pod_json("", requests, **spec)["spec"]}


def template(requests, name="chunk", **spec):
    return decode("PodTemplate", manifest("PodTemplate", name, "v1", template=template_json(requests, **spec)))


def bare_buffer(name="spare", status=None, **spec):
    return decode("CapacityBuffer", manifest("CapacityBuffer", name, spec=spec, status=status))


def buffer(replicas, requests=WHOLE, name="spare", **pod_spec):
    """With its template."""
    return [bare_buffer(name, replicas=replicas, podTemplateRef={"name": name}), template(requests, name, **pod_spec)]


def quota(limits, name="cap", **spec):
    return decode(
        "CapacityQuota", manifest("CapacityQuota", name, namespace="", spec={"limits": {"resources": limits}} | spec)
    )


def scalable(kind, name, requests, **spec):
    resource = with_template(next(each for each in RESOURCES if each.name == kind))
    body = manifest(kind, name, spec=spec | {"template": template_json(requests, {"app": name})})
    return resource.read(json.dumps(body).encode())[0]


def status_of(decided, name="spare"):
    return next(each.status for each in decided.statuses if each.of.key.endswith(name))


def verdicts(status):
    return {each.type.rpartition("/")[2]: (each.holds, each.reason) for each in status.conditions}
