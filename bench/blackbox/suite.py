"""Which measurements are made, on which clusters, and in which order."""

import shlex
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from bench.blackbox import measurements
from bench.blackbox.measurements import Numbers
from bench.blackbox.objects.population import PODS_PER_NODE
from bench.blackbox.servers.real import real
from bench.blackbox.servers.replay import replayed
from bench.blackbox.stage import Server, Stage, staged

FULL_SIZE, REACTION_SIZE = 5000, 1000
CHOICES = ("start", "quiet", "events", "memory", "reaction", "flood", "tenfold")

Step = Callable[[Stage], Numbers]

_FEW_SAMPLES = 10


@dataclass(frozen=True)
class Settings:
    chosen: Collection[str] = CHOICES
    nodes: int = FULL_SIZE
    replay: bool = False
    """The replayed server stands in for the real one throughout."""
    seconds: float = 60
    samples: int = 100


class Setup(NamedTuple):
    """One cluster, and what is measured on it in one life of the autoscaler."""

    server: Server
    nodes: int
    measurements: Sequence[Step]
    tenfold: bool = False
    """It is ten times the one before it."""

    @property
    def title(self) -> str:
        server = "Real API server" if self.server is real else "Replayed"
        return f"{server}, {self.nodes:,} nodes, {self.nodes * PODS_PER_NODE:,} pods"


class Result(NamedTuple):
    numbers: Numbers
    failed: bool


def setups(settings: Settings) -> Iterator[Setup]:
    chosen, nodes = set(settings.chosen), settings.nodes

    def pick(**by_name: Step) -> list[Step]:
        return [measurement for name, measurement in by_name.items() if name in chosen]

    def at_size(seconds: float, burst: int) -> list[Step]:
        """The quiet loop is first, since after a purchase an autoscaler may not search for nodes to remove."""
        quiet, events = partial(measurements.quiet, seconds=seconds), partial(measurements.events, pods=burst)
        return pick(quiet=quiet, events=events, memory=measurements.relist)

    sized = chosen & {"start", "quiet", "events", "memory"}
    if sized and not settings.replay:
        yield Setup(real, nodes, at_size(settings.seconds, burst=nodes))
    if steps := pick(reaction=partial(measurements.reaction, samples=settings.samples), flood=measurements.flood):
        yield Setup(replayed if settings.replay else real, min(nodes, REACTION_SIZE), steps)
    steps = at_size(settings.seconds if settings.replay else settings.seconds / 3, burst=7 * nodes)
    if "tenfold" not in chosen:
        if "events" in chosen or (sized and settings.replay):
            yield Setup(replayed, nodes, steps)
        return
    if sized:
        yield from _growing(nodes, steps)
    if steps := pick(reaction=partial(measurements.reaction, samples=min(settings.samples, _FEW_SAMPLES))):
        yield from _growing(min(nodes, REACTION_SIZE), steps)


def _growing(nodes: int, steps: Sequence[Step]) -> tuple[Setup, Setup]:
    return Setup(replayed, nodes, steps), Setup(replayed, 10 * nodes, steps, tenfold=True)


def measure(command: Sequence[str], setup: Setup) -> Result:
    """If the autoscaler exits or never answers, that is said on stderr, and what was measured until then is kept."""
    numbers: Numbers = {}
    print(f"{setup.title}: {shlex.join(command)}", file=sys.stderr, flush=True)
    try:
        with staged(command, setup.server, setup.nodes) as stage:
            for measurement in (measurements.start, *setup.measurements, measurements.deadlines):
                numbers |= measurement(stage)
    except (AssertionError, TimeoutError) as error:
        print(error, file=sys.stderr, flush=True)
        return Result(numbers, failed=True)
    return Result(numbers, failed=False)
