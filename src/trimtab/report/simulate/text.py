"""A comparison's document as text, with the variants side by side."""

from collections.abc import Iterator, Sequence

from trimtab.report import Json
from trimtab.report.simulate.scores import Score, scores, shortfall, span
from trimtab.report.terminal import Terminal
from trimtab.report.words import counted, printable


def comparison_text(document: Json, terminal: Terminal) -> str:
    variants = document["variants"]
    lines = terminal.wrap(f"{document['trace']}: {counted(document['pods'], 'pod')} over {span(document['seconds'])}.")
    if len(variants) > 1:
        lines += terminal.table(([f"{each['name']}:", each["flags"]] for each in variants[1:]), "  ", {0: "bold"})
    lines += _side_by_side([printable(each["name"]) for each in variants], scores(document), terminal)
    for each in variants:
        if warning := shortfall(document, each):
            lines += ["", *terminal.wrap(f"{each['name']} {warning}.", tone="yellow")]
    for each in variants:
        if each["unplaced"]:
            lines += ["", terminal.paint(f"Found no place, in {each['name']}:", "bold")]
            lines += terminal.table(([pod["pod"], pod["message"]] for pod in each["unplaced"][:3]), "  ", {0: "red"})
    lines += ["", terminal.paint("Assumed:", "bold")]
    return "\n".join(lines + [line for each in document["assumptions"] for line in terminal.wrap(each, "  ", "  ")])


def _side_by_side(names: list[str], rows: dict[str, list[Score]], terminal: Terminal) -> Iterator[str]:
    """Variants that do not fit the width go in another table below."""
    margin = max(map(len, rows))
    tables: list[list[str]] = []
    room = 0
    for name, own in zip(names, zip(*rows.values(), strict=True), strict=True):
        width, cells = _column(name, own, terminal)
        if not tables or (terminal.width and width > room):
            tables.append([label.ljust(margin) for label in ("", *rows)])
            room = terminal.width - margin
        room -= width
        tables[-1] = [line + cell for line, cell in zip(tables[-1], cells, strict=True)]
    for table in tables:
        yield ""
        yield from map(str.rstrip, table)


def _column(name: str, own: Sequence[Score], terminal: Terminal) -> tuple[int, list[str]]:
    """Its width, and its cells: figures aligned right, each followed by its change from the baseline."""
    figures = max(len(name), *(len(score.text) for score in own)) + 3
    changes = max(len(score.change) + 1 if score.change else 0 for score in own)
    cells = [terminal.paint(name.rjust(figures), "bold") + " " * changes]
    for score in own:
        cell = score.text.rjust(figures)
        if changes:
            painted = terminal.paint(score.change, "green" if score.better else "yellow")
            cell += f" {painted}{' ' * (changes - len(score.change) - 1)}"
        cells.append(cell)
    return figures + changes, cells
