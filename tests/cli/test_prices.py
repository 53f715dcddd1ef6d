import pytest

from tests.cli.manifests import added, node_group, workload

HEADER = "instance_type,usd_per_hour"
TABLE = f"""{HEADER},zone,capacity_type
m5.xlarge,0.2,,
m5.xlarge,0.3,us-east-1b,on-demand
m5.xlarge,0.05,us-east-1a,spot
m5.2xlarge,0.4,,
"""
PRICED = {
    "the list price": ({}, 0.2, False),
    "its own price": ({"hourlyPrice": 9}, 9, False),
    "the dearest zone": ({"zones": ["us-east-1a", "us-east-1b"]}, 0.3, False),
    "the dearest type": ({"instanceTypes": ["m5.xlarge", "m5.2xlarge"]}, 0.4, False),
    "spot": ({"capacityType": "spot", "zones": ["us-east-1a"]}, 0.05, False),
    "spot, guessed": ({"capacityType": "spot", "instanceTypes": ["m5.2xlarge"]}, 0.16, True),
    "already paid for": ({"capacityType": "reserved"}, 0, False),
    "not listed": ({"instanceTypes": ["m5.4xlarge"]}, pytest.approx(0.768, rel=0.2), True),
}


@pytest.mark.parametrize(("spec", "price", "estimated"), PRICED.values(), ids=list(PRICED))
def test_where_a_price_comes_from(planned, saved, spec, price, estimated):
    cost = planned("-f", saved(node_group("g", **spec), workload()), "--prices", saved(TABLE))["cost"]
    assert (cost["added"], cost["estimated"]) == (price, estimated)


def test_prices_can_be_named_in_the_environment(planned, saved, monkeypatch):
    files = saved(node_group("small"), node_group("large", "m5.2xlarge"), workload())
    monkeypatch.setenv("TRIMTAB_PRICES", str(saved(f"{HEADER}\nm5.2xlarge,0.01")))
    assert added(planned("-f", files)) == {"large": 1}


@pytest.mark.parametrize(
    "text",
    [
        "Prices for May\n\nInstance Type;USD per hour\r\n\r\nM5.xlarge;1,25\r\n;\r\n",
        "Preise f\xfcr Mai\nsep=;\ninstanceType;UsdPerHour\nm5.xlarge;1,250 $\n".encode("cp1252"),
        f"{HEADER}\nm5.large,9\n# and another file\n{HEADER}\nm5.xlarge,1.250\n",
        "usd_per_hour\tinstance_type\tnote\n$1.25\tm5.xlarge\n",
        f'\ufeff{HEADER}\n"m5.xlarge", "1,25"\nm5.xlarge,"1,250"\n',
    ],
)
def test_prices_as_spreadsheets_save_them(planned, saved, text):
    assert planned("-f", saved(node_group("g")), "--prices", saved(text))["groups"][0]["hourlyPrice"] == 1.25


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("m5.large,1", "no header row"),
        ("Prices\ninstance_type,price\nm5.large,1", ":2: the header lacks usd_per_hour"),
        (f"{HEADER},USD per hour\nm5.large,1,2", ":1: two columns"),
        ("instance_type;usd_per_hour\nm5.large;0,5\np5.48xlarge;1.250", ":3: '1.250' can be read two ways"),
        (f"{HEADER}\nm5.large,free", ":2: 'free'"),
        (f"{HEADER}\nm5.large,-1", ":2: '-1'"),
        (f"{HEADER}\nm5.large,1,25", ":2: more cells"),
        (f'{HEADER}\nm5.large,"1,250"', ":2: '1,250'"),
        (f"{HEADER}\nm5.large,1\nm5.large,2", ":3: m5.large already has another price"),
        (f"{HEADER},capacity_type\nm5.large,1,cheap", "not a capacity type"),
    ],
)
def test_a_bad_price_file_gets_one_line(refused, saved, text, cause):
    assert cause in refused("-f", saved(node_group("g")), "--prices", saved(text))
