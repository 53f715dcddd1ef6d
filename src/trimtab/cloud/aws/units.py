"""AWS sizes a group in units, of which an instance may be several. Everywhere else a size counts nodes.

A node not yet launched is taken to be of the lightest type, as its template is. If AWS fills those units with fewer
and heavier instances, the size in nodes falls by itself, and nothing has been bought twice.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from itertools import accumulate

from msgspec import Struct

from trimtab.cloud.aws.asg import Json, live_instances, overrides_of
from trimtab.cloud.aws.instance_types import InstanceType


class Units(Struct, frozen=True):
    desired: int
    weights: dict[str, int]
    """Of the live instances, by id."""
    step: int
    """The weight of the lightest type."""

    @property
    def held(self) -> int:
        """The units that the live instances make up."""
        return sum(self.weights.values())

    @property
    def size(self) -> int:
        """The desired capacity, in nodes."""
        if self.desired >= self.held:
            return self.at_least(self.desired)
        # The last launch may overshoot, which leaves no instance to spare.
        return len(self.weights) - (self.held - self.desired) // max(self.weights.values())

    def at_least(self, units: int) -> int:
        """The fewest nodes that hold that much, whichever of them they are."""
        if units > self.held:
            return len(self.weights) - (self.held - units) // self.step
        return bisect_left([0, *accumulate(sorted(self.weights.values()))], units)

    def at_most(self, units: int) -> int:
        """The most nodes that a maximum of that much allows."""
        if units < self.held or units == self.desired:
            return self.at_least(units)
        return len(self.weights) + (units - self.held) // self.step

    def desired_for(self, size: int) -> int:
        return self.held + (size - len(self.weights)) * self.step


def units_of(asg: Json, kinds: Callable[[], Iterable[InstanceType]]) -> Units:
    """`kinds` gives the group's types, and is asked only where the size counts vCPUs or memory."""
    unit = asg.get("DesiredCapacityType") or "units"
    if unit == "units":
        by_type = {each.get("InstanceType"): int(each.get("WeightedCapacity") or 1) for each in overrides_of(asg)}
    else:
        by_type = {kind.name: kind.vcpus if unit == "vcpu" else kind.memory_mib for kind in kinds()}
    step = min(by_type.values())
    weights = {
        name: int(each.get("WeightedCapacity") or by_type.get(each.get("InstanceType"), step))
        for name, each in live_instances(asg).items()
    }
    return Units(asg["DesiredCapacity"], weights, step)
