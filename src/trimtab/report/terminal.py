"""Small helpers for text that goes to a terminal."""

from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    """Names come from users. Escaped, they cannot move the cursor or forge a line."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[str], shown: int = 3) -> str:
    if len(names) <= shown + 1:
        return ", ".join(names)
    return f"{', '.join(names[:shown])} and {len(names) - shown:,} more"


def per_hour(dollars: float, *, estimated: bool = False) -> str:
    return f"{'~' * estimated}${dollars:,.{3 if dollars < 10 else 2}f}/h"


def columns(rows: Iterable[Sequence[str]], indent: str = "") -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
