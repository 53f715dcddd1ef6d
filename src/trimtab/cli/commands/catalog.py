"""`trimtab catalog`: the instance types that are known without asking the cloud."""

import sys
from fnmatch import fnmatchcase
from pathlib import Path

from trimtab.accelerators.vendors import Vendors, unknown_maker
from trimtab.cli.flags.flag import Options
from trimtab.cloud.aws.catalog import BUNDLED, load_catalog, read_catalog, write_catalog
from trimtab.cloud.aws.instance_types import InstanceType, decode_instance_type
from trimtab.files.vendors import read_vendors
from trimtab.model.errors import BadInput
from trimtab.report.terminal import Terminal
from trimtab.report.words import counted, printable

_HEADINGS = "TYPE", "ARCH", "VCPUS", "GIB", "ACCELERATORS", "ADVERTISES"


def main(options: Options) -> int:
    if options["refresh"]:
        _refresh(Path(options["catalog"] or BUNDLED), options["cloud_config"])
        return 0
    patterns = options["operands"] or ["*"]
    kinds = [
        kind
        for name, kind in load_catalog(options["catalog"]).items()
        if any(fnmatchcase(name, each) or name.startswith(f"{each}.") for each in patterns)
        and (kind.devices or not options["accelerated"])
    ]
    if not kinds:
        raise BadInput(f"no instance type matches {' '.join(patterns)}; try a family like g6e, or a pattern like 'g*'")
    kinds.sort(key=lambda kind: (kind.name.partition(".")[0], kind.vcpus, kind.name))
    vendors = read_vendors(options["accelerators"])
    rows = [_row(kind, vendors) for kind in kinds]
    print(*Terminal.of(sys.stdout).table([_HEADINGS, *rows]), sep="\n")
    for maker in sorted({each.manufacturer for kind in kinds for each in kind.devices if not vendors.maker(each)}):
        print(printable(unknown_maker(maker)), file=sys.stderr)
    return 0


def _row(kind: InstanceType, vendors: Vendors) -> list[str]:
    return [
        kind.name,
        kind.arch,
        str(kind.vcpus),
        f"{kind.memory_mib / 1024:g}",
        ", ".join(f"{each.count * each.share:g} {each.manufacturer} {each.model}" for each in kind.devices),
        " ".join(f"{name}={count}" for name, count in vendors.advertised(kind.devices).items()),
    ]


def _refresh(path: Path, cloud_config: str) -> None:
    """Nothing is dropped: regions differ, and a type can be retired while clusters still run it."""
    from trimtab.cloud.aws.session import Session  # boto3 is slow to import.

    held = read_catalog(path) if path.exists() else {}
    session = Session(cloud_config)
    described = session.read("ec2", "describe_instance_types", "InstanceTypes", MaxResults=100)
    found = {kind.name: kind for kind in map(decode_instance_type, described)}
    write_catalog(path, held | found)
    new = len(found.keys() - held.keys())
    summary = f"{session.region} has {counted(len(found), 'type')}, {new:,} new. {path} now holds {len(held) + new:,}."
    print(printable(summary))
