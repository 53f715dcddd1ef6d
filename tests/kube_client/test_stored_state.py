"""What one release leaves in the status ConfigMap, the next must read."""

import pytest

from tests.rig.tools import ROOT
from trimtab.kube.status_map.controls import read_controls
from trimtab.kube.status_map.stored import read_state, write_state
from trimtab.model.controls import Controls, Pause, Reset
from trimtab.model.memory import Booking, Memory, Replacement, Settling

STATE = (ROOT / "tests/fixtures/state-v1.json").read_text()


def test_version_1_of_the_state_still_opens():
    memory = Memory(
        bookings=(Booking("cpu", 2, {"0a1b2c3d4e5f": 2, "f5e4d3c2b1a0": 1}), Booking("gpu", 1, {"00ff00ff00ff": 1})),
        priorities=((50, (".*spot.*",)), (10, (".*",))),
        resets_done=("0123456789ab",),
        broken_drains=(1800000000.5,),
        replacement=Replacement(("a", "b"), {"cpu": 1}, 0.5, 1800003600),
        settling=Settling("0123456789ab", 12.5, 1),
    )
    assert read_state({"trimtab-state": STATE}) == (memory, [])
    write_state(config_map := {"data": {}}, memory)
    assert read_state(config_map["data"]) == (memory, [])


def test_version_1_of_the_controls_still_opens():
    assert read_controls((ROOT / "tests/fixtures/controls-v1.json").read_text()) == Controls(
        pauses=(Pause("up", "gpu", 1800003600, "driver roll-out"), Pause("down")),
        resets=(Reset("0123456789ab", "backoff", "gpu"),),
    )


def test_a_config_map_that_is_not_ours_holds_nothing():
    assert read_state({"status": "Cluster Autoscaler's"}) == (Memory(), [])
    assert read_controls(None) == Controls()


@pytest.mark.parametrize(
    "stored", ["{", '{"version":2}', '{"version":1,"bookings":[{"group":"cpu","nodes":1,"seats":{"a":0}}]}']
)
def test_state_that_is_broken_or_newer_is_named(stored):
    memory, [fault] = read_state({"trimtab-state": stored})
    assert memory == Memory()
    assert "will be replaced" in fault


def test_broken_templates_do_not_cost_the_bookings():
    memory, faults = read_state({"trimtab-state": STATE, "trimtab-templates": "{"})
    assert (len(memory.bookings), len(faults)) == (2, 1)


def test_bookings_beyond_what_a_config_map_holds_are_left_out():
    bookings = tuple(Booking("g" * 200, 1, {f"{number:012}": 1}) for number in range(10_000))
    write_state(config_map := {"data": {}}, Memory(bookings=bookings))
    assert len(config_map["data"]["trimtab-state"]) < 250_000
    assert read_state(config_map["data"])[0].bookings[:100] == bookings[:100]


@pytest.mark.parametrize("stored", ["", "{", '{"version":2}', '{"version":1,"pauses":[{"direction":"sideways"}]}'])
def test_controls_that_cannot_be_read_pause_everything(stored):
    assert [(each.direction, each.group) for each in read_controls(stored).pauses] == [("up", ""), ("down", "")]
