"""When /health-check asks for a restart."""

import time

from trimtab.report.server import Liveness


def started():
    return Liveness(max_inactivity=600, max_failing=900, max_startup=1200), time.monotonic()


def test_a_stalled_loop_fails():
    liveness, now = started()
    liveness.stepped(now, leading=True, planned=True)
    assert not liveness.problem(now + 599)
    assert "has not run" in liveness.problem(now + 601)


def test_a_leader_that_stops_planning_fails():
    liveness, now = started()
    liveness.stepped(now, leading=True, planned=True)
    liveness.stepped(now + 899, leading=True, planned=False)
    assert not liveness.problem(now + 899)
    assert "no loop has succeeded" in liveness.problem(now + 901)


def test_a_standby_passes_and_gets_the_start_up_time_once_elected():
    liveness, now = started()
    liveness.stepped(now + 5000, leading=False, planned=False)
    liveness.stepped(now + 6199, leading=True, planned=False)
    assert not liveness.problem(now + 6199)
    assert liveness.problem(now + 6201)
