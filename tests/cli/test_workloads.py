"""Operators' workloads, Helm and kustomize streams, and kinds that are not read."""

import subprocess

import pytest

from tests.builders import ROOT
from tests.cli.manifests import SAMPLES, added, bare_node, node_group, pending, replica, sample, template, workload
from tests.rig import tools
from tests.rig.environment import isolated
from tests.rig.helm import helm

CPU = node_group("cpu")
PODS = {
    "JobSet": "set-driver-0-0 set-workers-0-0 set-workers-0-1 set-workers-1-0 set-workers-1-1",
    "LeaderWorkerSet": "lws-0 lws-0-1 lws-0-2 lws-1 lws-1-1 lws-1-2",
    "RayCluster": "ray-head-0 ray-lowered-0 ray-raised-0 ray-raised-1",
    "RayJob": "batch-head-0 batch-submitter-0",
    "TFJob": "tf-ps-0 tf-worker-0 tf-worker-1",
    "TrainJob": "train-node-0 train-node-1",
    "Job": "volcano-all-0 volcano-all-1 volcano-all-2 volcano-all-3",
}


def operator(kind, **metadata):
    document = sample("operators.yaml", kind)
    return document | {"metadata": document["metadata"] | {"namespace": "ns"} | metadata}


def running(name, labels):
    pod = replica(name, "n", 1)
    pod["metadata"] |= {"labels": labels, "ownerReferences": []}
    return pod


@pytest.mark.parametrize(("kind", "pods"), PODS.items(), ids=list(PODS))
def test_an_operators_workload_becomes_its_pods(planned, saved, kind, pods):
    assert pending(planned("-f", saved(CPU, operator(kind)))) == pods.split()


@pytest.mark.parametrize(("kind", "nodes"), [("Job", {}), ("TFJob", {}), ("JobSet", {"one": 1})])
def test_a_gang_that_cannot_start_buys_nothing(planned, saved, kind, nodes):
    small = node_group("one", maxSize=1, allocatable={"cpu": 2})
    assert added(planned("-f", saved(small, operator(kind)))) == nodes


def test_rays_autoscaler_takes_room_beside_the_head(planned, saved):
    plan = planned("-f", saved(node_group("small", allocatable={"cpu": 1.4}), operator("RayCluster")))
    assert [each["pod"] for each in plan["unplaced"]] == ["ns/ray-head-0"]


def test_exclusive_topology_gives_each_group_a_zone_to_itself(planned, saved):
    zones = [node_group(zone, "m5.4xlarge", zones=[f"us-east-1{zone}"]) for zone in "ab"]
    apart = {"leaderworkerset.sigs.k8s.io/exclusive-topology": "topology.kubernetes.io/zone"}
    plan = planned("-f", saved(*zones, operator("LeaderWorkerSet", annotations=apart)))
    nodes = sorted(sorted(node["pods"]) for each in plan["scaleUp"] for node in each["nodes"])
    assert nodes == [[f"ns/lws-{group}{pod}" for pod in ("", "-1", "-2")] for group in "01"]


def test_a_manifest_keeps_the_pods_of_each_role_and_drops_those_of_a_role_that_is_gone(planned, saved):
    def worker(group):
        return running(f"old-{group}", {"ray.io/cluster": "ray", "ray.io/group": group, "ray.io/node-type": "worker"})

    plan = planned("-f", saved(CPU, bare_node("n", cpu=2), worker("raised"), worker("gone"), operator("RayCluster")))
    assert (pending(plan), len(plan["fitExisting"])) == (["ray-head-0", "ray-lowered-0", "ray-raised-0"], 1)


def test_a_dump_of_an_operators_workload_and_its_parts_counts_each_pod_once(planned, saved):
    child = workload("Job", "set-workers-0", {"uid": "j", "labels": {"jobset.sigs.k8s.io/jobset-name": "set"}})
    assert planned("-f", saved(CPU, operator("JobSet", uid="s"), child))["pendingPods"] == 5
    done = operator("TFJob", uid="t") | {"status": {"conditions": [{"type": "Succeeded", "status": "True"}]}}
    assert planned("-f", saved(CPU, done))["pendingPods"] == 0


