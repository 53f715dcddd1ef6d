"""Times of the week, in UTC."""

import re
from typing import NamedTuple

from trimtab.model.errors import BadInput

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY = 24 * 3600
_TIME = r"([01]?[0-9]|2[0-3]|24(?=:00)):([0-5][0-9])"
_FORM = re.compile(rf"(?:({'|'.join(_DAYS)})(?:-({'|'.join(_DAYS)}))? +)?{_TIME}-{_TIME}")


class Window(NamedTuple):
    days: tuple[int, ...]
    """On which it opens. Monday is 0."""
    opens: int
    length: int

    def is_open(self, now: float) -> bool:
        day, since = divmod(now - self.opens, _DAY)
        return (day + 3) % 7 in self.days and since < self.length  # The epoch began on a Thursday.


def parse_window(text: str) -> Window:
    if not (match := _FORM.fullmatch(text.lower())):
        raise BadInput("write times in UTC, like 22:00-06:00, Sat 00:00-24:00 or Mon-Fri 01:00-05:00")
    first, last = _DAYS.index(match[1] or "mon"), _DAYS.index(match[2] or match[1] or "sun")
    opens, closes = (int(match[at]) * 3600 + int(match[at + 1]) * 60 for at in (3, 5))
    days = tuple((first + later) % 7 for later in range((last - first) % 7 + 1))
    return Window(days, opens, (closes - opens) % _DAY or _DAY)
