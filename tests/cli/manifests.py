"""Documents as people write them."""

import yaml

from tests.builders import ROOT, pod_json

SAMPLES = ROOT / "tests/cli/samples"
API_VERSIONS = {"Job": "batch/v1", "CronJob": "batch/v1", "ReplicationController": "v1"}


def node_group(name, kind="m5.xlarge", **spec):
    spec = {"instanceTypes": [kind]} | spec
    return {"apiVersion": "trimtab/v1", "kind": "NodeGroup", "metadata": {"name": name}, "spec": spec}


def template(requests=None, **spec):
    return {"metadata": {"labels": {"app": "web"}}, "spec": pod_json("", requests or {"cpu": 3}, **spec)["spec"]}


def workload(kind="Deployment", name="web", metadata=None, **spec):
    return {
        "apiVersion": API_VERSIONS.get(kind, "apps/v1"),
        "kind": kind,
        "metadata": {"name": name, "namespace": "ns"} | (metadata or {}),
        "spec": ({} if kind == "CronJob" else {"template": template()}) | spec,
    }


def bare_node(name, **allocatable):
    status = {"allocatable": {"cpu": 4, "memory": "16Gi", "pods": 58} | allocatable}
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": status}


def replica(name, on, cpu=3):
    body = pod_json(name, {"cpu": cpu}, on=on, labels={"app": "web"})
    body["metadata"]["ownerReferences"][0]["name"] = "web-5d9c"
    return {"apiVersion": "v1", "kind": "Pod"} | body


def added(plan):
    return {each["group"]: each["add"] for each in plan["scaleUp"]}


def pending(plan):
    """Every pod that the plan speaks of, by name."""
    new = [pod for each in plan["scaleUp"] for node in each["nodes"] for pod in node["pods"]]
    others = [each["pod"] for each in (*plan["fitExisting"], *plan["unplaced"])]
    return sorted(pod.partition("/")[2] for pod in (*new, *others))


def groups_of(plan):
    return {each["name"]: each for each in plan["groups"]}


def sample(name, kind):
    """The first document of that kind in a sample file."""
    return next(each for each in yaml.safe_load_all((SAMPLES / name).read_text()) if each.get("kind") == kind)
