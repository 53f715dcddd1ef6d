"""AWS's documented replies, in front of moto: it has no Pricing API and no real spot prices."""

import json
import threading
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from tests.builders import HOUR, group
from tests.rig.front import Failure
from tests.rig.waiting import wait_for
from trimtab.cloud.aws.pricing import Pricing
from trimtab.cloud.aws.session import Session
from trimtab.cloud.prices import PriceList, PriceRow
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Listing, Price

M5 = group("m5.xlarge")
SPOT = group("m5.xlarge", zones="ab", capacity_type="spot")
DENIED = Failure(400, "AccessDeniedException")
DOWN = Failure(500, "InternalErrorException")
LONG = 60


def product(price, tenancy="Shared", currency="USD", unit="Hrs"):
    def term(amount):
        return {"SKU.TERM": {"priceDimensions": {"SKU.TERM.RATE": {"unit": unit, "pricePerUnit": {currency: amount}}}}}

    terms = {"OnDemand": term(price), "Reserved": term("0.011")}
    return json.dumps({"product": {"attributes": {"tenancy": tenancy}}, "terms": terms})


def products(*items):
    return {"FormatVersion": "aws_v1", "PriceList": list(items)}


def history(*rows):
    found = [
        {
            "AvailabilityZone": f"us-east-1{zone}",
            "SpotPrice": f"{price:f}",
            "Timestamp": datetime(2026, 1, day, tzinfo=UTC),
        }
        for zone, price, day in rows
    ]
    return {"SpotPriceHistory": found}


class Shop:
    """Slow to answer unless it is open."""

    def __init__(self, front):
        self.products, self.history = products(product("0.5")), history()
        self.calls, self.now, self.open = front.calls, 0, threading.Event()
        self.open.set()
        front.answer("GetProducts", self._products)
        front.answer("DescribeSpotPriceHistory", lambda _: self.history)

    def _products(self, _):
        self.open.wait(LONG / 3)  # So a listing that does wait gets the real price, and its test fails.
        return self.products

    @property
    def asked(self):
        return [{each["Field"]: each["Value"] for each in call.arguments["Filters"]} for call in self.calls]

    def pricing(self, *rows, discounts=(), patience=LONG):
        return Pricing(Session(), PriceList(rows, discounts), patience, lambda: self.now)


@pytest.fixture
def shop(front):
    made = Shop(front)
    yield made
    made.open.set()


def listed(pricing, *groups):
    listing = pricing.apply(Listing(groups))
    return *(each.price for each in listing.groups), [each.message for each in listing.oddities]


def refreshed(shop, pricing, later, *groups):
    shop.now += later
    listed(pricing, *groups)
    pricing.settle(LONG)
    return listed(pricing, *groups)


def test_the_first_listing_has_real_prices_and_each_type_is_asked_for_once(shop):
    pricing = shop.pricing()
    assert listed(pricing, M5, group("twin", "m5.xlarge")) == (Price(0.5), Price(0.5), [])
    refreshed(shop, pricing, HOUR, M5)
    assert [(each["instanceType"], each["regionCode"], each["operatingSystem"]) for each in shop.asked] == [
        ("m5.xlarge", "us-east-1", "Linux")
    ]


def test_a_live_group_costs_the_list_price_less_the_discount(aws, shop, connect):
    aws.create_group("cpu", "m5.xlarge")
    provider = connect("--discounts=20")
    assert wait_for(lambda: provider.list_groups().groups[0].price == Price(0.4), "the discounted price")


def test_a_slow_answer_holds_up_no_listing(shop):
    shop.open.clear()
    pricing = shop.pricing(patience=0)
    assert listed(pricing, M5) == listed(pricing, M5) == (M5.price, [])
    shop.open.set()
    assert refreshed(shop, pricing, 0, M5) == (Price(0.5), [])
    assert len(shop.asked) == 1


def test_only_the_first_listing_waits(shop):
    pricing, late = shop.pricing(), group("c5.large")
    listed(pricing, M5)
    shop.open.clear()
    assert listed(pricing, M5, late) == (Price(0.5), late.price, [])


def test_the_last_good_price_outlasts_an_outage(shop):
    pricing = shop.pricing()
    listed(pricing, M5)
    shop.products = DOWN
    price, (message,) = refreshed(shop, pricing, 24 * HOUR, M5)
    assert (price, "failed on AWS's side" in message) == (Price(0.5), True)
    shop.products = products(product("0.6"))
    assert refreshed(shop, pricing, 61, M5) == (Price(0.6), [])


