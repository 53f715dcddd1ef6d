"""The HTML report of a comparison. Its charts are drawn here, so that it reads the same with scripts turned off."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from trimtab.report import Json
from trimtab.report.html import render
from trimtab.report.simulate.scores import dollars, hours, scores, shortfall, span

_HOUR, _DAY = 3600, 24 * 3600
_TIME_MARKS = (1, 10, 30, 60, 300, 600, 1800, *(n * _HOUR for n in (1, 2, 4, 6, 12)))
_TIME_MARKS += tuple(n * _DAY for n in (1, 2, 5, 10, 30, 60, 180, 365, 3650))
_SIZE = 1000
"""Of a chart's own coordinates, both ways. The page stretches them."""


class Chart(NamedTuple):
    title: str
    note: str
    unit: str
    marks: list[str]
    """From the bottom up, evenly spaced."""
    values: Sequence[Sequence[float]]
    lines: list[str]
    """These two are by variant."""


def comparison_page(document: Json) -> str:
    variants, end, step = document["variants"], document["seconds"], document["stepSeconds"]
    edges = [min(n * step, end) for n in range(len(variants[0]["series"]["nodes"]) + 1)]

    def series(name: str) -> list[list[float]]:
        return [each["series"][name] for each in variants]

    def chart(title: str, note: str, values: list[list[float]], unit: str = "") -> Chart:
        marks = _marks(max(map(max, values)), whole=not unit)
        lines = [_steps([edge / end for edge in edges], [value / marks[-1] for value in own]) for own in values]
        labels = [unit + _label(mark, gap=marks[1]) for mark in marks]
        return Chart(title, note, unit, labels, values, lines)

    average = f"mean of each {span(step)}"
    spent = [_spent(rates, edges) for rates in series("hourlyCost")]
    accelerated = any(each["acceleratorHours"] for each in variants)
    charts = [
        chart("Cost an hour", average, series("hourlyCost"), "$"),
        chart("Idle accelerators", average, series("idleAccelerators")) if accelerated else None,
        chart("Pods waiting", f"most in each {span(step)}", series("pendingPods")),
        chart("Nodes", average, series("nodes")),
        chart("Cost so far", "", spent, "$"),
    ]
    every = next(each for each in _TIME_MARKS if end <= 7 * each)
    return render(
        "simulation.html",
        **document,
        scores=scores(document),
        shortfalls=[shortfall(document, each) for each in variants],
        charts=[each for each in charts if each],
        times=[(100 * at / end, span(at) if at else "0") for at in range(0, math.floor(end) + 1, every)],
        moments=[span(edge) for edge in edges],
        dollars=dollars,
        hours=hours,
        span=span,
    )


def _spent(rates: Sequence[float], edges: Sequence[float]) -> list[float]:
    """By the end of each step."""
    costs = (rate * (end - start) / _HOUR for rate, (start, end) in zip(rates, pairwise(edges), strict=True))
    return [round(total, 2) for total in accumulate(costs)]


def _label(mark: float, *, gap: float) -> str:
    if gap >= 1000 and mark:
        return f"{mark / 1000:,.0f}k"
    return f"{mark:,.2f}" if gap < 1 else f"{mark:,.0f}"


def _marks(most: float, *, whole: bool) -> list[float]:
    """Round numbers from 0 to just past the most."""
    least = max(most / 5, 1 if whole else 0.01)
    power = 10 ** math.floor(math.log10(least))
    gap = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    return [gap * n for n in range(max(math.ceil(most / gap), 1) + 1)]


def _steps(edges: Sequence[float], heights: Sequence[float]) -> str:
    """An SVG path. Both are given as shares of the chart."""
    ys = [round(_SIZE * (1 - height)) for height in heights]
    return f"M0 {ys[0]}" + "".join(f"V{y}H{_SIZE * x:.1f}" for y, x in zip(ys, edges[1:], strict=True))
