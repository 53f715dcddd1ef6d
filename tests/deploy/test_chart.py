"""Values written for Cluster Autoscaler's chart give a Deployment that trimtab accepts, and roles that fit it."""

from importlib.metadata import version

import pytest
import yaml

from tests.rig.helm import CHART, MANIFESTS, HelmError, helm, manifests, render
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import COMMANDS
from trimtab.cloud.grpc.endpoint import parse_cloud_config
from trimtab.kube.codec.kinds import RESOURCES

PRIORITIES = "cluster-autoscaler-priority-expander"


def pod_of(objects):
    return objects["Deployment"]["spec"]["template"]["spec"]


def options_of(objects):
    [container] = pod_of(objects)["containers"]
    return parse(COMMANDS[container["command"][1]], container["args"])


def grants(role):
    """Each (verb, group, resource, name) that the role allows."""
    return {
        (verb, group, resource, name)
        for rule in role["rules"] or ()
        for verb in rule["verbs"]
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for name in rule.get("resourceNames", ["*"])
    }


def test_the_plain_manifests_are_current():
    assert MANIFESTS.read_text() == manifests(), "run make manifests"


def test_the_chart_has_the_version_of_the_program():
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version("trimtab")


def test_values_become_flags():
    objects = render(
        autoDiscovery={"clusterName": "prod"},
        autoscalingGroups=[{"name": "a: #b", "minSize": 0, "maxSize": 1000000}],
        cloudConfigPath="/etc/cloud.conf",
        extraArgs={
            "startup-taint_1": "one",
            "startup-taint_2": "two",
            "balance-similar-node-groups": None,
            "scale-down-enabled": False,
            "scale-down-utilization-threshold": 0.25,
            "expendable-pods-priority-cutoff": -1000000,
        },
        customArgs=["--max-nodes-total", "7"],
    )
    expected = {
        "node_group_auto_discovery": ("asg:tag=k8s.io/cluster-autoscaler/enabled,k8s.io/cluster-autoscaler/prod",),
        "nodes": ("0:1000000:a: #b",),
        "cloud_config": "/etc/cloud.conf",
        "startup_taint": ("one", "two"),
        "balance_similar_node_groups": True,
        "scale_down_enabled": False,
        "scale_down_utilization_threshold": 0.25,
        "expendable_pods_priority_cutoff": -1000000,
        "max_nodes_total": 7,
    }
    options = options_of(objects)
    assert {name: options[name] for name in expected} == expected


def test_values_become_variables_and_volumes():
    objects = render(
        awsAccessKeyID="id",
        awsSecretAccessKey="secret",
        extraEnv={"COUNT": 1000000, "TEXT": 'a "b": \\'},
        extraEnvConfigMaps={"MAPPED": {"name": "map", "key": "k"}},
        extraEnvSecrets={"HIDDEN": {"key": "k"}},
        envFromSecret="all",
        extraVolumes=[{"name": "scratch", "emptyDir": {}}],
        extraVolumeMounts=[{"name": "scratch", "mountPath": "/tmp"}],
        extraVolumeSecrets={"conf": {"name": "cloud", "mountPath": "/conf", "items": [{"key": "a", "path": "b"}]}},
        image={"tag": "v2", "pullSecrets": ["pull"]},
    )
    pod = pod_of(objects)
    [container] = pod["containers"]
    assert {each["name"]: each.get("value") or each["valueFrom"] for each in container["env"]} == {
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": {"secretKeyRef": {"name": "trimtab", "key": "AwsAccessKeyId"}},
        "AWS_SECRET_ACCESS_KEY": {"secretKeyRef": {"name": "trimtab", "key": "AwsSecretAccessKey"}},
        "COUNT": "1000000",
        "TEXT": 'a "b": \\',
        "MAPPED": {"configMapKeyRef": {"name": "map", "key": "k"}},
        "HIDDEN": {"secretKeyRef": {"name": "trimtab", "key": "k"}},
    }
    assert container["envFrom"] == [{"secretRef": {"name": "all"}}]
    assert [each["mountPath"] for each in container["volumeMounts"]] == ["/tmp", "/conf"]
    assert pod["volumes"][1] == {
        "name": "conf",
        "secret": {"secretName": "cloud", "items": [{"key": "a", "path": "b"}]},
    }
    assert (container["image"], pod["imagePullSecrets"]) == ("my-registry/trimtab:v2", [{"name": "pull"}])


