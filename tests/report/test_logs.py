"""The log tells of each change once, and a fault in a report stays there."""

from tests.builders import group, pod
from tests.control.worlds import failing, intercept, pending
from tests.report.stories import set_ready, with_a_pod_too_large
from trimtab.model.commands import Resize
from trimtab.model.controls import Controls, Pause, Reset
from trimtab.model.errors import Refused
from trimtab.report.metrics.page import Metrics
from trimtab.report.run import journal


def messages(watched, *words):
    return [line["msg"] for line in watched.logged() if any(word in line["msg"] for word in words)]


def test_a_halt_and_a_pause_are_logged_as_they_begin_and_end(watch):
    watched = watch()
    watched.cluster.put(Controls(pauses=(Pause("up", "cpu", watched.world.clock.now + 100, "a bad image"),)))
    set_ready(watched, False)
    set_ready(watched, True)
    watched.run(100)
    assert messages(watched, "scaling", "pause") == ["scaling is halted", "pause began", "scaling again", "pause ended"]
    assert watched.logged("pause began")[0]["reason"] == "a bad image"


def test_a_backoff_is_logged_and_so_is_forgetting_it(watch):
    watched = watch()
    intercept(watched.world, Resize, failing(Refused("denied"), times=1))
    watched.cluster.put(pod("web"))
    watched.run(60)
    watched.cluster.put(Controls(resets=(Reset("1", "backoff", "cpu"),)))
    watched.run(60)
    assert messages(watched, "back", "resized") == ["backing off", "forgot the backoff", "resized group"]


def test_text_from_users_cannot_forge_a_line(watch):
    watched = watch("--logging-format=text")
    watched.cluster.put(Controls(pauses=(Pause("up", reason='x"\nlevel=error\x1b[2J'),)))
    with_a_pod_too_large(watched)
    assert all(line.startswith("time=") and line.isprintable() for line in watched.stderr().splitlines())


def test_a_report_that_fails_stops_neither_scaling_nor_the_other_reports(watch, monkeypatch):
    monkeypatch.setattr(Metrics, "record", lambda *_: 1 / 0)
    watched = watch(faults=1)
    watched.cluster.put(pod("web"))
    watched.run(100)
    assert not pending(watched.world)
    assert watched.events("TriggeredScaleUp") and watched.logged("resized group")


def test_a_flood_of_unplaced_workloads_is_logged_over_several_plans_and_each_once(watch, monkeypatch):
    monkeypatch.setattr(journal, "_MOST_UNPLACED", 2)
    watched = watch()
    for number in range(5):
        watched.cluster.put(pod(f"job{number}-0", {"cpu": 100 + number}))
    watched.run(5)
    assert len(watched.logged("cannot place pods")) == 2
    watched.run(60)
    assert sorted(line["pods"] for line in watched.logged("cannot place pods")) == [f"ns/job{n}-0" for n in range(5)]


def test_many_groups_that_a_pod_does_not_select_do_not_hide_the_one_that_it_does(watch):
    others = [group(f"general-{number}", "m5.xlarge") for number in range(8)]
    watched = watch(groups=[*others, group("wanted", "m5.xlarge", max_size=0, zones="b")])
    watched.cluster.put(pod("web", nodeSelector={"topology.kubernetes.io/zone": "us-east-1b"}))
    watched.run(5)
    assert watched.logged("cannot place pods")[0]["why"].startswith("wanted: ")
