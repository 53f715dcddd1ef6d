"""What a tenant can put into the cluster does not stop trimtab, and no secret comes out of it."""

import json

import pytest

from tests.fuzz.fuzzer import CONTROL
from tests.rig.rig import STATUS
from tests.rig.waiting import wait_for
from trimtab.kube.client.api import Api
from trimtab.kube.client.config import load_config
from trimtab.model.errors import Refused

CANARY = "CANARY"
PODS = "/api/v1/namespaces/default/pods"


def add_pod(rig, name, cpu, **spec):
    secret = {"env": [{"name": "KEY", "value": CANARY}], "command": [CANARY], "args": [CANARY]}
    container = {"name": "main", "image": "pause", "resources": {"requests": {"cpu": cpu}}} | secret
    metadata = {
        "name": name,
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(container)},
    }
    rig.kube.create(PODS, {"metadata": metadata, "spec": {"containers": [container]} | spec})


@pytest.fixture
def deep_pod(rig):
    """The rig's own client cannot decode it, so it must go before the sweep."""
    add_pod(rig, "deep", "1000")
    entry = {"manager": "m", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": "DEEP"}
    patch = json.dumps({"metadata": {"managedFields": [entry]}}).replace('"DEEP"', '{"f:a":' * 2000 + "{}" + "}" * 2000)
    headers = {"Content-Type": "application/merge-patch+json"}
    assert rig.kube.http.patch(f"{PODS}/deep", content=patch, headers=headers).text.count('"f:a"') == 2000
    yield
    rig.kube.http.delete(f"{PODS}/deep").raise_for_status()


def test_odd_pods_hold_nothing_up_forge_no_line_and_no_secret_is_shown_anywhere(rig, deep_pod):
    rig.aws.create_group("cpu", "m5.xlarge")
    add_pod(rig, "huge", "9e15", tolerations=[{"key": f"k{n}", "operator": "Exists"} for n in range(10_000)])
    forged = {"claimName": f"{CONTROL}\ntime=0 level=info msg=forged"}
    add_pod(rig, "forger", "1m", volumes=[{"name": "data", "persistentVolumeClaim": forged}])
    add_pod(rig, "web", "1")
    keys = {"AWS_ACCESS_KEY_ID": CANARY, "AWS_SECRET_ACCESS_KEY": CANARY, "AWS_SESSION_TOKEN": CANARY}
    rig.control_plane.write_kubeconfig(rig.kubeconfig, token := rig.token())

    trimtab = rig.trimtab("-v=10", "--debugging-snapshot-enabled", env=keys)

    def events():
        return json.dumps(rig.kube.list("/api/v1/events", fieldSelector="source=cluster-autoscaler"))

    wait_for(lambda: rig.kube.get(f"{PODS}/web")["status"]["phase"] == "Running", "the sound pod to run")
    wait_for(lambda: all(f'"{name}"' in events() for name in ("deep", "huge", "forger", "web")), "each pod's event")
    assert "msg=forged" in trimtab.log()
    assert not trimtab.logged(msg="forged")
    assert all(line.isprintable() for line in trimtab.log().split("\n"))

    about_pods = {"log": trimtab.log(), "events": events(), "/snapshotz": trimtab.get("/snapshotz").text}
    about_pods["/"] = trimtab.get("/").text
    for command in (("snapshot",), ("explain", "pod", "default/huge")):
        done = rig.command(*command, env=keys)
        about_pods[command[0]] = done.stdout + done.stderr
    others = {path: trimtab.get(path).text for path in ("/metrics", "/health-check")}
    others["status"] = json.dumps(rig.kube.get(STATUS))
    assert [name for name, text in about_pods.items() if "default/huge" not in text and '"web"' not in text] == []
    assert [name for name, text in (about_pods | others).items() if CANARY in text or token in text] == []


def test_a_refused_edit_of_a_pod_does_not_quote_its_environment(rig):
    add_pod(rig, "web", "1", schedulerName="none")
    edited = rig.kube.get(f"{PODS}/web")
    edited["spec"]["containers"][0]["env"][0]["value"] = "as a webhook might change it"
    assert CANARY in rig.kube.http.put(f"{PODS}/web", json=edited).text

    with pytest.raises(Refused, match="may not change") as caught:
        Api(load_config(str(rig.admin_kubeconfig))).write("PUT", f"{PODS}/web", edited)
    assert CANARY not in str(caught.value)
