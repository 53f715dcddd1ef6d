"""How counts, lists of names and prices are put into words, alike in every report."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

_REPLICA = re.compile(r"[0-9]{1,9}|[b-df-hj-np-tv-xz24-9]{5}")
"""An ordinal, or the ending that Kubernetes generates."""
_OFFER = re.compile(r"(a node offers (?:at most )?)([0-9]{4,})Mi$")


def printable(text: str) -> str:
    """Names come from users. Escaped, they cannot move the cursor or forge a line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[str], shown: int = 3) -> str:
    """The first few, and how many more. One more is named, since counting it would be no shorter."""
    if len(names) <= shown + 1:
        return ", ".join(names)
    return f"{', '.join(names[:shown])} and {len(names) - shown:,} more"


def first_of(clauses: Sequence[str], shown: int) -> str:
    return "; ".join([*clauses[:shown], "..."] if len(clauses) > shown else clauses)


def folded(names: Iterable[str], shown: int = 3) -> str:
    """Like `some`, with replicas as one: web-0..5, or where their endings are random, web-x7k2p (+5 alike)."""
    endings = defaultdict(list)
    for name in names:
        stem, dash, ending = name.rpartition("-")
        if dash and _REPLICA.fullmatch(ending):
            endings[stem + dash].append(ending)
        else:
            endings[name].append("")
    parts = [part for stem, own in endings.items() for part in _replicas(stem, own)]
    if len(parts) <= shown + 1:
        return ", ".join(text for text, _ in parts)
    more = sum(count for _, count in parts[shown:])
    return f"{', '.join(text for text, _ in parts[:shown])} and {more:,} more"


def _replicas(stem: str, endings: list[str]) -> Iterator[tuple[str, int]]:
    """Texts, each with how many names it stands for."""
    count = len(endings)
    if count > 1 and all(map(str.isdigit, endings)):
        first = min(map(int, endings))
        if set(endings) == set(map(str, range(first, first + count))):
            yield f"{stem}{first}..{first + count - 1}", count
            return
    if count < 3:
        yield from ((stem + each, 1) for each in endings)
    else:
        yield f"{stem}{endings[0]} (+{count - 1:,} alike)", count


def roughly(text: str, estimated: bool) -> str:
    """The mark of a sum that rests on an estimated price."""
    return f"~{text}" if estimated else text


def per_hour(dollars: float, *, estimated: bool = False) -> str:
    decimals = 3 if dollars < 10 else 2
    return roughly(f"${dollars:,.{decimals}f}/h", estimated)


def in_gib(refusal: str) -> str:
    """Requests are mostly in Gi, and offers in Mi. It rounds down, so that an offer never looks enough."""
    return _OFFER.sub(lambda found: f"{found[1]}{int(found[2]) * 10 // 1024 / 10}Gi", refusal)
