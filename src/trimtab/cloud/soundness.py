"""Whether what a provider says of its groups can be true, and is safe to plan on."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from trimtab.model.group import Listing, NodeGroup, Oddity
from trimtab.model.quantity import LARGEST

MOST_NODES = 100_000
"""Far beyond any cluster. The planner makes room for each node that a size promises."""


def require_listing(listing: object) -> None:
    """Raises `TypeError` for what cannot be pinned on a group."""
    if not isinstance(listing, Listing):
        raise TypeError(f"list_groups() returned {type(listing).__name__}, and not a Listing")
    if not (isinstance(listing.groups, Sequence) and all(isinstance(each, Oddity) for each in listing.oddities)):
        raise TypeError("a Listing takes a list or a tuple as groups=, and its other fields by keyword too")
    if not all(isinstance(each, NodeGroup) and isinstance(each.name, str) and each.name for each in listing.groups):
        raise TypeError("a listing holds something that is not a node group with a name")


def flaws(groups: Sequence[NodeGroup]) -> Iterator[tuple[str, str]]:
    """The name of each unsound group, and why."""
    readable = []
    for group in groups:
        try:
            flaw = _flaw(group)
        except (AttributeError, TypeError, ValueError) as error:
            flaw = f"it is malformed ({error})"
        if flaw:
            yield group.name, flaw
        else:
            readable.append(group)
    names = Counter(group.name for group in groups)
    ids = Counter(each.id for group in readable for each in group.instances)
    provider_ids = Counter(each.provider_id for group in readable for each in group.instances)
    for group in readable:
        twice = (each.id for each in group.instances if ids[each.id] > 1 or provider_ids[each.provider_id] > 1)
        if names[group.name] > 1:
            yield group.name, "it is listed twice"
        elif instance := next(twice, ""):
            yield group.name, f"its instance {instance} is listed twice"


def _flaw(group: NodeGroup) -> str:
    if not (_whole(group.size, MOST_NODES) and _whole(group.min_size, LARGEST) and _whole(group.max_size, LARGEST)):
        return f"its size {group.size!r} and bounds {group.min_size!r} to {group.max_size!r} are not all node counts"
    if group.min_size > group.max_size:
        return f"its minimum size, {group.min_size}, is above its maximum, {group.max_size}"
    if not 0 <= group.price.hourly < math.inf:
        return f"its price is {group.price.hourly}"
    if not all(isinstance(text, str) and text for each in group.instances for text in (each.id, each.provider_id)):
        return "one of its instances lacks an id or a provider id"
    if not group.machines:
        return "it has no kind of machine"
    for amounts in (group.resources, *(each for m in group.machines for each in (m.capacity, m.allocatable))):
        if wrong := next((name for name, amount in amounts.items() if not _whole(amount, LARGEST)), None):
            return f"its nodes are to have {amounts[wrong]!r} {wrong}"
    if not all(isinstance(text, str) for pair in group.labels.items() for text in pair):
        return "one of its labels is not text"
    return ""


def _whole(number: object, most: int) -> bool:
    return isinstance(number, int) and 0 <= number <= most
