"""What the API server accepts, yet would take minutes to plan for or could not be decoded at all."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.builders import HOSTNAME, bought, decide, group, kept, node, pod, pod_json, refusals
from tests.dra.objects import ask, claim, spec_of
from tests.dra.test_cel import DEVICE
from trimtab.kube.cel import evaluate as cel
from trimtab.kube.cel import meter as cel_meter
from trimtab.kube.codec.kinds import POD
from trimtab.kube.codec.nesting import pruned
from trimtab.kube.status_map import stored
from trimtab.kube.status_map.controls import read_controls
from trimtab.model.dra import Unevaluable

MANY = [f"k{number}" for number in range(10_000)]
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
DEEP = '{"f:a":' * 9000 + "{}" + "}" * 9000


def repelling(*terms):
    return {"affinity": {"podAntiAffinity": {REQUIRED: [{"topologyKey": HOSTNAME} | term for term in terms]}}}


ANY_OF_MANY = {"matchExpressions": [{"key": "k", "operator": "In", "values": MANY}]}
OUTSIZED = {
    "kinds of resource": {"overhead": dict.fromkeys(MANY, "1")},
    "terms of pod affinity": repelling(*({"labelSelector": {"matchLabels": {key: "v"}}} for key in MANY)),
    "label tests": {"nodeSelector": dict.fromkeys(MANY, "v")},
    "label values": repelling({"namespaces": MANY, "labelSelector": ANY_OF_MANY}),
    "host ports": {"initContainers": [{"ports": [{"hostPort": port} for port in range(1, 10_000)]}]},
    "disks": {"volumes": [{"name": key, "awsElasticBlockStore": {"volumeID": key}} for key in MANY]},
    "resource claims": {"resourceClaims": [{"name": key, "resourceClaimName": key} for key in MANY]},
}


@pytest.mark.parametrize(("what", "spec"), OUTSIZED.items(), ids=list(OUTSIZED))
def test_a_pod_with_too_many_gets_no_node_and_keeps_its_own(what, spec):
    odd, bound = pod("odd", {"cpu": 3}, **spec), pod("bound", {"cpu": 1}, on="n", **spec)
    decided = decide([group("m5.xlarge", members=["n"])], node("n"), odd, bound)
    assert (bought(decided), kept(decided)) == ({}, {"n": "UnsupportedConstraint"})
    assert what in str(decided.unplaced[0].reasons[0][1])
    assert not pod("plain", {"cpu": 3}).shape.constraints.unknown


def test_an_outsized_pod_still_fills_its_node():
    nothing = {"overhead": dict.fromkeys(MANY, "0")}
    bound = pod("bound", {"cpu": 3}, on="n", **OUTSIZED["label tests"], **nothing)
    decided = decide([group("m5.xlarge", members=["n"])], node("n"), bound, pod("web", {"cpu": 3}))
    assert bought(decided) == {"m5.xlarge": 1}


def test_each_of_ten_thousand_tolerations_counts():
    tainted = group("m5.xlarge", tags={f"k8s.io/cluster-autoscaler/node-template/taint/{MANY[-1]}": ":NoSchedule"})
    tolerations = [{"key": key, "operator": "Exists"} for key in MANY]
    assert bought(decide([tainted], pod("p", tolerations=tolerations))) == {"m5.xlarge": 1}
    assert bought(decide([tainted], pod("p", tolerations=tolerations[:-1]))) == {}


def test_huge_requests_do_not_wrap_round():
    huge = [pod(f"huge-{number}", {"cpu": "9e18", "memory": "8Ei"}, on="n") for number in range(512)]
    decided = decide([group("m5.xlarge", members=["n"])], node("n"), huge, pod("web"), pod("p", {"memory": "8Ei"}))
    assert (bought(decided), refusals(decided)) == ({"m5.xlarge": 1}, {"m5.xlarge": "InsufficientResource"})


def test_a_claim_with_too_many_selectors_is_not_evaluated():
    assert spec_of(claim(*(ask(1, f"a.index == {number}") for number in range(65)))).unknown


def test_a_loop_around_a_large_pattern_is_cut_off_and_not_run_again(monkeypatch):
    monkeypatch.setattr(cel_meter, "_MOST_DEBT", 0)
    digits = "[" + "0," * 90 + "0]"
    expression = rf"{digits}.all(a, {digits}.all(b, !device.driver.matches(r'\pL{{100}}'))) || true"
    for driver in MANY[:500]:
        with pytest.raises(Unevaluable, match="over its budget"):
            cel.matches(expression, driver, DEVICE)


def test_one_pause_does_not_condemn_a_selector(monkeypatch):
    readings = iter([0, 5, 5, 5])
    monkeypatch.setattr(cel_meter, "time", type("Clock", (), {"thread_time": lambda: next(readings)}))
    results = iter(["cut off", "whole"])
    assert cel_meter.Meter().run(lambda: next(results)) == "whole"


def test_what_is_nested_too_deeply_is_read_as_far_as_it_matters():
    raw = json.dumps(pod_json("p", on="n") | {"extra": "DEEP"}).replace('"DEEP"', DEEP)
    assert POD.read(raw.encode())[0] == pod("p", on="n")

    text = f'{{"extra": {DEEP}, "version": 1}}'
    assert stored.read_state({"trimtab-state": text, "trimtab-gangs": text})[1] == []
    assert read_controls(text).pauses == ()
    assert read_controls(text[:20_000]).pauses


BRACKETS = st.text('[]{}"\\a', max_size=4)


@given(st.recursive(BRACKETS, lambda inner: st.lists(inner) | st.dictionaries(BRACKETS, inner), max_leaves=6))
def test_pruning_is_not_misled_by_text(value):
    text = json.dumps(value)
    assert pruned(f"[{text},{'[' * 200}{text}{']' * 200},{text}]".encode()).decode() == (
        f"[{text},{'[' * 100}{']' * 100},{text}]"
    )
