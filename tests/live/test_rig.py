"""The rig itself is right, so that a failure elsewhere is trimtab's."""

import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.rig.aws import TEMPLATE_TAG
from tests.rig.environment import isolated
from tests.rig.kube import ApiError
from tests.rig.kubelet import node_name
from tests.rig.ports import LOOPBACK, free_port
from tests.rig.processes import Child
from tests.rig.rig import HURRIED, LEASE, STATUS, Rig
from tests.rig.tools import ROOT
from tests.rig.waiting import wait_for


def test_an_instance_becomes_a_node_whose_devices_come_late(rig):
    rig.kubelet.boot_delay = rig.kubelet.plugin_delay = 0
    rig.kubelet.hold_boot = rig.kubelet.hold_plugins = True
    tags = {f"{TEMPLATE_TAG}/label/team": "ml", f"{TEMPLATE_TAG}/taint/gpu": ":NoSchedule"}
    rig.aws.create_group("gpu", "g5.xlarge", desired=1, zone="us-east-1b", tags=tags)
    rig.deploy("model", requests={"nvidia.com/gpu": 1}, tolerations=[{"key": "gpu", "operator": "Exists"}])
    rig.kubelet.sync()
    assert not rig.nodes()

    rig.kubelet.hold_boot = False
    wait_for(rig.nodes, "the node")
    rig.kubelet.sync()
    [node] = rig.nodes()
    assert node["spec"]["providerID"] == f"aws:///us-east-1b/{rig.aws.instances('gpu')[0]}"
    assert node["spec"]["taints"] == [{"key": "gpu", "effect": "NoSchedule"}]
    assert node["metadata"]["labels"]["team"] == "ml"
    assert "nvidia.com/gpu" not in node["status"]["allocatable"]
    wait_for(lambda: "Insufficient nvidia.com/gpu" in str(rig.pods()), "the scheduler to miss the GPU")

    rig.kubelet.hold_plugins = False
    [pod] = wait_for(rig.running, "the pod to run")
    assert pod["spec"]["nodeName"] == node["metadata"]["name"]


def test_a_terminated_instance_takes_its_own_node_and_pods(rig):
    rig.aws.create_group("cpu", "m5.large", desired=3)
    rig.deploy("web", replicas=3, requests={"cpu": 1})
    wait_for(lambda: len(rig.running()) == 3, "a pod on each node")
    first, middle, last = rig.aws.instances("cpu")

    rig.aws.autoscaling.terminate_instance_in_auto_scaling_group(InstanceId=middle, ShouldDecrementDesiredCapacity=True)
    rig.kubelet.sync()

    assert (rig.aws.desired("cpu"), rig.aws.instances("cpu")) == (2, [first, last])
    left = {node_name(first), node_name(last)}
    assert {node["metadata"]["name"] for node in rig.nodes()} == left
    assert {pod["spec"]["nodeName"] for pod in rig.running()} == left


def test_a_disruption_budget_counts_pods_and_limits_evictions(rig):
    rig.aws.create_group("cpu", "m5.large", desired=1)
    rig.deploy("web", replicas=2)
    budgets = f"/apis/policy/v1/namespaces/{rig.namespace}/poddisruptionbudgets"
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}
    rig.kube.create(budgets, {"metadata": {"name": "web"}, "spec": spec})
    wait_for(lambda: rig.kube.get(f"{budgets}/web")["status"]["disruptionsAllowed"] == 1, "the budget's status")
    # With the node cordoned, no replacement can refill the budget.
    rig.kube.patch(f"/api/v1/nodes/{rig.nodes()[0]['metadata']['name']}", {"spec": {"unschedulable": True}})
    pods = f"/api/v1/namespaces/{rig.namespace}/pods"
    first, second = (pod["metadata"]["name"] for pod in rig.running())

    with closing(rig.control_plane.client(rig.token())) as autoscaler:
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction"}
        autoscaler.create(f"{pods}/{first}/eviction", eviction | {"metadata": {"name": first}})
        with pytest.raises(ApiError, match="429"):
            autoscaler.create(f"{pods}/{second}/eviction", eviction | {"metadata": {"name": second}})
    wait_for(lambda: not rig.kube.find(f"{pods}/{first}"), "the evicted pod to go")


def test_the_autoscalers_account_can_update_a_node_but_not_patch_or_delete_it(rig):
    rig.kube.create("/api/v1/nodes", {"metadata": {"name": "one"}})
    path = "/api/v1/nodes/one"
    with closing(rig.control_plane.client(rig.token())) as autoscaler:
        assert autoscaler.update(path, autoscaler.get(path) | {"spec": {"unschedulable": True}})
        with pytest.raises(ApiError, match="403"):
            autoscaler.patch(path, {"spec": {"unschedulable": False}})
        with pytest.raises(ApiError, match="403"):
            autoscaler.delete(path)


