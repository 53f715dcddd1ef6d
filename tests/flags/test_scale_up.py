"""Which groups grow, and how their resizes are sent."""

from functools import partial

import pytest
from msgspec.structs import replace

from tests.builders import NOW, TAG, ZONE, bought, decision, group, node, pod, pods
from tests.control.worlds import intercept
from tests.flags.cases import WHOLE, Case, buying, each_of, flags_of, policy, sent, world_with
from trimtab.kube.codec import wire
from trimtab.kube.codec.priorities import NAME, decode_priorities
from trimtab.model.commands import CloudChanged, Resize
from trimtab.model.frozen import FrozenMap

BALANCE = "--balance-similar-node-groups"


def priorities(text):
    return decode_priorities(wire.ConfigMap(metadata=wire.Metadata(name=NAME), data={"priorities": text}))


# For four pods of 3 cores and 6 GiB: `snug` wastes least, `huge` needs one node, and `cheap` costs least.
OFFERS = [
    group("snug", "c5.xlarge", price=1),
    group("huge", "r5.8xlarge", price=9),
    group("cheap", "r5.2xlarge", price=0.1),
]
FOUR = pods(4, {"cpu": 3, "memory": "6Gi"})
ONE_EACH = [group("dear", "r5.8xlarge", price=1), group("lean", "c5.4xlarge", price=2), OFFERS[0]]


def ranked(text, groups=OFFERS):
    return buying(groups, FOUR, priorities(text))


def twins(first=None, second=None, kinds=("m5.xlarge", "m5.xlarge")):
    """Groups in two zones, of which the first is a little cheaper."""
    a, b = (
        group(zone, kind, zones=zone, price=price, tags={f"{TAG}label/{k}": v for k, v in (labels or {}).items()})
        for zone, kind, price, labels in zip("ab", kinds, (1, 1.01), (first, second), strict=True)
    )
    return [a, b]


def with_less_memory(share):
    a, b = twins()
    capacity = b.machines[0].capacity
    less = FrozenMap(capacity | {"memory": int(capacity["memory"] * (1 - share))})
    return buying([a, replace(b, machines=(replace(b.machines[0], capacity=less),))], pods(4, WHOLE))


def grown_twins(cpu_of_b, *residents):
    """Each has a node, which is too full for the pending pods."""
    groups = [group(z, "m5.xlarge", zones=z, price=price, members=[z]) for z, price in (("a", 1), ("b", 1.01))]
    nodes = node("a", offers={"cpu": "4"}), node("b", zone="b", offers={"cpu": cpu_of_b})
    return buying(groups, *nodes, [pod(f"on-{z}", {"cpu": 2}, on=z) for z in "ab"], *residents, pods(4, WHOLE))


STATIC = pod("static", {"cpu": 0.4}, on="b", owner=None, annotations={"kubernetes.io/config.mirror": "x"})
LOPSIDED, EVEN = {"a": 4}, {"a": 2, "b": 2}
ONE_FOR_EACH_ZONE = [pods(3, WHOLE, z, nodeSelector={ZONE: f"us-east-1{z}"}) for z in "ab"]


def slow_resizes(policy, *, pods_leave=False):
    """The cloud takes 8 seconds to answer each. The pods of the second group may be gone by then."""
    world = world_with(policy, twins(), *ONE_FOR_EACH_ZONE[0], *ONE_FOR_EACH_ZONE[1])

    def answer_late(command, carry_out):
        outcome = carry_out(command)
        world.clock.after(8, lambda: world.inbox.append(outcome))
        return CloudChanged()  # The simulator wants some answer at once.

    intercept(world, Resize, answer_late)
    world.run(3)
    for each in ONE_FOR_EACH_ZONE[1] if pods_leave else ():
        world.cluster.put(replace(each, finished=True))
    world.run(40)
    return [(at, command.group) for at, command in sent(world, Resize)]


