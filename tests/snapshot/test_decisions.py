"""A snapshot gives the decision that the controller made."""

import json

import pytest

from tests.builders import NOW, bought, flat, group, node, pod, pods
from tests.control.test_consolidation import oversized
from tests.plan.test_resource_claims import CLASS, KIND, claimants, dra_node, running
from tests.snapshot.worlds import SECRET, decided, lively, outline, reread, watching
from trimtab.model.dra import Attribute, DeviceSlice, SliceDevice
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Listing
from trimtab.model.memory import Memory
from trimtab.model.pod import Shape
from trimtab.model.policy import Policy
from trimtab.snapshot.anonymous import anonymised
from trimtab.snapshot.format import decode, encode
from trimtab.snapshot.situation import Situation


@pytest.mark.parametrize("seed", range(4))
def test_with_its_names_or_without(seed):
    for situation, planned in lively(seed)[seed % 4 :: 4]:
        check(situation, planned)


def check(situation, expected):
    again = decided(reread(situation))
    assert (again.plan, again.memory) == (expected.plan, expected.memory)
    hidden = anonymised(situation)
    assert SECRET not in json.dumps(encode(hidden))
    assert outline(decided(reread(hidden)).plan) == outline(expected.plan)


def test_through_a_replacement_by_a_cheaper_node():
    decisions = watching(world := oversized())
    world.run(1300)
    during = [each for each in decisions if each[1].plan.replacement]
    assert any(situation.memory.bookings for situation, _ in during)
    for each in during[::3]:
        check(*each)


def test_with_devices_that_are_claimed():
    busy, idle = f"{SECRET}-1", f"{SECRET}-2"
    claims = running(f"{SECRET}-a", busy, 0, 1, 2), claimants([f"{SECRET}-b", f"{SECRET}-c"], count=3)
    own = dict.fromkeys(("gpu.nvidia.com/uuid", "dra.net/mac", "dra.net/ipv4"), Attribute("string", SECRET))
    serial = SliceDevice("gpu-0", FrozenMap(own))
    objects = flat([CLASS, dra_node(busy), dra_node(idle), *claims, DeviceSlice("s", devices=(serial,))])
    situation = situation_with([group(SECRET, KIND, members=[busy, idle])], *objects)
    made = decided(situation)
    assert (bought(made.plan), [seat.node for seat in made.plan.seated]) == ({SECRET: 1}, [idle])
    check(situation, made)


def situation_with(groups, *objects, memory=None, **settings):
    memory, cloud = memory or Memory(timers_run_out=True), Listing(tuple(groups))
    return Situation(at=NOW, policy=Policy(**settings), memory=memory, cloud=cloud, objects=objects)


def test_bookings_still_hold_in_a_release_whose_shapes_have_other_digests(monkeypatch):
    waiting = pods(2, {"cpu": 3})
    booked = decided(situation_with([group("m5.xlarge")], *waiting)).memory
    saved = encode(situation_with([group("m5.xlarge", size=2)], *waiting, memory=booked))
    monkeypatch.setattr(Shape, "digest", lambda shape: f"renamed-{shape.demand['cpu']}")
    assert [each.seats for each in decode(saved)[0].memory.bookings] == [{"renamed-3000": 1}]


def test_labels_that_are_compared_as_numbers_are_kept_and_other_numbers_are_not():
    terms = [{"matchExpressions": [{"key": "rack", "operator": "Gt", "values": ["7"]}]}]
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    racked = node("n", labels={"rack": "12", "account": "123456789012"})
    hidden = anonymised(situation_with([], racked, pod("p", affinity=affinity)))
    assert len(decided(hidden).plan.seated) == 1
    assert "123456789012" not in json.dumps(encode(hidden))


def test_a_startup_taint_is_still_known_by_its_prefix():
    starting = node("n", age=10, taints=[{"key": f"{SECRET}.example/not-yet", "effect": "NoSchedule"}])
    named = situation_with([group("g", "m5.xlarge", members=["n"])], starting, startup_taint_prefix=(SECRET[:2],))
    for each in (named, anonymised(named)):
        assert [kept.reason.why.code for kept in decided(each).plan.kept] == ["Starting"]
    assert SECRET not in json.dumps(encode(anonymised(named)))
