"""Storage classes, volumes, claims and attach limits, in the states that the volume controllers leave them."""

import copy

from tests.differential.generator.nodes import BETA_REGION, BETA_ZONE, HOSTNAME, REGION, ZONE, ZONES
from tests.differential.generator.scene import Draft, Scene, nodes_where, requirement
from tests.rig.kube import Json

_DISK = "disk.example.com"
_EBS = "ebs.csi.aws.com"
_IN_TREE_EBS = "kubernetes.io/aws-ebs"
_EBS_ZONE = "topology.ebs.csi.aws.com/zone"
_ONCE, _MANY, _ONE_POD = "ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod"


def add_storage(scene: Scene) -> None:
    _add_classes(scene)
    for node in scene.all("Node"):
        _install_drivers(scene, node)
    # No two of one size: the scheduler takes the smallest that fits, and breaks ties in map order.
    for size in scene.dice.sample(range(6, 30), scene.dice.randint(4, 7)):
        _add_free_volume(scene, size)


def mount_in_use(scene: Scene, pod: Draft) -> None:
    """Volumes for a pod that already has its node."""
    for _ in range(scene.dice.pick(1, 1, 2)):
        style = scene.dice.weighted({"own": 6, "exclusive": 3, "shared": 2, "inline": 1})
        shareable = [claim for claim in _claims(scene, pod) if claim.status.get("phase") == "Bound"]
        if style == "inline":
            _mount_inline(scene, pod)
        elif style == "shared" and shareable:
            _mount(pod, scene.dice.choice(shareable))
        else:
            claim = _add_claim(scene, pod, mode=_ONE_POD if style == "exclusive" else _ONCE)
            _bind(scene, claim, anywhere=scene.dice.chance(0.7))
            _mount(pod, claim)


def leave_attachments(scene: Scene) -> None:
    """Attachments of volumes that a pod uses, and of volumes whose pods have gone."""
    volumes = [volume for volume in scene.all("PersistentVolume") if "csi" in volume.spec]
    for volume in scene.dice.some(volumes, 4) if volumes else ():
        source = {"persistentVolumeName": volume.name}
        spec = {"attacher": volume.spec["csi"]["driver"], "nodeName": scene.any_node().name, "source": source}
        scene.add("VolumeAttachment", scene.fresh_name("attachment"), spec=spec).note("volumes: VolumeAttachment")


def mount(scene: Scene, pod: Draft) -> None:
    dice = scene.dice
    for _ in range(dice.pick(1, 1, 1, 2, 2, 3)):
        style = dice.weighted({"new": 10, "existing": 6, "exclusive": 2, "ephemeral": 2, "inline": 1, "missing": 0.3})
        existing = _claims(scene, pod)
        if style == "exclusive":
            existing = [claim for claim in existing if claim.spec["accessModes"] == [_ONE_POD]]
        if style in ("existing", "exclusive") and existing:
            _mount(pod, dice.choice(existing))
            pod.note("volumes: shared claim")
        elif style == "ephemeral":
            _mount_ephemeral(scene, pod)
        elif style == "inline":
            _mount_inline(scene, pod)
        elif style == "missing":
            _add_volume(pod, persistentVolumeClaim={"claimName": "absent"})
            pod.note("volumes: missing claim")
        else:
            claim = _add_claim(scene, pod, mode=dice.weighted({_ONCE: 8, _MANY: 1, _ONE_POD: 1}))
            _advance(scene, claim)
            _mount(pod, claim)
    if dice.chance(0.05) and (local := [claim for claim in _claims(scene, pod) if _is_local(claim)]):
        # Two claims cannot take the same free volume.
        for claim in dice.sample(local, min(2, len(local))):
            _mount(pod, claim)


def _add_classes(scene: Scene) -> None:
    dice = scene.dice

    def topology() -> Json:
        expressions = [{"key": ZONE, "values": dice.some(ZONES)}]
        if dice.chance(0.3):
            expressions.append({"key": "disk", "values": dice.some(["ssd", "hdd"])})
        return {"matchLabelExpressions": expressions}

    late = {"volumeBindingMode": "WaitForFirstConsumer"}
    topologies = [topology()]
    if dice.chance(0.4):
        topologies.append({"matchLabelExpressions": [{"key": "rack", "values": ["r1"]}]})
    scene.add("StorageClass", "zonal", provisioner=_DISK, allowedTopologies=topologies, **late)
    scene.add("StorageClass", "anywhere", provisioner=dice.pick(_DISK, _EBS, _IN_TREE_EBS), **late)
    scene.add("StorageClass", "local", provisioner="kubernetes.io/no-provisioner", **late)
    scene.add("StorageClass", "immediate", provisioner=_DISK)


