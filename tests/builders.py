"""Short ways to describe a cluster. Objects are written as Kubernetes JSON and read by the real codec."""

import json
from functools import cache
from pathlib import Path

import pytest
from msgspec.structs import replace

from trimtab.accelerators.vendors import bundled_vendors
from trimtab.cloud.aws.catalog import load_catalog
from trimtab.cloud.aws.groups import describe_group
from trimtab.cloud.prices import PriceList
from trimtab.kube.cel.evaluate import matches
from trimtab.kube.codec.kinds import RESOURCES
from trimtab.kube.codec.times import format_time
from trimtab.model.group import Instance, Listing, Price
from trimtab.model.memory import Memory
from trimtab.model.objects import Put, Replace
from trimtab.model.policy import Policy
from trimtab.model.quantity import format_amount
from trimtab.plan.planner import plan
from trimtab.sim.world import EPOCH as NOW
from trimtab.state.store import Store

ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the sample data in ../shared is absent")

GPU = "nvidia.com/gpu"
TAG = "k8s.io/cluster-autoscaler/node-template/"
SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
HOUR = 3600

catalog = cache(load_catalog)


def decode(kind, body):
    resource = next(each for each in RESOURCES if each.name == kind)
    decoded, _, fault = resource.read(json.dumps(body).encode())
    assert not fault
    return decoded


def pod_json(name, requests=None, *, on="", labels=None, annotations=None, owner="ReplicaSet", age=2 * HOUR, **spec):
    namespace, _, name = name.rpartition("/")
    metadata = {
        "name": name,
        "namespace": namespace or "ns",
        "uid": name,
        "creationTimestamp": format_time(NOW - age),
        "labels": labels or {},
        "annotations": annotations or {},
        "ownerReferences": [{"kind": owner, "name": "owner", "controller": True}] if owner else [],
    }
    container = {"name": "main", "resources": {"requests": {"cpu": "100m"} if requests is None else requests}}
    waiting = {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}
    status = spec.pop("status", {"phase": "Running"} if on else waiting)
    return {"metadata": metadata, "spec": {"containers": [container], "nodeName": on} | spec, "status": status}


def pod(name, requests=None, **details):
    return decode("Pod", pod_json(name, requests, **details))


def pods(count, requests=None, name="p", **details):
    return [pod(f"{name}-{number}", requests, **details) for number in range(count)]


def daemon_set(name, requests, **spec):
    template = {"spec": pod_json(name, requests, **spec)["spec"]}
    return decode("DaemonSet", {"metadata": {"name": name, "namespace": "ns"}, "spec": {"template": template}})


def budget(name, allowed, **labels):
    return decode(
        "PodDisruptionBudget",
        {
            "metadata": {"name": name, "namespace": "ns"},
            "spec": {"selector": {"matchLabels": labels}},
            "status": {"disruptionsAllowed": allowed},
        },
    )


def node(name, kind="m5.xlarge", *, offers=None, devices=True, labels=None, age=HOUR, ready=True, zone="a", **spec):
    """`offers` changes what it advertises; without `devices` its plugin has not come up."""
    machine = group("", kind).machines[0]
    amounts = machine.allocatable | (bundled_vendors().advertised(machine.devices) if devices else {})
    place = {key: values[0] for key, values in group("", kind, zones=zone).placement.items()}
    since = format_time(NOW - age)
    metadata = {
        "name": name,
        "uid": name,
        "creationTimestamp": since,
        "labels": machine.labels | place | {"kubernetes.io/hostname": name} | (labels or {}),
        "annotations": spec.pop("annotations", {}),
    }
    status = {
        "allocatable": {key: format_amount(key, amount) for key, amount in amounts.items()} | (offers or {}),
        "conditions": [{"type": "Ready", "status": str(ready), "lastTransitionTime": since}],
    }
    return decode("Node", {"metadata": metadata, "spec": {"providerID": f"id:{name}"} | spec, "status": status})


def group(name, kinds=None, *, members=(), price=None, zones="a", tags=None, disk_gib=20, **fields):
    """`kinds` defaults to the name. `zones` are letters."""
    types = [catalog()[kind] for kind in (kinds or name).split()]
    in_zones = [f"us-east-1{letter}" for letter in zones]
    made, _ = describe_group(name, types, PriceList(), zones=in_zones, tags=tags, disk_gib=disk_gib)
    defaults = {
        "max_size": 20,
        "size": len(members),
        "instances": tuple(Instance(member, f"id:{member}") for member in members),
        "price": made.price if price is None else Price(price),
    }
    return replace(made, **defaults | fields)


def flat(things):
    return [leaf for each in things for leaf in (flat(each) if isinstance(each, list) else [each])]


def store_of(*objects, **settings):
    store = Store(Policy(**settings), bundled_vendors(), matches)
    for each in flat(objects):
        store.apply(each if isinstance(each, Replace) else Put(each))
    return store


def decision(groups, *objects, memory=None, now=NOW, **settings):
    policy, store = Policy(**settings), store_of(*objects, **settings)
    store.cloud = Listing(tuple(groups))
    return plan(store.snapshot(), memory or Memory(timers_run_out=True), policy, now)


def decide(groups, *objects, **settings):
    return decision(groups, *objects, **settings).plan


def bought(decided):
    return {each.group.name: len(each.nodes) for each in decided.scale_up}


def removed(decided):
    return [each.node.key for each in decided.scale_down]


def kept(decided):
    return {each.node: each.reason.why.code for each in decided.kept}


def refusals(decided):
    return {group: reason.why.code for each in decided.unplaced for group, reason in each.reasons}


HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"


def _terms(kind, key, labels):
    term = {"topologyKey": key, "labelSelector": {"matchLabels": labels}}
    return {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def apart(key=HOSTNAME, **labels):
    return _terms("podAntiAffinity", key, labels)


def together(key=HOSTNAME, **labels):
    return _terms("podAffinity", key, labels)


def spread(key=ZONE, skew=1, fields=None, **labels):
    selector = {"labelSelector": {"matchLabels": labels}}
    return [{"topologyKey": key, "maxSkew": skew, "whenUnsatisfiable": "DoNotSchedule"} | selector | (fields or {})]
