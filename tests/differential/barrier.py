"""A pod whose verdict shows that the scheduler knows every volume and claim.

A starting scheduler waits for its informers and for its own event handlers, but not for the handlers
that fill VolumeBinding's two caches. Those get their objects in the order of their names. This pod
outranks all others, so it is tried first, and its claim and its volume are the last of their kinds.
"""

from tests.differential.generator.resources import container
from tests.differential.generator.scene import Draft, manifest, nodes_where

NAME = "zz-barrier"


def fixtures() -> list[Draft]:
    return [Draft(manifest("Namespace", NAME)), Draft(manifest("PriorityClass", NAME, value=1_000_000))]


def drafts() -> list[Draft]:
    """The pod comes first."""
    pod = {
        "containers": [container("app")],
        "priorityClassName": NAME,
        "tolerations": [{"operator": "Exists"}],
        "volumes": [{"name": "last", "persistentVolumeClaim": {"claimName": NAME}}],
    }
    size, modes = {"storage": "1"}, ["ReadWriteOnce"]
    claim = {"accessModes": modes, "resources": {"requests": size}, "volumeName": NAME}
    nowhere = {"required": nodes_where(NAME, NAME)}
    volume = {"accessModes": modes, "capacity": size, "local": {"path": "/disk"}, "nodeAffinity": nowhere}
    bound = Draft(manifest("PersistentVolumeClaim", NAME, NAME, spec=claim))
    bound.metadata["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return [Draft(manifest("Pod", NAME, NAME, spec=pod)), bound, Draft(manifest("PersistentVolume", NAME, spec=volume))]


def passed(message: str) -> bool:
    """Only a scheduler that has found both can object to the volume's affinity."""
    return "node affinity" in message and "non-existent" not in message
