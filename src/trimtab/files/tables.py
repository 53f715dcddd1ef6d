"""A CSV file as a script or a spreadsheet writes it: any usual separator, a title above the header, headings in any
case, blank rows, and numbers in the writer's locale."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice

from trimtab.files.text import name_of, read_text
from trimtab.model.errors import BadInput

_TITLE_ROWS = 100
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
"""1,250 is a little over one, or a little over a thousand."""
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,'\u2019\s])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_FRACTION = re.compile(r"\d+([.,])\d+")


@dataclass(frozen=True)
class Row:
    table: "Table"
    line: int
    cells: list[str]

    def text(self, column: str) -> str:
        """Empty if the table or the row lacks that column."""
        index = self.table.headings.get(_heading(column), len(self.cells))
        return self.cells[index] if index < len(self.cells) else ""

    def number(self, column: str, default: float | None = None) -> float:
        """Zero or more. An empty cell is wrong unless there is a default."""
        cell = self.text(column)
        if not cell and default is not None:
            return default
        text = _bare(cell)
        if _AMBIGUOUS.fullmatch(text):
            if text[-4] != self.table.decimal_mark:
                raise self._ambiguous(column, text)
        elif grouped := _GROUPED.fullmatch(text):
            text = text.replace(grouped[1], "")
        text = text.replace(",", ".")
        if not (_PLAIN.fullmatch(text) and 0 <= float(text) < math.inf):
            raise self.wrong(f"{cell!r} is no number for {column}; write one of 0 or more, like 12 or 0.25")
        return float(text)

    def whole(self, column: str, default: int | None = None) -> int:
        text = self.text(column)
        if _AMBIGUOUS.fullmatch(text):
            raise self._ambiguous(column, text)
        value = float(self.number(column, default))
        if not value.is_integer():
            raise self.wrong(f"{text!r} is not a whole number, as {column} must be; round it")
        return int(value)

    def wrong(self, cause_and_fix: str) -> BadInput:
        return BadInput(f"{self.table.name}:{self.line}: {cause_and_fix}")

    def _ambiguous(self, column: str, text: str) -> BadInput:
        whole, rest = text[:-4], text[-3:]
        return self.wrong(f"{text!r} can be read two ways; write {column} as {whole}{rest} or {whole}.{rest}0")


class Table:
    """Iterate over it for its rows."""

    def __init__(self, path: str, *layouts: Sequence[str], text: str | None = None) -> None:
        """The header is the first row that has every column of one of the layouts. A pipe can be read only once, so
        a caller that has looked at it gives its `text`."""
        self.name = name_of(path)
        # Excel's plain CSV is in the computer's code page, which matters only to titles and notes.
        self._text = read_text(path, errors="backslashreplace") if text is None else text
        self._separator, self._start, self._header, self.layout = self._find_header(layouts)
        self.headings = {name: index for index, name in enumerate(self._header) if name}
        if twice := [name for name in self.headings if self._header.count(name) > 1]:
            raise BadInput(f"{self.name}:{self._start}: two columns are headed {twice[0]}; remove or rename one")

    def __iter__(self) -> Iterator[Row]:
        for line, cells in self._records(self._separator):
            if line <= self._start or not any(cells) or cells[0].startswith("#"):
                continue
            if _heading(cells[0]) == self._header[0] and list(map(_heading, cells)) == self._header:
                continue  # Files were joined.
            row = Row(self, line, cells)
            if any(cells[len(self._header) :]):
                raise row.wrong(f"more cells than headings; write numbers like 1.25, and quote any {self._separator!r}")
            yield row

    @cached_property
    def decimal_mark(self) -> str:
        """As the numbers that can be read only one way have it. A spreadsheet's semicolons hint at a comma."""
        cells = (_bare(cell) for row in self for cell in row.cells)
        plain = {found[1] for cell in cells if (found := _FRACTION.fullmatch(cell)) and not _AMBIGUOUS.fullmatch(cell)}
        if len(plain) == 1:
            return plain.pop()
        commas = self._separator == ";" and not plain and re.search(r"\d,\d", self._text)
        return "," if commas else "."

    def _find_header(self, layouts: Sequence[Sequence[str]]) -> tuple[str, int, list[str], Sequence[str]]:
        """The separator, the header's line, its headings, and the layout that it has."""
        near_misses = []
        for separator in ",;\t|":
            for line, cells in islice(self._records(separator), _TITLE_ROWS):
                header = list(map(_heading, cells))
                for layout in layouts:
                    missing = [column for column in layout if _heading(column) not in header]
                    if not missing:
                        return separator, line, header, layout
                    if found := len(layout) - len(missing):
                        near_misses.append((line, found, missing))
        if near_misses:
            line, _, missing = max(near_misses, key=lambda miss: (miss[1], -miss[0], miss[2]))
            raise BadInput(f"{self.name}:{line}: the header lacks {', '.join(missing)}; add or rename it")
        raise BadInput(f"{self.name} has no header row; save it as CSV that starts with {','.join(layouts[0])}")

    def _records(self, separator: str) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(io.StringIO(self._text, newline=""), delimiter=separator, skipinitialspace=True)
        line = 1
        try:
            for cells in reader:
                yield line, [cell.strip() for cell in cells]
                line = reader.line_num + 1
        except csv.Error as error:
            raise BadInput(f"{self.name}:{line}: {error}; close its quotes, and save it as CSV") from error


@lru_cache(maxsize=256)
def _heading(text: str) -> str:
    """`Instance Type`, `instanceType` and `instance_type` are one."""
    return re.sub(r"[\W_]+", "", text.lower())


def _bare(number: str) -> str:
    return number.removeprefix("USD").removesuffix("USD").strip().strip("$").strip()
