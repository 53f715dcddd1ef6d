"""The status ConfigMap, as scripts written for Cluster Autoscaler read it."""

import pytest
import yaml

from tests.builders import NOW, decision, group, node, pod
from trimtab.kube.codec.times import format_time
from trimtab.kube.status_map.lessons import MOST_BYTES
from trimtab.kube.status_map.status import write_status
from trimtab.model.controls import Controls, Pause
from trimtab.model.memory import Backoff, Memory

CPU = group("cpu", "m5.xlarge", members=["idle"])


def written(config_map, *objects, groups=(CPU,), now=NOW, memory=None):
    decided = decision(groups, *objects, now=now, memory=memory or Memory())
    write_status(config_map, decided.plan, decided.memory, now)
    return yaml.safe_load(config_map["data"]["status"])


def test_before_the_first_plan_it_is_initializing_and_other_keys_stay():
    config_map = {"metadata": {}, "data": {"other": "kept"}}
    write_status(config_map, None, Memory(), NOW)
    time = config_map["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/last-updated"]
    assert yaml.safe_load(config_map["data"]["status"]) == {"autoscalerStatus": "Initializing", "time": time}
    assert (time, config_map["data"]["other"]) == ("2027-01-15 08:00:00.000000 +0000 UTC", "kept")


def test_a_group_in_full():
    times = dict.fromkeys(("lastProbeTime", "lastTransitionTime"), format_time(NOW))
    registered = {
        "total": 1,
        "ready": 1,
        "notStarted": 0,
        "suspended": 0,
        "unready": {"total": 0, "resourceUnready": 0},
    }
    counts = {"registered": registered, "unregistered": 0, "longUnregistered": 0}
    sizes = {"cloudProviderTarget": 1, "minSize": 0, "maxSize": 20}
    assert written({"metadata": {}}, node("idle"))["nodeGroups"] == [
        {
            "name": "cpu",
            "health": {"status": "Healthy", "nodeCounts": counts} | sizes | times,
            "scaleUp": {"status": "NoActivity", "backoffInfo": {}} | times,
            "scaleDown": {"status": "CandidatesPresent", "candidates": 1} | times,
        }
    ]


def test_only_a_condition_that_changes_gets_a_new_transition_time():
    config_map = {"metadata": {}}
    written(config_map, node("idle"))
    status = written(config_map, node("idle"), pod("busy", {"cpu": 3}, on="idle"), now=NOW + 60)
    for scope in (status["clusterWide"], status["nodeGroups"][0]):
        changed = [scope[name]["lastTransitionTime"] for name in ("health", "scaleUp", "scaleDown")]
        assert changed == [format_time(NOW), format_time(NOW), format_time(NOW + 60)]


def test_what_was_last_written_stands_in_for_the_text_only_while_that_is_the_same():
    def write(config_map, now, *objects, last=None):
        decided = decision([CPU], node("idle"), *objects, now=now, memory=Memory())
        return write_status(config_map, decided.plan, decided.memory, now, last)

    ours, parsed, busy = {"metadata": {}}, {"metadata": {}}, pod("busy", {"cpu": 3}, on="idle")
    last = write(ours, NOW)
    write(parsed, NOW)
    last = write(ours, NOW + 60, busy, last=last)
    assert last.text == write(parsed, NOW + 60, busy).text

    for config_map in (ours, parsed):  # By another replica, while it led.
        write(config_map, NOW + 120)
    assert write(ours, NOW + 180, busy, last=last).text == write(parsed, NOW + 180, busy).text


@pytest.mark.parametrize("old", ["Cluster-autoscaler status at 2020:\n  Health: Healthy", "{", "", "clusterWide: [1]"])
def test_a_status_that_cannot_be_read_is_replaced(old):
    status = written({"metadata": {}, "data": {"status": old}}, node("idle"))
    assert status["clusterWide"]["health"]["lastTransitionTime"] == format_time(NOW)


def test_a_backoff_has_its_code_and_at_most_500_bytes_of_its_cause():
    memory = Memory(backoffs={"cpu": Backoff(NOW, 300, "x" + "\u00e9" * 400, "timeout")})
    scale_up = written({"metadata": {}}, node("idle"), memory=memory)["nodeGroups"][0]["scaleUp"]
    assert scale_up["status"] == "Backoff"
    assert scale_up["backoffInfo"] == {"errorCode": "timeout", "errorMessage": "x" + "\u00e9" * 249}


def test_too_many_unready_nodes_make_the_group_and_the_cluster_unhealthy():
    names = list("abcd")
    status = written({"metadata": {}}, [node(n, ready=False) for n in names], groups=[group("m5.large", members=names)])
    [broken] = status["nodeGroups"]
    assert {each["status"] for each in (status["clusterWide"]["health"], broken["health"], broken["scaleUp"])} == {
        "Unhealthy"
    }
    assert status["message"] == "Scaling is halted: 4 of the cluster's 4 nodes are unready."


def test_pauses_are_listed_and_put_into_words():
    status = written({"metadata": {}}, Controls(pauses=(Pause("down"), Pause("up", "cpu", NOW + 60, "a: b"))))
    until = format_time(NOW + 60)
    assert status["pauses"] == [
        {"direction": "down"},
        {"direction": "up", "nodeGroup": "cpu", "until": until, "reason": "a: b"},
    ]
    assert status["message"] == f"Scale-down of all groups is paused. Scale-up of cpu is paused until {until}: a: b."


def test_quiet_groups_are_left_out_before_the_stored_state_would_be_lost():
    groups = [group(f"empty-{number:03}", "m5.xlarge") for number in range(800)] + [group("z", "m5.xlarge", size=1)]
    config_map = {"metadata": {}, "data": {"stored": "x" * (MOST_BYTES + 200_000)}}
    status = written(config_map, groups=groups)
    assert sum(map(len, config_map["data"].values())) < 1 << 20
    assert status["nodeGroups"][-1]["name"] == "z"
    assert 200 < len(status["nodeGroups"]) == len(groups) - status["nodeGroupsOmitted"]
