"""A dry run, with the test playing the live autoscaler."""

import pytest

from tests.builders import group, pod
from tests.report.stories import CA, two_underused_nodes

GROUPS = [group("cpu", "m5.xlarge", price=1), group("dear", "m5.2xlarge", price=5)]


@pytest.fixture
def shadow(watch):
    watched = watch("--dry-run", groups=GROUPS)
    watched.run(5)
    return watched


def verdicts(watched, *fields):
    found = [line for line in watched.logged() if "outcome" in line]
    assert sum(watched.metrics("trimtab_shadow_comparisons_total").values()) == len(found)
    return [tuple(line.get(field) for field in ("outcome", *fields)) for line in found]


def want_two_nodes(watched):
    watched.cluster.deploy(pod("web", {"cpu": 3}), 2)
    watched.run(30)


def test_it_says_once_what_it_would_add_and_leaves_the_live_ones_series_and_events_alone(shadow):
    want_two_nodes(shadow)
    assert [(line["group"], line["add"]) for line in shadow.logged("would add")] == [("cpu", 2)]
    assert shadow.metrics("trimtab_shadow_would_add_nodes") == {'{node_group="cpu"}': 2, '{node_group="dear"}': 0}
    assert shadow.metrics("trimtab_shadow_")['unschedulable_pods_count{type="unschedulable"}'] == 2
    assert (shadow.metrics(CA), shadow.events(), shadow.logged("adding nodes")) == ({}, [], [])


def test_the_same_purchase_made_over_two_loops_agrees(shadow):
    want_two_nodes(shadow)
    for size in (1, 2):
        shadow.cloud.resize("cpu", size - 1, size)
        shadow.run(20)
    shadow.run(300)
    assert (verdicts(shadow, "live"), len(shadow.logged("would add"))) == ([("same", "2 x cpu")], 1)


@pytest.mark.parametrize(("name", "size", "cost"), [("dear", 1, 5), ("cpu", 3, 3)])
def test_another_group_or_number_is_reported_with_both_costs(shadow, name, size, cost):
    want_two_nodes(shadow)
    shadow.cloud.resize(name, 0, size)
    shadow.run(300)
    assert verdicts(shadow, "live", "trimtab") == [("different", f"{size} x {name}", "2 x cpu")]
    assert shadow.metrics("trimtab_shadow_added_hourly_cost_dollars_total") == {
        '{by="live"}': cost,
        '{by="trimtab"}': 2,
    }


def test_too_few_is_reported_once_the_live_one_has_had_its_time(shadow):
    want_two_nodes(shadow)
    shadow.cloud.resize("cpu", 0, 1)
    shadow.run(500)
    assert verdicts(shadow, "live") == [("different", "1 x cpu")]


def test_growth_with_no_need(shadow):
    shadow.cloud.resize("cpu", 0, 1)
    shadow.run(30)
    assert verdicts(shadow, "trimtab") == [("only_live", "nothing")]


def test_pods_and_their_nodes_that_both_come_between_two_plans_are_no_disagreement(watch):
    shadow = watch("--dry-run", "--frequent-loops-enabled=false", groups=GROUPS)
    shadow.run(5)
    shadow.cloud.resize("cpu", 0, 2)
    want_two_nodes(shadow)
    assert verdicts(shadow) == [("sooner",)]
    assert not any(shadow.metrics("trimtab_shadow_added_hourly_cost_dollars_total").values())


def test_a_live_autoscaler_that_does_nothing_is_reported_once_after_a_fair_time(shadow):
    want_two_nodes(shadow)
    shadow.run(80)
    assert not verdicts(shadow)
    shadow.run(600)
    assert verdicts(shadow, "trimtab") == [("only_trimtab", "2 x cpu")]


def taint(watched, name):
    watched.cluster.mark_node(name, name, True, 0)
    watched.run(20)


def removals(watched, *fields):
    return verdicts(watched, "node", *fields)[1:]  # The first is of the story's own purchase.


def test_one_removal_agrees_and_the_other_never_comes(shadow):
    two_underused_nodes(shadow).run(700)
    assert [line["node"] for line in shadow.logged("would remove")] == ["cpu-1", "cpu-2"]
    assert shadow.metrics("trimtab_shadow_would_remove_nodes")['{node_group="cpu"}'] == 2
    taint(shadow, "cpu-1")
    shadow.cloud.terminate("cpu", "cpu-1")
    shadow.run(2000)
    assert removals(shadow) == [("same", "cpu-1"), ("only_trimtab", "cpu-2")]
    assert len(shadow.logged("would remove")) == 2


def test_a_removal_ahead_of_our_timer_is_only_sooner(shadow):
    two_underused_nodes(shadow).run(100)
    taint(shadow, "cpu-1")
    assert removals(shadow) == [("sooner", "cpu-1")]


@pytest.mark.parametrize("taint_seen", [True, False])
def test_the_removal_of_a_node_that_we_would_keep_comes_with_our_reason(shadow, taint_seen):
    shadow.cloud.resize("cpu", 0, 1)
    shadow.run(61)
    shadow.cluster.put(pod("bare", on="cpu-1", owner=None))
    shadow.run(20)
    if taint_seen:
        taint(shadow, "cpu-1")
    shadow.cloud.terminate("cpu", "cpu-1")
    shadow.run(60)
    assert removals(shadow, "why") == [("only_live", "cpu-1", "ns/bare has no controller to recreate it")]
