"""The `Provider` for EC2 Auto Scaling."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

from trimtab.cloud.aws import asg as codec
from trimtab.cloud.aws.asg import Json
from trimtab.cloud.aws.asg_group import describe_asg
from trimtab.cloud.aws.denials import degraded
from trimtab.cloud.aws.discovery import Discovery
from trimtab.cloud.aws.interruptions import Interruptions
from trimtab.cloud.aws.lookups import Lookups
from trimtab.cloud.aws.pricing import Pricing
from trimtab.cloud.aws.progress import Progress
from trimtab.cloud.aws.recipes import Recipe, Recipes
from trimtab.cloud.aws.reservations import reservation_use, reserved_nodes, with_reserved
from trimtab.cloud.aws.session import PAGE, Session
from trimtab.cloud.aws.sizing import Sizing
from trimtab.cloud.aws.units import Units, units_of
from trimtab.cloud.prices import PriceList
from trimtab.model.errors import Refused, TryLater, Unreachable
from trimtab.model.group import Listing, NodeGroup, Oddity
from trimtab.model.notebook import Notebook

_WORKERS = 8


class AwsProvider:
    def __init__(
        self,
        session: Session,
        discovery: Discovery,
        lookups: Lookups,
        prices: PriceList,
        interruptions: Interruptions | None,
        notebook: Notebook | None = None,
    ) -> None:
        self._session = session
        self._discovery = discovery
        self._lookups = lookups
        self._prices = prices
        self._interruptions = interruptions
        self._pricing = Pricing(session, prices)
        self._recipes = Recipes(lookups)
        self._progress = Progress(session)
        self._sizing = Sizing(session, self._progress, self._units, notebook)

    def list_groups(self) -> Listing:
        found = self._sizing.own_writes.newest(self._discover())
        self._sizing.lift_protection()
        self._recipes.forget_all_but(found)
        zones = {zone for asg in found.values() for zone in asg["AvailabilityZones"]}
        with ThreadPoolExecutor(_WORKERS, "lookups") as pool:
            self._lookups.prefetch(found.values(), pool)
            parts = list(pool.map(lambda name: self._describe(found[name], zones), sorted(found)))
        oddities = [*self._not_found(found), *(odd for part in parts for odd in part.oddities), *self._sizing.oddities]
        listing = Listing(tuple(group for part in parts for group in part.groups), tuple(dict.fromkeys(oddities)))
        if self._interruptions:
            instances = {each["InstanceId"] for asg in found.values() for each in asg.get("Instances", ())}
            listing = self._interruptions.apply(listing, instances)
        return self._pricing.apply(listing)

    def resize(self, group: str, expected: int, size: int) -> None:
        self._sizing.resize(group, expected, size)

    def terminate(self, group: str, instance: str, force: bool = False) -> None:
        self._sizing.terminate(group, instance, lambda asg: self._bounds(asg)[0], force)

    def close(self) -> None:
        self._sizing.lift_protection(patience=0)

    def _discover(self) -> dict[str, Json]:
        found: list[Json] = []
        names = sorted(self._discovery.named)
        if self._discovery.tags:
            filters = [
                {"Name": f"tag:{key}", "Values": [value]} if value else {"Name": "tag-key", "Values": [key]}
                for key, value in self._discovery.tags.items()
            ]
            found += self._session.groups(Filters=filters)
        for start in range(0, len(names), PAGE):
            found += self._session.groups(AutoScalingGroupNames=names[start : start + PAGE])
        by_name = {asg["AutoScalingGroupName"]: asg for asg in found}
        return {name: asg for name, asg in by_name.items() if self._discovery.matches(name, codec.tags_of(asg))}

    def _not_found(self, found: Collection[str]) -> list[Oddity]:
        none = f"no Auto Scaling group in {self._session.region} has"
        if found or self._discovery.named:
            names = sorted(self._discovery.named.keys() - found)
            return [Oddity(f"group {name}", f"{none} that name; check --nodes") for name in names]
        return [Oddity("discovery", f"{none} the tags {self._discovery.rule}; check them and AWS_REGION")]

    def _bounds(self, asg: Json) -> tuple[int, int]:
        return self._discovery.bounds(asg["AutoScalingGroupName"], asg["MinSize"], asg["MaxSize"])

    def _units(self, asg: Json) -> Units:
        return units_of(asg, lambda: self._recipes.of(asg).types)

    def _describe(self, asg: Json, region_zones: Collection[str]) -> Listing:
        """One group, or none with the reason."""
        name = asg["AutoScalingGroupName"]
        try:
            if asg.get("Status"):
                raise Refused("it is being deleted")
            recipe = self._recipes.of(asg)
            oddities = list(recipe.oddities)
            warm = self._warm_instances(asg, oddities)
            group, problems = describe_asg(asg, recipe, self._bounds(asg), warm, self._prices)
            group = self._with_reservations(group, asg, recipe, oddities)
            group = self._progress.apply(group, asg, region_zones, oddities)
        except (Refused, Unreachable, KeyError, ValueError) as error:
            # Leaving out a group that has nodes on their way would have them bought again elsewhere.
            if isinstance(error, Unreachable) and asg["DesiredCapacity"]:
                raise
            return Listing((), (Oddity(f"group {name}", f"skipped, because {error}"),))
        return Listing((group,), (*oddities, *problems))

    def _warm_instances(self, asg: Json, oddities: list[Oddity]) -> list[Json]:
        if not asg.get("WarmPoolConfiguration"):
            return []
        try:
            return self._lookups.warm_pool(asg["AutoScalingGroupName"])
        except (TryLater, Unreachable):
            pass  # The next listing asks again.
        except Refused as error:
            loss = "a warm instance that joins the cluster is taken for a usable node of no group"
            oddities.append(degraded(asg["AutoScalingGroupName"], error, loss))
        return []

    def _with_reservations(self, group: NodeGroup, asg: Json, recipe: Recipe, oddities: list[Oddity]) -> NodeGroup:
        use = reservation_use(asg, recipe)
        if group.capacity_type == "spot" or not use:
            return group
        try:
            reservations = self._lookups.reservations()
        except (Refused, TryLater, Unreachable) as error:
            if use.stated and isinstance(error, Refused):
                oddities.append(degraded(group.name, error, "reserved capacity is priced as on-demand, with no limit"))
            return group
        return with_reserved(group, use, reserved_nodes(asg, recipe, use, reservations, self._session.clock()))
