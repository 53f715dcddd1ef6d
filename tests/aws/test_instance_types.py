"""Instance types: from EC2 at run time, from the catalog when it will not say, and `trimtab catalog`."""

import csv

import pytest

from tests.aws.groups import bought_for, only_group
from tests.builders import DATA, catalog, needs_data, pods
from trimtab.accelerators.vendors import bundled_vendors
from trimtab.cli.main import main
from trimtab.cloud.aws.catalog import BUNDLED, read_catalog
from trimtab.cloud.aws.instance_types import decode_instance_type, machine
from trimtab.model.quantity import CPU, MEMORY, MIB

TYPES = "DescribeInstanceTypes"


def described(name, next_token=""):
    """EC2's answer for a type with two of a GPU that no release has heard of."""
    return f"""<DescribeInstanceTypesResponse><instanceTypeSet><item>
      <instanceType>{name}</instanceType>
      <processorInfo><supportedArchitectures><item>x86_64</item></supportedArchitectures></processorInfo>
      <vCpuInfo><defaultVCpus>16</defaultVCpus></vCpuInfo>
      <memoryInfo><sizeInMiB>65536</sizeInMiB></memoryInfo>
      <networkInfo>
        <maximumNetworkInterfaces>4</maximumNetworkInterfaces><ipv4AddressesPerInterface>15</ipv4AddressesPerInterface>
      </networkInfo>
      <gpuInfo><gpus><item><name>Z1</name><manufacturer>AMD</manufacturer><count>2</count></item></gpus></gpuInfo>
    </item></instanceTypeSet>{next_token and f"<nextToken>{next_token}</nextToken>"}</DescribeInstanceTypesResponse>"""


def advertised(provider):
    return bundled_vendors().advertised(only_group(provider).machines[0].devices)


@pytest.mark.parametrize("name", ["zz9.4xlarge", "g5.xlarge"], ids=["new to the catalog", "in the catalog"])
def test_ec2_has_the_first_word(aws, front, connect, name):
    aws.create_group("gpu", name)
    front.reply(TYPES, described(name))
    assert advertised(connect()) == {"amd.com/gpu": 2}


def test_a_type_announced_this_morning_is_bought(aws, front, connect):
    aws.create_group("new", "zz9.4xlarge")
    front.reply(TYPES, described("zz9.4xlarge"))
    wants = {"nodeSelector": {"node.kubernetes.io/instance-type": "zz9.4xlarge"}}
    assert bought_for(connect(), pods(3, {"amd.com/gpu": 1, "cpu": 7}, **wants)) == {"new": 2}


@pytest.mark.parametrize(
    ("status", "code"),
    [(400, "InvalidInstanceType"), (403, "UnauthorizedOperation"), (503, "RequestLimitExceeded"), (503, "Unavailable")],
)
def test_the_catalog_stands_in_and_ec2_is_not_asked_every_loop(aws, front, connect, status, code):
    aws.create_group("gpu", "g5.xlarge")
    front.fail(TYPES, status, code, times=9)
    provider = connect()
    assert advertised(provider) == advertised(provider) == {"nvidia.com/gpu": 1}
    assert front.count(TYPES) == 1


def neuron(chips, cores):
    return {"aws.amazon.com/neuron": chips, "aws.amazon.com/neuroncore": cores}


DEVICES = {
    "m5.large": {},
    "p4d.24xlarge": {"nvidia.com/gpu": 8},
    "g4ad.xlarge": {"amd.com/gpu": 1},
    "dl1.24xlarge": {"habana.ai/gaudi": 8},
    # In two of EC2's lists.
    "inf1.6xlarge": neuron(4, 16),
    "inf2.24xlarge": neuron(6, 12),
    # An eighth of a GPU, with a count of 0.
    "g6f.large": {"nvidia.com/gpu": 1},
    # Listed as GPUs, with no cores.
    "trn3.48xlarge": {"aws.amazon.com/neuron": 16},
}


def test_devices_are_counted_as_their_plugins_count_them(moto):
    kinds = map(decode_instance_type, moto.ec2.describe_instance_types(InstanceTypes=list(DEVICES))["InstanceTypes"])
    assert {kind.name: bundled_vendors().advertised(kind.devices) for kind in kinds} == DEVICES


def test_the_bundled_catalog_is_what_a_refresh_gives(front, tmp_path):
    fresh = tmp_path / "catalog.jsonl"
    assert main(["catalog", "--refresh", f"--catalog={fresh}"]) == 0
    assert {"g4ad.xlarge", "dl1.24xlarge"} <= read_catalog(fresh).keys()
    assert fresh.read_text().splitlines() == BUNDLED.read_text().splitlines(), "run make catalog"


def test_a_refresh_adds_every_page_and_drops_nothing(front, tmp_path, capsys):
    path = tmp_path / "catalog.jsonl"
    refresh = ["catalog", "--refresh", f"--catalog={path}"]
    front.reply(TYPES, described("zz1.retired"))
    assert main(refresh) == 0

    front.reply(TYPES, described("zz2.large", next_token="more"))
    front.reply(TYPES, described("zz3.large"))
    assert main(refresh) == 0
    assert "2 new" in capsys.readouterr().out

    front.reply(TYPES, described("zz4.large", next_token="more"))
    front.fail(TYPES, 403, "UnauthorizedOperation")
    assert main(refresh) == 1
    assert list(read_catalog(path)) == ["zz1.retired", "zz2.large", "zz3.large"]

    assert main(["catalog", f"--catalog={path}", "zz*", "m5.large"]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 1 + 4


def test_the_listing_shows_what_a_family_advertises(capsys):
    assert main(["catalog", "--accelerated", "g4ad", "m5"]) == 0
    _, first, *rest = capsys.readouterr().out.splitlines()
    assert " ".join(first.split()) == "g4ad.xlarge amd64 4 16 1 AMD Radeon Pro V520 amd.com/gpu=1"
    assert all(line.startswith("g4ad.") for line in rest)
    assert main(["catalog", "zz9"]) == 2


def published():
    """Karpenter's table, each row with the catalog's type."""
    with (DATA / "ec2/instances.csv").open() as table:
        rows = [(row, catalog()[name]) for row in csv.DictReader(table) if (name := row["instance_type"]) in catalog()]
    assert len(rows) > 1300
    return rows


TRAPS = {
    "g6f": "a fraction of a GPU has a count of 0, and its node shows one",
    "gr6f": "the same",
    "f2": "the table leaves out FPGAs",
    "vt1": "and video cards",
}


@needs_data
def test_device_counts_agree_with_the_published_table_but_for_known_traps():
    ours = [(kind, sum(d.count for d in kind.devices), int(row["accelerator_count"] or 0)) for row, kind in published()]
    differ = [(kind.name, mine, theirs) for kind, mine, theirs in ours if mine != theirs]
    assert {name.partition(".")[0] for name, _, _ in differ} == TRAPS.keys(), differ


@needs_data
def test_derived_cpu_and_memory_are_within_three_percent_of_the_published_table():
    for row, kind in published():
        offered = machine(kind).allocatable
        expected = int(row["allocatable_cpu_m"]), int(row["allocatable_memory_mib"])
        assert (offered[CPU], offered[MEMORY] / MIB) == pytest.approx(expected, rel=0.03), kind.name
