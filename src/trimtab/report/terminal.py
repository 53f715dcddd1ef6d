"""Colour, wrapping and tables, as far as the stream that they go to allows."""

import os
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Self, TextIO

from trimtab.report.words import printable

Tone = Literal["", "bold", "dim", "red", "green", "yellow", "cyan"]

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_LEAST_ROOM = 24
"""The narrowest that a table's last column is wrapped to."""


@dataclass(frozen=True)
class Terminal:
    """Every method takes plain text and escapes it, so what one returns cannot be passed to another."""

    width: int = 0
    """0 in a pipe, where a line stays whole for `grep`."""
    colour: bool = False

    @classmethod
    def of(cls, stream: TextIO) -> Self:
        width, env = 0, os.environ
        with suppress(OSError, ValueError):
            width = os.get_terminal_size(stream.fileno()).columns or 80
        with suppress(ValueError):
            width = max(int(env.get("COLUMNS", "")), 0)
        able = stream.isatty() and env.get("TERM") != "dumb"
        forced = env.get("FORCE_COLOR", "") not in ("", "0")
        return cls(width, colour=(able or forced) and not env.get("NO_COLOR"))

    def paint(self, text: str, tone: Tone) -> str:
        text = printable(text)
        return f"\x1b[{_CODES[tone]}m{text}\x1b[0m" if self.colour and tone and text else text

    def wrap(self, text: str, indent: str = "", hang: str = "", tone: Tone = "") -> list[str]:
        """Lines after the first start with `hang` too. A name is never split, so that it can be copied."""
        lines = [printable(text)]
        if self.width:
            room = max(self.width - len(indent), 1)
            lines = textwrap.wrap(
                lines[0], room, subsequent_indent=hang, break_long_words=False, break_on_hyphens=False
            )
        return [indent + self.paint(line, tone) for line in lines]

    def table(
        self, rows: Iterable[Sequence[str]], indent: str = "", tones: Mapping[int, Tone] | None = None
    ) -> list[str]:
        """The last column wraps, beside the others or, if they leave it no room, below. `tones` is by column."""
        cells = [[printable(cell) for cell in row] for row in rows]
        tones = tones or {}
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        margin = " " * (len(indent) + sum(widths[:-1]) + 2 * len(widths[:-1]))
        beside = True
        if self.width and len(widths) > 1:
            beside = self.width - len(margin) >= _least_room(row[-1] for row in cells)
        lines = []
        for *first, last in cells:
            padded = (self.paint(c, tones.get(n, "")) + " " * (widths[n] - len(c) + 2) for n, c in enumerate(first))
            start = indent + "".join(padded)
            rest = self.wrap(last, margin if beside else indent + "    ", tone=tones.get(len(first), ""))
            if beside and rest:
                start += rest.pop(0).removeprefix(margin)
            lines += [start.rstrip(), *rest]
        return lines


def _least_room(cells: Iterable[str]) -> int:
    """Enough for the longest word, which is never split."""
    return max(max(min(len(cell), _LEAST_ROOM), *map(len, cell.split(" "))) for cell in cells)