def _install_drivers(scene: Scene, node: Draft) -> None:
    dice = scene.dice
    if ZONE in node.labels:
        node.labels[_EBS_ZONE] = node.labels[ZONE]
    if dice.chance(0.1):
        return
    drivers = [
        {"name": name, "nodeID": node.name, "allocatable": {"count": dice.pick(0, 1, 2, 2, 3, 3, 4)}}
        for name in (_DISK, _EBS)
        if dice.chance(0.85)
    ]
    for driver in drivers:
        if dice.chance(0.15):
            del driver["allocatable"]
    csi_node = scene.add("CSINode", node.name, spec={"drivers": drivers})
    csi_node.note("volumes: attach limits")
    if dice.chance(0.85):
        csi_node.metadata["annotations"] = {"storage.alpha.kubernetes.io/migrated-plugins": _IN_TREE_EBS}


def _add_free_volume(scene: Scene, size: int) -> Draft:
    dice = scene.dice
    spec = {
        "storageClassName": dice.pick("local", "local", "local", "local", "zonal"),
        "capacity": {"storage": f"{size}Gi"},
        "accessModes": dice.pick([_ONCE], [_ONCE], [_ONCE, _MANY], [_ONE_POD]),
        "volumeMode": "Block" if dice.chance(0.1) else "Filesystem",
        "local": {"path": "/disk"},
        "nodeAffinity": {"required": _on_host(scene) if dice.chance(0.75) else nodes_where(ZONE, dice.choice(ZONES))},
    }
    volume = scene.add("PersistentVolume", scene.fresh_name("free"), spec=spec)
    volume.labels["speed"] = dice.pick("fast", "slow")
    state = dice.weighted({"available": 17, "released": 1, "deleting": 1, "pending": 1})
    volume.note(f"volumes: free volume {state}")
    volume.deleting = state == "deleting"
    if state == "released":
        spec["claimRef"] = {"namespace": "shop", "name": "gone", "uid": "gone"}
        volume.status = {"phase": "Released"}
    elif state != "pending":
        volume.status = {"phase": "Available"}
    return volume


def _add_claim(scene: Scene, pod: Draft, mode: str, name: str | None = None) -> Draft:
    size = scene.dice.pick("5Gi", "10Gi", "10G", "20Gi")
    spec = {"accessModes": [mode], "storageClassName": "anywhere", "resources": {"requests": {"storage": size}}}
    claim = scene.add("PersistentVolumeClaim", name or scene.fresh_name("claim"), pod.namespace, spec=spec)
    if mode == _ONE_POD:
        claim.note("volumes: ReadWriteOncePod")
    return claim


def _advance(scene: Scene, claim: Draft) -> None:
    """Put a new claim in any of the states that a pending pod may find it in."""
    dice = scene.dice
    state = dice.weighted(
        {"bound": 40, "zonal": 14, "anywhere": 7, "local": 18, "selected node": 6, "reserved volume": 3}
        | {"immediate": 2, "no class": 1, "missing class": 1, "half bound": 1, "deleting": 2, "lost": 1}
    )
    claim.note(f"volumes: claim {state}")
    match state:
        case "bound" | "deleting" | "lost":
            volume = _bind(scene, claim, anywhere=dice.chance(0.15))
            claim.deleting = state == "deleting"
            if state == "lost":
                scene.objects.remove(volume)
                claim.status["phase"] = dice.pick("Lost", "Bound")
        case "half bound":
            claim.spec["volumeName"] = dice.choice(scene.all("PersistentVolume")).name
        case "selected node":
            claim.spec["storageClassName"] = dice.pick("zonal", "anywhere")
            claim.metadata["annotations"] = {"volume.kubernetes.io/selected-node": scene.any_node().name}
        case "reserved volume":
            claim.spec["storageClassName"] = "local"
            volume = _add_free_volume(scene, dice.pick(5, 30))
            volume.spec["claimRef"] = {"namespace": claim.namespace, "name": claim.name}
        case "no class" | "missing class":
            claim.spec["storageClassName"] = "" if state == "no class" else "absent"
        case _:
            claim.spec["storageClassName"] = state
            if state == "local" and dice.chance(0.2):
                claim.spec["selector"] = {"matchLabels": {"speed": dice.pick("fast", "slow")}}
                claim.note("volumes: claim selector")
            if state == "local" and dice.chance(0.08):
                claim.spec["volumeMode"] = "Block"


