import statistics

import pytest
from msgspec.structs import replace

from bench import fit_prices
from tests.builders import DATA, catalog, needs_data
from trimtab.cloud.aws.estimate import FACTORS, RATES, estimate_machine
from trimtab.cloud.aws.instance_types import machine


@pytest.fixture(scope="module")
def priced():
    return fit_prices.read_priced(str(DATA / "ec2/prices-us-east-1.csv"))


@needs_data
def test_the_median_error_is_under_a_tenth(priced):
    errors = fit_prices.errors(priced)
    assert len(errors) > 1300
    assert statistics.median(errors.values()) < 0.1
    assert statistics.median(error for kind, error in errors.items() if kind.devices) < 0.1


@needs_data
def test_the_script_reproduces_the_rates(priced):
    assert fit_prices.fit(priced) == (pytest.approx(RATES, rel=0.02), pytest.approx(FACTORS, rel=0.02))


def test_an_unknown_accelerator_costs_more_than_a_known_one_of_its_size():
    known = [kind for kind in catalog().values() if kind.devices and all(each.model in RATES for each in kind.devices)]
    assert known
    for kind in known:
        unknown = replace(kind, devices=tuple(replace(each, model="Z1") for each in kind.devices))
        assert estimate_machine(machine(unknown)) > estimate_machine(machine(kind)), kind.name


@pytest.mark.parametrize("name", ["zz12q.large", "u-9tb1.metal", "", "7"])
def test_a_name_that_follows_no_rule_still_has_a_price(name):
    assert estimate_machine(machine(replace(catalog()["m5.large"], name=name))) == pytest.approx(0.12, rel=0.4)
