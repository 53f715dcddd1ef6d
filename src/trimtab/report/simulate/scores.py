"""The figures of a comparison in words, for the terminal and for the HTML report."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from trimtab.model.duration import format_duration
from trimtab.report import Json
from trimtab.report.terminal import Terminal
from trimtab.report.words import counted, printable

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
    rows, variants = {}, document["variants"]
    for label, (pick, show) in _ROWS.items():
        values = [pick(each) for each in variants]
        if show is hours and not any(each["acceleratorHours"] for each in variants):
            continue
        rows[label] = [
            Score(
                "~" * (show is dollars and each["estimated"]) + show(value),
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


def comparison_text(document: Json, terminal: Terminal) -> str:
    variants = document["variants"]
    lines = terminal.wrap(f"{document['trace']}: {counted(document['pods'], 'pod')} over {span(document['seconds'])}.")
    if len(variants) > 1:
        lines += terminal.table(([f"{each['name']}:", each["flags"]] for each in variants[1:]), "  ", {0: "bold"})
    lines += _side_by_side([printable(each["name"]) for each in variants], scores(document), terminal)
    for each in (each for each in variants if shortfall(document, each)):
        lines += ["", *terminal.wrap(f"{each['name']} {shortfall(document, each)}.", tone="yellow")]
    for each in (each for each in variants if each["unplaced"]):
        lines += ["", terminal.paint(f"Found no place, in {each['name']}:", "bold")]
        lines += terminal.table(([pod["pod"], pod["message"]] for pod in each["unplaced"][:3]), "  ", {0: "red"})
    lines += ["", terminal.paint("Assumed:", "bold")]
    return "\n".join(lines + [line for each in document["assumptions"] for line in terminal.wrap(each, "  ", "  ")])


def _side_by_side(names: list[str], rows: dict[str, list[Score]], terminal: Terminal) -> Iterator[str]:
    """Variants that do not fit the width go in another table below."""
    margin, tables = max(map(len, rows)), list[list[str]]()
    room = 0
    for name, column in zip(names, zip(*rows.values(), strict=True), strict=True):
        width = max(len(name), *(len(score.text) for score in column)) + 3
        after = max(len(score.change) + 1 if score.change else 0 for score in column)
        if not tables or (terminal.width and width + after > room):
            tables.append([label.ljust(margin) for label in ("", *rows)])
            room = terminal.width - margin
        room -= width + after
        cells = [terminal.paint(name.rjust(width), "bold") + " " * after]
        for text, change, _, better in column:
            painted = terminal.paint(change, "green" if better else "yellow")
            cells.append(text.rjust(width) + " " * bool(after) + painted + " " * (after - len(change) - 1))
        tables[-1] = [line + cell for line, cell in zip(tables[-1], cells, strict=True)]
    for table in tables:
        yield from ("", *(line.rstrip() for line in table))
