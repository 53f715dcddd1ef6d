"""What `run` shows to people and programs, wired up as the flags say."""

import logging
import time
from collections.abc import Callable

from lightkube import SingleConfig
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from trimtab.cli.flag import Options
from trimtab.cli.values import log_level
from trimtab.control.controller import Controller, Step
from trimtab.model.notices import Planned
from trimtab.report.logs import Journal, configure_logging
from trimtab.report.metrics import Metrics
from trimtab.report.server import Answer, Liveness, serve


def start_logging(options: Options) -> None:
    # As in klog, the threshold does not apply while --logtostderr is on.
    level = logging.INFO if options["logtostderr"] else log_level(options["stderrthreshold"])
    configure_logging(logging.DEBUG if level == logging.INFO and options["v"] >= 4 else level)


class Observer:
    def __init__(
        self, controller: Controller, options: Options, config: SingleConfig, before_write: Callable[[], None]
    ) -> None:
        self._controller, self._journal = controller, Journal()
        self._metrics = Metrics(
            controller,
            cluster=options["cluster_name"],
            per_group=options["emit_per_nodegroup_metrics"],
            removal_latency=options["node_removal_latency_tracking_enabled"],
        )
        self._liveness = Liveness(
            time.monotonic(),
            max_inactivity=options["max_inactivity"],
            max_failing=options["max_failing_time"],
            max_startup=options["max_startup_time"],
        )
        pages = {
            "/metrics": lambda: Answer(200, self._metrics.page(), CONTENT_TYPE_PLAIN_0_0_4),
            "/health-check": lambda: self._liveness.check(time.monotonic()),
        }
        serve(options["address"], pages)

    def observe(self, step: Step, seconds: float) -> None:
        """Called on the stepping thread, after each step."""
        for notice in step.notices:
            self._journal.record(notice)
        self._metrics.record(step.notices, seconds, time.time())
        planned = any(isinstance(notice, Planned) for notice in step.notices)
        self._liveness.stepped(time.monotonic(), leading=self._controller.leading, planned=planned)

    def cloud_call(self, action: str, status: str, seconds: float) -> None:
        """Safe from any thread."""
        self._metrics.cloud_call(action, status, seconds)

    def close(self) -> None:
        """Called after the last step, while the Lease is still held."""
