"""The figures of a comparison in words, for the terminal and for the HTML report."""

from collections.abc import Callable
from typing import NamedTuple

from trimtab.model.duration import format_duration
from trimtab.report import Json
from trimtab.report.words import counted, roughly

_DAY = 24 * 3600


class Score(NamedTuple):
    text: str
    change: str
    """From the baseline. Less is better, for every figure."""
    share: float
    """Of the largest in its row."""
    better: bool


def dollars(amount: float) -> str:
    return f"${amount:,.{2 if amount < 10_000 else 0}f}"


def hours(amount: float) -> str:
    return f"{amount:,.{1 if amount < 10_000 else 0}f}"


def span(seconds: float) -> str:
    """To its two largest units."""
    if seconds < 2 * _DAY:
        return format_duration(round(seconds / 60) * 60 if seconds > 3600 else round(seconds))
    days, rest = divmod(round(seconds / 3600), 24)
    return f"{days}d{rest}h" if rest else f"{days}d"


_COUNT = "{:,}".format
_ROWS: dict[str, tuple[Callable[[Json], float], Callable[[float], str]]] = {
    "Cost": (lambda v: v["cost"], dollars),
    "Idle accelerator hours": (lambda v: v["idleAcceleratorHours"], hours),
    "Accelerator hours": (lambda v: v["acceleratorHours"], hours),
    "Wait, mean": (lambda v: v["waitSeconds"]["mean"], span),
    "Wait, median": (lambda v: v["waitSeconds"]["p50"], span),
    "Wait, 90th percentile": (lambda v: v["waitSeconds"]["p90"], span),
    "Wait, 99th percentile": (lambda v: v["waitSeconds"]["p99"], span),
    "Wait, longest": (lambda v: v["waitSeconds"]["max"], span),
    "Evictions": (lambda v: v["evictions"], _COUNT),
    "Pods that never ran": (lambda v: v["podsNeverRun"], _COUNT),
    "Nodes launched": (lambda v: v["nodesLaunched"], _COUNT),
    "Nodes at the peak": (lambda v: v["peakNodes"], _COUNT),
}


def scores(document: Json) -> dict[str, list[Score]]:
    """By figure, one for each variant."""
    variants = document["variants"]
    rows = {}
    for label, (pick, show) in _ROWS.items():
        values = [pick(each) for each in variants]
        if show is hours and not any(each["acceleratorHours"] for each in variants):
            continue
        rows[label] = [
            Score(
                roughly(show(value), show is dollars and each["estimated"]),
                _change(values[0], value, show) if show(value) != show(values[0]) else "",
                value / (max(values) or 1),
                value < values[0] and not shortfall(document, each),
            )
            for each, value in zip(variants, values, strict=True)
        ]
    return rows


def shortfall(document: Json, variant: Json) -> str:
    """A variant that leaves work undone costs less, and is no better for it."""
    fewer = variant["podsNeverRun"] - document["variants"][0]["podsNeverRun"]
    return f"runs {counted(fewer, 'pod')} fewer than the baseline, so it does less work" if fewer > 0 else ""


def _change(base: float, value: float, show: Callable[[float], str]) -> str:
    """A percentage says little of a wait or a count, which may well be 0."""
    if base and show in (dollars, hours):
        return f"{value / base - 1:+.1%}"
    return f"{'+' if value > base else '-'}{show(abs(value - base))}"
