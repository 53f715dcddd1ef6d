"""What a pod says of the gang that it belongs to. That is all there is to go by where PodGroups cannot be read."""

from trimtab.kube.codec import annotations, wire
from trimtab.model.frozen import intern
from trimtab.model.node import OLDER_LABELS, ZONE
from trimtab.model.pod import Membership, Owner
from trimtab.model.selector import whole_number

_COSCHEDULING, _OLDER = "scheduling.x-k8s.io/pod-group", "pod-group.scheduling.sigs.k8s.io/"


def membership(meta: wire.Metadata, owner: Owner | None) -> Membership | None:
    if name := meta.annotations.get(annotations.VOLCANO_GROUP):
        # Volcano makes a group for every workload that has none, and by default it needs only one member.
        implied = name.startswith("podgroup-") and not (owner and owner.custom)
        return intern(Membership("volcano", _beside(meta, name), 1 if implied else None))
    if name := meta.labels.get(_COSCHEDULING) or meta.labels.get(_OLDER + "name"):
        least = whole_number(meta.labels.get(_OLDER + "min-available"))
        return intern(Membership("coscheduling", _beside(meta, name), least))
    return None


def consumed_request(meta: wire.Metadata) -> str:
    name = meta.annotations.get(annotations.CONSUMES) or meta.annotations.get(annotations.OLDER_CONSUMES)
    return _beside(meta, name) if name else ""


def asks_for_one_zone(meta: wire.Metadata) -> bool:
    return meta.annotations.get(annotations.REQUIRED_TOPOLOGY) in (ZONE, OLDER_LABELS[ZONE])


def _beside(meta: wire.Metadata, name: str) -> str:
    return f"{meta.key.partition('/')[0]}/{name}"
