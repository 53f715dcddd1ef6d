"""The autoscaler under test, and what can be seen of it from outside: /proc, /metrics and /health-check."""

import os
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx2

from bench.blackbox.servers.cloud import Cloud
from bench.blackbox.servers.cluster import Cluster
from bench.measure import high_water_kib
from tests.rig.environment import isolated
from tests.rig.ports import LOOPBACK, NO_TLS, closed_port, free_port
from tests.rig.processes import Child
from tests.rig.rig import DISCOVERY_FLAG

_LOOP = 'cluster_autoscaler_function_duration_seconds_{}{{function="main"}}'
_SESSION, _TIMES = 3, slice(11, 15)
"""Fields of /proc/PID/stat, counted from the one after the name. The times are its own and its ended children's."""


class Loops(NamedTuple):
    done: float
    seconds: float
    unneeded_nodes: float


class Autoscaler:
    def __init__(self, child: Child, address: str) -> None:
        self.check = child.check
        self._pid, self._url = child.process.pid, f"http://{address}"
        self._peak_kib = 0

    def cpu_seconds(self) -> float:
        ticks = sum(int(each) for _, stat in self._processes() for each in stat[_TIMES])
        return ticks / os.sysconf("SC_CLK_TCK")

    def peak_mib(self) -> float:
        """The kernel's high-water marks, summed. A child process counts only if this is called while it lives."""
        total = 0
        for process, _ in self._processes():
            with suppress(OSError, IndexError):
                total += high_water_kib(process)
        self._peak_kib = max(self._peak_kib, total)
        return self._peak_kib / 1024

    def loops(self) -> Loops:
        """All zero until it listens."""
        page = self._get("/metrics")
        samples = dict(line.rpartition(" ")[::2] for line in (page.text.splitlines() if page else ()))
        names = _LOOP.format("count"), _LOOP.format("sum"), "cluster_autoscaler_unneeded_nodes_count"
        return Loops(*(float(samples.get(name, 0)) for name in names))

    def health_seconds(self) -> float | None:
        """How long a good answer took. None if there was none."""
        began = time.monotonic()
        page = self._get("/health-check")
        return time.monotonic() - began if page and page.is_success else None

    def _get(self, path: str) -> httpx2.Response | None:
        """On a new connection, as the kubelet's probes are."""
        with suppress(httpx2.TransportError):
            return httpx2.get(self._url + path, trust_env=False, timeout=60, verify=NO_TLS)
        return None

    def _processes(self) -> Iterator[tuple[Path, list[str]]]:
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                stat = (process / "stat").read_text().rpartition(")")[2].split()
                if int(stat[_SESSION]) == self._pid:
                    yield process, stat


@contextmanager
def started(command: Sequence[str], cluster: Cluster, cloud: Cloud, directory: Path) -> Iterator[Autoscaler]:
    address = f"{LOOPBACK}:{free_port()}"
    flags = [
        f"--kubeconfig={cluster.kubeconfig}",
        f"--address={address}",
        "--cloud-provider=aws",
        f"--cloud-config={cloud.write_config(directory / 'cloud.conf')}",
        DISCOVERY_FLAG,
        *cluster.flags,
    ]
    # A program that heeds neither of the two ways to name the stand-in must still not reach AWS.
    dead_end = dict.fromkeys(("https_proxy", "HTTPS_PROXY"), f"http://{LOOPBACK}:{closed_port()}")
    environment = isolated(AWS_ENDPOINT_URL=cloud.url, no_proxy=LOOPBACK, NO_PROXY=LOOPBACK, **dead_end)
    child = Child([*command, *flags], directory / "autoscaler.log", environment)
    try:
        yield Autoscaler(child, address)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.process.pid, signal.SIGKILL)
        child.kill()
