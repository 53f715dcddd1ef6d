"""What one release leaves in the status ConfigMap, the next must read."""

import pytest

from tests.rig.tools import ROOT
from trimtab.kube.stored import read_bookings
from trimtab.model.errors import Refused
from trimtab.model.memory import Booking


def test_version_1_still_opens():
    stored = (ROOT / "tests/fixtures/state-v1.json").read_text()
    assert read_bookings({"data": {"trimtab-state": stored}}) == (
        Booking("cpu", 2, {"0a1b2c3d4e5f": 2, "f5e4d3c2b1a0": 1}),
        Booking("gpu", 1, {"00ff00ff00ff": 1}),
    )


@pytest.mark.parametrize("config_map", [{}, {"data": None}, {"data": {"status": "Cluster Autoscaler's"}}])
def test_a_config_map_that_is_not_ours_holds_no_bookings(config_map):
    assert read_bookings(config_map) == ()


@pytest.mark.parametrize(
    "stored", ["{", '{"version":2}', '{"version":1,"bookings":[{"group":"cpu","nodes":1,"seats":{"a":0}}]}']
)
def test_state_that_is_broken_or_newer_is_refused(stored):
    with pytest.raises(Refused, match="will be replaced"):
        read_bookings({"data": {"trimtab-state": stored}})
