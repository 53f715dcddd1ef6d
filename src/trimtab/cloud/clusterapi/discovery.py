"""Which of the management cluster's groups are ours, as --node-group-auto-discovery, the environment and their own
annotations say."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from trimtab.cloud.clusterapi.wire import Machine, Scalable
from trimtab.model.errors import BadInput

USUAL_GROUP = "cluster.x-k8s.io"


@dataclass(frozen=True)
class Rule:
    namespace: str
    cluster: str
    labels: Mapping[str, str]


@dataclass(frozen=True)
class Discovery:
    rules: Sequence[Rule]
    """Any one is enough. With none, every group is ours."""
    group: str = USUAL_GROUP
    version: str = ""
    """Empty for the one that the server prefers."""
    architecture: str = "amd64"

    @property
    def namespaces(self) -> list[str]:
        """Where to look. The empty name stands for all."""
        named = sorted({rule.namespace for rule in self.rules})
        return named if named and all(named) else [""]

    def key(self, name: str) -> str:
        """Of one of Cluster API's labels or annotations."""
        return f"{self.group}/{name}"

    def cluster_of(self, each: Scalable | Machine) -> str:
        return each.spec.cluster_name or each.metadata.labels.get(self.key("cluster-name"), "")

    def matches(self, each: Scalable) -> bool:
        return not self.rules or any(
            rule.namespace in ("", each.metadata.namespace)
            and rule.cluster in ("", self.cluster_of(each))
            and rule.labels.items() <= each.metadata.labels.items()
            for rule in self.rules
        )


def parse_discovery(rules: Sequence[str], environment: Mapping[str, str]) -> Discovery:
    architecture = environment.get("CAPI_SCALE_ZERO_DEFAULT_ARCH", "")
    return Discovery(
        [_rule(text) for text in rules],
        environment.get("CAPI_GROUP") or USUAL_GROUP,
        environment.get("CAPI_VERSION", ""),
        architecture if architecture in ("arm64", "ppc64le", "s390x") else "amd64",
    )


def _rule(text: str) -> Rule:
    provider, colon, rest = text.partition(":")
    pairs = [pair.partition("=") for pair in rest.split(",") if pair]
    if provider != "clusterapi" or not colon or not all(key and equals for key, equals, _ in pairs):
        form = "clusterapi:namespace=NAMESPACE,clusterName=CLUSTER,LABEL=VALUE, or any part of that"
        raise BadInput(f"--node-group-auto-discovery={text} is not a rule; write {form}")
    labels = {key: value for key, _, value in pairs}
    return Rule(labels.pop("namespace", ""), labels.pop("clusterName", ""), labels)


def bounds_of(group: Scalable, discovery: Discovery) -> tuple[int, int]:
    """A maximum of 0 says that the group is not to be scaled."""
    keys = [discovery.key(f"cluster-api-autoscaler-node-group-{end}-size") for end in ("min", "max")]
    texts = [group.metadata.annotations.get(key, "0") for key in keys]
    for key, text in zip(keys, texts, strict=True):
        if not re.fullmatch(r"\+?[0-9]{1,9}", text):
            raise BadInput(f"its annotation {key} is {text!r}; write a number of nodes")
    least, most = map(int, texts)
    if least > most > 0:
        raise BadInput(f"its minimum size, {least}, is above its maximum, {most}; correct its annotations")
    return least, most


def why_left_alone(group: Scalable, discovery: Discovery) -> str:
    annotations = group.metadata.annotations
    if group.metadata.deletion_timestamp:
        return "it is being deleted"
    if paused := annotations.keys() & {discovery.key("paused"), f"{USUAL_GROUP}/paused"}:
        return f"it is paused; remove its annotation {min(paused)}"
    key = discovery.key("replicas-managed-by")
    if annotations.get(key, "false") != "false":
        return f"something else sets its replicas; remove its annotation {key}, or its size annotations"
    return "it has no spec.replicas; set them" if group.spec.replicas is None else ""
