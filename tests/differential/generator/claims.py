"""DRA claims and templates, allocated and not.

An error on one node ends the scheduler's whole attempt, and so hides its verdict on the others. The
claims here therefore cause one either on every node that has a device, or on none.

They also avoid two faults of the allocator in Kubernetes 1.34, which make its verdict depend on the
order of a Go map, and so differ from run to run:

- A partition that breaks a constraint is passed over, but keeps the counters that it took.
- After the first device of a subrequest for All, the allocator goes on with the first subrequest.
"""

import copy

from tests.differential.generator.scene import Draft, Scene, UidOf, requirement
from tests.differential.generator.slices import (
    GPU,
    MODELS,
    NIC,
    ROOT,
    VERSIONS,
    has_incomplete_pool,
    has_partitions,
    selectors,
)
from tests.rig.kube import Json

_ATTRIBUTES = f'device.attributes["{GPU}"]'
_MEMORY = f'device.capacity["{GPU}"].memory'


def hold_device(scene: Scene, pod: Draft) -> None:
    """A claim for a pod that already has its node."""
    if claim := _add_allocated(scene, pod.namespace, pod.spec["nodeName"]):
        claim.status["reservedFor"] = [{"resource": "pods", "name": pod.name, "uid": UidOf(pod.name)}]
        _refer(pod, resourceClaimName=claim.name)


def claim_devices(scene: Scene, pod: Draft) -> None:
    dice = scene.dice
    count = dice.pick(1, 1, 1, 2)
    if count > 1:
        pod.note("devices: several claims")
    for _ in range(count):
        style = dice.weighted({"new": 11, "template": 4, "shared": 4, "allocated": 1, "missing": 0.3, "deleting": 0.3})
        if style == "template":
            _claim_from_template(scene, pod)
            continue
        claim = None
        if style == "missing":
            _refer(pod, resourceClaimName=scene.fresh_name("absent"))
            pod.note("devices: claim missing")
            continue
        if style == "shared" and (shareable := _shareable(scene, pod)):
            claim = dice.choice(shareable)
        elif style == "allocated":
            claim = _add_allocated(scene, pod.namespace, scene.any_node().name)
        if claim is None:
            style = style if style == "deleting" else "new"
            claim = _add_unallocated(scene, pod.namespace, alone=count == 1)
        if style == "deleting":
            claim.deleting = True
            claim.metadata["finalizers"] = ["example.com/hold"]
        _refer(pod, resourceClaimName=claim.name)
        pod.features |= claim.features | {f"devices: claim {style}"}


def _claim_from_template(scene: Scene, pod: Draft) -> None:
    dice = scene.dice
    claim = _add_allocated(scene, pod.namespace, scene.any_node().name) if dice.chance(0.1) else None
    claim = claim or _add_unallocated(scene, pod.namespace, alone=False)
    spec = {"spec": copy.deepcopy(claim.spec)}
    template = scene.add("ResourceClaimTemplate", scene.fresh_name("template"), pod.namespace, spec=spec)
    name = _refer(pod, resourceClaimTemplateName=template.name)
    claim.metadata["annotations"] = {"resource.kubernetes.io/pod-claim-name": name}
    status = {"name": name, "resourceClaimName": claim.name}

    style = dice.weighted({"made": 18, "not owned": 1, "not needed": 1})
    if style == "made":
        pod.own(claim)
    elif style == "not needed":
        scene.objects.remove(claim)
        del status["resourceClaimName"]
    pod.status.setdefault("resourceClaimStatuses", []).append(status)
    pod.features |= claim.features | {f"devices: claim from template, {style}"}
    pod.manifest_suffices = False


