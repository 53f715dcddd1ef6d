"""Which nodes are worth replacing, in one decision."""

import pytest
from msgspec.structs import asdict, replace

from tests.builders import (
    GPU,
    HOUR,
    NOW,
    SAFE_TO_EVICT,
    apart,
    bought,
    budget,
    decide,
    decision,
    group,
    kept,
    node,
    pod,
    removed,
)
from tests.flags.cases import Case, each_of, flags_of, policy
from trimtab.model.controls import Controls, Pause
from trimtab.model.errors import BadInput
from trimtab.model.group import Price
from trimtab.model.memory import Memory, Replacement
from trimtab.model.policy import Bounds
from trimtab.model.window import parse_window

WEB = {"app": "web"}
UNDISRUPTED = {"karpenter.sh/do-not-disrupt": "true"}
SMALL = group("small", "g5.xlarge", price=1)


def big(**fields):
    return group("big", "g5.12xlarge", members=["n"], **{"price": 5} | fields)


def one_small_job(*objects, groups=None, job=None, host=None, **settings):
    on_it = pod("job", {GPU: 1}, on="n", labels=WEB, **job or {})
    return decide(
        groups or [big(), SMALL],
        node("n", "g5.12xlarge", **host or {}),
        on_it,
        *objects,
        **{"consolidate": True} | settings,
    )


def replaced(policy):
    found = one_small_job(**asdict(policy)).replacement
    return found and found.nodes


CASES = [
    Case("--consolidate", replaced, None, ("n",)),
    Case("--consolidation-min-saving=81", replaced, ("n",), None, given="--consolidate"),
    Case("--consolidation-budget=0", replaced, ("n",), None, given="--consolidate"),
    Case("--consolidation-windows=09:00-10:00", replaced, ("n",), None, given="--consolidate"),
]
COVERED = flags_of(CASES)


@each_of(CASES)
def test_flags(case):
    case.check()


def test_a_large_gpu_node_with_one_small_job_gets_a_replacement_and_stays_until_it_is_there():
    decided = one_small_job()
    assert (decided.replacement.added, decided.replacement.saving) == ({"small": 1}, 4)
    assert (bought(decided), removed(decided), kept(decided)) == ({"small": 1}, [], {"n": "AwaitingReplacement"})


def test_several_busy_nodes_are_replaced_by_fewer():
    groups = [group("old", "m5.xlarge", members="abc", price=0.2), group("new", "m5.2xlarge", price=0.4)]
    nodes = [[node(name), pod(f"p-{name}", {"cpu": 2.5}, on=name)] for name in "abc"]
    found = decide(groups, nodes, consolidate=True).replacement
    assert (found.nodes, found.added, found.saving) == (("a", "b", "c"), {"new": 1}, pytest.approx(0.2))
    kept_apart = [[node(n), pod(f"p-{n}", {"cpu": 2.5}, on=n, labels=WEB, affinity=apart(**WEB))] for n in "abc"]
    assert decide(groups, kept_apart, consolidate=True).replacement is None


KEPT = {
    "a pod that is not to be disrupted": {"job": {"annotations": UNDISRUPTED}},
    "a node that is not to be disrupted": {"host": {"annotations": UNDISRUPTED}},
    "a pod that is not safe to evict": {"job": {"annotations": {SAFE_TO_EVICT: "false"}}},
    "a pod that must run to completion": {"job": {"annotations": {SAFE_TO_EVICT: "on-completion"}}},
    "a pod with no controller": {"job": {"owner": None}},
    "a pod that has only just started": {"job": {"age": 60}, "memory": Memory()},
    "a cooldown": {"memory": Memory(last_added={"small": NOW - 1})},
    "scale-down being off": {"scale_down_enabled": False},
    "the group's minimum": {"groups": [big(min_size=1), SMALL]},
    "a reservation": {"groups": [big(reserved=1), SMALL]},
    "a minimum of cores": {"cores_total": Bounds(20, 1000)},
    "drains being off": {"max_drain_parallelism": 0},
    "a window that is about to close": {"consolidation_windows": (parse_window("07:00-08:05"),)},
    "an image that may be for one architecture": {"groups": [big(), group("arm", "g5g.xlarge", price=1)]},
    "no room to launch first": {"max_nodes_total": 1},
    "a small saving on estimated prices": {"groups": [big(), replace(SMALL, price=Price(4, estimated=True))]},
}


@pytest.mark.parametrize("how", KEPT.values(), ids=list(KEPT))
def test_nothing_is_bought_or_moved_against(how):
    decided = one_small_job(**how)
    assert (decided.replacement, bought(decided), removed(decided)) == (None, {}, [])


