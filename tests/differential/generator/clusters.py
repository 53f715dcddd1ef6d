"""One seed's cluster: its nodes, the pods already there, and the probes to ask about."""

from collections.abc import Callable

from tests.differential.generator import claims, neighbours, nodes, ports, resources, slices, volumes
from tests.differential.generator.dice import Dice
from tests.differential.generator.fixtures import PRIORITIES
from tests.differential.generator.scene import Draft, Scene, manifest
from tests.differential.release import Release

PROBES_PER_CLUSTER = 50

Trait = Callable[[Scene, Draft], None]

_PROBE_TRAITS: dict[Trait, float] = {
    resources.request: 4,
    nodes.select_nodes: 1,
    nodes.require_nodes: 2,
    nodes.tolerate: 2,
    ports.open_ports: 1.5,
    neighbours.attract: 2.5,
    neighbours.repel: 2,
    neighbours.spread: 4,
}


def generate(seed: int, release: Release) -> Scene:
    scene = Scene(seed, release, dice := Dice(seed))
    # In rotation, so that a short run has some of each. One cluster in twelve has both.
    storage = seed % 3 == 1
    devices = release.has_devices and (seed % 3 == 2 or seed % 12 == 10)

    for _ in range(dice.randint(6, 10)):
        resources.offer(scene, nodes.add_node(scene))
    traits = dict(_PROBE_TRAITS)
    if storage:
        volumes.add_storage(scene)
        traits[volumes.mount] = 20
    if devices:
        slices.add_devices(scene)
        traits[claims.claim_devices] = 18

    for _ in range(dice.randint(10, 18) if storage or devices else dice.randint(12, 28)):
        _add_resident(scene, storage=storage, devices=devices)
    nominees = dice.pick(0, 0, 1, 2, 4)
    for _ in range(nominees):
        _add_nominee(scene, storage=storage)
    if storage and release.counts_volume_attachments:
        volumes.leave_attachments(scene)
    resources.limit_pod_counts(scene)

    for _ in range(PROBES_PER_CLUSTER):
        _add_probe(scene, traits, ranked=nominees > 0 and dice.chance(0.3))
    return scene


def _new_pod(scene: Scene, stem: str) -> Draft:
    namespace = scene.dice.weighted({"shop": 7, "blog": 2, "lab": 1})
    pod = Draft(manifest("Pod", scene.fresh_name(stem), namespace, spec={"containers": [resources.container("app")]}))
    neighbours.label(scene, pod)
    return pod


def _add_bystander(scene: Scene, stem: str, *, repels: float) -> Draft:
    dice = scene.dice
    scene.objects.append(pod := _new_pod(scene, stem))
    if dice.chance(0.7):
        resources.request(scene, pod, most=dice.pick(1, 1, 2))
    for trait, probability in ((ports.open_ports, 0.25), (neighbours.repel, repels), (neighbours.attract, 0.04)):
        if dice.chance(probability):
            trait(scene, pod)
    return pod


def _add_resident(scene: Scene, *, storage: bool, devices: bool) -> None:
    dice = scene.dice
    pod = _add_bystander(scene, "resident", repels=0.08)
    state = dice.weighted(
        {"running": 45, "starting": 30, "terminating": 10, "Succeeded": 4, "Failed": 4, "on a lost node": 2}
        | {"of another scheduler": 5, "waiting for another scheduler": 2}
    )
    pod.note(f"pods: {state}")
    if "another scheduler" in state:
        pod.spec["schedulerName"] = "another"
        if state.startswith("waiting"):
            return
    pod.spec["nodeName"] = "lost" if state == "on a lost node" else scene.any_node().name
    pod.deleting = state == "terminating"
    if state != "starting":
        pod.status["phase"] = state if state in ("Succeeded", "Failed") else "Running"
    if dice.chance(0.15):
        pod.spec["priorityClassName"] = dice.choice(list(PRIORITIES))
    if state == "running" and scene.release.has_resize and "resources" not in pod.spec and dice.chance(0.3):
        resources.resize(scene, pod)
    if storage and dice.chance(0.5):
        volumes.mount_in_use(scene, pod)
    if devices and dice.chance(0.4):
        claims.hold_device(scene, pod)


def _add_nominee(scene: Scene, *, storage: bool) -> None:
    pod = _add_bystander(scene, "nominee", repels=0.25)
    pod.status["nominatedNodeName"] = scene.any_node().name
    rank = scene.dice.pick(None, *PRIORITIES)
    if rank:
        pod.spec["priorityClassName"] = rank
    pod.note(f"pods: nominated, {rank or 'default'} priority")
    if storage and scene.dice.chance(0.3):
        volumes.mount_in_use(scene, pod)


def _add_probe(scene: Scene, traits: dict[Trait, float], *, ranked: bool) -> None:
    scene.probes.append(pod := _new_pod(scene, "probe"))
    chosen = [scene.dice.weighted(traits) for _ in range(scene.dice.pick(1, 1, 2, 2, 3))]
    for trait in traits:
        if trait in chosen:
            trait(scene, pod)
    if ranked:
        pod.spec["priorityClassName"] = scene.dice.choice(list(PRIORITIES))
        pod.manifest_suffices = False
        pod.note(f"pods: probe of {pod.spec['priorityClassName']} priority")