def _add_unallocated(scene: Scene, namespace: str, *, alone: bool) -> Draft:
    dice = scene.dice
    claim = scene.add("ResourceClaim", scene.fresh_name("devices"), namespace, spec={"devices": {}})
    if alone and dice.chance(0.02):
        wanted = {"deviceClassName": "gpu", **selectors([f"{_ATTRIBUTES}.absent == 1"])}
        claim.spec["devices"]["requests"] = [{"name": "r0", "exactly": wanted}]
        claim.note("devices: CEL error")
        return claim

    constrained = not has_partitions(scene) and dice.chance(0.4)
    # All is an error where a pool is incomplete, and where a device breaks a constraint.
    may_take_all = not constrained and not has_incomplete_pool(scene)
    requests = []
    for index in range(dice.pick(1, 2) if constrained else dice.pick(1, 1, 1, 2)):
        if dice.chance(0.2):
            options = [
                {"name": f"o{each}", **_wanted(scene, claim, may_take_all and each == 0)}
                for each in range(dice.pick(2, 3))
            ]
            requests.append({"name": f"r{index}", "firstAvailable": options})
            claim.note("devices: firstAvailable")
        else:
            requests.append({"name": f"r{index}", "exactly": _wanted(scene, claim, may_take_all)})
    claim.spec["devices"]["requests"] = requests
    if constrained:
        claim.spec["devices"]["constraints"] = [_constraint(scene, requests) for _ in range(dice.pick(1, 1, 1, 2))]
        claim.note("devices: matchAttribute")
    return claim


def _wanted(scene: Scene, claim: Draft, may_take_all: bool) -> Json:
    dice = scene.dice
    device_class = dice.weighted({"gpu": 60, "big-gpu": 12, "nic": 18, "any": 8, "absent": 2})
    wanted: Json = {"deviceClassName": device_class}
    claim.note(f"devices: class {device_class}")
    if may_take_all and dice.chance(0.17):
        wanted["allocationMode"] = "All"
        claim.note("devices: All")
    elif dice.chance(0.6):
        wanted |= {"count": dice.pick(1, 2, 2, 2, 3)} | ({"allocationMode": "ExactCount"} if dice.chance(0.5) else {})
        claim.note("devices: ExactCount")
    if dice.chance(0.45):
        wanted |= selectors([_expression(scene, claim, device_class) for _ in range(dice.pick(1, 1, 1, 2))])
    return wanted


def _expression(scene: Scene, claim: Draft, device_class: str) -> str:
    dice = scene.dice
    if device_class == "nic":
        return f'device.attributes["{NIC}"].speed {dice.pick(">", ">=", "==")} 100'
    model, version = dice.choice(MODELS), dice.choice(VERSIONS)
    size = f'quantity("{dice.pick("20Gi", "24576Mi", "40G", "40Gi", "4e10")}")'
    driver_version = f"{_ATTRIBUTES}.driverVersion"
    expressions = {
        "attribute": [
            f'{_ATTRIBUTES}.model == "{model}"',
            f'{_ATTRIBUTES}["model"] in ["{model}", "h100"]',
            f"{_ATTRIBUTES}.numa == 0 || !{_ATTRIBUTES}.ecc",
            f"{_ATTRIBUTES}.ecc",
            f'cel.bind(gpu, {_ATTRIBUTES}, gpu.numa == 1 && gpu.model != "{model}")',
        ],
        "string": [
            f'{_ATTRIBUTES}.model.startsWith("a")',
            f'{_ATTRIBUTES}.model.matches("^l[0-9]+$")',
            f'{_ATTRIBUTES}.model.upperAscii() == "{model.upper()}"',
        ],
        "optional attribute": [
            f'has({_ATTRIBUTES}.link) && {_ATTRIBUTES}.link == "l0"',
            f'"link" in {_ATTRIBUTES}',
            f'{_ATTRIBUTES}.?link.orValue("l0") == "l0"',
            '"root" in device.attributes["topology.example.com"]',
            '!("model" in device.attributes["absent.example.com"])',
        ],
        "quantity": [
            f"{_MEMORY}.compareTo({size}) {dice.pick('>=', '==', '<')} 0",
            f"{_MEMORY}.{dice.pick('isGreaterThan', 'isLessThan')}({size})",
            f"{_MEMORY} == {size}",
            f'{_MEMORY}.sub(quantity("16Gi")).isGreaterThan({size})',
            f"{_MEMORY}.add({size}).asInteger() > 70000000000",
        ],
        "semver": [
            f'{driver_version}.compareTo(semver("{version}")) {dice.pick(">=", "==", "<")} 0',
            f'{driver_version}.{dice.pick("isGreaterThan", "isLessThan")}(semver("{version}"))',
            f'{driver_version} == semver("{version}")',
            f"{driver_version}.major() == 2 || {driver_version}.minor() > 9",
        ],
    }
    topic = dice.choice(list(expressions))
    claim.note(f"devices: CEL {topic}")
    expression = dice.choice(expressions[topic])
    return f'device.driver == "{GPU}" && ({expression})' if device_class == "any" else expression


