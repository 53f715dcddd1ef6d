"""What DRA drivers publish: device classes, and pools of devices in resource slices."""

from tests.differential.generator.nodes import ZONE, ZONES
from tests.differential.generator.scene import Draft, Scene, nodes_where
from tests.rig.kube import Json

GPU = "gpu.example.com"
NIC = "nic.example.com"
# An attribute that both drivers publish.
ROOT = "topology.example.com/root"
MODELS = ("a100", "l4")
VERSIONS = ("1.2.3", "1.10.0", "2.0.0-rc.1", "2.0.0")

_CLASSES = {
    "gpu": [f'device.driver == "{GPU}"'],
    "big-gpu": [f'device.driver == "{GPU}"', f'device.capacity["{GPU}"].memory.compareTo(quantity("40Gi")) >= 0'],
    "nic": [f'device.driver == "{NIC}"'],
    "any": [],
}
_PARTITIONS = {"whole": 40, "half-0": 20, "half-1": 20, "quarter": 10}


def selectors(expressions: list[str]) -> Json:
    return {"selectors": [{"cel": {"expression": each}} for each in expressions]} if expressions else {}


def add_devices(scene: Scene) -> None:
    dice = scene.dice
    for name, expressions in _CLASSES.items():
        scene.add("DeviceClass", name, spec=selectors(expressions))
    updating, partitioned = dice.chance(0.3), dice.chance(0.5)
    for node in scene.all("Node"):
        if dice.chance(0.8):
            _add_gpus(scene, node, incomplete=updating and dice.chance(0.35), partitioned=partitioned)
        if dice.chance(0.35):
            _add_slice(scene, NIC, node.name, {"nodeName": node.name}, _nics(scene))
    if dice.chance(0.7):
        _add_network_pool(scene)


def has_incomplete_pool(scene: Scene) -> bool:
    return any("devices: incomplete pool" in each.features for each in scene.all("ResourceSlice"))


def has_partitions(scene: Scene) -> bool:
    return any("sharedCounters" in each.spec for each in scene.all("ResourceSlice"))


def _add_gpus(scene: Scene, node: Draft, *, incomplete: bool, partitioned: bool) -> None:
    dice = scene.dice
    here = {"nodeName": node.name}
    count = dice.pick(1, 1, 1, 2)
    for index in range(count):
        if partitioned and dice.chance(0.45):
            published = _add_slice(scene, GPU, node.name, here, _partitions(scene, f"card-{index}"))
            counters = {"memory": {"value": "40Gi"}, "engines": {"value": dice.pick("2", "4")}}
            published.spec["sharedCounters"] = [{"name": f"card-{index}", "counters": counters}]
            published.note("devices: partitionable")
        else:
            gpus = [_gpu(scene, f"gpu-{index}-{each}") for each in range(dice.randint(1, 4 // count))]
            published = _add_slice(scene, GPU, node.name, here, gpus)
        published.spec["pool"]["resourceSliceCount"] = count + incomplete
        if count > 1:
            published.note("devices: pool of several slices")
        if incomplete:
            published.note("devices: incomplete pool")
    if dice.chance(0.15):
        outdated = _add_slice(scene, GPU, node.name, here, [_gpu(scene, f"gpu-0-{each}") for each in range(4)])
        outdated.spec["pool"]["generation"] -= 1
        outdated.note("devices: outdated generation")


def _add_network_pool(scene: Scene) -> None:
    def reach() -> Json:
        return {"nodeSelector": nodes_where(ZONE, *scene.dice.some(ZONES))}

    nics = _nics(scene)
    style = scene.dice.pick("nodeSelector", "nodeSelector", "allNodes", "perDeviceNodeSelection")
    if style == "perDeviceNodeSelection":
        for nic in nics:
            nic |= scene.dice.pick(reach(), {"nodeName": scene.any_node().name}, {"allNodes": True})
    where = reach() if style == "nodeSelector" else {style: True}
    _add_slice(scene, NIC, "fabric", where, nics).note(f"devices: slice with {style}")


def _add_slice(scene: Scene, driver: str, pool: str, where: Json, devices: list[Json]) -> Draft:
    spec = {"driver": driver, "pool": {"name": pool, "generation": 2, "resourceSliceCount": 1}, "devices": devices}
    return scene.add("ResourceSlice", scene.fresh_name("slice"), spec=spec | where)


def _gpu(scene: Scene, name: str, memory: str | None = None) -> Json:
    dice = scene.dice
    attributes = {
        # A name without a domain is in the driver's.
        dice.pick("model", "model", f"{GPU}/model"): {"string": dice.choice(MODELS)},
        "numa": {"int": dice.randint(0, 1)},
        "ecc": {"bool": dice.chance(0.6)},
        "driverVersion": {"version": dice.choice(VERSIONS)},
    }
    if dice.chance(0.5):
        attributes["link"] = {"string": dice.pick("l0", "l1")}
    capacity = {"memory": {"value": memory or dice.pick("24Gi", "40G", "40Gi", "80Gi")}}
    return {"name": name, "attributes": attributes | _root(scene), "capacity": capacity}


def _partitions(scene: Scene, card: str) -> list[Json]:
    def partition(name: str, size: int) -> Json:
        counters = {"memory": {"value": f"{size}Gi"}, "engines": {"value": "2" if name == "whole" else "1"}}
        consumed = [{"counterSet": card, "counters": counters}]
        return _gpu(scene, f"{card}-{name}", f"{size}Gi") | {"consumesCounters": consumed}

    return [partition(name, size) for name, size in scene.dice.sample(list(_PARTITIONS.items()), len(_PARTITIONS))]


def _nics(scene: Scene) -> list[Json]:
    return [
        {"name": f"nic-{index}", "attributes": {"speed": {"int": scene.dice.pick(100, 400)}} | _root(scene)}
        for index in range(scene.dice.randint(1, 2))
    ]


def _root(scene: Scene) -> Json:
    return {ROOT: {"string": scene.dice.pick("pci0", "pci1")}} if scene.dice.chance(0.85) else {}
