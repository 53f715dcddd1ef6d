"""What a launch template or configuration, its image and EKS say about the nodes to come."""

import base64
import re
import zlib
from collections.abc import Mapping

from msgspec import Struct

from trimtab.cloud.aws.asg import Json
from trimtab.cloud.aws.instance_types import Boot
from trimtab.cloud.aws.labels import EKS_MARKET
from trimtab.cloud.aws.tags import PREFIX
from trimtab.model.taint import Effect, Taint

_MAX_PODS = re.compile(r"""^[^#\n]*?(?:(?<!use-)max-pods|maxPods)\\?["']?[ =:]+["']?(\d{1,5})\b""", re.MULTILINE)
"""As the kubelet's flag, its configuration, nodeadm and Bottlerocket spell it."""
_EFFECTS: dict[str, Effect] = {
    "NO_SCHEDULE": "NoSchedule",
    "NO_EXECUTE": "NoExecute",
    "PREFER_NO_SCHEDULE": "PreferNoSchedule",
}
_WINDOWS_BUILDS = {"2019": "10.0.17763", "2022": "10.0.20348", "2025": "10.0.26100"}


class LaunchSettings(Struct, frozen=True):
    """One version of a launch template, or a launch configuration."""

    origin: str = ""
    """As an instance that was launched from it will state it."""
    instance_type: str = ""
    requirements: Json | None = None
    image: str = ""
    disks: Mapping[str, int] = {}
    market: str = ""
    efa: int = 0
    max_pods: int = 0
    reservation: Json = {}


class Image(Struct, frozen=True):
    id: str = ""
    name: str = ""
    arch: str = ""
    windows: bool = False
    root: str = ""
    disks: Mapping[str, int] = {}


class ManagedGroup(Struct, frozen=True):
    """An EKS managed node group."""

    tags: Mapping[str, str] = {}
    """Its labels and resources, as `node-template` tags."""
    taints: tuple[Taint, ...] = ()
    ami_type: str = ""
    disk_gib: int = 0
    spot: bool = False
    status: str = ""


def decode_template(version: Json) -> LaunchSettings:
    return _launch(version["LaunchTemplateData"], f"{version['LaunchTemplateId']}:{version['VersionNumber']}")


def decode_configuration(configuration: Json) -> LaunchSettings:
    return _launch(configuration, configuration["LaunchConfigurationName"])


def _launch(data: Json, origin: str) -> LaunchSettings:
    return LaunchSettings(
        origin=origin,
        instance_type=data.get("InstanceType", ""),
        requirements=data.get("InstanceRequirements"),
        image=data.get("ImageId", ""),
        disks=_disks(data),
        market="spot" if data.get("SpotPrice") else data.get("InstanceMarketOptions", {}).get("MarketType", ""),
        efa=sum(each.get("InterfaceType") in ("efa", "efa-only") for each in data.get("NetworkInterfaces", ())),
        max_pods=_max_pods(data.get("UserData", "")),
        reservation=data.get("CapacityReservationSpecification", {}),
    )


def _disks(data: Json) -> dict[str, int]:
    sizes = {
        each.get("DeviceName"): each.get("Ebs", {}).get("VolumeSize") for each in data.get("BlockDeviceMappings", ())
    }
    return {name: size for name, size in sizes.items() if size}


def _max_pods(user_data: str) -> int:
    try:
        raw = base64.b64decode(user_data)
        if raw.startswith(b"\x1f\x8b"):
            raw = zlib.decompressobj(wbits=31).decompress(raw, 1 << 20)
    except (ValueError, zlib.error):
        return 0
    return min(map(int, _MAX_PODS.findall(raw.decode(errors="replace"))), default=0)


def decode_image(image: Json) -> Image:
    return Image(
        id=image["ImageId"],
        name=image.get("Name", ""),
        arch=image.get("Architecture", ""),
        windows=image.get("Platform", "").lower() == "windows",
        root=image.get("RootDeviceName", ""),
        disks=_disks(image),
    )


def decode_managed(nodegroup: Json) -> ManagedGroup:
    market = nodegroup.get("capacityType") or "ON_DEMAND"
    labels = (nodegroup.get("labels") or {}) | {EKS_MARKET: market}
    resources = {k: v for k, v in (nodegroup.get("tags") or {}).items() if k.startswith(f"{PREFIX}resources/")}
    return ManagedGroup(
        tags={f"{PREFIX}label/{key}": value for key, value in labels.items()} | resources,
        taints=tuple(Taint(t["key"], _EFFECTS[t["effect"]], t.get("value", "")) for t in nodegroup.get("taints") or ()),
        ami_type=nodegroup.get("amiType", ""),
        disk_gib=nodegroup.get("diskSize", 0),
        spot=market == "SPOT",
        status=nodegroup.get("status", ""),
    )


def boot_of(launch: LaunchSettings, image: Image, managed: ManagedGroup) -> Boot:
    windows = image.windows or managed.ami_type.startswith("WINDOWS")
    release = re.search("|".join(_WINDOWS_BUILDS), f"{managed.ami_type} {image.name}") if windows else None
    disks = {**image.disks, **launch.disks}
    root = image.root or ("/dev/xvda" if "/dev/xvda" in disks else "/dev/sda1")
    # Bottlerocket keeps pods on its second disk, and is the only system with so small a first.
    if "bottlerocket" in f"{managed.ami_type} {image.name}".lower() or 0 < disks.get(root, 0) <= 4:
        root = "/dev/xvdb"
    return Boot(
        disk_gib=launch.disks.get(root) or managed.disk_gib or disks.get(root) or (50 if windows else Boot().disk_gib),
        windows=windows,
        windows_build=_WINDOWS_BUILDS[release[0]] if release else "",
        efa=launch.efa,
        max_pods=launch.max_pods,
    )
