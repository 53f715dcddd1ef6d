"""Parts of messages that several layers write alike."""

import difflib
from collections.abc import Iterable, Sequence

_LONGEST = 255
"""Of any name that could be meant. Comparing takes time that grows with the square of the length."""


def closest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known word that a misspelt one most likely stands for, whatever its case. `cutoff` is how alike they must
    be, from 0 to 1."""
    by_lower = {each.lower(): each for each in sorted(known, key=lambda each: each == word)}  # The word itself wins.
    close = difflib.get_close_matches(word[:_LONGEST].lower(), by_lower, n=1, cutoff=cutoff)
    return by_lower[close[0]] if close else None


def first_few(names: Sequence[str]) -> str:
    return ", ".join([*names[:3], "..."] if len(names) > 3 else names)
