"""An Auto Scaling group and its recipe, as a node group."""

from collections.abc import Iterable

from msgspec.structs import replace

from trimtab.cloud.aws import asg as codec
from trimtab.cloud.aws.asg import Json
from trimtab.cloud.aws.groups import EKS_NAME, describe_group
from trimtab.cloud.aws.labels import EKS_MARKET, market_labels
from trimtab.cloud.aws.recipes import Recipe
from trimtab.cloud.aws.tags import PREFIX
from trimtab.cloud.aws.units import units_of
from trimtab.cloud.prices import PriceList
from trimtab.model.group import CapacityType, NodeGroup, Oddity

REBALANCES = (
    "it spans zones, so AWS may terminate its nodes undrained to keep them even; "
    "suspend its AZRebalance process, or use one group for each zone"
)


def describe_asg(
    asg: Json, recipe: Recipe, bounds: tuple[int, int], warm: Iterable[Json], prices: PriceList
) -> tuple[NodeGroup, list[Oddity]]:
    """`bounds` are in the group's own units."""
    name, managed, markets = asg["AutoScalingGroupName"], recipe.managed, codec.markets_of(asg)
    spot = managed.spot or markets == {"spot"} or {launch.market for launch in recipe.launches} == {"spot"}
    capacity_type: CapacityType = "spot" if spot else "on-demand"
    # A node of a blend may be of either market.
    likely = market_labels(capacity_type) if len(markets) == 1 else {}
    tags = codec.tags_of(asg)
    if nodegroup := tags.get(codec.EKS_GROUP):
        tags |= {f"{PREFIX}label/{EKS_NAME}": nodegroup, **managed.tags}
    else:
        likely.pop(EKS_MARKET, None)
    group, oddities = describe_group(
        name,
        recipe.types,
        prices,
        zones=asg["AvailabilityZones"],
        capacity_type=capacity_type,
        tags=tags,
        boots=recipe.boots,
        market=likely,
    )
    units = units_of(asg, lambda: recipe.types)
    group = replace(
        group,
        size=units.size,
        min_size=units.at_least(bounds[0]),
        max_size=units.at_most(bounds[1]),
        floor=units.at_least(asg["MinSize"]),
        instances=codec.instances_of(asg, recipe.origins, warm),
        taints=tuple({(taint.key, taint.effect): taint for taint in (*group.taints, *managed.taints)}.values()),
        revision=recipe.revision,
        cannot_grow=_cannot_grow(asg, recipe),
        cannot_shrink=_cannot_shrink(asg, recipe),
        rebalances=codec.rebalances(asg),
    )
    if group.rebalances:
        oddities.append(Oddity(f"group {name}", REBALANCES))
    return group, oddities


def _cannot_grow(asg: Json, recipe: Recipe) -> str:
    if "Launch" in codec.suspended(asg):
        return "its Launch process is suspended"
    return "EKS is deleting it" if recipe.managed.status == "DELETING" else recipe.unreadable


def _cannot_shrink(asg: Json, recipe: Recipe) -> str:
    if "Terminate" in codec.suspended(asg):
        return "its Terminate process is suspended"
    return "EKS is updating it" if recipe.managed.status == "UPDATING" else ""
