"""The live cloud, as the flags describe it. Only the chosen provider is imported, since each is slow to."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from trimtab.cli.flags.flag import Options
from trimtab.cli.wiring import grpc
from trimtab.cli.wiring.plugins import find_plugin
from trimtab.cloud.described import complete_group
from trimtab.cloud.guard import Guard
from trimtab.cloud.prices import PriceList
from trimtab.files.prices import read_prices
from trimtab.files.vendors import read_vendors
from trimtab.model.errors import BadInput, Refused
from trimtab.model.group import Listing
from trimtab.model.notebook import Notebook
from trimtab.model.protocols import Provider, Settings, read_only


def connect_cloud(
    options: Options,
    before_write: Callable[[], None] = read_only,
    on_call: Callable[[str, str, float], None] = lambda *_: None,
    on_news: Callable[[], None] = lambda: None,
    clock: Callable[[], float] = time.time,
    notebook: Notebook | None = None,
) -> Provider:
    """`before_write` raises to forbid a write. `on_news` asks for a listing at once. Any thread may call the three."""
    name, prices = options["cloud_provider"], read_prices(options["prices"], options["discounts"])
    guard = partial(Guard, name, before_write=before_write, recall=partial(_recall, notebook))
    if name == "aws":
        return guard(partial(_aws, options, prices, on_call, on_news, clock, notebook))

    def make(may_write: Callable[[], None]) -> Provider:
        flags = {field: options[field] for field in ("cloud_config", "node_group_auto_discovery", "nodes")}
        return _described(options, Settings(**flags, before_write=may_write))

    complete = partial(complete_group, vendors=read_vendors(options["accelerators"]), prices=prices)
    return guard(make, complete=complete)


def _recall(notebook: Notebook | None) -> Listing:
    """The groups as the last controller saw them."""
    from trimtab.kube.status_map.account import KEY, read_account

    with suppress(Refused):  # The controller says so, if it may not read its state.
        if notebook and (account := read_account({KEY: notebook.read_note(KEY)})[0]):
            return account.cloud
    return Listing()


def _aws(
    options: Options,
    prices: PriceList,
    on_call: Callable[[str, str, float], None],
    on_news: Callable[[], None],
    clock: Callable[[], float],
    notebook: Notebook | None,
    before_write: Callable[[], None],
) -> Provider:
    from trimtab.cloud.aws.catalog import load_catalog
    from trimtab.cloud.aws.discovery import parse_discovery
    from trimtab.cloud.aws.interruptions import Interruptions
    from trimtab.cloud.aws.lookups import Lookups
    from trimtab.cloud.aws.provider import AwsProvider
    from trimtab.cloud.aws.session import Session

    discovery = parse_discovery(options["node_group_auto_discovery"], options["nodes"])
    if not discovery:
        raise BadInput("no node groups are named; pass --node-group-auto-discovery=asg:tag=KEY or --nodes=MIN:MAX:NAME")
    catalog = load_catalog(options["catalog"])
    session = Session(options["cloud_config"], before_write, on_call, options["user_agent"], clock)
    lookups = Lookups(session, catalog, static=options["aws_use_static_instance_list"])
    queue = options.get("interruption_queue")
    interruptions = Interruptions(session, queue, on_news) if queue else None
    return AwsProvider(session, discovery, lookups, prices, interruptions, notebook)


def _described(options: Options, settings: Settings) -> Provider:
    """Any but AWS. Their groups come from `describe_template`, and need completing."""
    name = options["cloud_provider"]
    if name == "externalgrpc":
        return grpc.connect_provider(options, settings)
    if name == "clusterapi":
        from trimtab.cli.wiring import clusterapi

        return clusterapi.connect_provider(options, settings)
    provider: Provider = find_plugin(name).load()(settings)
    return provider