@pytest.mark.parametrize(
    "brake",
    [
        budget("web", 0, **WEB),
        Controls(pauses=(Pause("down", "big"),)),
        pod("agent", on="n", owner="DaemonSet", annotations=UNDISRUPTED),
    ],
)
def test_nor_against_a_budget_a_pause_or_a_daemon(brake):
    assert one_small_job(brake).replacement is None


def test_moving_onto_a_node_that_would_have_gone_saves_only_the_difference():
    decided = one_small_job(
        node("idle", "g5.12xlarge"),
        groups=[group("big", "g5.12xlarge", members=["n", "idle"])],
        scale_down_gpu_utilization_threshold=0.1,
    )
    assert (decided.replacement, removed(decided)) == (None, ["idle"])


@pytest.mark.parametrize(("flag", "drained"), [("1", ["a"]), ("50%", ["a", "b"])])
def test_the_budget_bounds_how_many_nodes_are_out_at_once(flag, drained):
    groups = [group("old", "m5.xlarge", members="abc"), group("new", "m5.2xlarge", members="n")]
    nodes = [[node(name), pod(f"p-{name}", {"cpu": 2.5}, on=name)] for name in "abc"]
    memory = Memory(replacement=Replacement(("a", "b", "c"), {"new": 1}, 0.2, NOW + HOUR))
    settings = asdict(policy(f"--consolidate --consolidation-budget={flag}"))
    assert removed(decide(groups, nodes, node("n", "m5.2xlarge"), memory=memory, **settings)) == drained


@pytest.mark.parametrize(
    ("window", "open_hours"),
    [
        ("Mon 22:00-02:00", [22, 23, 24, 25]),
        ("sun-mon 23:00-01:00", [0, 23, 24, 167]),
        ("Tue 00:00-24:00", list(range(24, 48))),
        ("3:00-4:00", list(range(3, 168, 24))),
    ],
)
def test_a_window_is_open_at_these_hours_of_the_week(window, open_hours):
    monday = 4 * 24 * HOUR
    assert [hour for hour in range(168) if parse_window(window).is_open(monday + hour * HOUR)] == open_hours


@pytest.mark.parametrize("window", ["night", "22-06", "25:00-01:00", "Mon", "Mo 01:00-02:00", "24:30-01:00"])
def test_a_misspelt_window_is_refused(window):
    with pytest.raises(BadInput, match="like 22:00-06:00"):
        parse_window(window)


@pytest.mark.parametrize(("balance", "replaced"), [(False, True), (True, False)])
def test_a_cheaper_zone_does_not_empty_a_dearer_one_that_it_is_balanced_with(balance, replaced):
    groups = [group("a", "m5.xlarge", price=0.1), group("b", "m5.xlarge", zones="b", members="n", price=0.2)]
    decided = decide(
        groups, node("n", zone="b"), pod("p", {"cpu": 3}, on="n"), consolidate=True, balance_similar_node_groups=balance
    )
    assert bool(decided.replacement) == replaced


def remembered(price, memory, **settings):
    objects = node("n", "g5.12xlarge"), pod("job", {GPU: 1}, on="n", labels=WEB)
    memory = replace(memory, timers_run_out=True)
    return decision([big(price=price), SMALL], *objects, consolidate=True, memory=memory, **settings).memory


def test_the_minimum_saving_is_waived_only_while_a_replacement_that_was_given_up_leaves_the_fleet_dearer():
    def is_waived(price, settling):
        return bool(remembered(price, Memory(settling=settling), consolidation_min_saving=95).replacement)

    begun = remembered(5, Memory())
    assert not is_waived(5.01, begun.settling)

    finished = remembered(5, replace(begun, replacement=replace(begun.replacement, nodes=("gone",))))
    assert not is_waived(5.01, finished.settling)

    given_up = remembered(5, replace(begun, replacement=replace(begun.replacement, until=NOW)))
    assert is_waived(5.01, given_up.settling)

    mended = remembered(5, Memory(settling=given_up.settling), consolidation_min_saving=95)
    assert not is_waived(5.01, mended.settling)


@pytest.mark.parametrize(("estimated", "is_replaced"), [(False, True), (True, False)])
def test_a_small_saving_on_an_estimated_price_mends_nothing(estimated, is_replaced):
    settling = replace(remembered(5, Memory()).settling, half_done=True)
    groups = [big(price=6), replace(SMALL, price=replace(SMALL.price, hourly=5.9, estimated=estimated))]
    decided = one_small_job(groups=groups, memory=Memory(settling=settling, timers_run_out=True))
    assert bool(decided.replacement) == is_replaced
