"""The --prices file, as a script or a spreadsheet writes it."""

import csv
import io
import re
from collections.abc import Iterator
from typing import get_args

from trimtab.cloud.prices import Discounts, PriceList, PriceRow
from trimtab.files.text import read_text
from trimtab.model.errors import BadInput
from trimtab.model.group import CapacityType

_REQUIRED = ("instance_type", "usd_per_hour")


def read_prices(path: str, discounts: Discounts = ()) -> PriceList:
    if not path:
        return PriceList((), discounts)
    rows: dict[tuple[str, str, str], PriceRow] = {}
    for line, cells, separator in _records(path):
        try:
            row = _row(cells, separator)
            if rows.setdefault((row.instance_type, row.zone, row.capacity_type), row) != row:
                raise BadInput(f"{row.instance_type} already has another price; keep one")
        except BadInput as error:
            raise BadInput(f"{path}:{line}: {error}") from error
    return PriceList(rows.values(), discounts)


def _records(path: str) -> Iterator[tuple[int, dict[str, str], str]]:
    text = read_text(path)
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
        try:
            titles = ([re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in row] for row in reader)
            header = next((names for names in titles if set(_REQUIRED) <= set(names)), None)
            if header is None:
                continue
            for row in reader:
                cells = [cell.strip().lower() for cell in row]
                if not any(cells) or cells[0].startswith("#") or set(_REQUIRED) <= set(cells):
                    continue
                if any(cells[len(header) :]):
                    raise BadInput(f"{path}:{reader.line_num}: more cells than headings; write prices like 1.25")
                yield reader.line_num, dict(zip(header, cells, strict=False)), separator
            return
        except csv.Error as error:
            raise BadInput(f"{path}:{reader.line_num}: {error}; save it as CSV") from error
    raise BadInput(f"{path} has no header row; start it with {','.join(_REQUIRED)}")


def _row(cells: dict[str, str], separator: str) -> PriceRow:
    name, text = (cells.get(column, "") for column in _REQUIRED)
    number = text.strip("$ \u00a0")
    # Where commas separate the cells, 1,234 may as well be a thousand.
    if separator != "," or not re.fullmatch(r"[1-9]\d{0,2},\d{3}", number):
        number = number.replace(",", ".")
    if not name or not re.fullmatch(r"(\d{1,9}\.?\d*|\.\d+)(e[+-]?\d{1,2})?", number, re.ASCII):
        raise BadInput(f"{text!r} is not the price of an instance type; write rows like m5.large{separator}0.096")
    capacity_type = re.sub(r"on[-_ ]?demand", "on-demand", cells.get("capacity_type") or "on-demand")
    if capacity_type not in get_args(CapacityType):
        raise BadInput(f"{capacity_type!r} is not a capacity type; use on-demand, spot or reserved")
    return PriceRow(name, float(number), cells.get("zone", ""), capacity_type)
