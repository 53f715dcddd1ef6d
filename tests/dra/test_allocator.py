"""Which devices claims get on one node, and how full its pools are."""

import pytest

from tests.dra.objects import DRIVER, ask, claim, decoded, device, devices, ids, picks, same, slice_of
from trimtab.fit import device_search
from trimtab.fit.device_pools import complete_pools, usage
from trimtab.model.dra import Unevaluable

FOUR = [slice_of(devices(4))]
GPU = {"g": {"memory": "40Gi"}}
PARTS = [device("whole", GPU), *(device(half, {"g": {"memory": "20Gi"}}) for half in ("left", "right"))]
SPLIT = [slice_of(PARTS, counters=GPU)]
SPLIT_LATER = [slice_of([], name="counters", of=2, counters=GPU), slice_of(PARTS, of=2)]
TAINTED = [slice_of([device("d0", fields={"taints": [{"key": "hot", "effect": "NoSchedule"}]})])]
SHAREABLE = device("shared", fields={"allowMultipleAllocations": True})
UNEVEN = [slice_of([device("d0", rare=1), device("d1")])]


def by_device(*nodes):
    raw = slice_of(
        [part | {"nodeName": node} for part, node in zip(PARTS, nodes, strict=True)],
        counters=GPU,
    )
    raw["spec"] |= {"nodeName": "", "perDeviceNodeSelection": True}
    return [raw]


SCENARIOS = {
    "no claims need nothing": ([], [], "", []),
    "a claim with no requests needs nothing": ([claim()], [], "", [""]),
    "the first free devices are taken": ([claim(ask(2))], FOUR, "d1", ["d0 d2"]),
    "too few are free": ([claim(ask(4))], FOUR, "d1", None),
    "an earlier claim makes way": ([claim(ask()), claim(ask(1, "a.index == 0"))], FOUR, "", ["d1", "d0"]),
    "all takes what matches": ([claim(ask(None, "a.pair == 1"))], FOUR, "d0", ["d2 d3"]),
    "all fails if one is held": ([claim(ask(None))], FOUR, "d3", None),
    "all needs at least one": ([claim(ask(None, "false"))], FOUR, "", None),
    "the first subrequest that fits wins": ([claim([ask(5), ask(3), ask(1)])], FOUR, "", ["d0 d1 d2"]),
    "a subrequest makes way": ([claim([ask(4), ask(1)]), claim(ask())], FOUR, "", ["d0", "d1"]),
    "tied devices agree": ([claim(ask(), ask(), constraints=[same("pair")])], FOUR, "d0", ["d2 d3"]),
    "a tie binds only its requests": ([claim(ask(), ask(2), constraints=[same("pair", "r1")])], FOUR, "", ["d0 d2 d3"]),
    "or its subrequest": ([claim([ask(3), ask(4)], constraints=[same("pair", "r0/s0")])], FOUR, "", ["d0 d1 d2 d3"]),
    "a tie needs the attribute": ([claim(ask(), constraints=[same("absent")])], FOUR, "", None),
    "1 is not true": (
        [claim(ask(2), constraints=[same("v")])],
        [slice_of([device("a", v=1), device("b", v=True), device("c", v="1")])],
        "",
        None,
    ),
    "a subrequest past 32 devices is skipped": ([claim([ask(33), ask(1)])], [slice_of(devices(40))], "", ["d0"]),
    "an old generation is ignored": (
        [claim(ask())],
        [*FOUR, slice_of([device("new")], name="t", generation=2)],
        "",
        ["new"],
    ),
    "an incomplete pool serves a count": ([claim(ask())], [slice_of(devices(1), of=2)], "", ["d0"]),
    "a sound pool serves beside a flawed one": (
        [claim(ask())],
        [slice_of(devices(1) * 2, pool="a"), *FOUR],
        "",
        ["d0"],
    ),
    "halves replace the whole": ([claim(ask(2))], SPLIT, "", ["left right"]),
    "a held whole leaves no half": ([claim(ask())], SPLIT, "whole", None),
    "counters may have their own slice": ([claim(ask())], SPLIT_LATER, "left", ["right"]),
    "which must have arrived": ([claim(ask())], SPLIT_LATER[1:], "", None),
    "each slice may have its own counters": (
        [claim(ask(2))],
        [slice_of([device(name, GPU)], name=name, of=2, counters=GPU) for name in "ab"],
        "",
        ["a b"],
    ),
    "a device may be for another node": ([claim(ask())], by_device("m", "m", "n"), "", ["right"]),
    "and still draws on the counters": ([claim(ask())], by_device("m", "m", "n"), "whole", None),
    "a taint keeps claims off": ([claim(ask())], TAINTED, "", None),
    "unless tolerated": ([claim(ask(tolerations=[{"key": "hot", "operator": "Exists"}]))], TAINTED, "", ["d0"]),
    "admin access takes held devices and holds none": ([claim(ask(None, adminAccess=True))], FOUR, "d0", [""]),
    "a selector's error counts only if it is reached": ([claim(ask(1, "a.rare == 1"))], UNEVEN, "", ["d0"]),
    "a device with an unknown feature is passed over": (
        [claim(ask())],
        [slice_of([SHAREABLE, *devices(1)])],
        "",
        ["d0"],
    ),
}


