"""Nodes' labels and taints, and the selectors, affinities and tolerations that answer them."""

from tests.differential.generator.scene import Draft, Scene, requirement
from tests.rig.kube import Json

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"
BETA_REGION = "failure-domain.beta.kubernetes.io/region"
RACK = "rack"
ZONES = ("a", "b", "c")
REGIONS = {"a": "east", "b": "east", "c": "west"}

_LABELS = {RACK: ("r1", "r2", "r3", ""), "disk": ("ssd", "hdd", ""), "generation": ("1", "2", "02", "10", "new")}
_SELECTABLE = {ZONE: ZONES, **_LABELS}
_CORDON = "node.kubernetes.io/unschedulable"
_TAINT_KEYS = ("dedicated", "spot")
_TAINT_VALUES = ("x", "y", "")
_EFFECTS = ("NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule")


def add_node(scene: Scene) -> Draft:
    node = scene.add("Node", scene.fresh_name("node"), spec={})
    _name_host(scene, node)
    _place(scene, node)
    node.labels.update({key: scene.dice.choice(values) for key, values in _LABELS.items() if scene.dice.chance(0.75)})
    _taint(scene, node)
    return node


def select_nodes(scene: Scene, pod: Draft) -> None:
    dice = scene.dice
    if dice.chance(0.1):
        pod.spec["nodeSelector"] = {HOSTNAME: scene.any_node().name}
    else:
        keys = dice.some(list(_SELECTABLE), dice.pick(1, 2))
        pod.spec["nodeSelector"] = {key: dice.choice(_SELECTABLE[key]) for key in keys}
    pod.note("node selector")


def require_nodes(scene: Scene, pod: Draft) -> None:
    dice = scene.dice
    affinity = pod.spec.setdefault("affinity", {}).setdefault("nodeAffinity", {})
    if dice.chance(0.1):
        preference = {"matchExpressions": [_expression(scene, pod)]}
        affinity["preferredDuringSchedulingIgnoredDuringExecution"] = [{"weight": 1, "preference": preference}]
        pod.note("node affinity: preferred")
        if dice.chance(0.5):
            return
    terms = [_term(scene, pod) for _ in range(dice.pick(1, 1, 2, 3))]
    affinity["requiredDuringSchedulingIgnoredDuringExecution"] = {"nodeSelectorTerms": terms}


def tolerate(scene: Scene, pod: Draft) -> None:
    pod.spec["tolerations"] = [_toleration(scene, pod) for _ in range(scene.dice.randint(1, 3))]


def _name_host(scene: Scene, node: Draft) -> None:
    style = scene.dice.weighted({"same": 84, "different": 10, "another node's": 3, "missing": 3})
    if style != "missing":
        names = {"same": node.name, "different": f"host-{node.name}", "another node's": scene.any_node().name}
        node.labels[HOSTNAME] = names[style]
    if node.labels.get(HOSTNAME) != node.name:
        node.note(f"nodes: hostname label {style}")


def _place(scene: Scene, node: Draft) -> None:
    zone = scene.dice.choice(ZONES)
    style = scene.dice.weighted({"current": 70, "current and beta": 12, "beta": 6, "missing": 12})
    if "current" in style:
        node.labels.update({ZONE: zone, REGION: REGIONS[zone]})
    if "beta" in style:
        node.labels.update({BETA_ZONE: zone, BETA_REGION: REGIONS[zone]})
    node.note(f"nodes: zone labels {style}")


def _taint(scene: Scene, node: Draft) -> None:
    dice = scene.dice
    taints = [
        {"key": key, "value": dice.choice(_TAINT_VALUES), "effect": dice.choice(_EFFECTS)}
        for key in (dice.some(_TAINT_KEYS) if dice.chance(0.14) else ())
    ]
    if dice.chance(0.05):
        node.spec["unschedulable"] = True
        node.note("nodes: unschedulable")
        # The node controller adds this a moment later.
        if dice.chance(0.3):
            taints.append({"key": _CORDON, "effect": "NoSchedule"})
    if taints:
        node.spec["taints"] = taints
        node.note("nodes: tainted")


def _term(scene: Scene, pod: Draft) -> Json:
    dice = scene.dice
    if dice.chance(0.07):
        pod.note("node affinity: empty term")
        return dice.pick({}, {"matchExpressions": []})
    term = {}
    if dice.chance(0.25):
        names = [scene.any_node().name if dice.chance(0.9) else "absent" for _ in range(dice.pick(1, 1, 1, 2))]
        term["matchFields"] = [requirement("metadata.name", dice.pick("In", "NotIn"), name) for name in names]
        pod.note("node affinity: matchFields")
    if not term or dice.chance(0.4):
        term["matchExpressions"] = [_expression(scene, pod) for _ in range(dice.pick(1, 1, 2))]
    return term


def _expression(scene: Scene, pod: Draft) -> Json:
    dice = scene.dice
    operator = dice.pick("In", "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
    pod.note(f"node affinity: {operator}")
    if operator in ("Gt", "Lt"):
        return requirement("generation", operator, dice.pick("0", "1", "2", "9", "10"))
    choices = _SELECTABLE | {HOSTNAME: [node.name for node in scene.all("Node")]}
    key = dice.choice(list(choices))
    return requirement(key, operator, *(dice.some(choices[key]) if operator in ("In", "NotIn") else ()))


def _toleration(scene: Scene, pod: Draft) -> Json:
    dice = scene.dice
    style = dice.weighted({"Equal": 3, "no operator": 2, "Exists": 4, "any key": 1, "cordon": 2})
    pod.note(f"tolerations: {style}")
    key, value = dice.choice(_TAINT_KEYS), dice.choice(_TAINT_VALUES)
    toleration = {
        "Equal": {"key": key, "operator": "Equal", "value": value},
        "no operator": {"key": key} | ({"value": value} if value else {}),
        "Exists": {"key": key, "operator": "Exists"},
        "any key": {"operator": "Exists"},
        "cordon": {"key": _CORDON, "operator": dice.pick("Exists", "Equal")},
    }[style]
    if dice.chance(0.5):
        toleration["effect"] = dice.choice(_EFFECTS)
        if toleration["effect"] == "NoExecute" and dice.chance(0.5):
            toleration["tolerationSeconds"] = dice.pick(0, 60)
    return toleration
