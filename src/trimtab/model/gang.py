"""The objects that ask for pods to get their nodes all together, or not at all."""

from typing import Literal

from msgspec import Struct

from trimtab.model.custom import Custom


class PodGroup(Struct, frozen=True):
    key: str
    least: int | None = None
    """How many of its pods must start together. None if that is not known, and then they all must."""
    one_zone: bool = False


class VolcanoGroup(PodGroup, frozen=True):
    pass


class CoschedulingGroup(PodGroup, frozen=True):
    """Of scheduler-plugins."""


POD_GROUPS: dict[Literal["volcano", "coscheduling"], type[VolcanoGroup | CoschedulingGroup]] = {
    "volcano": VolcanoGroup,
    "coscheduling": CoschedulingGroup,
}

CHECK_CAPACITY = "check-capacity.autoscaling.x-k8s.io"
ATOMIC = "best-effort-atomic-scale-up.autoscaling.x-k8s.io"


class ProvisioningRequest(Custom, frozen=True, kw_only=True):
    created: float = 0
    provisioning_class: str = ""
    pod_sets: tuple[tuple[str, int], ...] = ()
    """The key of a PodTemplate, and how many such pods."""
    retries: bool = True
    processor: str = ""
