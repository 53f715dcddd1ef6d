"""`trimtab run`."""

import secrets
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

import structlog
from lightkube import SingleConfig

from trimtab.cli.flags.flag import Options, policy_from
from trimtab.cli.wiring.cloud import connect_cloud
from trimtab.cli.wiring.cluster import connect_cluster, find_cluster, followed
from trimtab.cli.wiring.grpc import connect_expander
from trimtab.cli.wiring.observe import Observer, start_logging
from trimtab.cli.wiring.upkeep import Upkeep
from trimtab.control.clock import SteadyClock
from trimtab.control.controller import Controller
from trimtab.control.runtime import Runtime
from trimtab.files.vendors import read_vendors
from trimtab.kube.cel.evaluate import matches
from trimtab.kube.client.api import Api
from trimtab.kube.client.bulk import BulkClient
from trimtab.kube.lease import Lease
from trimtab.kube.release import follow_release
from trimtab.kube.status_map.account import Account
from trimtab.kube.watch import Watcher
from trimtab.model.commands import CloudChanged, Elected, WatchState
from trimtab.model.errors import BadInput, TryLater
from trimtab.model.objects import KINDS
from trimtab.model.protocols import read_only

log = structlog.get_logger()


def main(options: Options) -> int:
    # The first process of a container ignores SIGTERM unless it has a handler.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    start_logging(options)
    if options["ignored"]:
        log.info("these flags have no effect in trimtab", flags=" ".join(dict.fromkeys(options["ignored"])))
    config, resources = find_cluster(options), followed(options)
    lease = lease_for(config, options)
    fence = read_only if options["dry_run"] else lease.require if lease else lambda: None
    controller = Controller(policy_from(options), read_vendors(options["accelerators"]), matches)
    controller.store.adviser = connect_expander(options)
    # The health check is served from here on, since a first listing of many groups can outlast a liveness probe.
    observer = Observer(controller, options, config, fence)
    cluster = connect_cluster(config, options, fence, Account(controller.policy, controller.store.vendors.given))
    notebook = cluster if options["write_status_configmap"] else None
    provider = connect_cloud(
        options, fence, observer.cloud_call, lambda: runtime.submit([CloudChanged()]), SteadyClock(), notebook
    )
    runtime: Runtime = Runtime(controller, cluster, provider, observer.observe)

    # A set-up that cannot work fails here, with one line. Later failures are waited out.
    api = Api(config)
    for resource in resources:
        if not resource.optional:
            api.get(resource.path(), {"limit": 1})
    with suppress(TryLater):
        provider.list_groups()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: runtime.stop())
    log.info("started", server=api.server)

    stop, bulk, upkeep = threading.Event(), Api(config, client=BulkClient), Upkeep()
    for resource in resources:
        _start(resource.plural, Watcher(bulk, resource, runtime.feed, options["scan_interval"]).run, stop)
    runtime.submit([WatchState(kind, live=True) for kind in KINDS if all(each.kind is not kind for each in resources)])
    _start("release", follow_release, api, runtime.submit, stop)
    if lease:
        elector = _start("lease", lease.run, stop, runtime.submit, runtime.stop)
    else:
        runtime.submit([Elected()])
    runtime.run(upkeep.after)

    provider.close()
    observer.close()
    stop.set()
    if lease:
        elector.join()
        if lease.failure:
            raise lease.failure
        lease.release()
    log.info("stopped")
    return 0


def lease_for(config: SingleConfig, options: Options) -> Lease | None:
    if options["dry_run"] or not options["leader_elect"]:
        return None
    duration, deadline, retry = (
        options[f"leader_elect_{name}"] for name in ("lease_duration", "renew_deadline", "retry_period")
    )
    if not duration > deadline > retry:
        raise BadInput("--leader-elect-lease-duration must exceed -renew-deadline, which must exceed -retry-period")
    # A connection of its own, so that a busy watch cannot delay a renewal. Replicas may share a host name.
    api, identity = Api(config, timeout=deadline / 2), f"{socket.gethostname()}_{secrets.token_hex(4)}"
    return Lease(
        api,
        options["namespace"],
        options["leader_elect_resource_name"],
        identity,
        duration=duration,
        deadline=deadline,
        retry=retry,
    )


def _start(name: str, target: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, name=name, daemon=True)
    thread.start()
    return thread
