"""Gangs and requests, written as Kubernetes JSON and read by the real codec."""

from tests.builders import GPU, NOW, decode, group, pod_json, pods
from trimtab.kube.codec.times import format_time
from trimtab.model.gang import ATOMIC, ProvisioningRequest

WHOLE_NODE = {GPU: 8}
VOLCANO, COSCHEDULING = "scheduling.k8s.io/group-name", "scheduling.x-k8s.io/pod-group"
CONSUMES = {"autoscaling.x-k8s.io/consume-provisioning-request": "train"}
HARD = {"networkTopology": {"mode": "hard", "highestTierAllowed": 1}}


def p5(name="p5", price=55, **fields):
    return group(name, "p5.48xlarge", price=price, **fields)


def members(count, requests=WHOLE_NODE, gang="train", name=None, **details):
    annotations = {VOLCANO: gang} | details.pop("annotations", {})
    return pods(count, requests, name or gang, annotations=annotations, **{"owner": "Job"} | details)


def pod_group(least, name="train", api="scheduling.volcano.sh", **spec):
    body = {"metadata": {"name": name, "namespace": "ns"}, "spec": {"minMember": least} | spec}
    return decode(f"PodGroup.{api}", body)


def gang(count, requests=WHOLE_NODE, name="train", spec=None, **details):
    return [pod_group(count, name, **spec or {}), members(count, requests, name, **details)]


def template(name, requests, **details):
    body = pod_json(name, requests, status={}, **details)
    return decode("PodTemplate", {"metadata": {"name": name, "namespace": "ns"}, "template": body})


def bare_request(spec, name="train", age=0):
    metadata = {"name": name, "namespace": "ns", "uid": name, "creationTimestamp": format_time(NOW - age)}
    return decode("ProvisioningRequest", {"metadata": metadata, "spec": spec})


def request(count, requests=WHOLE_NODE, name="train", kind=ATOMIC, age=0, parameters=None, **details):
    """The request, and its template."""
    spec = {"provisioningClassName": kind, "podSets": [{"podTemplateRef": {"name": name}, "count": count}]}
    return [bare_request(spec | {"parameters": parameters or {}}, name, age), template(name, requests, **details)]


def _summary(status):
    return {each.type: (each.holds, each.reason) for each in status.conditions if each.type != "Accepted"}


def said(decided):
    """By request, the conditions that a plan gives it."""
    return {each.of.key.partition("/")[2]: _summary(each.status) for each in decided.statuses}


def conditions(world, name="train"):
    return _summary(world.cluster.others[ProvisioningRequest][f"ns/{name}"].status)
