"""The ConfigMaps that steer a running controller, and the commands that write them."""

import json

import pytest

from tests.rig import rbac
from tests.rig.rig import STATUS
from tests.rig.waiting import wait_for

CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps"
PRIORITIES = "cluster-autoscaler-priority-expander"
ALONE = "--leader-elect=false"
ONE_A_NODE = {"cpu": "1500m"}


def paused(trimtab, group, direction):
    return trimtab.metric(f'trimtab_paused{{direction="{direction}",node_group="{group}"}}')


def test_a_pause_takes_hold_shows_and_survives_a_restart(rig):
    rig.aws.create_group("cpu", "m5.large")
    first = rig.trimtab(ALONE)
    wait_for(lambda: "cpu" in str(rig.kube.find(STATUS)), "the group in the status")

    typo = rig.command("pause", "cpus")
    assert (typo.returncode, "did you mean cpu?" in typo.stderr) == (2, True)
    done = rig.command("pause", "cpu", "--direction=up", "--for=2h", "--reason=a <new> driver")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("Paused scale-up of cpu for ")
    wait_for(lambda: paused(first, "cpu", "up"), "the pause in the metrics")
    wait_for(lambda: "a <new> driver" in rig.kube.get(STATUS)["data"]["status"], "the pause in the status")

    first.kill()
    rig.deploy("web", requests=ONE_A_NODE)
    second = rig.trimtab(ALONE)
    wait_for(lambda: second.logged(msg="cannot place pods"), "the pod to be refused")
    [unplaced] = json.loads(rig.command("plan", "-ojson").stdout)["unplaced"]
    assert (rig.aws.sizes(), unplaced["reasons"][0]["reason"]) == ({}, "Paused")

    assert rig.command("resume").stdout == "Nothing is paused.\n"
    rig.wait_running(1)


def test_a_role_that_may_only_get_the_config_map_still_feels_the_brake(rig):
    rbac.create_account(rig.kube, rig.namespace, rbac.without("configmaps"))
    token = rbac.request_token(rig.kube, 3600, rig.namespace)
    kubeconfig = rig.control_plane.write_kubeconfig(rig.kubeconfig.with_name("narrow"), token)
    rig.aws.create_group("cpu", "m5.large")
    trimtab = rig.trimtab(ALONE, f"--kubeconfig={kubeconfig}")
    trimtab.wait_loops(1)
    assert rig.command("pause").returncode == 0
    wait_for(lambda: paused(trimtab, "", "down"), "the pause")


@pytest.fixture
def priorities(rig):
    rig.kube.create(
        CONFIG_MAPS, {"metadata": {"name": PRIORITIES}, "data": {"priorities": "10: ['[.]large']\n1: [.*]"}}
    )
    yield lambda text: rig.kube.patch(f"{CONFIG_MAPS}/{PRIORITIES}", {"data": {"priorities": text}})
    rig.kube.delete(f"{CONFIG_MAPS}/{PRIORITIES}")


def test_priorities_are_reloaded_live_and_a_broken_edit_changes_nothing(rig, priorities):
    for kind in ("m5.large", "m5.xlarge", "m5.2xlarge"):
        rig.aws.create_group(kind, kind)
    trimtab = rig.trimtab("--expander=priority,cheapest")
    rig.deploy("first", requests=ONE_A_NODE)
    rig.wait_running(1)

    priorities("20:\n- 2xlarge$")
    trimtab.wait_loops()
    priorities("20:\n- '*m5*'")
    [said] = wait_for(lambda: trimtab.logged(what="the priority ConfigMap"), "the complaint")
    rig.deploy("web", requests=ONE_A_NODE)
    rig.wait_running(2)

    assert rig.aws.sizes() == {"m5.large": 1, "m5.2xlarge": 1}
    assert "'*m5*' is not a regular expression" in said["detail"]