def test_a_job_that_waits_for_kueue_counts_as_admitted(planned, saved):
    queued = workload("Job", "queued", {"labels": {"kueue.x-k8s.io/queue-name": "q"}}, suspend=True)
    plan = planned("-f", saved(CPU, queued, workload("Job", "held", suspend=True)))
    assert pending(plan) == ["queued-0"]
    assert "Job held is suspended, so it has no pods." in plan["assumptions"]


def test_with_no_replicas_a_manifest_keeps_their_number_or_takes_its_autoscalers_minimum(planned, saved):
    old = [replica(f"web-5d9c-{n}", "n", 1) for n in "ab"]
    assert planned("-f", saved(CPU, bare_node("n"), *old, workload()))["pendingPods"] == 2
    assert {"web-0", "web-1"} == {pod for pod in pending(planned("-f", SAMPLES / "cluster.yaml")) if "web" in pod}


def test_a_changed_daemon_set_replaces_its_pods(planned, saved):
    old = replica("agent-x7k2p", "n", 0.1)
    old["metadata"]["ownerReferences"][0] |= {"kind": "DaemonSet", "name": "agent"}
    cluster = node_group("cpu", nodes=["n"], allocatable={"cpu": 8}), bare_node("n"), old, workload()
    assert added(planned("-f", saved(*cluster))) == {}
    assert added(planned("-f", saved(*cluster, workload("DaemonSet", "agent")))) == {"cpu": 1}


def test_objects_that_name_no_namespace_can_be_given_one(planned, saved):
    files = saved(CPU, workload(metadata={"namespace": None}), workload(name="own"))
    plan = planned("-f", files, "--default-namespace=ml")
    assert sorted(node["pods"] for node in plan["scaleUp"][0]["nodes"]) == [["ml/web-0"], ["ns/own-0"]]


def test_a_kind_that_is_not_read_is_named_and_its_pods_are_warned_of(planned, saved):
    knative = workload("Service") | {"apiVersion": "serving.knative.dev/v1"}
    plain = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "plain"}}
    plan = planned("-f", saved(CPU, knative, plain))
    assert plan["assumptions"][1:] == ["Skipped 1 Service.serving.knative.dev (web): trimtab does not read that kind."]
    assert plan["warnings"] == [
        "Service web: trimtab does not read Service.serving.knative.dev, so its pods are left out"
    ]


def test_what_helm_renders_without_its_test_pods(planned, refused, saved):
    test = replica("check", "") | {"metadata": {"name": "check", "annotations": {"helm.sh/hook": "test"}}}
    stream = "Pulled: charts/trimtab:1\nDigest: sha256:0\n" + helm("template", {"replicaCount": 2})
    assert pending(planned("-f", saved(stream), "-f", saved(CPU, test))) == ["trimtab-0", "trimtab-1"]
    assert "is a Helm chart; render it" in refused("-f", ROOT / "deploy/chart")


def test_what_kustomize_builds(planned, saved, tmp_path):
    base = saved(CPU, workload(template=template({"cpu": 1})))
    (tmp_path / "kustomization.yaml").write_text(f"resources: [{base.name}]\nreplicas: [{{name: web, count: 7}}]")
    assert "pipe in `kubectl kustomize" in planned("-f", tmp_path)["warnings"][0]
    stream = subprocess.check_output([tools.binary("kubectl"), "kustomize", tmp_path], env=isolated())
    assert planned("-f", saved(stream))["pendingPods"] == 7


def test_an_mpi_job_has_no_workers_unless_it_counts_them(planned, saved):
    roles = {role: {"template": template()} for role in ("Launcher", "Worker")}
    job = workload("MPIJob") | {"apiVersion": "kubeflow.org/v2beta1", "spec": {"mpiReplicaSpecs": roles}}
    assert pending(planned("-f", saved(CPU, job))) == ["web-launcher-0"]


