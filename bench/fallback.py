"""How long after a launch fails the next group is resized: `trimtab run` on the real control plane, and moto."""

import statistics
import tempfile
import time
from pathlib import Path

from bench.measure import Figure
from tests.aws.groups import NO_SPOT, Shortage, create_group
from tests.rig.environment import isolate
from tests.rig.front import Front
from tests.rig.rig import Rig
from tests.rig.servers import start_servers
from tests.rig.waiting import wait_for

TITLE = "A spot launch fails for lack of capacity, at default flags"
TARGET = 15
_DELAYS = (0.5, 2.5, 4.5, 6.5, 8.5)
"""Of the failure after the resize, so that it falls in each part of a scan interval."""
_DEFAULTS = ("--scan-interval=10s", "--kube-client-qps=5", "--kube-client-burst=10")


class _WallClock:
    @property
    def now(self) -> float:
        return time.time()


def _fall_back(rig: Rig, delay: float) -> float:
    create_group(rig.aws, "spot", "g5.xlarge", {"InstanceMarketOptions": {"MarketType": "spot"}})
    rig.aws.create_group("on-demand", "g5.xlarge")
    rig.deploy("model", requests={"nvidia.com/gpu": 1})
    with Front(rig.aws.url) as front:
        shortage = Shortage(front, _WallClock())
        shortage.dry.add("spot")
        rig.trimtab(*_DEFAULTS, env={"AWS_ENDPOINT_URL": front.url})
        wait_for(lambda: shortage.desired.get("spot"), "the spot group to grow")
        time.sleep(delay)
        shortage.activity("spot", "Failed", NO_SPOT)
        failed = time.perf_counter()
        wait_for(lambda: rig.aws.desired("on-demand"), "the on-demand group to grow")
        return time.perf_counter() - failed


def run() -> list[Figure]:
    isolate()
    seconds = []
    with tempfile.TemporaryDirectory() as folder, start_servers(Path(folder)) as servers:
        for delay in _DELAYS:
            with Rig(servers, Path(tempfile.mkdtemp(dir=folder))) as rig:
                seconds.append(_fall_back(rig, delay))
            servers.reset()
    return [
        Figure("Until the next group's resize, median", f"{statistics.median(seconds):.1f} s"),
        Figure("Worst", f"{max(seconds):.1f} s", f"under {TARGET} s", max(seconds) < TARGET),
    ]
