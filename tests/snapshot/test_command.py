"""`trimtab snapshot`, and `plan -f` on what it prints."""

import gzip
import json

import pytest
import yaml

from tests.builders import ROOT, pod_json
from tests.cli.conftest import planned, saved, trimtab  # noqa: F401
from tests.cli.manifests import added, node_group, pending, template, workload
from tests.snapshot.test_format import FIXTURE

# ruff: noqa: F811


def decision(document):
    return {key: value for key, value in document.items() if key not in ("assumptions", "seconds")}


def test_files_can_be_saved_as_one_with_their_flags_prices_and_vendors(trimtab, planned, saved):
    prices = saved("instance_type,usd_per_hour\ng4ad.xlarge,7\n")
    vendors = saved(
        {
            "apiVersion": "trimtab/v1",
            "kind": "Accelerators",
            "vendors": [{"name": "amd", "advertises": {"a/b": "device"}}],
        }
    )
    flags = "-f", ROOT / "examples", "--max-nodes-total=3", f"--prices={prices}", f"--accelerators={vendors}"
    snapshot = saved(gzip.compress(trimtab("snapshot", *flags).out.encode()))
    direct = planned(*flags)
    assert any("a/b" in each["allocatable"] for each in direct["groups"])
    assert decision(planned("-f", snapshot)) == decision(direct)


@pytest.mark.parametrize("kind", ["Deployment", "ReplicaSet", "StatefulSet", "Job", "CronJob"])
def test_manifests_given_again_on_their_own_snapshot_add_no_pods(trimtab, planned, saved, kind):
    spec = {"jobTemplate": {"spec": {"template": template()}}} if kind == "CronJob" else {}
    manifests = saved(node_group("cpu"), workload(kind, "web", **spec), workload(kind, "web-api", **spec))
    snapshot = saved(trimtab("snapshot", "-f", manifests).out)
    assert pending(planned("-f", snapshot, "-f", manifests)) == ["web-0", "web-api-0"]


def test_no_environment_argument_image_annotation_or_secret_is_saved(trimtab, saved):
    container = {"name": "c", "image": "hunter2", "args": ["hunter2"], "env": [{"name": "A", "value": "hunter2"}]}
    pod = {"apiVersion": "v1", "kind": "Pod"} | pod_json("p", containers=[container], annotations={"a": "hunter2"})
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "stringData": {"a": "hunter2"}}
    out = trimtab("snapshot", "-f", ROOT / "examples", "-f", saved(pod, secret), "--cloud-config=hunter2").out
    assert ("ns/p" in out, "hunter2" in out) == (True, False)


def test_an_anonymised_one_has_other_names_and_the_same_costs(trimtab, planned, saved):
    result = trimtab("snapshot", "-f", FIXTURE, "--anonymise")
    assert ("another decision" in result.err, "chat" in result.out, "g6e.xlarge" in result.out) == (False, False, True)
    assert planned("-f", saved(result.out))["cost"] == planned("-f", FIXTURE)["cost"]


def test_flags_prices_and_manifests_on_top_make_a_what_if(planned, saved):
    assert added(planned("-f", FIXTURE, "--max-nodes-total=1")) == {}
    assert planned("-f", FIXTURE, "--prices", saved("instance_type,usd_per_hour\nm5.xlarge,3\n"))["cost"]["added"] == 3
    more = {"apiVersion": "v1", "kind": "Pod"} | pod_json("more", {"cpu": 3.8})
    assert added(planned("-f", FIXTURE, "-f", saved(more))) == {"cpu": 2}
    assert added(planned("-f", FIXTURE, "-f", saved(more), "--new-pod-scale-up-delay=1m")) == {"cpu": 2}


def edited(path, value):
    whole = inner = json.loads(FIXTURE.read_text())
    *steps, last = (int(each) if each.isdigit() else each for each in path.split("."))
    for step in steps:
        inner = inner[step]
    inner[last] = value
    return json.dumps(whole)


def test_a_field_of_a_later_release_is_named(planned, saved):
    document = planned("-f", saved(edited("objects.pod.0.shape.colour", "red")))
    assert "Skipped the fields colour, which may be from a later release of trimtab." in document["assumptions"]


DAMAGE = {
    "cannot read a snapshot of version 2; upgrade trimtab": edited("version", 2),
    "cloud.groups[1].maxSize should be a whole number": edited("cloud.groups.1.maxSize", "many"),
    "objects.pod[0].role should be one of 'workload', 'daemon', 'mirror'": edited("objects.pod.0.role", []),
    "objects.node[0] should be an object with key": edited("objects.node.0", {}),
    "group cpu should have a machine": edited("cloud.groups.0.machines", []),
    "should demand amounts above 0": edited("objects.pod.0.shape.demand.cpu", 0),
    "a snapshot is a JSON file of its own": yaml.safe_dump({"apiVersion": "trimtab/v1", "kind": "Snapshot"}),
    "each give a whole cluster; keep one": FIXTURE.read_text() * 2,
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_snapshot_that_cannot_be_used_gets_one_line(trimtab, saved, message):
    result = trimtab("plan", "-f", saved(DAMAGE[message]))
    assert (result.code, result.err.count("\n"), message in result.err) == (2, 1, True), result.err