def test_without_permission_there_is_one_message_and_few_calls(shop):
    shop.products = DENIED
    groups = [group(f"{family}.{size}large") for family in ("c5", "m5", "r5") for size in ("", "x", "2x", "4x")]
    pricing = shop.pricing()
    *prices, (message,) = listed(pricing, *groups)
    assert prices == [each.price for each in groups]
    assert "AWS denied pricing:GetProducts" in message
    assert refreshed(shop, pricing, 300, *groups)[-1] == [message]
    assert len(shop.asked) <= 4


def test_a_type_that_is_refused_does_not_hold_up_the_rest(shop):
    shop.products = Failure(400, "InvalidParameterException")
    listed(shop.pricing(), *(group(f"m5.{size}xlarge") for size in (2, 4, 8, 12, 16, 24)))
    assert len(shop.asked) == 6


NONSENSE = {
    "nothing": products(),
    "zero": products(product("0.0000000000")),
    "next to nothing": products(product("0.00001")),
    "negative": products(product("-1")),
    "not a number": products(product("NaN"), product("inf"), product("free")),
    "yuan": products(product("1.3", currency="CNY")),
    "not by the hour": products(product("0.3", unit="Quantity")),
    "a dedicated host": products(product("0.3", "Host")),
    "not JSON": products("{"),
    "another shape": products("[]"),
}


@pytest.mark.parametrize("reply", NONSENSE.values(), ids=list(NONSENSE))
def test_nonsense_leaves_the_estimate(shop, reply):
    shop.products = reply
    assert listed(shop.pricing(), M5)[0] == M5.price


def test_dedicated_counts_only_where_nothing_is_shared(shop):
    shop.products = products(product("5", "Dedicated"), product("4"))
    assert listed(shop.pricing(), M5)[0] == Price(4)
    shop.products = products(product("5", "Dedicated"), product("0", "Host"))
    assert listed(shop.pricing(), group("m5.metal"))[0] == Price(5)


def test_windows_costs_its_licence(shop):
    (machine,) = M5.machines
    labels = FrozenMap(machine.labels | {"kubernetes.io/os": "windows"})
    windows = replace(M5, machines=(replace(machine, labels=labels),))
    shop.products = products(product("0.192"), product("0.376"))
    assert listed(shop.pricing(), windows)[0] == Price(0.376)
    assert shop.asked[0]["operatingSystem"] == "Windows"
    shop.products = products()
    assert listed(shop.pricing(), windows)[0].hourly == pytest.approx(0.376, rel=0.1)


def test_spot_costs_the_latest_price_in_the_dearest_of_the_groups_zones(shop):
    shop.history = history(("a", 0.07, 2), ("b", 0.08, 2), ("b", 0.3, 1), ("c", 0.2, 2))
    pricing = shop.pricing()
    assert listed(pricing, SPOT, replace(SPOT, zones=("us-east-1a",))) == (Price(0.08), Price(0.07), [])
    shop.history = history(("a", 0.09, 3), ("b", 0.08, 2))
    assert refreshed(shop, pricing, HOUR, SPOT) == (Price(0.09), [])


def test_a_spot_price_of_next_to_nothing_gives_way_to_a_share_of_on_demand(shop):
    shop.history = history(("a", 0.00001, 1), ("b", 0.00001, 1))
    assert listed(shop.pricing(), SPOT) == (Price(0.2, estimated=True), [])


def test_a_discount_comes_off_the_list_price_and_not_off_spot(shop):
    shop.history = history(("a", 0.1, 1), ("b", 0.1, 1))
    assert listed(shop.pricing(discounts=[("*", 30)]), M5, SPOT) == (Price(0.35), Price(0.1), [])


def test_what_is_stated_or_paid_for_is_not_asked_for(shop):
    paid = group("c5.large", capacity_type="reserved")
    assert listed(shop.pricing(PriceRow("m5.xlarge", 9)), M5, paid) == (Price(9), Price(0), [])
    assert not shop.asked


@pytest.mark.parametrize(
    ("region", "served_from"),
    [("us-west-2", "us-east-1"), ("eu-west-1", "eu-central-1"), ("ap-northeast-1", "ap-south-1")],
)
def test_where_the_pricing_api_is_asked(shop, monkeypatch, region, served_from):
    monkeypatch.setenv("AWS_REGION", region)
    listed(shop.pricing(), M5)
    assert (shop.calls[0].signing_region, shop.asked[0]["regionCode"]) == (served_from, region)


@pytest.mark.parametrize(
    ("region", "asking", "cause"),
    [("us-gov-west-1", M5, "no Pricing API"), ("cn-north-1", SPOT, "US dollars"), ("eusc-de-east-1", M5, "US dollars")],
)
def test_a_partition_with_no_prices_in_dollars(shop, monkeypatch, region, asking, cause):
    monkeypatch.setenv("AWS_REGION", region)
    price, (message,) = listed(shop.pricing(), asking)
    assert (price.estimated, cause in message, shop.asked) == (True, True, [])
