"""The live cloud, as the flags describe it."""

from collections.abc import Callable

from trimtab.cli.flag import Options
from trimtab.cloud.aws.catalog import load_catalog
from trimtab.cloud.aws.discovery import parse_discovery
from trimtab.cloud.aws.provider import AwsProvider
from trimtab.cloud.aws.session import Session
from trimtab.files.prices import read_prices
from trimtab.model.errors import BadInput
from trimtab.model.protocols import Provider


def connect_cloud(options: Options, before_write: Callable[[], None] = lambda: None) -> Provider:
    discovery = parse_discovery(options["node_group_auto_discovery"], options["nodes"])
    if not discovery:
        raise BadInput("no node groups are named; pass --node-group-auto-discovery=asg:tag=KEY or --nodes=MIN:MAX:NAME")
    catalog, prices = load_catalog(options["catalog"]), read_prices(options["prices"])
    return AwsProvider(Session(options["cloud_config"], before_write), discovery, catalog, prices)
