"""Pods' labels, and the constraints that look at other pods: affinity, anti-affinity and spread."""

from tests.differential.generator.fixtures import NAMESPACES
from tests.differential.generator.nodes import HOSTNAME, RACK, ZONE, require_nodes, select_nodes
from tests.differential.generator.scene import Draft, Scene, requirement
from tests.rig.kube import Json

_SELECTABLE = {"app": ("web", "db", "cache"), "tier": ("front", "back")}
# Validation keeps the keys of matchLabelKeys and mismatchLabelKeys apart from the selector's.
_KEYED = {"version": ("v1", "v2"), "tenant": ("t1", "t2")}
_TOPOLOGIES = (HOSTNAME, ZONE, RACK)
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def label(scene: Scene, pod: Draft) -> None:
    for key, values in (_SELECTABLE | _KEYED).items():
        if scene.dice.chance(0.95 if key == "app" else 0.7):
            pod.labels[key] = scene.dice.choice(values)


def attract(scene: Scene, pod: Draft) -> None:
    terms = _add_terms(scene, pod, "podAffinity", "pod affinity")
    if terms and scene.dice.chance(0.25):
        # Few other pods, or none, have this label.
        pod.labels["app"] = scene.dice.pick("new", "newer")
        terms[0]["labelSelector"] = {"matchLabels": {"app": pod.labels["app"]}}
        for term in terms[1:]:
            if scene.dice.chance(0.7):
                term["labelSelector"] = {"matchLabels": {"app": pod.labels["app"]}}
        pod.note("pod affinity: first of a self-affine set")


def repel(scene: Scene, pod: Draft) -> None:
    _add_terms(scene, pod, "podAntiAffinity", "pod anti-affinity")


def spread(scene: Scene, pod: Draft) -> None:
    keys = scene.dice.some(_TOPOLOGIES, scene.dice.pick(1, 2, 3))
    constraints = pod.spec["topologySpreadConstraints"] = [_constraint(scene, pod, key) for key in keys]
    if len(keys) > 1:
        pod.note("spread: several constraints")
    # The policy means nothing to a pod that accepts every node.
    if any("nodeAffinityPolicy" in each for each in constraints) and scene.dice.chance(0.7):
        scene.dice.pick(select_nodes, require_nodes)(scene, pod)


def _add_terms(scene: Scene, pod: Draft, field: str, topic: str) -> list[Json]:
    """Returns the required terms."""
    terms = [_term(scene, pod, topic) for _ in range(scene.dice.pick(1, 1, 1, 2, 2, 3))]
    affinity = pod.spec.setdefault("affinity", {})
    if scene.dice.chance(0.06):
        preferred = [{"weight": 1, "podAffinityTerm": term} for term in terms]
        affinity[field] = {"preferredDuringSchedulingIgnoredDuringExecution": preferred}
        pod.note(f"{topic}: preferred")
        return []
    affinity[field] = {_REQUIRED: terms}
    pod.note(f"{topic}: {'several terms' if len(terms) > 1 else 'one term'}")
    return terms


def _term(scene: Scene, pod: Draft, topic: str) -> Json:
    dice = scene.dice
    term = {"topologyKey": dice.choice(_TOPOLOGIES), **_selection(scene, pod, topic, own=0.3)}
    if dice.chance(0.2):
        term["namespaces"] = dice.some([*NAMESPACES, "absent"])
        pod.note(f"{topic}: namespaces")
    if dice.chance(0.2):
        term["namespaceSelector"] = dice.pick(
            {},
            {"matchLabels": {"team": dice.pick("a", "b", "c")}},
            {"matchLabels": {"kubernetes.io/metadata.name": dice.choice(list(NAMESPACES))}},
            {"matchExpressions": [requirement("env", dice.pick("Exists", "DoesNotExist"))]},
            {"matchExpressions": [requirement("team", "NotIn", dice.pick("a", "b"))]},
        )
        pod.note(f"{topic}: namespaceSelector")
    for field, key in zip(("matchLabelKeys", "mismatchLabelKeys"), dice.sample(list(_KEYED), 2), strict=True):
        if "labelSelector" in term and dice.chance(0.15):
            term[field] = [key]
            pod.note(f"{topic}: {field}")
    return term


def _constraint(scene: Scene, pod: Draft, key: str) -> Json:
    dice = scene.dice
    constraint = {"topologyKey": key, "maxSkew": dice.pick(1, 1, 1, 2, 3), "whenUnsatisfiable": "DoNotSchedule"}
    constraint |= _selection(scene, pod, "spread", own=0.55)
    pod.note(f"spread: maxSkew {constraint['maxSkew']}")
    if dice.chance(0.1):
        constraint["whenUnsatisfiable"] = "ScheduleAnyway"
        pod.note("spread: ScheduleAnyway")
    elif dice.chance(0.25):
        constraint["minDomains"] = dice.pick(1, 2, 3, 4, 8)
        pod.note("spread: minDomains")
    for policy in ("nodeAffinityPolicy", "nodeTaintsPolicy"):
        if dice.chance(0.3):
            constraint[policy] = dice.pick("Honor", "Ignore")
            pod.note(f"spread: {policy} {constraint[policy]}")
    if "labelSelector" in constraint and dice.chance(0.2):
        constraint["matchLabelKeys"] = dice.some(list(_KEYED))
        pod.note("spread: matchLabelKeys")
    return constraint


def _selection(scene: Scene, pod: Draft, topic: str, *, own: float) -> Json:
    """`own` is how often the pod selects its own app."""
    dice = scene.dice
    if "app" in pod.labels and dice.chance(own):
        return {"labelSelector": {"matchLabels": {"app": pod.labels["app"]}}}
    style = dice.weighted({"labels": 5, "expressions": 5, "both": 1, "empty": 1.5, "nil": 0.7})
    pod.note(f"{topic}: selector {style}")
    selector = {}
    if style in ("labels", "both"):
        key = dice.choice(list(_SELECTABLE))
        selector["matchLabels"] = {key: dice.choice(_SELECTABLE[key])}
    if style in ("expressions", "both"):
        key = dice.choice(list(_SELECTABLE))
        operator = dice.pick("In", "In", "NotIn", "Exists", "DoesNotExist")
        values = dice.some(_SELECTABLE[key]) if operator in ("In", "NotIn") else ()
        selector["matchExpressions"] = [requirement(key, operator, *values)]
    return {} if style == "nil" else {"labelSelector": selector}
