"""The live cloud, as the flags describe it."""

import time
from collections.abc import Callable

from trimtab.cli.flag import Options
from trimtab.cloud.aws.catalog import load_catalog
from trimtab.cloud.aws.discovery import parse_discovery
from trimtab.cloud.aws.interruptions import Interruptions
from trimtab.cloud.aws.lookups import Lookups
from trimtab.cloud.aws.provider import AwsProvider
from trimtab.cloud.aws.session import OnCall, Session, read_only
from trimtab.files.prices import read_prices
from trimtab.model.errors import BadInput
from trimtab.model.protocols import Provider


def connect_cloud(
    options: Options,
    before_write: Callable[[], None] = read_only,
    on_call: OnCall = lambda *_: None,
    on_news: Callable[[], None] = lambda: None,
    clock: Callable[[], float] = time.time,
) -> Provider:
    """`before_write` raises to forbid a write. `on_news` asks for a listing at once. Any thread may call the three."""
    discovery = parse_discovery(options["node_group_auto_discovery"], options["nodes"])
    if not discovery:
        raise BadInput("no node groups are named; pass --node-group-auto-discovery=asg:tag=KEY or --nodes=MIN:MAX:NAME")
    catalog, prices = load_catalog(options["catalog"]), read_prices(options["prices"], options["discounts"])
    session = Session(options["cloud_config"], before_write, on_call, options["user_agent"], clock)
    lookups = Lookups(session, catalog, static=options["aws_use_static_instance_list"])
    queue = options.get("interruption_queue")
    return AwsProvider(session, discovery, lookups, prices, Interruptions(session, queue, on_news) if queue else None)