def test_types_that_moto_dropped_are_described_and_launch(rig):
    described = rig.aws.ec2.describe_instance_types(InstanceTypes=["g4ad.xlarge", "dl1.24xlarge"])
    assert {each["GpuInfo"]["Gpus"][0]["Manufacturer"] for each in described["InstanceTypes"]} == {
        "AMD",
        "Habana",
    }
    rig.aws.create_group("amd", "g4ad.xlarge", desired=1)
    rig.aws.create_group("gaudi", "dl1.24xlarge", desired=1)
    rig.aws.create_group("unheard-of", "zz9.huge")
    rig.deploy("amd", requests={"amd.com/gpu": 1})
    rig.deploy("gaudi", requests={"habana.ai/gaudi": 8})
    wait_for(lambda: len(rig.running()) == 2, "both pods to run")


def test_the_cluster_works_after_the_api_server_restarts(rig):
    rig.aws.create_group("cpu", "m5.large", desired=1)
    rig.control_plane.restart_api_server()
    rig.deploy("web")
    wait_for(rig.running, "the pod to run")


def test_a_failure_of_the_kubelet_ends_a_wait(rig):
    rig.aws.create_group("odd", "t3.nano", desired=1)
    with pytest.raises(AssertionError, match=r"no size for t3\.nano"):
        wait_for(rig.nodes, "a node")


def test_a_reset_leaves_nothing_behind(servers, tmp_path):
    try:
        with Rig(servers, tmp_path) as rig:
            rig.aws.create_group("cpu", "m5.large", desired=1)
            rig.deploy("web", replicas=3)
            for path in (LEASE, STATUS):
                collection, _, name = path.rpartition("/")
                rig.kube.create(collection, {"metadata": {"name": name, "finalizers": ["example.com/hold"]}})
            wait_for(rig.running, "a pod to run")
    finally:
        servers.reset()

    for path in (LEASE, STATUS, f"/api/v1/namespaces/{rig.namespace}"):
        assert rig.kube.find(path) is None
    for path in ("/api/v1/nodes", "/api/v1/pods", "/apis/apps/v1/deployments", "/apis/apps/v1/replicasets"):
        assert rig.kube.list(path) == []
    assert rig.aws.running_instances() == []


def test_a_program_gets_the_rigs_flags_and_cloud(rig, tmp_path):
    program = tmp_path / "program"
    program.write_text('#!/bin/sh\necho "$@" "$AWS_ENDPOINT_URL" "$EXTRA"\nexec sleep 60\n')
    program.chmod(0o755)
    started = rig.trimtab("--node-group-auto-discovery=mine", env={"EXTRA": "extra"}, executable=program)
    assert wait_for(started.log, "its output").split() == [
        "run",
        f"--kubeconfig={rig.kubeconfig}",
        f"--address={started.url.removeprefix('http://')}",
        *HURRIED,
        "--node-group-auto-discovery=mine",
        rig.aws.url,
        "extra",
    ]
    assert started.stop() == -signal.SIGTERM


def test_the_environment_drops_every_route_to_a_real_account(monkeypatch):
    inherited = (
        "AWS_PROFILE",
        "AWS_ENDPOINT_URL_EC2",
        "AWS_WEB_IDENTITY_TOKEN_FILE",
        "KUBERNETES_SERVICE_HOST",
    )
    for name in (*inherited, "PIP_TIMEOUT"):
        monkeypatch.setenv(name, "1")
    assert not isolated().keys() & set(inherited)
    assert isolated()["PIP_TIMEOUT"] == "1"
    with pytest.raises(ValueError, match="AWS_ENDPOINT_URL"):
        isolated(AWS_ENDPOINT_URL=None)


def test_a_child_outlives_the_thread_that_started_it(tmp_path):
    with ThreadPoolExecutor() as pool:
        child = pool.submit(Child, ["sh", "-c", "echo up; exec sleep 60"], tmp_path / "child.log").result()
        wait_for(child.log, "the child to start")
    assert child.stop() == -signal.SIGTERM


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a parent-death signal")
def test_a_child_dies_with_a_parent_that_is_killed(tmp_path):
    port = free_port()
    listener = f"import socket, time; s = socket.create_server(({LOOPBACK!r}, {port})); time.sleep(90)"
    parent = (
        "import pathlib, sys, time; from tests.rig.processes import Child; "
        "Child([sys.executable, '-c', sys.argv[1]], pathlib.Path(sys.argv[2])); time.sleep(90)"
    )

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, port)) == 0

    with subprocess.Popen([sys.executable, "-c", parent, listener, tmp_path / "log"], cwd=ROOT) as process:
        try:
            wait_for(is_listening, "the child to start")
        finally:
            process.kill()
    wait_for(lambda: not is_listening(), "the child to die", timeout=10)
