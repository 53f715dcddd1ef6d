"""Each of these fails if its flag is parsed and then ignored."""

import pytest

from tests.cli.manifests import added, node_group, workload

COVERED = {"prices", "discounts"}
HEADER = "instance_type,usd_per_hour"


def test_prices_steer_the_choice(planned, saved):
    files = saved(node_group("small"), node_group("large", "m5.2xlarge"), workload())
    assert added(planned("-f", files)) == {"small": 1}
    assert added(planned("-f", files, "--prices", saved(f"{HEADER}\nm5.2xlarge,0.01"))) == {"large": 1}


def test_discounts_steer_the_choice(planned, saved):
    files = saved(node_group("small"), node_group("large", "m5.2xlarge"), workload())
    assert added(planned("-f", files, "--discounts=*.2xlarge=60")) == {"large": 1}


DISCOUNTED = {
    "an estimate": ({}, "25", 0.75),
    "the last match wins": ({}, "10,m5.*=50,c5.*=90", 0.5),
    "another family": ({}, "c5.*=50", 1),
    "not spot": ({"capacityType": "spot"}, "25", 1),
    "not a group's own price": ({"hourlyPrice": 2}, "25", 1),
    "not a price in the file": ({"instanceTypes": ["r5.large"]}, "25", 1),
}


@pytest.mark.parametrize(("spec", "discounts", "share"), DISCOUNTED.values(), ids=list(DISCOUNTED))
def test_what_a_discount_applies_to(planned, saved, spec, discounts, share):
    flags = "-f", saved(node_group("g", **spec)), "--prices", saved(f"{HEADER}\nr5.large,0.1")
    full, paid = (planned(*flags, *more)["groups"][0]["hourlyPrice"] for more in ([], ["--discounts", discounts]))
    assert paid == pytest.approx(full * share, rel=1e-3)