def test_a_recording_goes_to_a_claim_that_the_pod_can_write_to_and_hand_over():
    objects = render(recordingClaim="history")
    pod = pod_of(objects)
    [volume], [mount] = pod["volumes"], pod["containers"][0]["volumeMounts"]
    assert volume == {"name": mount["name"], "persistentVolumeClaim": {"claimName": "history"}}
    assert (options_of(objects)["record"].rpartition("/")[0], mount.get("readOnly")) == (mount["mountPath"], None)
    assert pod["securityContext"] == pod_of(render())["securityContext"] | {"fsGroup": 65532}
    assert objects["Deployment"]["spec"]["strategy"]["rollingUpdate"]["maxSurge"] == 0


def test_a_recording_keeps_the_users_own_group_and_strategy():
    objects = render(recordingClaim="history", securityContext={"fsGroup": 7}, updateStrategy={"type": "Recreate"})
    assert pod_of(objects)["securityContext"]["fsGroup"] == 7
    assert objects["Deployment"]["spec"]["strategy"] == {"type": "Recreate"}


def test_a_secret_of_ones_own_replaces_the_charts():
    objects = render(secretKeyRefNameOverride="mine")
    references = [each["valueFrom"]["secretKeyRef"]["name"] for each in pod_of(objects)["containers"][0]["env"][1:]]
    assert (references, "Secret" in objects) == (["mine", "mine"], False)


def test_placement_values_reach_the_pod():
    placement = {
        "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}},
        "nodeSelector": {"role": "system"},
        "tolerations": [{"operator": "Exists"}],
        "topologySpreadConstraints": [{"maxSkew": 1}],
        "priorityClassName": "high",
        "hostNetwork": True,
    }
    assert placement.items() <= pod_of(render(**placement)).items()


def test_a_name_override_gives_the_names_and_selector_of_cluster_autoscalers_release():
    objects = render(
        nameOverride="aws-cluster-autoscaler",
        additionalLabels={"team": "infra"},
        podLabels={"tier": "system"},
        rbac={"serviceAccount": {"annotations": {"role": "{{ .Release.Name }}-role"}}},
    )
    selector = {"app.kubernetes.io/instance": "trimtab", "app.kubernetes.io/name": "aws-cluster-autoscaler"}
    deployment = objects["Deployment"]["spec"]
    assert {each["metadata"]["name"] for each in objects.values()} == {"trimtab-aws-cluster-autoscaler"}
    assert all(each["metadata"]["labels"] == selector | {"team": "infra"} for each in objects.values())
    assert deployment["selector"]["matchLabels"] == objects["Service"]["spec"]["selector"] == selector
    assert deployment["template"]["metadata"]["labels"] == selector | {"team": "infra", "tier": "system"}
    assert objects["ServiceAccount"]["metadata"]["annotations"] == {"role": "trimtab-role"}


def test_an_existing_account_is_bound_and_used():
    objects = render(rbac={"serviceAccount": {"create": False, "name": "mine"}})
    bound = {objects[kind]["subjects"][0]["name"] for kind in ("RoleBinding", "ClusterRoleBinding")}
    assert (pod_of(objects)["serviceAccountName"], bound, "ServiceAccount" in objects) == ("mine", {"mine"}, False)


def test_a_minimum_replaces_the_budgets_default_maximum():
    budget = render(podDisruptionBudget={"minAvailable": 1})["PodDisruptionBudget"]["spec"]
    assert (budget["minAvailable"], "maxUnavailable" in budget) == (1, False)


@pytest.mark.parametrize("priorities", [{10: [r".*\.spot"], 50: ["a: b"]}, '10: [.*\\.spot]\n50: ["a: b"]'])
def test_priorities_become_the_expanders_config_map(priorities):
    config_map = render(
        extraArgs={"expander": "priority,least-waste"},
        expanderPriorities=priorities,
        priorityConfigMapAnnotations={"a": "b"},
    )["ConfigMap"]
    assert (config_map["metadata"]["name"], config_map["metadata"]["annotations"]) == (PRIORITIES, {"a": "b"})
    assert yaml.safe_load(config_map["data"]["priorities"]) == {10: [r".*\.spot"], 50: ["a: b"]}


def test_the_cluster_role_watches_just_the_kinds_that_trimtab_follows():
    followed = {(each.group_version.rpartition("/")[0], each.plural) for each in RESOURCES if not each.flags}
    assert grants(render()["ClusterRole"]) == {
        *((verb, *kind, "*") for verb in ("list", "watch") for kind in followed),
        *((verb, "", "nodes", "*") for verb in ("get", "update")),
        ("get", "", "pods", "*"),
        ("create", "", "pods/eviction", "*"),
        ("create", "", "events", "*"),
    }


