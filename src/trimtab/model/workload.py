"""The built-in controllers that keep a number of pods alive."""

from msgspec import Struct

from trimtab.model.pod import Pod


class Workload(Struct, frozen=True, gc=False):
    key: str
    replicas: int = 0
    eager: bool = False
    """It is about to create whichever of those are missing."""
    template: Pod | None = None
    """Read only where a buffer may need it."""


class Deployment(Workload, frozen=True):
    pass


class ReplicaSet(Workload, frozen=True):
    pass


class ReplicationController(Workload, frozen=True):
    pass


class StatefulSet(Workload, frozen=True):
    pass


class Job(Workload, frozen=True):
    pass