def _constraint(scene: Scene, requests: list[Json]) -> Json:
    dice = scene.dice
    constraint: Json = {"matchAttribute": dice.pick(ROOT, ROOT, f"{GPU}/numa", f"{GPU}/model", f"{GPU}/link")}
    if dice.chance(0.4):
        constraint["requests"] = [
            f"{each['name']}/o0" if "firstAvailable" in each and dice.chance(0.5) else each["name"]
            for each in dice.some(requests)
        ]
    return constraint


def _add_allocated(scene: Scene, namespace: str, node: str) -> Draft | None:
    """Holds one device of the node's or of the network's. None if there is none to be had."""
    results = [
        result
        for claim in scene.all("ResourceClaim")
        if claim.status
        for result in claim.status["allocation"]["devices"]["results"]
    ]

    def is_free(spec: Json, device: Json) -> bool:
        held = [each["device"] for each in results if (each["driver"], each["pool"]) == _pool(spec)]
        if consumed := device.get("consumesCounters"):
            # One partition of a card never overdraws its counters.
            return not any(name.startswith(consumed[0]["counterSet"]) for name in held)
        return device["name"] not in held

    free = [
        (each.spec, device)
        for each in scene.all("ResourceSlice")
        if each.spec.get("nodeName", node) == node
        for device in each.spec["devices"]
        if is_free(each.spec, device)
    ]
    if not free:
        return None
    spec, device = scene.dice.choice(free)
    driver, pool = _pool(spec)
    allocation: Json = {
        "devices": {"results": [{"request": "r0", "driver": driver, "pool": pool, "device": device["name"]}]}
    }
    where = spec | device
    if "nodeName" in where:
        by_name = {"matchFields": [requirement("metadata.name", "In", where["nodeName"])]}
        allocation["nodeSelector"] = {"nodeSelectorTerms": [by_name]}
    elif "nodeSelector" in where:
        allocation["nodeSelector"] = where["nodeSelector"]

    requests = [{"name": "r0", "exactly": {"deviceClassName": "gpu" if driver == GPU else "nic"}}]
    claim = scene.add("ResourceClaim", scene.fresh_name("devices"), namespace, spec={"devices": {"requests": requests}})
    claim.metadata["finalizers"] = ["resource.kubernetes.io/delete-protection"]
    claim.status = {"allocation": allocation}
    claim.note("devices: claim allocated")
    return claim


def _pool(spec: Json) -> tuple[str, str]:
    return spec["driver"], spec["pool"]["name"]


def _shareable(scene: Scene, pod: Draft) -> list[Draft]:
    taken = [each.get("resourceClaimName") for each in pod.spec.get("resourceClaims", ())]
    return [
        claim
        for claim in scene.all("ResourceClaim")
        if claim.namespace == pod.namespace and claim.name not in taken
        if "annotations" not in claim.metadata and "devices: CEL error" not in claim.features
    ]


def _refer(pod: Draft, **source: str) -> str:
    claims = pod.spec.setdefault("resourceClaims", [])
    claims.append({"name": f"c{len(claims)}", **source})
    return claims[-1]["name"]