@pytest.mark.parametrize("name", sorted({flag.replace("_", "-") for each in RESOURCES for flag in each.flags}))
def test_a_feature_brings_the_rules_for_its_kinds(name):
    kinds = [each for each in RESOURCES if name.replace("-", "_") in each.flags]
    wanted = {
        (verb, each.group_version.rpartition("/")[0], each.plural, "*") for each in kinds for verb in ("list", "watch")
    }
    served = [(group, plural) for _, group, plural, _ in wanted if group == "autoscaling.x-k8s.io"]
    wanted |= {
        (verb, group, plural + sub, "*")
        for group, plural in served
        for verb, sub in (("get", ""), ("update", "/status"))
    }
    on, off = (grants(render(customArgs=[f"--{name}", *more])["ClusterRole"]) for more in ([], [f"--{name}=false"]))
    assert on - off == wanted


def test_steering_brings_the_right_to_add_tolerations():
    on, off = (grants(render(extraArgs={"placement": way})["ClusterRole"]) for way in ("steered", "tight"))
    assert on - off == {("update", "", "pods", "*")}


def test_the_role_and_the_port_follow_the_flags():
    objects = render(
        extraArgs={"status-config-map-name": "state", "namespace": "other", "address": "[::]:9000"},
        customArgs=["--leader-elect-resource-name", "lock"],
    )
    updated = {(resource, name) for verb, _, resource, name in grants(objects["Role"]) if verb == "update"}
    assert updated == {("configmaps", "state"), ("leases", "lock")}
    assert {objects[kind]["metadata"]["namespace"] for kind in ("Role", "RoleBinding")} == {"other"}
    assert pod_of(objects)["containers"][0]["ports"] == [{"name": "http", "containerPort": 9000}]


def test_a_dry_run_may_write_nothing_and_leaves_the_priorities_to_the_live_autoscaler():
    objects = render(dryRun=True, extraArgs={"expander": "priority"}, expanderPriorities={1: ["a"]})
    verbs = {verb for kind in ("Role", "ClusterRole") for verb, *_ in grants(objects[kind])}
    assert (options_of(objects)["dry_run"], verbs, "ConfigMap" in objects) == (True, {"get", "list", "watch"}, False)


def test_monitoring_objects_find_the_service_and_carry_the_alerts_and_the_dashboard():
    own = {"alert": "{{ .Release.Name }}Mine", "expr": "up == 0"}
    objects = render(
        service={"portName": "metrics"},
        serviceMonitor={"enabled": True, "relabelings": {}},
        prometheusRule={"enabled": True, "interval": "1m", "rules": [own]},
        grafanaDashboard={"enabled": True},
    )
    monitor, service = objects["ServiceMonitor"]["spec"], objects["Service"]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"] == "metrics"
    [ours] = yaml.safe_load((CHART / "files/alerts.yaml").read_text())["groups"]
    rules = [*ours["rules"], own | {"alert": "trimtabMine"}]
    assert objects["PrometheusRule"]["spec"]["groups"] == [ours | {"interval": "1m", "rules": rules}]
    assert objects["ConfigMap"]["data"] == {"trimtab.json": (CHART / "files/dashboard.json").read_text()}


def test_blank_values_and_those_of_other_clouds_are_passed_over_and_extra_objects_are_kept():
    extra = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "{{ .Release.Name }}"}}
    objects = render(podLabels=None, extraArgs=None, azureVMType="vmss", vpa={"enabled": False}, extraObjects=[extra])
    assert objects["LimitRange"]["metadata"] == {"name": "trimtab"}


WORKLOAD, MANAGEMENT = "/etc/kubernetes/value", "/etc/kubernetes/mgmt-kubeconfig"
MODES = {
    "incluster-incluster": (("", "", False), {"nodes", "machines"}),
    "incluster-kubeconfig": (("", MANAGEMENT, False), {"nodes"}),
    "kubeconfig-incluster": ((WORKLOAD, "", True), {"machines"}),
    "kubeconfig-kubeconfig": ((WORKLOAD, MANAGEMENT, False), set()),
    "single-kubeconfig": ((WORKLOAD, "", False), set()),
}


