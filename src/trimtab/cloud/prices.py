"""What a group costs: the price that the user stated, else the cloud's, else an estimate."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from trimtab.model.group import CapacityType, Price

SPOT_SHARE = 0.4
"""A guess at a spot price, as a share of the on-demand one."""

Discounts = Sequence[tuple[str, float]]
"""Globs of instance types, each with a percentage. The last match wins."""

ByZone = Mapping[str, float]
"""The empty name stands for every zone."""

Estimate = Callable[[str], float]
Quote = Callable[[str, CapacityType], ByZone]
"""The cloud's prices for an instance type, so far as they are known."""


class PriceRow(Struct, frozen=True):
    instance_type: str
    hourly: float
    zone: str = ""
    capacity_type: str = "on-demand"


class PriceList:
    def __init__(self, rows: Iterable[PriceRow] = (), discounts: Discounts = ()) -> None:
        self._discounts = discounts
        self._stated: dict[tuple[str, str], dict[str, float]] = {}
        for row in rows:
            self._stated.setdefault((row.instance_type, row.capacity_type), {})[row.zone] = row.hourly

    def price(
        self,
        types: Sequence[str],
        zones: Sequence[str],
        capacity_type: CapacityType,
        estimate: Estimate,
        quote: Quote = lambda *_: {},
    ) -> Price:
        """The dearest node that a group of these types and zones could launch.

        `quote` is asked only for what the user has not stated."""
        each = [self._one(name, zone, capacity_type, estimate, quote) for name in types for zone in zones or [""]]
        return Price(max(price.hourly for price in each), any(price.estimated for price in each))

    def _one(self, name: str, zone: str, capacity_type: CapacityType, estimate: Estimate, quote: Quote) -> Price:
        def known(market: CapacityType, share: float) -> Price | None:
            """Stated or quoted. A discount, as `share`, comes off a quote only."""
            stated = _in_zone(self._stated.get((name, market), {}), zone)
            if market == "reserved" or (stated and not stated.estimated):
                return stated
            quoted = _in_zone(quote(name, market), zone)
            return Price(round(quoted.hourly * share, 6), quoted.estimated) if quoted else stated

        share = self._share(name) if capacity_type == "on-demand" else 1
        if price := known(capacity_type, share):
            return price
        if capacity_type == "reserved":
            return Price(0)
        if capacity_type == "spot":
            on_demand = known("on-demand", 1) or Price(estimate(name))
            return Price(round(on_demand.hourly * SPOT_SHARE, 6), estimated=True)
        return Price(round(estimate(name) * share, 6), estimated=True)

    def _share(self, name: str) -> float:
        """How much of the on-demand list price is paid."""
        percents = [percent for glob, percent in self._discounts if fnmatchcase(name, glob)]
        return 1 - percents[-1] / 100 if percents else 1


def _in_zone(prices: ByZone, zone: str) -> Price | None:
    """A zone that has no price of its own is taken to be as dear as the dearest."""
    if (exact := prices.get(zone, prices.get(""))) is not None:
        return Price(exact)
    return Price(max(prices.values()), estimated=bool(zone)) if prices else None
