"""Small helpers for text that goes to a terminal."""

import os
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Self, TextIO

Tone = Literal["", "bold", "dim", "red", "green", "yellow", "cyan"]

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_LEAST_ROOM = 24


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
    return Terminal().table(rows, indent)


@dataclass(frozen=True)
class Terminal:
    """Every method takes plain text and escapes it, so what one returns cannot be passed to another."""

    width: int = 0
    """None is set in a pipe, where a line stays whole for `grep`."""
    colour: bool = False

    @classmethod
    def of(cls, stream: TextIO) -> Self:
        width, env = 0, os.environ
        with suppress(OSError, ValueError):
            width = os.get_terminal_size(stream.fileno()).columns or 80
        with suppress(ValueError):
            width = max(int(env.get("COLUMNS", "")), 0)
        able = stream.isatty() and env.get("TERM") != "dumb"
        return cls(width, not env.get("NO_COLOR") and (able or env.get("FORCE_COLOR", "") not in ("", "0")))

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
        cells, tones, lines = [[printable(cell) for cell in row] for row in rows], tones or {}, []
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        margin = " " * (len(indent) + sum(widths[:-1]) + 2 * len(widths[:-1]))
        beside = not (self.width and widths[1:]) or self.width - len(margin) >= min(widths[-1], _LEAST_ROOM)
        for *first, last in cells:
            padded = (self.paint(c, tones.get(n, "")) + " " * (widths[n] - len(c) + 2) for n, c in enumerate(first))
            start = indent + "".join(padded)
            rest = self.wrap(last, margin if beside else indent + "    ", tone=tones.get(len(first), ""))
            if beside and rest:
                start += rest.pop(0).removeprefix(margin)
            lines += [start.rstrip(), *rest]
        return lines
