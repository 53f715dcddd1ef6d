"""The tags that Cluster Autoscaler would need, since it works out less than trimtab does about an empty group."""

import re
from collections.abc import Iterator

from trimtab.accelerators.vendors import Vendors
from trimtab.cloud.aws.asg import tags_of
from trimtab.cloud.aws.checks.commands import Commands, template_tags
from trimtab.cloud.aws.checks.groups import Groups
from trimtab.cloud.aws.tags import read_tags
from trimtab.model.finding import WayBack
from trimtab.model.node import ARCH, HOSTNAME, INSTANCE_TYPE, OS
from trimtab.model.quantity import CPU, DISK, MEMORY, MIB, PODS
from trimtab.plan.checks.templates import interests
from trimtab.plan.nodes.fleet import Fleet, Pool
from trimtab.state.snapshot import Snapshot

# It counts every whole device that EC2 lists as a GPU under this name, whoever made it.
_ITS_GPU = "nvidia.com/gpu"
_LISTED_AS_GPUS = ("NVIDIA", "AMD", "Habana", "Annapurna")
# A group holds 50 tags, so labels that tools add are tagged only if a pod selects on them.
_AUTOMATIC = re.compile(
    r"([^/]*\.)?(kubernetes\.io|k8s\.io|k8s\.aws|amazonaws\.com|aws\.com|eksctl\.io|karpenter\.sh)/"
)


def way_back(fleet: Fleet, snapshot: Snapshot, managed: Groups, commands: Commands) -> Iterator[WayBack]:
    """Only for groups that may be empty: of any other, it copies a node."""
    wanted = interests(snapshot)
    for pool in fleet.pools:
        if pool.group.min_size or pool.group.name not in managed:
            continue
        own = tags_of(managed[pool.group.name])
        labels = _labels(pool, wanted.labels, snapshot.vendors)
        tags = template_tags(_resources(pool), labels, pool.template.node.taints)
        kept = {key: own[key] for key in tags if key in own and not read_tags({key: own[key]}).problems}
        lacking = {key: value for key, value in tags.items() if key not in kept}
        yield WayBack(pool.group.name, tags | kept, commands.set_tags(pool.group.name, lacking) if lacking else "")


def _labels(pool: Pool, selected: set[str], vendors: Vendors) -> dict[str, str]:
    derived = {HOSTNAME, ARCH, INSTANCE_TYPE, *pool.group.placement}
    labels = {k: v for k, v in pool.template.node.labels.items() if k not in derived and (k, v) != (OS, "linux")}
    needed = {OS, *pool.group.labels, *selected}
    automatic = {key for key in labels if _AUTOMATIC.match(key) or key.startswith(vendors.label_prefixes)}
    return {key: value for key, value in labels.items() if key in needed or key not in automatic}


def _resources(pool: Pool) -> dict[str, int]:
    offered = pool.template.node.allocatable
    needed = {name: amount for name, amount in offered.items() if name not in (CPU, MEMORY, PODS, _ITS_GPU)}
    if DISK in needed:
        needed[DISK] = needed[DISK] // MIB * MIB
    devices = pool.group.machines[0].devices
    assumed = sum(each.count for each in devices if each.manufacturer in _LISTED_AS_GPUS and each.share == 1)
    return needed | ({} if offered.get(_ITS_GPU, 0) == assumed else {_ITS_GPU: offered.get(_ITS_GPU, 0)})
