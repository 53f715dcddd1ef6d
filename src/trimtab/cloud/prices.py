"""Prices that the user gave, by instance type and, where stated, by zone and capacity type."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from trimtab.model.group import CapacityType, Price

SPOT_SHARE = 0.4
"""A guess at a spot price, as a share of the on-demand one."""


class PriceRow(Struct, frozen=True):
    instance_type: str
    hourly: float
    zone: str = ""
    capacity_type: str = "on-demand"


class PriceList:
    def __init__(self, rows: Iterable[PriceRow] = ()) -> None:
        self._prices: dict[tuple[str, str], dict[str, float]] = {}
        for row in rows:
            self._prices.setdefault((row.instance_type, row.capacity_type), {})[row.zone] = row.hourly

    def price(
        self,
        types: Sequence[str],
        zones: Sequence[str],
        capacity_type: CapacityType,
        estimate: Callable[[str], float],
    ) -> Price:
        """The dearest node that a group of these types and zones could launch."""
        each = [self._one(name, zone, capacity_type, estimate) for name in types for zone in zones or [""]]
        return Price(max(price.hourly for price in each), any(price.estimated for price in each))

    def _one(self, name: str, zone: str, capacity_type: CapacityType, estimate: Callable[[str], float]) -> Price:
        by_zone = self._prices.get((name, capacity_type), {})
        if by_zone and (zone in by_zone or "" in by_zone):
            return Price(by_zone.get(zone, by_zone.get("", 0)))
        if by_zone:
            return Price(max(by_zone.values()), estimated=bool(zone))
        if capacity_type == "reserved":
            return Price(0)
        if capacity_type == "spot":
            return Price(round(self._one(name, zone, "on-demand", estimate).hourly * SPOT_SHARE, 4), estimated=True)
        return Price(estimate(name), estimated=True)
