"""Labels that Karpenter and EKS put on their nodes. Pods written for those select on them, so clusters copy them."""

import re

from trimtab.cloud.aws.instance_types import InstanceType
from trimtab.model.group import CapacityType

EKS_MARKET = "eks.amazonaws.com/capacityType"

_PREFIXES = ("karpenter.k8s.aws/instance-", "eks.amazonaws.com/instance-")
_NAME = re.compile(r"([a-z]+)(?:-\d+tb)?(\d+)")


def instance_labels(kind: InstanceType) -> dict[str, str]:
    family, _, size = kind.name.partition(".")
    parts = _NAME.match(family)
    facts = {
        "category": parts and parts[1],
        "generation": parts and parts[2],
        "family": family,
        "size": size,
        "cpu": kind.vcpus,
        "memory": kind.memory_mib,
        "cpu-manufacturer": kind.cpu_maker.lower().replace(" ", "-"),
        "hypervisor": kind.hypervisor,
        "local-nvme": kind.nvme_gb,
        "network-bandwidth": kind.network_mbps,
        "ebs-bandwidth": kind.ebs_mbps,
    }
    return {prefix + name: str(value) for prefix in _PREFIXES for name, value in facts.items() if value}


def market_labels(capacity_type: CapacityType) -> dict[str, str]:
    return {"karpenter.sh/capacity-type": capacity_type, EKS_MARKET: "SPOT" if capacity_type == "spot" else "ON_DEMAND"}
