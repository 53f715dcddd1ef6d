"""Pods are decoded through caches of what replicas share. No cache may change what a pod is read as."""

import copy
import json

import pytest
from msgspec.structs import replace

from tests.builders import pod, pod_json, spread
from tests.fuzz.fuzzer import Fuzzer
from trimtab.kube.codec import annotations, recent, wire
from trimtab.kube.codec.constraints import decode_constraints
from trimtab.kube.codec.demand import pod_demand
from trimtab.kube.codec.kinds import POD
from trimtab.kube.codec.nesting import decode_json
from trimtab.kube.codec.pods import decode_pod
from trimtab.model import frozen
from trimtab.model.errors import BadInput
from trimtab.model.pod import Shape

EVERY_ANNOTATION = [value for name, value in vars(annotations).items() if name.isupper() and isinstance(value, str)]


def plainly(text):
    """With no outline, and with the shape worked out from the whole pod."""
    parsed = decode_json(text, wire.Pod)
    demand, constraints = pod_demand(parsed.spec, parsed.status), decode_constraints(parsed.metadata, parsed.spec)
    return replace(decode_pod(parsed), shape=Shape(demand, constraints, parsed.spec.priority or 0))


def sibling(fuzzer, body):
    """A pod that differs in one field, which is what a cache with too short a key would confuse."""
    body, donor = copy.deepcopy(body), fuzzer.object_of(POD)
    donor["metadata"] |= {
        "uid": fuzzer.choice(("", "b")),
        "namespace": fuzzer.choice(("", "other")),
        "labels": {key: fuzzer.choice("ab") for key in "ab"},
        "annotations": {fuzzer.choice(EVERY_ANNOTATION): fuzzer.choice(("true", "a", "5s"))},
    }
    part = fuzzer.choice(("metadata", "metadata", "spec", "status"))
    if isinstance(donor.get(part), dict) and isinstance(body.get(part), dict) and donor[part]:
        field = fuzzer.choice(sorted(donor[part]))
        body[part][field] = donor[part][field]
    return body


@pytest.mark.parametrize("seed", range(8))
def test_a_pod_is_read_as_it_would_be_alone(seed):
    fuzzer = Fuzzer(seed)
    for _ in range(25):
        body = fuzzer.object_of(POD)
        for _ in range(12):
            text = json.dumps(near := sibling(fuzzer, body)).encode()
            read, _, fault = POD.read(text)
            try:
                expected = plainly(text)
            except (BadInput, ValueError):
                assert fault
                assert read.shape.constraints.unknown
            else:
                assert (read, fault) == (expected, "")
                body = near


@pytest.mark.parametrize(("pinned_to", "on"), [("a", "a"), ("b", "b"), ("a", "b"), ("a", ""), ("", ""), ('"', '"')])
@pytest.mark.parametrize("selectors", [0, 999])
def test_each_pod_of_a_daemon_set_is_pinned_to_its_own_node(pinned_to, on, selectors):
    terms = [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [pinned_to]}]}]
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    body = pod_json("p", on=on, affinity=affinity, nodeSelector={f"k{number}": "v" for number in range(selectors)})
    text = json.dumps(body, separators=(",", ":")).encode()
    assert POD.read(text)[0] == decode_pod(decode_json(text, wire.Pod))


def replica(name, **metadata):
    body = pod_json(name, on=f"node-of-{name}", topologySpreadConstraints=spread(app="db"), **metadata)
    body["spec"]["volumes"] = [{"name": f"token-{name}", "projected": {}}]
    return POD.read(json.dumps(body).encode())[0]


def test_replicas_share_their_parts_however_long_after_each_other_they_come():
    first = replica("a", labels={"app": "db"}, annotations={"address": "10.0.0.1"})
    for _ in range(3):
        recent.age_all()
        frozen.forget_unused()
    later = replica("b", labels={"app": "db"}, annotations={"address": "10.0.0.2"})
    assert later.shape is first.shape
    assert later.labels is first.labels


def test_nothing_is_kept_of_a_pod_that_has_gone():
    pod("p", {"example.com/gone": 1})
    for _ in range(4):
        recent.age_all()
        frozen.forget_unused()
    assert not any("example.com/gone" in each for each in frozen._interned if isinstance(each, dict))


def test_what_is_asked_for_stays_while_a_flood_passes(monkeypatch):
    monkeypatch.setattr(recent, "_MOST_BYTES", 100)
    cache, decoded = recent.Recent(), []
    for number in range(1000):
        for key in (b"steady", b"%10d" % number):
            cache.recall(key, lambda text: decoded.append(text) or text)
    assert decoded.count(b"steady") == 1
    assert len(cache._newer) + len(cache._older) < 25
