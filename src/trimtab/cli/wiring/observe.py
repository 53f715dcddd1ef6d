"""What `run` shows to people and programs, wired up as the flags say."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import structlog
from lightkube import SingleConfig
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from trimtab.cli.flags.flag import Options
from trimtab.cli.inputs.market import on_offer
from trimtab.cloud.aws.catalog import load_catalog
from trimtab.control.controller import Controller, Step
from trimtab.files.prices import read_prices
from trimtab.files.traces.recorder import Recorder
from trimtab.kube.client.api import Api
from trimtab.kube.client.throttle import Throttle
from trimtab.kube.events import EventQueue, write_events
from trimtab.model.notices import Planned
from trimtab.report.explain.market import Market
from trimtab.report.metrics.page import Metrics
from trimtab.report.run.events import Announcer
from trimtab.report.run.hints import Hints
from trimtab.report.run.journal import Journal
from trimtab.report.run.liveness import Liveness
from trimtab.report.run.logs import configure_logging
from trimtab.report.run.server import Answer, Request, serve
from trimtab.report.run.shadow import Shadow
from trimtab.report.run.snapshotz import Snapshotz
from trimtab.report.status.page import StatusPage

log = structlog.get_logger()

_FLUSH = 2
"""How long a shutdown waits for events to be written."""


def start_logging(options: Options) -> None:
    to_file = not options["logtostderr"]
    threshold = "info" if to_file and options["alsologtostderr"] else options["stderrthreshold"]
    configure_logging(
        verbose=options["v"] >= 4,
        as_json=options["logging_format"] == "json",
        threshold=logging.getLevelNamesMapping()[threshold.upper()],
        file=options["log_file"] if to_file else "",
        cluster=options["cluster_name"],
    )


def _market(options: Options) -> Market:
    """Most controllers never need it, so its files are read only when one does."""
    read = cache(lambda: (load_catalog(options["catalog"]), read_prices(options["prices"], options["discounts"])))
    return lambda snapshot, shape: on_offer(*read(), snapshot, shape)


class Observer:
    """Hands each step to every report. Making one starts the HTTP server, and the thread that writes Events."""

    def __init__(
        self, controller: Controller, options: Options, config: SingleConfig, before_write: Callable[[], None]
    ) -> None:
        dry_run = controller.policy.dry_run
        self._controller = controller
        self._faults: set[tuple[str, type]] = set()
        self._journal = Journal(dry_run=dry_run)
        self._snapshotz = Snapshotz(controller)
        self._metrics = Metrics(
            controller,
            cluster=options["cluster_name"],
            per_group=options["emit_per_nodegroup_metrics"],
            removal_latency=options["node_removal_latency_tracking_enabled"],
        )
        self._shadow = Shadow(controller, self._metrics.every_replica) if dry_run else None
        self._recorder = Recorder(options["record"], controller.store) if options["record"] else None
        self._liveness = Liveness(
            time.monotonic(),
            max_inactivity=options["max_inactivity"],
            max_failing=options["max_failing_time"],
            max_startup=options["max_startup_time"],
        )
        self._hints = Hints(controller, _market(options), time.monotonic)
        self._status = StatusPage(
            controller,
            self._hints,
            time.time,
            cluster=options["cluster_name"],
            is_open=options["status_page"] == "open",
        )
        serve(options["address"], self._pages(options))

        status_map = f"{options['namespace']}/{options['status_config_map_name']}"
        self._announcer = Announcer(controller, status_map, self._hints)
        self._events = EventQueue(repeat=options["record_duplicated_events"])
        throttle = Throttle(options["kube_client_qps"], options["kube_client_burst"])
        api = Api(config, before_write=before_write, throttle=throttle)
        self._writer = threading.Thread(target=write_events, args=(api, self._events), name="events", daemon=True)
        self._writer.start()

    def _pages(self, options: Options) -> dict[str, Callable[[Request], Answer]]:
        pages: dict[str, Callable[[Request], Answer]] = {
            "/metrics": lambda _: Answer(200, self._metrics.page(), CONTENT_TYPE_PLAIN_0_0_4),
            "/health-check": lambda _: self._liveness.check(time.monotonic()),
        }
        if options["debugging_snapshot_enabled"]:
            pages["/snapshotz"] = self._snapshotz.page
        if options["status_page"] != "off":
            pages["/"] = self._status.page
        return pages

    def observe(self, step: Step, seconds: float) -> None:
        """Called on the stepping thread after each step, with how long that took."""
        began, now = time.monotonic(), time.time()
        planned = next((each for each in step.notices if isinstance(each, Planned)), None)
        self._liveness.stepped(began, leading=self._controller.leading, planned=bool(planned))
        self._metrics.stepped(now)
        if not (step.notices or step.commands):  # Most steps only take in watch events.
            return
        for notice in step.notices:
            with self._contained("log"):
                self._journal.record(notice)
        if planned:
            self._planned(planned, seconds, now)
        with self._contained("status page"):
            self._status.record(step.notices, now)
        if not self._controller.policy.dry_run:
            with self._contained("events"):
                for batch in self._announcer.batches(step):
                    self._events.offer(batch, now)
        # Last, so that the loop's duration includes the other reports, which hold up the next step just as much.
        with self._contained("metrics"):
            self._metrics.record(step.notices, seconds + (time.monotonic() - began), now)

    def _planned(self, planned: Planned, seconds: float, now: float) -> None:
        self._snapshotz.planned(planned)
        with self._contained("hints"):
            self._hints.planned(planned, seconds)
        if self._shadow:
            with self._contained("dry run"):
                self._shadow.planned(planned.plan, planned.memory, now)
        if self._recorder:
            with self._contained("record"):
                self._recorder.planned(planned.plan, now)

    def cloud_call(self, action: str, status: str, seconds: float) -> None:
        """Safe from any thread."""
        self._metrics.cloud_call(action, status, seconds)

    def close(self) -> None:
        """Called after the last step, while the Lease is still held."""
        self._snapshotz.close()
        self._events.close()
        self._writer.join(_FLUSH)

    @contextmanager
    def _contained(self, report: str) -> Iterator[None]:
        """A bug in one report must stop neither scaling nor the others. Each kind is logged once."""
        try:
            yield
        except Exception as error:
            if (report, type(error)) not in self._faults:
                self._faults.add((report, type(error)))
                log.exception("a report failed, and scaling goes on; please report this", report=report)
