"""The table of targets at Kubernetes' full size. It gathers the black box's figures and the planner's."""

from collections.abc import Iterator
from dataclasses import replace

from bench import speed
from bench.blackbox import OURS, compare
from bench.blackbox.servers.real import real
from bench.blackbox.suite import Settings, Setup
from bench.measure import Figure, steadiness

TITLE = "At full size: 5,000 nodes and 150,000 pods, unless a line says otherwise"

_Measured = list[tuple[Setup, dict[str, Figure]]]


def run() -> list[Figure]:
    machine = steadiness()
    outside = [(setup, ours) for setup, [ours] in compare([OURS], Settings())]
    return [
        *_lines(outside, "loop_ms", "interval_cpu_ms", "peak", "start_cpu", "event_rate"),
        *(figure for case in speed.PLANNING for figure in speed.measure(case)),
        *_lines(outside, "reaction_median", "reaction_worst", "flood", "flood_peak", "lease_gap", "health"),
        # These show only if they are amiss, since the figures above then mean little.
        *_lines(outside, *(name for name in ("unneeded", "quiet_bought", "failed") if _is_missed(outside, name))),
        machine,
    ]


def _is_missed(outside: _Measured, name: str) -> bool:
    return any(not figures[name].met for _, figures in outside if name in figures)


def _lines(outside: _Measured, *names: str) -> Iterator[Figure]:
    """For each figure, a line for each cluster that it was measured on."""
    for name in names:
        found = [(setup, figures[name]) for setup, figures in outside if name in figures]
        yield from (Figure(figure.name.strip(), "") for _, figure in found[:1])
        for setup, figure in found:
            server = "real API server" if setup.server is real else "replayed stream"
            yield replace(figure, name=f"  {server}, {setup.nodes:,} nodes")
