"""What people and their tools can read of a live cluster."""

import json
import subprocess

import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.rig import objects, tools
from tests.rig.rig import EAGER_SCALE_DOWN, LEASE, STATUS
from tests.rig.waiting import wait_for


def test_metrics_health_and_status_tell_of_a_purchase(rig):
    # As Cluster Autoscaler leaves it, plus a state that cannot be read.
    left = {"metadata": {"name": "cluster-autoscaler-status"}, "data": {"status": "old", "trimtab-state": "{"}}
    rig.kube.create(STATUS.rpartition("/")[0], left)
    rig.kubelet.hold_boot = True
    rig.aws.create_group("cpu", "m5.large", max_size=7)
    rig.deploy("web")
    trimtab = rig.trimtab()

    def status():
        return yaml.safe_load(rig.kube.get(STATUS)["data"]["status"])

    wait_for(lambda: trimtab.metric('cluster_autoscaler_nodes_count{state="unregistered"}') == 1, "the launch")
    assert trimtab.metric('cluster_autoscaler_unschedulable_pods_count{type="unschedulable"}') == 1
    assert status()["clusterWide"]["scaleUp"]["status"] == "InProgress"

    rig.kubelet.hold_boot = False
    wait_for(lambda: status()["clusterWide"]["scaleUp"]["status"] == "NoActivity", "the node")
    [group] = status()["nodeGroups"]
    health = group["health"]
    assert (group["name"], health["minSize"], health["cloudProviderTarget"], health["maxSize"]) == ("cpu", 0, 1, 7)
    assert health["nodeCounts"]["registered"]["ready"] == 1
    wait_for(lambda: trimtab.metric('cluster_autoscaler_nodes_count{state="ready"}') == 1, "the gauge")
    assert trimtab.metric('trimtab_nodes_added_total{node_group="cpu"}') == 1
    assert list(text_string_to_metric_families(trimtab.get("/metrics").text))
    assert (trimtab.get("/health-check").text, trimtab.get("/other").status_code) == ("OK", 404)


def described(rig, *what):
    command = [tools.binary("kubectl"), f"--kubeconfig={rig.admin_kubeconfig}", "describe", *what]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_kubectl_describe_shows_the_events_of_pods_nodes_and_the_status_map(rig):
    rig.aws.create_group("cpu", "m5.xlarge")
    rig.aws.create_group("idle", "m5.large", desired=1)
    [idle] = rig.wait_nodes(1)
    rig.deploy("web", 1, {"cpu": 3})
    rig.deploy("huge", 1, {"cpu": 64})
    trimtab = rig.trimtab(*EAGER_SCALE_DOWN, "--node-delete-delay-after-taint=1h", "--debugging-snapshot-enabled")

    def wait_to_see(text, *what):
        wait_for(lambda: text in described(rig, *what), f"the event {text!r}")

    wait_to_see("pod triggered scale-up: [{cpu 0->1", "pod", "-n", rig.namespace, "-l", "app=web")
    wait_to_see("pod didn't trigger scale-up: 2 Insufficient cpu", "pod", "-n", rig.namespace, "-l", "app=huge")
    wait_to_see("Scale-up: group cpu size set to 1", "configmap", "-n", "kube-system", "cluster-autoscaler-status")
    wait_to_see("marked the node as toBeDeleted", "node", idle)
    assert set(trimtab.get("/snapshotz").json()["TemplateNodes"]) == {"cpu", "idle"}
    assert not trimtab.logged(msg="cannot write an event; others may be missing too")


def test_the_health_check_fails_and_the_log_says_why_when_watching_is_forbidden(rig, tmp_path):
    roles = "/apis/rbac.authorization.k8s.io/v1"
    named = {"metadata": {"name": "lister"}}
    accounts = f"/api/v1/namespaces/{rig.namespace}/serviceaccounts"
    rig.kube.create(accounts, named)
    rig.kube.create(
        f"{roles}/clusterroles", named | {"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]}]}
    )
    subjects = [{"kind": "ServiceAccount", "namespace": rig.namespace, "name": "lister"}]
    binding = {"roleRef": {"kind": "ClusterRole", "name": "lister"}, "subjects": subjects}
    rig.kube.create(f"{roles}/clusterrolebindings", named | binding)
    token = rig.kube.create(f"{accounts}/lister/token", {"spec": {}})["status"]["token"]
    kubeconfig = rig.control_plane.write_kubeconfig(tmp_path / "config", token)
    impatient = (f"--max-{name}=1s" for name in ("inactivity", "failing-time", "startup-time"))

    trimtab = rig.trimtab(f"--kubeconfig={kubeconfig}", "--leader-elect=false", *impatient)

    [refusal] = wait_for(lambda: trimtab.logged(msg="cannot watch", kind="Pod"), "the log line")
    assert 'cannot watch resource "pods"' in refusal["cause"]
    wait_for(lambda: trimtab.get("/health-check").status_code == 500, "the health check to fail")


def test_plan_reads_the_live_cluster_takes_a_manifest_on_top_and_changes_nothing(rig, tmp_path):
    def plan(*flags):
        done = rig.command("plan", "-ojson", *flags)
        assert (done.returncode, done.stderr) == (0, "")
        document = json.loads(done.stdout)
        return {each["group"]: each["add"] for each in document["scaleUp"]}, len(document["scaleDown"])

    rig.aws.create_group("gpu", "g6e.xlarge")
    rig.aws.create_group("idle", "m5.large", desired=1)
    rig.wait_nodes(1)
    rig.deploy("model", 2, {"nvidia.com/gpu": 1})
    wait_for(lambda: str(rig.pods()).count("Unschedulable") == 2, "the scheduler to give up")
    larger = objects.deployment("model", 5, {"nvidia.com/gpu": 1})
    larger["metadata"]["namespace"] = rig.namespace
    (tmp_path / "model.yaml").write_text(yaml.safe_dump(larger))

    assert plan() == ({"gpu": 2}, 1)
    assert plan("--live", "-f", str(tmp_path / "model.yaml")) == ({"gpu": 5}, 1)
    assert (rig.aws.sizes(), rig.kube.find(STATUS), rig.kube.find(LEASE)) == ({"idle": 1}, None, None)
