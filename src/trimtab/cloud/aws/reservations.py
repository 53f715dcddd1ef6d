"""Capacity Reservations and Capacity Blocks: how many of a group's nodes are already paid for."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from trimtab.cloud.aws.asg import Json, live_instances
from trimtab.cloud.aws.recipes import Recipe
from trimtab.model.group import NodeGroup

_NOTICE = {"capacity-block": 70 * 60}
"""EC2 starts to end a block's instances 30 minutes early, and an UltraServer's 60."""
_LEAST_USE = 10 * 60
"""Any other reservation is no longer counted on for its last ten minutes."""
_ONLY = "capacity-reservations-only"


class ReservationUse(Struct, frozen=True):
    """Which reservations a group's launches go into."""

    ids: frozenset[str]
    open: bool
    """Any that takes matching instances unasked."""
    only: bool
    """A launch fails once they are full."""
    stated: bool
    """Someone set this up, and would miss it."""


def reservation_use(asg: Json, recipe: Recipe) -> ReservationUse | None:
    """None if the group cannot be counted on to use any."""
    own = asg.get("CapacityReservationSpecification", {})
    specs = [own, *(launch.reservation for launch in recipe.launches)]
    preferences = {spec.get("CapacityReservationPreference") for spec in specs}
    targets = [spec.get("CapacityReservationTarget", {}) for spec in specs]
    own_target, *template_targets = targets
    pinned = [target.get("CapacityReservationId") for target in template_targets]
    ids = frozenset(filter(None, (*own_target.get("CapacityReservationIds", ()), *pinned)))
    falls_back = "capacity-reservations-first" in preferences
    # Which reservations a resource group holds is not read, so nothing is counted on.
    if "none" in preferences or any(value for each in targets for key, value in each.items() if "ResourceGroup" in key):
        return None
    stated = bool(ids) or falls_back or _ONLY in preferences
    # A group with a choice of types or zones does not look for an open reservation, unless it is told to.
    if not stated and (len(recipe.types) > 1 or len(asg["AvailabilityZones"]) > 1):
        return None
    only = _ONLY in preferences or (bool(ids) and all(pinned) and not falls_back)
    return ReservationUse(ids, open=not ids, only=only, stated=stated)


def reserved_nodes(asg: Json, recipe: Recipe, use: ReservationUse, reservations: Iterable[Json], now: float) -> int:
    """The free places, and as many of the taken ones as the group's own instances can explain."""
    running = Counter((each.get("InstanceType"), each["AvailabilityZone"]) for each in live_instances(asg).values())
    paid = 0
    for each in reservations:
        name, zone = each.get("InstanceType", ""), each.get("AvailabilityZone")
        if name not in recipe.boots or zone not in asg["AvailabilityZones"] or _ending(each, now):
            continue
        platform = "Windows" if recipe.boots[name].windows else "Linux/UNIX"
        takes_any = (each.get("InstanceMatchCriteria"), each.get("InstancePlatform")) == ("open", platform)
        matched = use.open and takes_any and each.get("Tenancy") != "dedicated"
        if each["CapacityReservationId"] in use.ids or matched:
            free = each.get("AvailableInstanceCount", 0)
            ours = min(each.get("TotalInstanceCount", free) - free, running[name, zone])
            running[name, zone] -= max(ours, 0)
            paid += free + ours
    return paid


def _ending(reservation: Json, now: float) -> bool:
    end, notice = reservation.get("EndDate"), _NOTICE.get(reservation.get("ReservationType", ""), _LEAST_USE)
    return end is not None and now >= end.timestamp() - notice


def with_reserved(group: NodeGroup, use: ReservationUse, paid: int) -> NodeGroup:
    if not use.only:
        return replace(group, reserved=paid)
    spent = "" if paid else "it launches only into a capacity reservation, and none is active with room and time left"
    return replace(group, reserved=paid, max_size=min(group.max_size, paid), cannot_grow=group.cannot_grow or spent)