CASES = [
    Case("--expander=least-waste", buying(OFFERS, FOUR), {"cheap": 2}, {"snug": 4}),
    Case("--expander=least-nodes", buying(OFFERS, FOUR), {"cheap": 2}, {"huge": 1}),
    Case("--expander=price", buying(OFFERS, FOUR), {"snug": 4}, {"cheap": 2}, given="--expander=least-waste"),
    Case("--expander=cheapest", buying(OFFERS, FOUR), {"snug": 4}, {"cheap": 2}, given="--expander=least-waste"),
    Case(
        "--expander=most-pods",
        buying([group("few", "c5.xlarge", max_size=1, price=0.1), OFFERS[1]], FOUR),
        {"few": 1, "huge": 1},
        {"huge": 1},
        given="--expander=least-waste",
    ),
    Case("--expander=priority", ranked("{10: [.*], 50: [ug$]}"), {"cheap": 2}, {"snug": 4}),
    Case("--expander=priority", ranked("{9: [snug], 10: [hug]}"), {"cheap": 2}, {"huge": 1}),
    Case(
        "--expander=priority,least-nodes",
        ranked("{1: [snug, cheap]}"),
        {"huge": 1},
        {"cheap": 2},
        "--expander=least-nodes",
    ),
    Case(
        "--expander=priority,least-waste",
        ranked("{1: [snug, cheap]}"),
        {"cheap": 2},
        {"snug": 4},
        "--expander=priority",
    ),
    Case("--expander=priority,least-nodes", ranked("{1: [none]}"), {"cheap": 2}, {"huge": 1}),
    Case(
        "--expander=least-nodes,least-waste",
        buying(ONE_EACH, FOUR),
        {"dear": 1},
        {"lean": 1},
        "--expander=least-nodes,price",
    ),
    Case("--expander=least-nodes,priority", ranked("{2: [snug], 1: [lean]}", ONE_EACH), {"dear": 1}, {"lean": 1}),
    Case(BALANCE, buying(twins(), pods(4, WHOLE)), LOPSIDED, EVEN),
    Case(BALANCE, buying(twins(), pods(4, WHOLE)), LOPSIDED, EVEN, given="--expander=price"),
    Case(BALANCE, buying([twins()[0], replace(twins()[1], max_size=1)], pods(4, WHOLE)), LOPSIDED, {"a": 3, "b": 1}),
    Case(
        "--balancing-ignore-label=team",
        buying(twins({"team": "x"}, {"team": "y"}), pods(4, WHOLE)),
        LOPSIDED,
        EVEN,
        given=BALANCE,
    ),
    Case(
        "--balancing-label=pool",
        buying(twins({"pool": "x"}, {"pool": "x"}, ("m5.xlarge", "r5.xlarge")), pods(4, WHOLE)),
        LOPSIDED,
        EVEN,
        given=BALANCE,
    ),
    Case("--balancing-label=absent", buying(twins(), pods(4, WHOLE)), EVEN, LOPSIDED, given=BALANCE),
    Case("--memory-difference-ratio=0.03", with_less_memory(0.02), LOPSIDED, EVEN, given=BALANCE),
    Case("--memory-difference-ratio=0.005", with_less_memory(0.01), EVEN, LOPSIDED, given=BALANCE),
    Case(
        "--max-allocatable-difference-ratio=0.11",
        grown_twins("3600m"),
        LOPSIDED,
        EVEN,
        given=f"{BALANCE} --max-free-difference-ratio=1",
    ),
    Case("--max-free-difference-ratio=0.11", grown_twins("4", STATIC), LOPSIDED, EVEN, given=BALANCE),
    Case(
        "--salvo-scale-up",
        lambda policy: sum(buying(twins(), ONE_FOR_EACH_ZONE)(policy).values()),
        2,
        4,
        given="--max-nodes-per-scaleup=2",
    ),
    Case("--parallel-scale-up", slow_resizes, [(0, "a"), (8, "b")], [(0, "a"), (0, "b")]),
    Case("--salvo-scale-up-budget=5s", partial(slow_resizes, pods_leave=True), [(0, "a"), (8, "b")], [(0, "a")]),
    Case("--scale-up-from-zero=false", buying(twins(), pod("p")), {"a": 1}, {}),
    Case("--scale-up-from-zero=false", buying(twins(), node("n", ready=False), pod("p")), {"a": 1}, {}),
]
COVERED = flags_of(CASES)


@each_of(CASES)
def test_a_flag_changes_what_is_bought(case):
    case.check()


def test_the_random_expander_picks_any_group_that_the_chain_has_left():
    def picks(chain):
        scenarios = (buying(ONE_EACH, FOUR, now=NOW + second) for second in range(20))
        return {name for scenario in scenarios for name in scenario(policy(f"--expander={chain}"))}

    assert (picks("random"), picks("least-nodes,random")) == ({"dear", "lean", "snug"}, {"dear", "lean"})


def test_a_full_favourite_gives_way_to_the_next_priority():
    groups = [replace(OFFERS[0], max_size=2), *OFFERS[1:]]
    assert ranked("{3: [snug], 2: [huge]}", groups)(policy("--expander=priority")) == {"snug": 2, "huge": 1}


@pytest.mark.parametrize(
    ("broken", "said"),
    [("{1: [", "not valid YAML"), ("", "missing"), ("high: [snug]", "line 1"), ("1: ['*']", "regular expression")],
)
def test_a_broken_priority_map_is_reported_and_the_last_good_one_stays_in_force(broken, said):
    memory, outcomes = None, []
    for text in ("1: [huge]", broken, "1: [snug]"):
        made = decision(OFFERS, FOUR, priorities(text), memory=memory, expander=("priority",))
        memory = replace(made.memory, bookings=(), promises={})
        outcomes.append((bought(made.plan), [said in each.message for each in made.plan.oddities]))
    assert outcomes == [({"huge": 1}, []), ({"huge": 1}, [True]), ({"snug": 4}, [])]


def test_balancing_fills_the_smaller_group_first():
    full = [[node(name), pod(f"on-{name}", WHOLE, on=name)] for name in "xy"]
    groups = [group("a", "m5.xlarge", price=1, members="xy"), twins()[1]]
    assert buying(groups, full, pods(4, WHOLE))(policy(BALANCE)) == {"a": 1, "b": 3}


def test_balancing_passes_over_a_group_that_the_pods_cannot_use():
    assert buying(twins(), ONE_FOR_EACH_ZONE[0])(policy(BALANCE)) == {"a": 3}


def test_one_ready_node_is_enough_without_scale_up_from_zero():
    scenario = buying(twins(), node("n"), pods(2, WHOLE))
    assert scenario(policy("--scale-up-from-zero=false")) == {"a": 1}
