"""When /health-check asks for a restart."""

from trimtab.report.run.liveness import Liveness


def started(max_startup=1200):
    return Liveness(0, max_inactivity=600, max_failing=900, max_startup=max_startup)


def test_a_stalled_loop_fails():
    liveness = started()
    liveness.stepped(0, leading=True, planned=True)
    assert liveness.check(599).status == 200
    assert b"has not run" in liveness.check(601).body


def test_a_leader_that_stops_planning_fails():
    liveness = started()
    liveness.stepped(0, leading=True, planned=True)
    liveness.stepped(899, leading=True, planned=False)
    assert liveness.check(899).status == 200
    assert b"no loop has succeeded" in liveness.check(901).body


def test_a_standby_passes_and_gets_the_start_up_time_once_elected():
    liveness = started()
    liveness.stepped(5000, leading=False, planned=False)
    liveness.stepped(5001, leading=True, planned=False)
    assert [liveness.check(now).status for now in (6199, 6201)] == [200, 500]


def test_the_start_up_time_is_no_shorter_than_the_limits_it_stands_in_for():
    assert [started(max_startup=1).check(now).status for now in (899, 901)] == [200, 500]