@pytest.mark.parametrize("mode", MODES)
def test_a_cluster_api_mode_gives_its_kubeconfigs_and_rules_only_for_this_cluster(mode):
    flags, written = MODES[mode]
    objects = render(cloudProvider="clusterapi", clusterAPIMode=mode, clusterAPIKubeconfigSecret="work-kubeconfig")
    options, [container] = options_of(objects), pod_of(objects)["containers"]
    assert (options["kubeconfig"], options["cloud_config"], options["clusterapi_cloud_config_authoritative"]) == flags
    updated = {resource for verb, _, resource, _ in grants(objects["ClusterRole"]) if verb == "update"}
    assert (updated & {"nodes", "machines"}, "Role" in objects) == (written, "nodes" in written)
    mounts = {each["mountPath"]: each["readOnly"] for each in container["volumeMounts"]}
    assert mounts == {"/etc/kubernetes": True} | ({} if mode == "incluster-incluster" else {"/tmp": False})
    assert "env" not in container


def test_cluster_api_values_become_one_rule_and_a_dry_run_only_reads_its_group():
    discovery = {"namespace": "fleet", "labels": [{"team": "ml"}, {"gpu": True}]}
    objects = render(cloudProvider="clusterapi", autoDiscovery=discovery, extraEnv={"CAPI_GROUP": "x.io"}, dryRun=True)
    rules = options_of(objects)["node_group_auto_discovery"]
    assert rules == ("clusterapi:clusterName=my-cluster,namespace=fleet,team=ml,gpu=true",)
    assert {verb for verb, group, *_ in grants(objects["ClusterRole"]) if group == "x.io"} == {"get", "list"}


def test_the_grpc_provider_and_expander_find_their_files_and_need_no_more_rules():
    objects = render(
        cloudProvider="externalgrpc",
        externalGrpc={"address": "provider:8086", "tlsSecret": "client"},
        grpcExpander={"url": "expander:7000", "certSecret": "server"},
        extraArgs={"expander": "grpc,cheapest"},
    )
    options, pod = options_of(objects), pod_of(objects)
    volumes = {each["name"]: each for each in pod["volumes"]}
    mounted = {each["mountPath"]: volumes[each["name"]] for each in pod["containers"][0]["volumeMounts"]}

    def source(path):
        folder, _, key = path.rpartition("/")
        return mounted[folder].get("secret", {}).get("secretName") or mounted[folder]["configMap"]["name"], key

    name, key = source(options["cloud_config"])
    endpoint = parse_cloud_config(key, objects["ConfigMap"]["data"][key])
    assert (name, endpoint.address) == (objects["ConfigMap"]["metadata"]["name"], "provider:8086")
    files = endpoint.cacert, endpoint.cert, endpoint.key, options["grpc_expander_cert"]
    assert list(map(source, files)) == [
        *(("client", k) for k in ("ca.crt", "tls.crt", "tls.key")),
        ("server", "ca.crt"),
    ]
    assert (options["grpc_expander_url"], options["node_group_auto_discovery"]) == ("expander:7000", ())
    assert objects["ClusterRole"] == render()["ClusterRole"]


MISTAKES = {
    "no image": ({"image": {"repository": ""}}, "image.repository is not set"),
    "no groups": ({"autoDiscovery": {"clusterName": None}}, "set autoDiscovery.clusterName or autoscalingGroups"),
    "a group with no maximum": ({"autoscalingGroups": [{"name": "a", "minSize": 0}]}, "maxSize"),
    "a misspelt value": ({"replicas": 2}, "replicas"),
    "every cluster's groups": ({"cloudProvider": "clusterapi", "autoDiscovery": {"clusterName": ""}}, "every cluster"),
    "no provider server": ({"cloudProvider": "externalgrpc"}, "set externalGrpc.address"),
    "an expander that is not asked": ({"grpcExpander": {"url": "a:1", "certSecret": "s"}}, "put grpc in"),
    "priorities in the wrong cluster": (
        {"cloudProvider": "clusterapi", "clusterAPIMode": "single-kubeconfig", "expanderPriorities": {1: ["a"]}},
        "from the workload cluster",
    ),
    "a list for a flag": ({"extraArgs": {"nodes": ["a"]}}, "extraArgs"),
    "a word for a priority": ({"expanderPriorities": {"high": ["a"]}}, "high"),
    "half a key": ({"awsAccessKeyID": "id"}, "set both"),
    "two leaders": ({"replicaCount": 2, "extraArgs": {"leader-elect": False}}, "every replica would buy"),
    "nothing to scrape": ({"serviceMonitor": {"enabled": True}, "service": {"create": False}}, "set service.create"),
}


@pytest.mark.parametrize(("values", "message"), MISTAKES.values(), ids=list(MISTAKES))
def test_a_mistake_is_named(values, message):
    with pytest.raises(HelmError, match=message):
        helm("template", values)