@pytest.mark.parametrize(("claims", "slices", "used", "expected"), SCENARIOS.values(), ids=list(SCENARIOS))
def test_allocation(claims, slices, used, expected):
    assert picks(claims, slices, used) == expected


UNEVALUABLE = {
    "class absent does not exist": (claim(ask(deviceClassName="absent")), FOUR),
    "at most 32": (claim(ask(20), ask(13)), FOUR),
    "is incomplete": (claim(ask(None)), [slice_of(devices(1), of=2)]),
    "two devices are named d0": (claim(ask()), [slice_of(devices(1) * 2)]),
    "no counter g/memory": (claim(ask()), [slice_of(PARTS)]),
    "do not all meet": (claim(ask(None), constraints=[same("pair")]), FOUR),
    "rare": (claim(ask(2, "a.rare == 1")), UNEVEN),
    "schedulers differ": (claim([ask(5), ask(None)]), FOUR),
    "allowMultipleAllocations": (claim(ask()), [slice_of([SHAREABLE])]),
    "consumable capacity": (claim(ask(capacity={"requests": {"memory": "1Gi"}})), FOUR),
    "distinctAttribute": (claim(ask(), constraints=[{"distinctAttribute": f"{DRIVER}/pair"}]), FOUR),
}


@pytest.mark.parametrize("message", UNEVALUABLE)
def test_what_cannot_be_told_says_why(message):
    wanted, slices = UNEVALUABLE[message]
    with pytest.raises(Unevaluable, match=message):
        picks([wanted], slices)


def partitioned(gpus):
    """Each has 7 parts, offered singly, in twos, in threes and whole."""
    members = [
        device(
            f"g{g}-{size}-{at}", {f"g{g}": {"parts": size} | {f"slot{n}": 1 for n in range(at, at + size)}}, size=size
        )
        for g in range(gpus)
        for size in (7, 3, 2, 1)
        for at in range(0, 8 - size, size)
    ]
    counters = {f"g{g}": {"parts": 7} | {f"slot{n}": 1 for n in range(7)} for g in range(gpus)}
    return [slice_of(members, counters=counters)]


LARGE = {
    "9 of 8": ([claim(ask(9))], [slice_of(devices(8))], False),
    "16 of 64": ([claim(ask(16))], [slice_of(devices(64))], True),
    "65 of 64": ([claim(ask(32)), claim(ask(32)), claim(ask())], [slice_of(devices(64))], False),
    "the last claim wants the first devices": (
        [claim(ask(32)), claim(ask(32, "a.index < 32"))],
        [slice_of(devices(64))],
        True,
    ),
    "17 pairs of 16": ([claim(ask(2), constraints=[same("pair")])] * 17, [slice_of(devices(32))], False),
    "28 of 28 parts": ([claim(ask(28))], partitioned(4), True),
    "29 of 28 parts": ([claim(ask(29))], partitioned(4), False),
    "wholes and threes": ([claim(ask(4, "a.size == 7"), ask(9, "a.size == 3"))], partitioned(8), False),
}


@pytest.mark.parametrize(("claims", "slices", "fits"), LARGE.values(), ids=list(LARGE))
def test_large_searches_take_few_steps(monkeypatch, claims, slices, fits):
    monkeypatch.setattr(device_search, "MOST_STEPS", device_search.MOST_STEPS // 5)
    assert (picks(claims, slices) is not None) == fits


def test_a_search_gives_up_past_its_budget(monkeypatch):
    monkeypatch.setattr(device_search, "MOST_STEPS", 10)
    with pytest.raises(Unevaluable, match="too many ways"):
        picks([claim(ask(8))], [slice_of(devices(8))])


def test_usage_is_that_of_the_fullest_pool():
    assert usage(decoded([*FOUR, slice_of(devices(1), name="t", pool="q")]), ids("d0")) == (0.25, DRIVER)
    assert usage(decoded([slice_of([])]), set()) is None


def test_partitions_count_by_the_hardware_that_they_hold():
    assert usage(decoded(SPLIT_LATER), ids("left")) == (0.5, DRIVER)
    assert usage(decoded(partitioned(2)), ids("g0-7-0"))[0] == 0.5
    assert usage(decoded(partitioned(2)), ids("g0-1-0"))[0] == pytest.approx(1 / 14)


def test_only_whole_pools_with_devices_are_complete():
    slices = [*SPLIT_LATER, slice_of(devices(1), pool="partial", of=2), slice_of([], pool="empty")]
    assert complete_pools(decoded(slices)) == {DRIVER: 1}
