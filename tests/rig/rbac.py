"""The permissions that Cluster Autoscaler's Helm chart (9.59.0) and its documented IAM policies grant, and no more.

Trimtab replaces that program's image and nothing else, so every live test runs it under this role.
"""

from tests.rig.kube import Json, Kube

NAMESPACE = "kube-system"
ACCOUNT = "cluster-autoscaler"


_GROUP = "rbac.authorization.k8s.io"
_READ = "get list watch"


def _rule(group: str, resources: str, verbs: str, name: str | None = None) -> Json:
    rule = {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}
    return rule | ({"resourceNames": [name]} if name else {})


CLUSTER_RULES = [
    _rule("", "nodes", f"{_READ} update"),
    _rule("", "pods/eviction", "create"),
    _rule("", "pods/status", "update"),
    _rule("", "events endpoints", "create patch"),
    _rule("", "endpoints", "get update", name="cluster-autoscaler"),
    _rule("", "podtemplates", f"{_READ} create update patch"),
    _rule("", "namespaces pods services replicationcontrollers configmaps", _READ),
    _rule("", "persistentvolumeclaims persistentvolumes", _READ),
    _rule("apps", "daemonsets deployments replicasets statefulsets", _READ),
    _rule("batch", "jobs", f"{_READ} patch"),
    _rule("batch", "cronjobs", _READ),
    _rule("extensions", "jobs", f"{_READ} patch"),
    _rule("extensions", "replicasets daemonsets", _READ),
    _rule("policy", "poddisruptionbudgets", "list watch"),
    _rule("storage.k8s.io", "storageclasses csinodes csidrivers csistoragecapacities volumeattachments", _READ),
    _rule("resource.k8s.io", "resourceslices deviceclasses resourceclaims", _READ),
    _rule("coordination.k8s.io", "leases", "create"),
    _rule("coordination.k8s.io", "leases", "get update", name="cluster-autoscaler"),
    _rule("autoscaling.x-k8s.io", "provisioningrequests provisioningrequests/status", f"{_READ} update patch"),
    _rule("autoscaling.x-k8s.io", "capacitybuffers capacityquotas", _READ),
    _rule("autoscaling.x-k8s.io", "capacitybuffers/status capacityquotas/status", "update patch"),
]
# With the priority expander the chart adds writes to that expander's ConfigMap, which trimtab must not rely on.
NAMESPACE_RULES = [
    _rule("", "configmaps", "create"),
    _rule("", "configmaps", "get update delete", name="cluster-autoscaler-status"),
]

MINIMAL_IAM = {
    "autoscaling:DescribeAutoScalingGroups",
    "autoscaling:DescribeAutoScalingInstances",
    "autoscaling:DescribeLaunchConfigurations",
    "autoscaling:DescribeScalingActivities",
    "autoscaling:SetDesiredCapacity",
    "autoscaling:TerminateInstanceInAutoScalingGroup",
    "eks:DescribeNodegroup",
}
FULL_IAM = MINIMAL_IAM | {
    "ec2:DescribeImages",
    "ec2:DescribeInstanceTypes",
    "ec2:DescribeLaunchTemplateVersions",
    "ec2:GetInstanceTypesFromInstanceRequirements",
}


def without(resource: str) -> list[Json]:
    """The cluster rules, less all access to one resource."""
    rules = (rule | {"resources": [each for each in rule["resources"] if each != resource]} for rule in CLUSTER_RULES)
    return [rule for rule in rules if rule["resources"]]


def create_account(kube: Kube, name: str = ACCOUNT, cluster_rules: list[Json] = CLUSTER_RULES) -> None:
    named = {"metadata": {"name": name}}
    subjects = [{"kind": "ServiceAccount", "namespace": NAMESPACE, "name": name}]
    kube.create(f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts", named)
    for kind, scope, rules in (
        ("ClusterRole", f"/apis/{_GROUP}/v1", cluster_rules),
        ("Role", f"/apis/{_GROUP}/v1/namespaces/{NAMESPACE}", NAMESPACE_RULES),
    ):
        role = {"apiGroup": _GROUP, "kind": kind, "name": name}
        kube.create(f"{scope}/{kind.lower()}s", named | {"rules": rules})
        kube.create(f"{scope}/{kind.lower()}bindings", named | {"roleRef": role, "subjects": subjects})


def request_token(kube: Kube, seconds: int, name: str = ACCOUNT, namespace: str = NAMESPACE) -> str:
    path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token"
    return kube.create(path, {"spec": {"expirationSeconds": seconds}})["status"]["token"]
