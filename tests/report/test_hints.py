"""The help in pod events, and what it may cost the loop."""

import itertools

from tests.builders import GPU, group, pod
from tests.control.worlds import world_of
from trimtab.model.notices import Planned
from trimtab.plan.planner import plan
from trimtab.report.explain import case
from trimtab.report.run.hints import BURST, SHARE, Hints


def test_an_event_names_a_type_that_would_fit(watch):
    watched = watch()
    watched.cluster.put(pod("model", {GPU: 1}))
    watched.run(5)
    [(_, message)] = watched.told("NotTriggerScaleUp")
    assert "; help: no group has nvidia.com/gpu; g4dn.xlarge would fit, at ~$" in message


def test_the_help_survives_however_many_groups_refuse(watch):
    watched = watch(
        groups=[group(f"{n}-{'x' * 250}", "m5.large", max_size=0) for n in range(3)]
        + [group("m5.xlarge", max_size=0), *(group(f"{n}-{'y' * 250}", "t3.micro") for n in range(2))]
    )
    watched.cluster.put(pod("web", {"cpu": 1, "memory": "10Gi"}))
    watched.run(5)
    [(_, message)] = watched.told("NotTriggerScaleUp")
    assert message.endswith("...; help: raise m5.xlarge's maximum to 1")


def planning_again(monkeypatch, workloads, seconds_each, minutes):
    """How often the hints plan, if each time takes that long."""
    world, plans, real = world_of(group("m5.4xlarge", max_size=0), scan_interval=30), itertools.count(), plan
    late = [0]

    def slow(*arguments):
        late[0] += seconds_each
        next(plans)
        return real(*arguments)

    monkeypatch.setattr(case, "plan", slow)
    hints = Hints(world.controller, lambda *_: (), lambda: world.clock.now + late[0])
    world.on_notice = lambda notice: isinstance(notice, Planned) and hints.planned(notice, seconds_each)
    for number in range(workloads):
        world.cluster.put(pod(f"p{number}", {"cpu": 1 + number / 10}))
    world.run(minutes * 60)
    return next(plans)


def test_a_finding_stands_for_five_minutes(monkeypatch):
    assert planning_again(monkeypatch, 1, 0, 4) * 2 == planning_again(monkeypatch, 1, 0, 9) > 0


def test_slow_plans_take_no_more_than_their_share_of_the_loop(monkeypatch):
    assert 0 < planning_again(monkeypatch, 6, 0.7, 4) * 0.7 <= BURST + SHARE * 250


def test_a_plan_that_would_outlast_all_the_credit_is_never_begun(monkeypatch):
    assert planning_again(monkeypatch, 1, 2 * BURST, 4) == 0