def test_a_ray_jobs_submitter_may_be_a_sidecar_of_the_head(planned, saved):
    job = operator("RayJob")
    job["spec"]["submissionMode"] = "SidecarMode"
    plan = planned("-f", saved(node_group("small", allocatable={"cpu": 1.4}), job))
    assert (plan["pendingPods"], plan["unplaced"][0]["reasons"][0]["message"][:15]) == (1, "needs 1500m cpu")


def test_a_ray_jobs_submitter_does_not_stand_in_for_a_worker_of_its_gang(planned, saved):
    job = operator("RayJob", labels={"ray.io/scheduler-name": "volcano"})
    job["spec"]["rayClusterSpec"]["workerGroupSpecs"] = [{"replicas": 1, "template": template({"cpu": 64})}]
    unplaced = [each["pod"] for each in planned("-f", saved(CPU, job))["unplaced"]]
    assert sorted(unplaced) == ["ns/batch-head-0", "ns/batch-workers-0"]


def test_the_volumes_of_a_leader_worker_set_hold_it_to_their_zone(planned, saved):
    zone = {"key": "topology.kubernetes.io/zone", "values": ["us-east-1b"]}
    disks = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "b"}, "provisioner": "x"}
    disks |= {"volumeBindingMode": "WaitForFirstConsumer", "allowedTopologies": [{"matchLabelExpressions": [zone]}]}
    sets = operator("LeaderWorkerSet")
    claim = {"metadata": {"name": "data"}, "spec": {"storageClassName": "b"}}
    sets["spec"]["leaderWorkerTemplate"]["volumeClaimTemplates"] = [claim]
    zones = [node_group(name, zones=[f"us-east-1{name}"], hourlyPrice=n) for n, name in enumerate("ab", 1)]
    assert added(planned("-f", saved(*zones, disks, sets))) == {"b": 2}


def test_a_job_set_in_stages_is_said_to_run_at_once(planned, saved):
    staged = operator("JobSet")
    staged["spec"]["replicatedJobs"][1]["dependsOn"] = [{"name": "driver", "status": "Complete"}]
    assert "whatever their dependsOn" in str(planned("-f", saved(CPU, staged))["assumptions"])


SLIPPERY = """apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  %s
  template:
    spec:
      %s
      containers:
        - name: main
          %s
"""
SLIPS = {
    ":5: Deployment web: replica is ignored; did you mean replicas?": ("replica: 2", "", ""),
    ":5: Deployment web: tolerations is ignored; move it under the pod's spec": ("tolerations: [{}]", "", ""),
    ":8: Deployment web: nodeselector is ignored; did you mean nodeSelector?": ("", "nodeselector: {a: b}", ""),
    ":11: Deployment web: resource is ignored; did you mean resources?": ("", "", "resource: {limits: {cpu: 1}}"),
    ":11: Deployment web: limits is ignored; move it under resources": ("", "", "limits: {cpu: 1}"),
    ":11: Deployment web: a.io/gpu is ignored; move it under requests or limits": ("", "", "resources: {a.io/gpu: 1}"),
}


@pytest.mark.parametrize("warning", SLIPS)
def test_a_field_that_is_misspelt_or_misplaced_is_not_skipped_in_silence(planned, saved, warning):
    file = saved(SLIPPERY % SLIPS[warning])
    assert planned("-f", saved(CPU), "-f", file)["warnings"] == [f"{file}{warning}"]


def test_fields_in_their_places_get_no_warning(planned, saved):
    pod = saved(SLIPPERY % ("replicas: 1", "resources: {requests: {cpu: 1}}", "resources: {limits: {cpu: 1}}"))
    assert planned("-f", saved(CPU), "-f", pod, "-f", SAMPLES / "operators.yaml")["warnings"] == []
