"""Each flag of the Reports section changes what is observed. Every case runs with the flag and without it."""

from pathlib import Path

import httpx2
import pytest

from tests.builders import pod
from tests.control.worlds import failing, intercept
from tests.report.stories import CA, two_underused_nodes, with_a_pod_too_large
from tests.rig.ports import LOOPBACK, free_port
from trimtab.model.commands import ListGroups
from trimtab.model.errors import BadInput, Unreachable

TO_FILE = ("--logtostderr=false", "--log-file=log")


def health_once_stalled(watched):
    watched.run(5)
    watched.world.clock.now += 90
    return watched.get("/health-check").status


def health_once_listings_fail(watched):
    watched.run(5)
    intercept(watched.world, ListGroups, failing(Unreachable("down")))
    watched.run(200)
    return watched.get("/health-check").status


def health_with_no_first_plan(watched):
    intercept(watched.world, ListGroups, failing(Unreachable("down")))
    watched.run(1000)
    return watched.get("/health-check").status


def cluster_names(watched):
    watched.run(5)
    [build] = watched.metrics("trimtab_build_info")
    return build.split('"')[1], watched.logged()[0].get("cluster")


def group_maximum(watched):
    watched.run(5)
    return watched.metrics(CA).get('node_group_max_count{node_group="cpu"}')


def removal_latencies(watched):
    """The second node has to wait out the cooldown after the first."""
    two_underused_nodes(watched).run(700)
    return watched.metrics(f"{CA}node_removal_latency_seconds_sum")


def event_subjects(watched):
    watched.cluster.put(pod("web"))
    watched.run(5)
    return {each["involvedObject"]["kind"] for each in watched.events()}


def refusals_in_six_minutes(watched):
    return len(with_a_pod_too_large(watched, 355).events("NotTriggerScaleUp"))


def levels_on_stderr(watched):
    return {line["level"] for line in with_a_pod_too_large(watched).logged()}


def start_of_log(watched):
    return with_a_pod_too_large(watched).stderr()[:5]


def is_logged_to_file(watched):
    with_a_pod_too_large(watched)
    return Path("log").exists() and "made the first plan" in Path("log").read_text()


def snapshotz(watched):
    """Not elected yet, so it answers at once."""
    return getattr(watched.get("/snapshotz"), "status", 404)


def page_from_outside(watched):
    return getattr(watched.get("/", is_local=False), "status", 404)


# The flag: the flags it comes after, what to look at, and what is seen without it and with it.
CASES = {
    "--max-inactivity=1m": ((), health_once_stalled, 200, 500),
    "--max-failing-time=1m": ((), health_once_listings_fail, 200, 500),
    "--max-startup-time=16m": ((), health_with_no_first_plan, 200, 500),
    "--debugging-snapshot-enabled": ((), snapshotz, 404, 503),
    "--status-page=open": ((), page_from_outside, 403, 200),
    "--status-page=off": ((), page_from_outside, 403, 404),
    "--cluster-name=prod": ((), cluster_names, ("", None), ("prod", "prod")),
    "--emit-per-nodegroup-metrics": ((), group_maximum, None, 20),
    "--node-removal-latency-tracking-enabled": (
        ("--scale-down-delay-after-delete=1m",),
        removal_latencies,
        {},
        {'{delay_reason="none",deleted="true"}': 0, '{delay_reason="NotUnneededOtherReason",deleted="true"}': 50},
    ),
    "--write-status-configmap=false": ((), event_subjects, {"Pod", "ConfigMap"}, {"Pod"}),
    "--record-duplicated-events": ((), refusals_in_six_minutes, 2, 36),
    "-v=4": ((), levels_on_stderr, {"info", "warning"}, {"debug", "info", "warning"}),
    "--logging-format=json": (("--logging-format=text",), start_of_log, "time=", '{"tim'),
    "--logtostderr=false": (("--log-file=log",), is_logged_to_file, False, True),
    "--log-file=log": (("--logtostderr=false",), is_logged_to_file, False, True),
    "--alsologtostderr": ((*TO_FILE, "--stderrthreshold=error"), levels_on_stderr, set(), {"info", "warning"}),
    "--stderrthreshold=WARNING": (("-v=4",), levels_on_stderr, {"debug", "info", "warning"}, {"warning"}),
}
COVERED = {"address", *(flag.lstrip("-").partition("=")[0] for flag in CASES)}


@pytest.mark.parametrize("flag", CASES)
def test_the_flag_takes_effect(watch, monkeypatch, tmp_path, flag):
    monkeypatch.chdir(tmp_path)
    others, look, without, with_it = CASES[flag]
    assert look(watch(*others)) == without
    assert look(watch(*others, flag)) == with_it


def test_the_pages_are_served_at_the_address(watch):
    address = f"{LOOPBACK}:{free_port()}"
    watch(f"--address={address}", listen=True)
    answers = [httpx2.get(f"http://{address}/{page}", trust_env=False) for page in ("health-check", "snapshotz")]
    assert [(each.status_code, each.text) for each in answers] == [
        (200, "OK"),
        (404, "try /metrics or /health-check or /"),
    ]


def test_a_log_file_that_cannot_be_opened_is_bad_input(watch, tmp_path):
    with pytest.raises(BadInput, match=r"--log-file=.*Is a directory"):
        watch("--logtostderr=false", f"--log-file={tmp_path}")
