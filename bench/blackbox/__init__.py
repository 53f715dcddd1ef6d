"""The black-box benchmark: an autoscaler as a child process, measured from outside."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bench.blackbox.figures import figures
from bench.blackbox.suite import Result, Settings, Setup, measure, setups
from bench.measure import Figure
from tests.rig.tools import TRIMTAB

TITLE = "A running controller, from outside"
OURS = (str(TRIMTAB), "run")


def compare(commands: Sequence[Sequence[str]], settings: Settings) -> Iterator[tuple[Setup, list[dict[str, Figure]]]]:
    """Each setup, with the figures of each command. They run one at a time, each on a fresh cluster."""
    before: Sequence[Result | None] = [None] * len(commands)
    for setup in setups(settings):
        results = [measure(command, setup) for command in commands]
        yield setup, [figures(setup, *pair) for pair in zip(results, before, strict=True)]
        before = results


def run() -> list[Figure]:
    found = []
    for setup, [ours] in compare([OURS], Settings()):
        found += [Figure(setup.title, ""), *(replace(each, name=f"  {each.name}") for each in ours.values())]
    return found
