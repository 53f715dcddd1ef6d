"""Small helpers for text that goes to a terminal."""

import os
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Self, TextIO

Tone = Literal["", "bold", "dim", "red", "green", "yellow", "cyan"]

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_LEAST_ROOM = 24
_REPLICA = re.compile(r"[0-9]{1,9}|[b-df-hj-np-tv-xz24-9]{5}")
"""An ordinal, or the ending that Kubernetes generates."""
_OFFER = re.compile(r"(a node offers (?:at most )?)([0-9]{4,})Mi$")


def printable(text: str) -> str:
    """Names come from users. Escaped, they cannot move the cursor or forge a line."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[str], shown: int = 3) -> str:
    if len(names) <= shown + 1:
        return ", ".join(names)
    return f"{', '.join(names[:shown])} and {len(names) - shown:,} more"


def folded(names: Iterable[str], shown: int = 3) -> str:
    """Replicas as one: web-0..5, or where their endings are random, web-x7k2p (+5 alike)."""
    endings = defaultdict(list)
    for name in names:
        stem, dash, ending = name.rpartition("-")
        replica = dash and _REPLICA.fullmatch(ending)
        endings[stem + dash if replica else name].append(ending if replica else "")
    parts = []
    for stem, own in endings.items():
        numbers = sorted(int(each) for each in own if each.isdigit() and each == str(int(each)))
        if numbers[1:] and numbers[-1] - numbers[0] + 1 == len(numbers) == len(own):
            parts.append((f"{stem}{numbers[0]}..{numbers[-1]}", len(own)))
        elif len(own) < 3:
            parts += [(stem + each, 1) for each in own]
        else:
            parts.append((f"{stem}{own[0]} (+{len(own) - 1:,} alike)", len(own)))
    shown += len(parts) == shown + 1
    more = sum(count for _, count in parts[shown:])
    return ", ".join(text for text, _ in parts[:shown]) + f" and {more:,} more" * bool(more)


def per_hour(dollars: float, *, estimated: bool = False) -> str:
    return f"{'~' * estimated}${dollars:,.{3 if dollars < 10 else 2}f}/h"


def in_gib(refusal: str) -> str:
    """Requests are mostly in Gi, and offers in Mi. It rounds down, so that an offer never looks enough."""
    return _OFFER.sub(lambda found: f"{found[1]}{int(found[2]) * 10 // 1024 / 10}Gi", refusal)


def columns(rows: Iterable[Sequence[str]], indent: str = "") -> list[str]:
    return Terminal().table(rows, indent)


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
        beside = not (self.width and widths[1:]) or self.width - len(margin) >= _least_room(row[-1] for row in cells)
        for *first, last in cells:
            padded = (self.paint(c, tones.get(n, "")) + " " * (widths[n] - len(c) + 2) for n, c in enumerate(first))
            start = indent + "".join(padded)
            rest = self.wrap(last, margin if beside else indent + "    ", tone=tones.get(len(first), ""))
            if beside and rest:
                start += rest.pop(0).removeprefix(margin)
            lines += [start.rstrip(), *rest]
        return lines


def _least_room(cells: Iterable[str]) -> int:
    return max(max(min(len(cell), _LEAST_ROOM), *map(len, cell.split(" "))) for cell in cells)
