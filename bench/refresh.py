"""How long a listing of 200 groups takes, through Cluster API on the real API server and through gRPC."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.measure import RUNS, Figure
from bench.refresh_grpc import externalgrpc
from tests.rig.control_plane import ControlPlane
from tests.rig.environment import isolate
from tests.rig.machines import Machines, installed
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import COMMANDS
from trimtab.cli.wiring.cloud import connect_cloud
from trimtab.model.protocols import Provider

GROUPS, EACH, TARGET = 200, 5, 1
TITLE = f"A refresh of {GROUPS} groups, of {EACH} machines each"


@contextmanager
def clusterapi(groups: int) -> Iterator[Provider]:
    """Its first listing reads the Nodes too."""
    with tempfile.TemporaryDirectory() as folder, ControlPlane(Path(folder), components=()) as plane:
        plane.kube.create("/api/v1/namespaces", {"metadata": {"name": "fleet"}})
        with installed(plane.kube, "v1beta2"):
            machines = Machines(plane.kube, "v1beta2", "fleet")
            for number in range(groups):
                machines.add(f"group-{number}", "g5.xlarge" if number % 2 else "m5.xlarge", replicas=EACH)
            machines.sync()
            flags = ["--cloud-provider=clusterapi", f"--kubeconfig={plane.admin_kubeconfig}"]
            yield connect_cloud(parse(COMMANDS["run"], flags))


def _seconds(provider: Provider) -> float:
    began = time.perf_counter()
    listing = provider.list_groups()
    seconds = time.perf_counter() - began
    assert [len(group.instances) for group in listing.groups] == [EACH] * GROUPS, listing.oddities
    return seconds


def run() -> list[Figure]:
    isolate()
    figures = []
    for connect in (clusterapi, externalgrpc):
        with connect(GROUPS) as provider:
            first, *later = (_seconds(provider) for _ in range(1 + RUNS))
        for name, seconds in (("the first", first), ("median of the next", statistics.median(later))):
            figures.append(
                Figure(f"{connect.__name__}, {name}", f"{seconds:.2f} s", f"under {TARGET} s", seconds < TARGET)
            )
    return figures
