"""The --prices file."""

import re
from typing import get_args

from trimtab.cloud.prices import Discounts, PriceList, PriceRow
from trimtab.files.tables import Row, Table
from trimtab.model.group import CapacityType

MOST_PRICE = 1_000_000


def read_prices(path: str, discounts: Discounts = ()) -> PriceList:
    if not path:
        return PriceList((), discounts)
    prices: dict[tuple[str, str, str], PriceRow] = {}
    for row in Table(path, ("instance_type", "usd_per_hour")):
        price = _price(row)
        if prices.setdefault((price.instance_type, price.zone, price.capacity_type), price) != price:
            raise row.wrong(f"{price.instance_type} already has another price; keep one")
    return PriceList(prices.values(), discounts)


def _price(row: Row) -> PriceRow:
    name, zone, market = (row.text(column).lower() for column in ("instance_type", "zone", "capacity_type"))
    if not re.fullmatch(r"[\w./:-]+", name):
        raise row.wrong(f"{name!r} is not an instance type; write one like m5.large, or start the row with #")
    if (hourly := row.number("usd_per_hour")) > MOST_PRICE:
        raise row.wrong(f"{hourly:g} is too much for an hour; write the price in US dollars")
    market = re.sub(r"on[-_ ]?demand", "on-demand", market or "on-demand")
    if market not in get_args(CapacityType):
        raise row.wrong(f"{market!r} is not a capacity type; use on-demand, spot or reserved")
    return PriceRow(name, hourly, zone, market)
