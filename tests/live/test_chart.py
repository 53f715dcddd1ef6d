"""The chart installs, its Deployment scales a cluster on the chart's own permissions, and its queries find data."""

import base64
import json
import re
import subprocess

import yaml

from tests.rig import rbac, tools
from tests.rig.cycle import grow_and_drain
from tests.rig.helm import CHART, DEPLOY, MANIFESTS, helm
from tests.rig.prometheus import JOB, Prometheus
from tests.rig.rig import EAGER_SCALE_DOWN
from tests.rig.waiting import wait_for

ALERTS = CHART / "files/alerts.yaml"
CLUSTER_TAG = {"k8s.io/cluster-autoscaler/my-cluster": "owned"}


def install(rig, **values):
    """Returns the release's namespace, which admits only pods that meet the strictest security standard."""
    namespace = f"{rig.namespace}-system"
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    rig.kube.create("/api/v1/namespaces", {"metadata": {"name": namespace, "labels": labels}})
    statements = json.loads((DEPLOY / "iam-policy.json").read_text())["Statement"]
    user = rig.aws.create_user(action for each in statements for action in each["Action"])
    values |= {"awsAccessKeyID": user["AWS_ACCESS_KEY_ID"], "awsSecretAccessKey": user["AWS_SECRET_ACCESS_KEY"]}
    # No group has this label, so the chart's own pod stays out of the way.
    values |= {"nodeSelector": {"role": "system"}}
    helm("install", values, f"--kubeconfig={rig.admin_kubeconfig}", namespace=namespace)
    return namespace


def run_its_pod(rig, namespace):
    """Does what a kubelet would: the pod's command, arguments and variables, under its account."""
    here = f"/api/v1/namespaces/{namespace}"
    [pod] = wait_for(lambda: rig.kube.list(f"{here}/pods"), "the chart's pod")
    [container] = pod["spec"]["containers"]

    def secret(name, key):
        return base64.b64decode(rig.kube.get(f"{here}/secrets/{name}")["data"][key]).decode()

    env = {each["name"]: each.get("value") or secret(**each["valueFrom"]["secretKeyRef"]) for each in container["env"]}
    token = rbac.request_token(rig.kube, 3600, pod["spec"]["serviceAccountName"], namespace)
    rig.control_plane.write_kubeconfig(rig.kubeconfig, token)
    program, command = container["command"]
    return rig.trimtab(
        *container["args"],
        env=env | {"AWS_DEFAULT_REGION": None},
        executable=tools.TRIMTAB.with_name(program),
        command=command,
    )


def complaints(trimtab, namespace):
    """But for the one about the chart's own pod."""
    return [each for each in trimtab.complaints() if not each.get("pods", "").startswith(f"{namespace}/")]


def queries():
    dashboard = json.loads((CHART / "files/dashboard.json").read_text())
    for target in (target for panel in dashboard["panels"] for target in panel["targets"]):
        yield target["expr"].replace("$job", JOB).replace("$__rate_interval", "1m")
    for variable in dashboard["templating"]["list"]:
        yield from re.findall(r"label_values\((\w+),", variable["query"])
    for group in yaml.safe_load(ALERTS.read_text())["groups"]:
        yield from (rule["expr"] for rule in group["rules"])


def selectors(query):
    """Each metric that a query names, with its label matchers."""
    bare = re.sub(r"\b(by|on) \(.*?\)|\[.*?\]|\w+\(|\b(and|or|unless|sum|max)\b", " ", query)
    return re.findall(r"\b([a-zA-Z_]\w*)(\{.*?\})?", bare)


def test_an_installed_release_scales_and_feeds_its_dashboard_and_alerts(rig, tmp_path):
    rig.aws.create_group("cpu", "m5.xlarge", tags=CLUSTER_TAG)
    rig.aws.create_group("of-another-cluster", "m5.xlarge")
    namespace = install(
        rig,
        extraArgs={"expander": "priority", "status-config-map-name": "state", "leader-elect-resource-name": "lock"},
        expanderPriorities={10: [".*"]},
        customArgs=EAGER_SCALE_DOWN,
    )
    trimtab = run_its_pod(rig, namespace)

    with Prometheus(tmp_path, trimtab.url, ALERTS) as prometheus:
        grow_and_drain(rig, trimtab, "cpu")
        assert "cpu" in rig.kube.get(f"/api/v1/namespaces/{namespace}/configmaps/state")["data"]["status"]
        assert complaints(trimtab, namespace) == []

        prometheus.wait_for("trimtab_nodes_removed_total == 1")
        # The chart's own pod is the one without a place.
        prometheus.wait_for('ALERTS{alertname="TrimtabPodsUnplaced"} unless on () ALERTS{severity="critical"}')
        described = prometheus.get("metadata")
        for query in queries():
            prometheus.query(query)
            assert selectors(query)
            for name, matchers in selectors(query):
                # A metric with labels has no series until there is something to count.
                quiet = name in described and not prometheus.series(name)
                assert quiet or prometheus.series(name + matchers), query


def test_a_dry_run_release_plans_and_needs_no_write(rig):
    rig.aws.create_group("cpu", "m5.xlarge", tags=CLUSTER_TAG)
    rig.deploy("web")
    namespace = install(rig, dryRun=True)
    trimtab = run_its_pod(rig, namespace)

    wait_for(lambda: trimtab.metric("trimtab_unplaced_pods") == 1, "a plan")
    trimtab.wait_loops()

    assert (trimtab.stop(), rig.aws.sizes(), complaints(trimtab, namespace)) == (0, {}, [])


def test_the_api_server_accepts_the_plain_manifests(rig, tmp_path):
    kubectl = [tools.binary("kubectl"), f"--kubeconfig={rig.admin_kubeconfig}", f"--cache-dir={tmp_path}"]
    subprocess.run([*kubectl, "apply", "--dry-run=server", "--validate=strict", "-f", MANIFESTS], check=True)