def _bind(scene: Scene, claim: Draft, *, anywhere: bool) -> Draft:
    dice = scene.dice
    name = scene.fresh_name("volume")
    spec = {
        "storageClassName": claim.spec["storageClassName"],
        "capacity": {"storage": "20Gi"},
        "accessModes": claim.spec["accessModes"],
        "claimRef": {"namespace": claim.namespace, "name": claim.name},
    }
    volume = scene.add("PersistentVolume", name, spec=spec)
    source = dice.weighted({_DISK: 6, _EBS: 1.5, _IN_TREE_EBS: 1.5, "nfs": 1})
    if source == _IN_TREE_EBS:
        spec["awsElasticBlockStore"] = {"volumeID": _ebs_id(name)}
        claim.note("volumes: in-tree EBS")
    elif source == "nfs":
        spec["nfs"] = {"server": "nfs.example.com", "path": "/"}
    else:
        spec["csi"] = {"driver": source, "volumeHandle": _ebs_id(name)}
    if not anywhere:
        dice.pick(_pin_by_affinity, _pin_by_labels)(scene, volume, claim)

    claim.spec["volumeName"] = name
    claim.metadata["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    claim.status = {"phase": "Bound"}
    volume.status = {"phase": "Bound"}
    return volume


def _pin_by_affinity(scene: Scene, volume: Draft, claim: Draft) -> None:
    dice = scene.dice
    required = nodes_where(ZONE, *dice.some(ZONES))
    style = dice.pick("zone", "zone", "host", "several terms")
    if style == "host":
        required = _on_host(scene, same_name=scene.release.takes_volume_hostnames_for_node_names)
    elif style == "several terms":
        other = dice.pick(requirement("disk", "NotIn", "ssd"), requirement("rack", "DoesNotExist"))
        required["nodeSelectorTerms"].append({"matchExpressions": [other]})
    volume.spec["nodeAffinity"] = {"required": required}
    claim.note(f"volumes: node affinity, {style}")


def _pin_by_labels(scene: Scene, volume: Draft, claim: Draft) -> None:
    dice = scene.dice
    beta = dice.chance(0.35)
    zones = dice.some(ZONES)
    if dice.chance(0.85):
        volume.labels[BETA_ZONE if beta else ZONE] = "__".join(zones)
        claim.note("volumes: zone label" + (", beta" if beta else "") + (", a__b" if len(zones) > 1 else ""))
    if not volume.labels or dice.chance(0.2):
        volume.labels[BETA_REGION if beta else REGION] = dice.pick("east", "east", "west")
        claim.note("volumes: region label")


def _on_host(scene: Scene, *, same_name: bool = False) -> Json:
    node = scene.any_node()
    host = node.labels.get(HOSTNAME, node.name)
    namesakes = [each.name for each in scene.all("Node") if each.labels.get(HOSTNAME) == host]
    return nodes_where(HOSTNAME, "absent" if same_name and namesakes != [host] else host)


def _mount_ephemeral(scene: Scene, pod: Draft) -> None:
    template: Json = {}
    volume = _add_volume(pod, ephemeral={"volumeClaimTemplate": template})
    claim = _add_claim(scene, pod, _ONCE, name=f"{pod.name}-{volume}")
    _advance(scene, claim)
    template["spec"] = {key: copy.deepcopy(value) for key, value in claim.spec.items() if key != "volumeName"}
    if scene.dice.chance(0.9):
        pod.own(claim)
        pod.note("volumes: ephemeral")
    else:
        pod.note("volumes: ephemeral, claim not owned")
    pod.features |= claim.features
    # The claim's owner is a uid.
    pod.manifest_suffices = False


def _mount_inline(scene: Scene, pod: Draft) -> None:
    if scene.dice.chance(0.7):
        _add_volume(pod, awsElasticBlockStore={"volumeID": _ebs_id(scene.fresh_name("volume"))})
        pod.note("volumes: inline EBS")
    else:
        _add_volume(pod, **scene.dice.pick({"emptyDir": {}}, {"csi": {"driver": _DISK}}))
        pod.note("volumes: inline, not attached")


def _mount(pod: Draft, claim: Draft) -> None:
    source = {"claimName": claim.name}
    if all(volume.get("persistentVolumeClaim") != source for volume in pod.spec.get("volumes", ())):
        _add_volume(pod, persistentVolumeClaim=source)
        pod.features |= claim.features


def _add_volume(pod: Draft, **source: Json) -> str:
    volumes = pod.spec.setdefault("volumes", [])
    volumes.append({"name": f"v{len(volumes)}", **source})
    return volumes[-1]["name"]


def _claims(scene: Scene, pod: Draft) -> list[Draft]:
    """Those that the pod could share: not another pod's ephemeral ones."""
    found = scene.all("PersistentVolumeClaim")
    return [claim for claim in found if claim.namespace == pod.namespace and claim.name.startswith("claim-")]


def _is_local(claim: Draft) -> bool:
    return claim.spec["storageClassName"] == "local" and "volumeName" not in claim.spec


def _ebs_id(name: str) -> str:
    return "vol-" + name.removeprefix("volume-").replace("-", "f")
