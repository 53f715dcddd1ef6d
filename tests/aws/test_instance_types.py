"""Instance types: from EC2 at run time, from the catalog when it will not say, and `trimtab catalog`."""

import pytest

from trimtab.accelerators.vendors import bundled_vendors
from trimtab.cli.main import main
from trimtab.cloud.aws.catalog import BUNDLED, read_catalog
from trimtab.cloud.aws.instance_types import decode_instance_type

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
    [group] = provider.list_groups().groups
    return bundled_vendors().advertised(group.machines[0].devices)


@pytest.mark.parametrize("name", ["zz9.4xlarge", "g5.xlarge"], ids=["new to the catalog", "in the catalog"])
def test_ec2_has_the_first_word(aws, front, connect, name):
    aws.create_group("gpu", name)
    front.reply(TYPES, described(name))
    assert advertised(connect()) == {"amd.com/gpu": 2}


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
