"""One autoscaler, running against one fresh cluster and cloud, and watched throughout."""

import gc
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from bench.blackbox.autoscaler import Autoscaler, started
from bench.blackbox.deadlines import Deadlines
from bench.blackbox.objects.item import Item
from bench.blackbox.objects.nodes import SIZE
from bench.blackbox.objects.population import Population
from bench.blackbox.servers.cloud import Cloud, stand_in
from bench.blackbox.servers.cluster import Cluster
from trimtab.model.policy import Policy

Server = Callable[[Path, Iterable[Item]], AbstractContextManager[Cluster]]
T = TypeVar("T")

_PATIENCE = 900
_LOOK_EVERY = 0.5


@dataclass(frozen=True)
class Stage:
    population: Population
    cluster: Cluster
    cloud: Cloud
    autoscaler: Autoscaler
    deadlines: Deadlines

    def wait_for(self, found: Callable[[], T | None], what: str, every: float = 0.05) -> T:
        end = time.monotonic() + _PATIENCE
        while not (value := found()):
            self.autoscaler.check()
            if time.monotonic() > end:
                raise TimeoutError(f"waited {_PATIENCE} s for {what}")
            time.sleep(every)
        return value

    def await_instances(self, count: int) -> float:
        """Returns the monotonic time of the call to the cloud."""
        return self.wait_for(lambda: self.cloud.reached(count), "a call to the cloud")


@contextmanager
def staged(command: Sequence[str], server: Server, nodes: int) -> Iterator[Stage]:
    population = Population(nodes)
    if (cores := 2 * nodes * SIZE.cores) > Policy().cores_total.most:  # Or no node could be bought.
        command = [*command, f"--cores-total=0:{cores}"]
    with (
        tempfile.TemporaryDirectory(prefix="blackbox-") as folder,
        server(Path(folder), population.items()) as cluster,
        stand_in([*population.groups, population.reserved], population.nodes) as cloud,
        started(command, cluster, cloud, Path(folder)) as autoscaler,
    ):
        deadlines = Deadlines(autoscaler, cluster.kube)
        with (
            _frozen_heap(),
            repeating(deadlines.probe, _LOOK_EVERY),
            repeating(deadlines.read_lease, _LOOK_EVERY),
            repeating(autoscaler.peak_mib, _LOOK_EVERY),
        ):
            yield Stage(population, cluster, cloud, autoscaler, deadlines)


@contextmanager
def _frozen_heap() -> Iterator[None]:
    """Or this process's own pauses, to look through a million pods for garbage, would count against the autoscaler."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


@contextmanager
def repeating(action: Callable[[], object], period: float) -> Iterator[None]:
    """In a thread of its own, whose failure is raised on leaving."""
    done = threading.Event()

    def repeat() -> None:
        due = time.monotonic()
        while not done.wait(due - time.monotonic()):
            action()
            due += period

    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(repeat)
        try:
            yield
        finally:
            done.set()
        outcome.result()
