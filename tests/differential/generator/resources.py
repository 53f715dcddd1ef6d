"""What nodes offer and pods request. Amounts are whole steps give or take a hair, so exact fits are common."""

from decimal import Decimal

from tests.differential.generator.fixtures import SANDBOX
from tests.differential.generator.quantities import spell
from tests.differential.generator.scene import Draft, Scene
from tests.rig.kube import Json

_HUGEPAGES = "hugepages-2Mi"
_GPU = "example.com/gpu"
_STEP = {"cpu": Decimal("0.5"), "memory": 2**29, "ephemeral-storage": 10**10, _HUGEPAGES: 2**27, _GPU: 1}
# The scheduler counts in millicores and bytes, and rounds finer amounts up.
_HAIRS = {"cpu": ("0.001", "-0.001", "0.0001", "-0.0001"), "memory": ("1", "-1", "0.5", "-0.5")}
_NO_OVERCOMMIT = (_HUGEPAGES, _GPU)

Amounts = dict[str, Decimal]


def container(name: str) -> Json:
    return {"name": name, "image": "app"}


def add_init_container(pod: Draft, *, sidecar: bool) -> Json:
    others = pod.spec.setdefault("initContainers", [])
    others.append(container(f"init-{len(others)}") | ({"restartPolicy": "Always"} if sidecar else {}))
    return others[-1]


def offer(scene: Scene, node: Draft) -> None:
    dice = scene.dice
    steps = {"cpu": dice.randint(3, 9), "memory": dice.randint(3, 9)}
    steps |= {name: dice.randint(0, 4) for name in ("ephemeral-storage", _HUGEPAGES, _GPU) if dice.chance(0.7)}
    node.manifest["status"] = {
        "allocatable": {name: spell(dice, count * _STEP[name]) for name, count in steps.items()} | {"pods": "110"},
        "capacity": {name: spell(dice, (count + 1) * _STEP[name]) for name, count in steps.items()} | {"pods": "110"},
        "conditions": [{"type": "Ready", "status": "True"}],
    }


def limit_pod_counts(scene: Scene) -> None:
    """The first node always has room, for the oracle's own pod."""
    for node in scene.all("Node")[1:]:
        if scene.dice.chance(0.12):
            present = sum(pod.spec.get("nodeName") == node.name for pod in scene.all("Pod"))
            node.manifest["status"]["allocatable"]["pods"] = str(present + scene.dice.randint(0, 1))
            node.note("requests: pod count")


def request(scene: Scene, pod: Draft, most: int = 4) -> None:
    """Each container asks for up to `most` steps of a resource."""
    dice = scene.dice
    names = dice.some(["cpu", "memory"])
    if dice.chance(0.35):
        names.append(dice.pick("ephemeral-storage", _HUGEPAGES, _GPU))
    pod.features.update(f"requests: {name}" for name in names)

    if dice.chance(0.25):
        pod.spec["containers"].append(container("second"))
        pod.note("requests: several containers")
    for _ in range(dice.weighted({0: 11, 1: 4, 2: 3, 3: 2})):
        sidecar = dice.chance(0.5)
        add_init_container(pod, sidecar=sidecar)
        pod.note("requests: sidecar" if sidecar else "requests: init container")

    containers = [*pod.spec["containers"], *pod.spec.get("initContainers", ())]
    share = most if len(containers) == 1 else (most + 1) // 2
    ceilings = [_size(scene, pod, each, names, share) for each in containers if dice.chance(0.9)]
    # The API server sums a pod's default requests before it rounds them, and then rejects the sum as too small.
    needs_rounding = any(each.get("cpu", 0) * 1000 % 1 for each in ceilings)
    if scene.release.has_pod_level_resources and dice.chance(0.2) and not needs_rounding:
        _size_whole_pod(scene, pod, ceilings)
    if dice.chance(0.12):
        pod.spec["runtimeClassName"] = SANDBOX
        pod.manifest_suffices = False
        pod.note("requests: overhead")


def resize(scene: Scene, pod: Draft) -> None:
    """Report that the kubelet has granted, and applied, other amounts than the spec asks for."""
    dice = scene.dice

    def amounts() -> Json:
        return {name: spell(dice, dice.randint(0, 3) * _STEP[name]) for name in dice.some(["cpu", "memory"])}

    def status(of: Json) -> Json:
        applied = amounts()
        found = {"name": of["name"], "image": "app", "imageID": "", "ready": True, "restartCount": 0}
        found["allocatedResources"] = applied if dice.chance(0.6) else amounts()
        return found | ({"resources": {"requests": applied}} if dice.chance(0.9) else {})

    pod.status["containerStatuses"] = [status(each) for each in pod.spec["containers"]]
    pod.status["initContainerStatuses"] = [status(each) for each in pod.spec.get("initContainers", ())]
    reason = dice.pick("Infeasible", "Deferred", None)
    condition = {"type": "PodResizePending", "reason": reason} if reason else {"type": "PodResizeInProgress"}
    pod.status["conditions"] = [condition | {"status": "True"}]
    pod.note(f"requests: resize {reason or 'in progress'}")


def _size(scene: Scene, pod: Draft, target: Json, names: list[str], most: int) -> Amounts:
    """Returns the larger of request and limit, for each resource."""
    dice = scene.dice
    requests, limits = {}, {}
    for name in names:
        amount = Decimal(dice.randint(0 if dice.chance(0.15) else 1, most) * _STEP[name])
        if amount and name in _HAIRS and dice.chance(0.12):
            amount += Decimal(dice.choice(_HAIRS[name]))
            pod.note("requests: a hair off a boundary")
        if dice.chance(0.2):
            limits[name] = amount
            pod.note("requests: limit only")
            continue
        requests[name] = amount
        if name in _NO_OVERCOMMIT:
            limits[name] = amount
        elif dice.chance(0.2):
            limits[name] = amount + _STEP[name]
    target["resources"] = _written(scene, requests, limits)
    return requests | limits


def _size_whole_pod(scene: Scene, pod: Draft, ceilings: list[Amounts]) -> None:
    dice = scene.dice

    def enough(name: str) -> Decimal:
        # Validation wants no less than the containers have together.
        steps = sum(each.get(name, Decimal(0)) for each in ceilings) / _STEP[name]
        hair = any(each.get(name, 0) % _STEP[name] for each in ceilings)
        return (int(steps) + hair + (dice.randint(0, 2) if not hair else 1)) * Decimal(_STEP[name])

    amounts = {name: enough(name) for name in dice.some(["cpu", "memory"])}
    style = dice.pick("requests", "limits", "both")
    requests = dict(amounts) if style != "limits" else {}
    limits = dict(amounts) if style != "requests" else {}
    if dice.chance(0.15):
        limits[_HUGEPAGES] = enough(_HUGEPAGES)
        pod.note("requests: pod-level hugepages")
    pod.spec["resources"] = _written(scene, requests, limits)
    pod.note(f"requests: pod-level {style}")


def _written(scene: Scene, requests: Amounts, limits: Amounts) -> Json:
    return {
        field: {name: spell(scene.dice, amount) for name, amount in amounts.items()}
        for field, amounts in (("requests", requests), ("limits", limits))
        if amounts
    }
