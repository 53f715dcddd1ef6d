"""Any write may be the last before a crash."""

import pytest

from tests.simulation.plants import PLANTS, Plant, planted
from tests.simulation.scenarios import FOUND, LIFECYCLES
from tests.simulation.search import with_every_crash
from trimtab.cloud.aws.sizing import Sizing


def assert_sound(story):
    for _, run in with_every_crash(story):
        pytest.fail(run.told(), pytrace=False)


@pytest.mark.parametrize("name", LIFECYCLES)
def test_a_crash_at_any_write_does_no_harm_to(name):
    assert_sound(LIFECYCLES[name])


@pytest.mark.parametrize("bug", FOUND)
def test_it_no_longer(bug):
    assert_sound(FOUND[bug])
    with planted(PLANTS[bug]):
        assert any(violation.invariant == PLANTS[bug].breaks for violation, _ in with_every_crash(FOUND[bug]))


def test_lifting_protection_into_its_own_scale_in_would_end_a_busy_node():
    story = LIFECYCLES["a launch that is withdrawn as a protected instance slips in"]
    with planted(Plant("undrained", 0, Sizing._lift, "self.own_writes.may_have_set(group, units.desired)", "False")):
        assert any(violation.invariant == "undrained" for violation, _ in with_every_crash(story))
