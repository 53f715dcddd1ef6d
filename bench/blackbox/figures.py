"""The words, the unit and the target for each number that the measurements return."""

import math
from typing import NamedTuple

from bench.blackbox.servers.real import real
from bench.blackbox.suite import FULL_SIZE, REACTION_SIZE, Result, Setup
from bench.measure import MEMORY_GROWTH, TIME_GROWTH, Figure


class _Row(NamedTuple):
    words: str
    form: str
    most: float = math.inf
    least: float = -math.inf
    growth: float | None = None
    """The most that ten times the size may multiply it by."""
    nodes: int | None = None
    """The size that the target is set for, if it does not hold at all of them."""

    @property
    def target(self) -> str:
        if self.most < math.inf:
            return f"at most {self.form.format(self.most)}"
        return f"at least {self.form.format(self.least)}" if self.least > -math.inf else ""


_ROWS = {
    "start_cpu": _Row("Start to first decision, CPU", "{:.1f} s", most=10, growth=TIME_GROWTH, nodes=FULL_SIZE),
    "start_wall": _Row("  by the clock, with the server's time", "{:.1f} s"),
    "loop_ms": _Row("Quiet loop, 1% of pods changing", "{:,.0f} ms", most=100, growth=TIME_GROWTH),
    "loops": _Row("  loops in 10 s", "{:.1f}"),
    "interval_cpu_ms": _Row("The whole process's CPU in 10 s", "{:,.0f} ms", growth=TIME_GROWTH),
    "unneeded": _Row("  nodes found unneeded", "{:,.0f}", least=1),
    "quiet_bought": _Row("  nodes bought", "{:,.0f}", most=0),
    "event_rate": _Row("Watch events absorbed a second", "{:,.0f}", least=10_000),
    "events_per_cpu": _Row("Watch events for each second of CPU", "{:,.0f}"),
    "peak": _Row("Peak resident memory, with a relist", "{:,.0f} MiB", most=600, growth=MEMORY_GROWTH),
    "reaction_median": _Row(
        "Unschedulable pod to cloud call, median", "{:.2f} s", most=1, growth=TIME_GROWTH, nodes=REACTION_SIZE
    ),
    "reaction_worst": _Row("The same, worst", "{:.2f} s", most=3, growth=TIME_GROWTH, nodes=REACTION_SIZE),
    "flood": _Row("Last of 8 pending pods a node, to last call", "{:.1f} s", most=10),
    "flood_excess": _Row("  nodes beyond the fewest possible", "{:,.0f}"),
    "flood_peak": _Row("Peak resident memory after that", "{:,.0f} MiB", most=1024),
    "lease_gap": _Row("Longest gap between Lease renewals", "{:.1f} s", most=10),
    "health": _Row("Slowest answer of /health-check", "{:.2f} s", most=1),
}


def figures(setup: Setup, result: Result, before: Result | None) -> dict[str, Figure]:
    """By name. `before` is the same autoscaler's result on the setup before this one."""
    smaller = before.numbers if before and setup.tenfold else {}
    found = {name: _figure(setup, name, value, smaller.get(name)) for name, value in result.numbers.items()}
    return found | ({"failed": Figure("Ran to the end", "no", "yes", met=False)} if result.failed else {})


def _figure(setup: Setup, name: str, value: float, smaller: float | None) -> Figure:
    row = _ROWS[name]
    measured = row.form.format(value) if value < math.inf else "none came"
    if setup.tenfold and row.growth:
        if not smaller:
            return Figure(row.words, measured)
        ratio = value / smaller
        return Figure(row.words, f"{measured} ({ratio:.1f} times)", f"at most {row.growth} times", ratio <= row.growth)
    if name == "event_rate" and setup.server is real:
        return Figure(row.words, measured, "none: the server's pace")
    if row.nodes not in (None, setup.nodes):
        return Figure(row.words, measured)
    return Figure(row.words, measured, row.target, row.least <= value <= row.most)
