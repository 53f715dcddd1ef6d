"""Asking AWS what one instance type costs: the Pricing API for on-demand, the price history for spot."""

import json
import math
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from trimtab.cloud.aws.session import Session
from trimtab.cloud.prices import ByZone
from trimtab.model.errors import Refused, Unreachable

# Where the Pricing API is served, by how the name of the caller's region begins. The first match wins.
_SERVED_FROM = {
    "us-gov-": "",
    "us-iso-": "us-iso-east-1",
    "us-isob-": "us-isob-east-1",
    "us-isof-": "us-isof-south-1",
    "eu-isoe-": "eu-isoe-west-1",
    "eu-": "eu-central-1",
    "ap-": "ap-south-1",
    "": "us-east-1",
}
# These partitions bill in yuan and euros, and a spot price does not name its currency.
_NOT_IN_DOLLARS = ("cn-", "eusc-")
# Less than any instance has cost. The price list holds zeros for what is billed some other way.
_LEAST = 0.0002


def on_demand_price(session: Session, name: str, windows: bool) -> ByZone:
    _require_dollars(session.region)
    endpoint = next(region for start, region in _SERVED_FROM.items() if session.region.startswith(start))
    if not endpoint:
        raise Refused(f"there is no Pricing API for {session.region}")
    terms = {
        "instanceType": name,
        "regionCode": session.region,
        "operatingSystem": "Windows" if windows else "Linux",
        "preInstalledSw": "NA",
        "capacitystatus": "Used",
        "marketoption": "OnDemand",
    }
    filters = [{"Type": "TERM_MATCH", "Field": field, "Value": value} for field, value in terms.items()]
    found = session.read(
        "pricing", "get_products", "PriceList", region=endpoint, ServiceCode="AmazonEC2", Filters=filters
    )
    try:
        offers = [offer for text in found for offer in _offers(json.loads(text))]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Unreachable("pricing:GetProducts answered with something other than a price list") from error
    # Some bare metal is listed only as dedicated. Of two prices for Windows, the dearer includes the licence.
    for tenancy in ("Shared", "Dedicated"):
        if prices := [price for offered_as, price in offers if offered_as == tenancy]:
            return {"": max(prices)}
    return {}


def spot_prices(session: Session, name: str, windows: bool) -> ByZone:
    _require_dollars(session.region)
    product = "Windows" if windows else "Linux/UNIX"
    found = session.read(
        "ec2",
        "describe_spot_price_history",
        "SpotPriceHistory",
        InstanceTypes=[name],
        ProductDescriptions=[product, f"{product} (Amazon VPC)"],
        StartTime=datetime.now(UTC),
    )
    whole = [row for row in found if {"AvailabilityZone", "Timestamp"} <= row.keys()]
    oldest_first = sorted(whole, key=lambda row: row["Timestamp"])
    return {row["AvailabilityZone"]: price for row in oldest_first if (price := _dollars(row.get("SpotPrice")))}


def _require_dollars(region: str) -> None:
    if region.startswith(_NOT_IN_DOLLARS):
        raise Refused(f"AWS does not price {region} in US dollars")


def _offers(item: Any) -> Iterator[tuple[str, float]]:
    """Each hourly price in dollars, with its tenancy."""
    for term in item.get("terms", {}).get("OnDemand", {}).values():
        for dimension in term["priceDimensions"].values():
            if dimension["unit"] == "Hrs" and (price := _dollars(dimension["pricePerUnit"].get("USD"))):
                yield item["product"]["attributes"]["tenancy"], price


def _dollars(text: str | None) -> float | None:
    try:
        price = float(text or 0)
    except ValueError:
        return None
    return price if _LEAST <= price < math.inf else None
